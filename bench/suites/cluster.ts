import { eventually } from "../../test/support/eventually.ts";
import type { Server } from "../../test/support/servers.ts";
import { ClusterSimulation } from "../../test/support/simulation/cluster.ts";
import { emptyTally, fill, type Load, LoadGenerator } from "../load.ts";
import { settledBytes } from "../memory.ts";
import { KEY_COUNT, strings, VALUE } from "../strings.ts";
import type { Context, Measurement, Suite } from "../suite.ts";
import { random, shuffled } from "../template.ts";
import { cpuSeconds } from "../usage.ts";

const ROUNDS = 7;
const SIMULATED_SHARDS = 100;
const SIMULATED_FAILURES = 5;
const QUIET_SECONDS = 30;

/** A standalone server, and a node that has every slot. */
async function startPair({ start }: Context): Promise<Server[]> {
  const [standalone, node] = [await start(), await start(["--cluster-enabled", "yes"])];
  const admin = await node.connect();
  await admin.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383);
  await eventually(async () => (await admin.raw("CLUSTER", "INFO")).includes("cluster_state:ok"));
  return [standalone, node];
}

async function cpuSecondsFor(server: Server, load: Load, count: number): Promise<number> {
  const generator = await LoadGenerator.open(server.port, load);
  const before = cpuSeconds(server.pid);
  await generator.run({ count }, emptyTally());
  generator.close();
  return cpuSeconds(server.pid) - before;
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The two servers take turns, so that the machine's moods fall on both. */
const speed: Measurement = {
  name: "a node's speed",
  async measure(context) {
    const servers = await startPair(context);
    const count = context.scaled(KEY_COUNT);
    const loads: Record<string, Load> = {
      "SET of new keys": strings(count),
      GET: { send: ["GET", `key:${random(count)}`], mustHit: true },
      SET: { send: ["SET", `key:${random(count)}`, VALUE] },
      DEL: { send: ["DEL", `key:${shuffled(count)}`], mustHit: true },
    };
    const shares = new Map(Object.keys(loads).map((name): [string, number[]] => [name, []]));
    for (let round = 0; round < Math.max(context.scaled(ROUNDS), 1); round++) {
      for (const [name, load] of Object.entries(loads)) {
        const standaloneSeconds = await cpuSecondsFor(servers[0], load, count);
        shares.get(name)?.push((100 * standaloneSeconds) / (await cpuSecondsFor(servers[1], load, count)));
      }
    }
    return Object.fromEntries([...shares].map(([name, values]) => [`${name}, % of standalone`, median(values)]));
  },
};

const memory: Measurement = {
  name: "a node's memory",
  async measure(context) {
    const residentBytes: number[] = [];
    for (const server of await startPair(context)) {
      await fill(server.port, strings(context.scaled(5 * KEY_COUNT)));
      residentBytes.push(await settledBytes(server));
    }
    return { "resident, % of standalone": (100 * residentBytes[1]) / residentBytes[0] };
  },
};

/** It runs merzdb's protocol code, so a peer has no such figures. */
const simulated: Measurement = {
  name: "a simulated cluster",
  async measure({ start, scaled }): Promise<Record<string, number>> {
    const client = await (await start()).connect();
    if (!(await client.raw("INFO", "server")).includes("merzdb_version")) return {};
    const shards = Math.max(scaled(SIMULATED_SHARDS), SIMULATED_FAILURES);
    const simulation = new ClusterSimulation(1, {});
    simulation.auditsMessages = false;
    simulation.network.splitRate = 0;
    const nodes = simulation.boot(shards, 1);
    const sent = (): number[] =>
      (["sentMessages", "sentBytes"] as const).map((field) => nodes.reduce((sum, node) => sum + node[field], 0));
    simulation.clock.pass(20_000);
    const before = sent();
    simulation.clock.pass(QUIET_SECONDS * 1000);
    const [messages, bytes] = sent().map((total, index) => (total - before[index]) / nodes.length / QUIET_SECONDS);

    const failoverSeconds = nodes.slice(0, SIMULATED_FAILURES).map((primary, index) => {
      const successor = nodes[shards + index];
      const [slot] = primary.cluster.myself.slots.list();
      const knowsSuccessor = ({ cluster }: typeof primary): boolean =>
        cluster.health.isUp && cluster.topology.owners[slot]?.id === successor.cluster.myself.id;
      primary.kill();
      return simulation.until(() => simulation.living.every(knowsSuccessor)) / 1000;
    });
    for (const node of nodes) if (!node.isAlive) node.start();
    simulation.until(() => simulation.assertAgreement(), undefined, 1000);
    return {
      nodes: nodes.length,
      "messages sent a second by each": messages,
      "kB sent a second by each": bytes / 1000,
      "median failover, s": median(failoverSeconds),
      "slowest failover, s": Math.max(...failoverSeconds),
    };
  },
};

export default {
  title: "Cluster mode",
  target: "at least 90% of a standalone server's speed, in at most 110% of its memory",
  measurements: [speed, memory, simulated],
} satisfies Suite;
