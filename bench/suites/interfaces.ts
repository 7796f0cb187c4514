import { open } from "merzdb";
import { type Job, jobs } from "../families.ts";
import { cpuMicroseconds, encodePost, openApi, post } from "../http-load.ts";
import type { Context, Suite, Workload } from "../suite.ts";
import { overTls } from "../tls.ts";

const RELAY = "return redis.call(unpack(ARGV))";
/** Of a write and a read, which makes a pipeline of 16. */
const PAIRS = 8;
const STEADY_ROUNDS = 2;
const IMPROVED_SHARE = 0.95;

type Call = (...words: unknown[]) => Promise<unknown>;

/** The first of them fills the server for all three, so `--only` should choose families. */
function workloadsOf({ name, setUp, commands }: Job): Workload[] {
  const { serverArguments, target } = overTls;
  const common = { serverArguments, needs: String(commands[1][0]), pipeline: PAIRS, connections: 8 };
  const relayed = commands.map((command) => ["EVAL", RELAY, 0, ...command]);
  return [
    { ...common, family: "TCP", send: commands, setUp },
    { ...common, family: "TLS", send: commands, target },
    { ...common, family: "Lua", send: relayed },
  ].map((workload) => ({ ...workload, name: `${name}, ${workload.family}` }));
}

/** Repeats a timing until the compiler has stopped improving it. */
async function settled(time: () => Promise<number>): Promise<number> {
  let best = Infinity;
  for (let steadyRounds = 0; steadyRounds < STEADY_ROUNDS; ) {
    const latest = await time();
    steadyRounds = latest < best * IMPROVED_SHARE ? 0 : steadyRounds + 1;
    best = Math.min(best, latest);
  }
  return best;
}

/** Microseconds for a command that is awaited before the next. */
async function timeCalls(call: Call, { commands: [write, read] }: Job, seconds: number): Promise<number> {
  const startMs = performance.now();
  let count = 0;
  for (; count % 16 !== 0 || performance.now() < startMs + seconds * 1000; count += 2) {
    await call(...write);
    await call(...read);
  }
  return ((performance.now() - startMs) * 1000) / count;
}

async function withoutPeer({ start, seconds }: Context): Promise<Record<string, number>> {
  const figures: Record<string, number> = {};
  const server = await start();
  const port = await openApi(server);
  if (port === undefined) return figures;
  const db = await open();
  const call = db.call.bind(db) as Call;
  for (const job of jobs) {
    for (const command of job.setUp) await call(...command);
    const callUs = await settled(() => timeCalls(call, job, seconds));
    await post(port, "/pipeline", JSON.stringify([...job.setUp, ...job.commands]));
    const request = encodePost("/pipeline", JSON.stringify(Array(PAIRS).fill(job.commands).flat()));
    const count = Math.ceil((seconds * 1e6) / (callUs * PAIRS * 4));
    const requestUs = await settled(() => cpuMicroseconds(server.pid, port, request, count));
    figures[`${job.name}, in process`] = callUs;
    figures[`${job.name}, HTTP`] = requestUs / (PAIRS * 2);
  }
  await db.close();
  return figures;
}

export default {
  title: "Every family through every interface",
  target: "none; it shows where an interface costs a family more than it does the others",
  workloads: jobs.flatMap(workloadsOf),
  measurements: [{ name: "µs a command", measure: withoutPeer }],
} satisfies Suite;
