import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../test/support/client.ts";
import { eventually } from "../../test/support/eventually.ts";
import { info } from "../../test/support/info.ts";
import type { Server } from "../../test/support/servers.ts";
import { fill, runLoad } from "../load.ts";
import { KEY_COUNT, RANDOM_KEY, set, strings } from "../strings.ts";
import type { Context, Suite, Workload } from "../suite.ts";
import { random } from "../template.ts";
import { cpuSeconds, residentBytes } from "../usage.ts";

const SYNC_KEY_COUNT = 5_000_000;
const SYNC_TIMEOUT_MS = 300_000;
const SAMPLE_MS = 20;
const serverArguments = ["--repl-diskless-sync-delay", 0, "--client-output-buffer-limit", "replica 0 0 0"];

async function caughtUp(primary: Client): Promise<void> {
  await primary.call("SET", "marker", 1);
  await eventually(async () => (await primary.call("WAIT", 1, 1000)) === 1, SYNC_TIMEOUT_MS);
}

/** The replica is the binary being measured, and runs beside the load. */
async function attachReplica(primary: Server, { startHelper }: Context): Promise<Server> {
  const replica = await startHelper(["--replicaof", "127.0.0.1", primary.port]);
  await caughtUp(await primary.connect());
  return replica;
}

const withReplica = (workload: Workload): Workload => ({
  ...workload,
  name: `${workload.name}, with a replica`,
  serverArguments,
  async prepare(server, context) {
    const replica = await attachReplica(server, context);
    return () => replica.stop("SIGKILL");
  },
});

async function applying(context: Context): Promise<Record<string, number>> {
  const primary = await context.start(serverArguments);
  await fill(primary.port, strings(context.scaled(KEY_COUNT)));
  const replica = await attachReplica(primary, context);
  await runLoad(primary.port, set, { seconds: 1 });
  const client = await primary.connect();
  await caughtUp(client);
  const before = [primary, replica].map(({ pid }) => cpuSeconds(pid));
  const { requests } = await runLoad(primary.port, set, { seconds: context.seconds });
  await caughtUp(client);
  const [produced, applied] = [primary, replica].map(({ pid }, at) => requests / (cpuSeconds(pid) - before[at]));
  return { "thousand SETs a CPU second": applied / 1000, "times its primary's rate": applied / produced };
}

async function fullSync({ start, startHelper, scaled }: Context): Promise<Record<string, number>> {
  const count = scaled(SYNC_KEY_COUNT);
  const [primary, replica] = [await start(serverArguments), await startHelper()];
  const [source, target] = [await primary.connect(), await replica.connect()];
  await fill(primary.port, strings(count));
  const beforeBytes = residentBytes(primary.pid);
  const beforeSeconds = [primary, replica].map(({ pid }) => cpuSeconds(pid));
  let peakBytes = beforeBytes;
  const startMs = performance.now();
  await target.call("REPLICAOF", "127.0.0.1", primary.port);
  while ((await info(target, "replication")).master_link_status !== "up") {
    if (performance.now() - startMs > SYNC_TIMEOUT_MS) throw new Error("The full sync did not end");
    await sleep(SAMPLE_MS);
    // Redis's copied pages are its child's, and it reports them.
    const copiedBytes = Number((await info(source, "persistence")).current_cow_size ?? 0);
    peakBytes = Math.max(peakBytes, residentBytes(primary.pid) + copiedBytes);
  }
  const seconds = (performance.now() - startMs) / 1000;
  if ((await target.call("DBSIZE")) !== count) throw new Error("Keys are missing");
  return {
    seconds,
    "CPU seconds of the primary": cpuSeconds(primary.pid) - beforeSeconds[0],
    "CPU seconds of the replica": cpuSeconds(replica.pid) - beforeSeconds[1],
    "extra memory on the primary, %": (peakBytes / beforeBytes - 1) * 100,
  };
}

export default {
  title: "Replication",
  target: "2x with a replica; a replica keeps up with its primary; a full sync takes 1x, and adds 10% memory at most",
  workloads: [
    set,
    { ...set, name: "SET EX", send: ["SET", RANDOM_KEY, "value", "EX", 3600] },
    { name: "HSET", send: ["HSET", `hash:${random(100_000)}`, `field:${random(10)}`, "value"] },
  ].map(withReplica),
  measurements: [
    { name: "A replica applying the stream", measure: applying },
    { name: "Full sync of 5 million keys", measure: fullSync },
  ],
} satisfies Suite;
