import { isDeepStrictEqual } from "node:util";
import type { Server, ServerArguments } from "../test/support/servers.ts";
import { emptyTally, fill, LoadGenerator, requestsOf } from "./load.ts";
import { startProfile } from "./profile.ts";
import type { Context, Fill, Suite, Workload } from "./suite.ts";
import { cpuSeconds, helperSeconds } from "./usage.ts";

/** A binary to measure. */
export interface Contender {
  name: string;
  start: (args: ServerArguments, wrapper?: readonly string[]) => Promise<Server>;
  isProfiled?: boolean;
}

export interface Speed {
  perSecond: number;
  perCpuSecond: number;
  p999Ms: number;
  /** From the first request on, compiling included. */
  coldPerCpuSecond: number;
}

/** One contender's results for a suite, by row. */
export interface Results {
  speeds: Map<string, Speed>;
  figures: Map<string, number>;
}

const WARM_UP_ROUND_SECONDS = 0.1;
const MAX_WARM_UP_SECONDS = 4;
/** A compiler that takes less than this share of a round has gone quiet. */
const QUIET_SHARE = 0.03;

export async function measureSuite(
  suite: Suite,
  contender: Contender,
  settings: Omit<Context, "start" | "startHelper">,
): Promise<Results> {
  const results: Results = { speeds: new Map(), figures: new Map() };
  const servers: Server[] = [];
  const stopServers = (): Promise<unknown> => Promise.all(servers.splice(0).map((server) => server.stop("SIGKILL")));
  const start = async (args: ServerArguments = [], wrapper?: readonly string[]): Promise<Server> => {
    const server = await contender.start(args, wrapper);
    servers.push(server);
    return server;
  };
  const context = { ...settings, start, startHelper: (args?: ServerArguments) => start(args, []) };
  let step = "";
  try {
    let shared: { server: Server; args: ServerArguments; loaded: Set<Fill> } | undefined;
    for (const workload of suite.workloads ?? []) {
      step = workload.name;
      const args = workload.serverArguments ?? [];
      if (!shared || !isDeepStrictEqual(shared.args, args)) {
        await stopServers();
        shared = { server: await start(args), args, loaded: new Set() };
      }
      if (!(await knowsCommands(shared.server, workload))) continue;
      await setUp(shared.server, workload, shared.loaded);
      const undo = await workload.prepare?.(shared.server, context);
      results.speeds.set(step, await measureSpeed(shared.server, workload, context.seconds, contender.isProfiled));
      await undo?.();
    }
    for (const { name, measure } of suite.measurements ?? []) {
      step = name;
      await stopServers();
      for (const [label, value] of Object.entries(await measure(context)))
        results.figures.set(`${name}: ${label}`, value);
    }
    return results;
  } catch (cause) {
    const logs = servers.map((server) => server.log().slice(-1000)).join("\n");
    throw new Error(`${contender.name} failed in "${step}". Its last output:\n${logs}`, { cause });
  } finally {
    await stopServers();
  }
}

/** An older peer lacks some commands. Its cells then stay empty. */
export async function knowsCommands(server: Server, { send, needs = "PING" }: Workload): Promise<boolean> {
  if (send === undefined) return true;
  const client = await server.connect();
  const details = await client.call("COMMAND", "INFO", needs, ...requestsOf(send).map(([name]) => name));
  client.close();
  return !(details as unknown[]).includes(null);
}

async function setUp(server: Server, workload: Workload, loaded: Set<Fill>): Promise<void> {
  const client = await server.connect();
  for (const command of workload.setUp ?? []) await client.call(...command);
  client.close();
  for (const load of workload.preload ?? []) {
    if (!loaded.has(load)) await fill(server.port, load);
    loaded.add(load);
  }
}

async function measureSpeed(server: Server, workload: Workload, seconds: number, isProfiled = false): Promise<Speed> {
  const generator = await LoadGenerator.open(server.port, workload);
  const { refill } = workload;
  const runFor = async (runSeconds: number): Promise<Omit<Speed, "coldPerCpuSecond">> => {
    const tally = emptyTally();
    let usedCpuSeconds = 0;
    while (tally.seconds < runSeconds) {
      if (refill) await fill(server.port, refill);
      const before = cpuSeconds(server.pid);
      await generator.run(refill ? { count: refill.count } : { seconds: runSeconds - tally.seconds }, tally);
      usedCpuSeconds += cpuSeconds(server.pid) - before;
    }
    return {
      perSecond: tally.requests / tally.seconds,
      perCpuSecond: tally.requests / usedCpuSeconds,
      p999Ms: tally.latencyUs.percentile(99.9) / 1000,
    };
  };
  try {
    const cold = await runFor(seconds);
    await warmUp(server, runFor);
    const endProfile = isProfiled ? await startProfile(server, workload.name) : undefined;
    const speed = await runFor(seconds);
    await endProfile?.();
    return { ...speed, coldPerCpuSecond: cold.perCpuSecond };
  } finally {
    generator.close();
  }
}

/** Runs until the server's compiler has gone quiet. */
async function warmUp(server: Server, runFor: (seconds: number) => Promise<unknown>): Promise<void> {
  const endMs = performance.now() + MAX_WARM_UP_SECONDS * 1000;
  for (let isWarm = false; !isWarm && performance.now() < endMs; ) {
    const before = helperSeconds(server.pid);
    await runFor(WARM_UP_ROUND_SECONDS);
    isWarm = helperSeconds(server.pid) - before < WARM_UP_ROUND_SECONDS * QUIET_SHARE;
  }
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The middle value of each figure over several runs. */
export function medianOf(runs: Results[]): Results {
  const speedOf = (work: string): Speed => {
    const of = (field: keyof Speed): number => median(runs.map(({ speeds }) => (speeds.get(work) as Speed)[field]));
    return {
      perSecond: of("perSecond"),
      perCpuSecond: of("perCpuSecond"),
      p999Ms: of("p999Ms"),
      coldPerCpuSecond: of("coldPerCpuSecond"),
    };
  };
  const figureOf = (label: string): number => median(runs.map(({ figures }) => figures.get(label) as number));
  return {
    speeds: new Map([...runs[0].speeds.keys()].map((work) => [work, speedOf(work)])),
    figures: new Map([...runs[0].figures.keys()].map((label) => [label, figureOf(label)])),
  };
}
