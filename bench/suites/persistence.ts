import type { Client } from "../../test/support/client.ts";
import { eventually } from "../../test/support/eventually.ts";
import { info } from "../../test/support/info.ts";
import { fill, LoadGenerator, pingDuring, runLoad } from "../load.ts";
import { set, strings, VALUE } from "../strings.ts";
import type { Context, Suite } from "../suite.ts";
import { random, sequence } from "../template.ts";
import { cpuSeconds, residentBytes } from "../usage.ts";

const KEY_COUNT = 5_000_000;
const MEMBER_COUNT = 1_000_000;
const SAVE_TIMEOUT_MS = 300_000;

const logged = (policy: string): string[] => ["--appendonly", "yes", "--appendfsync", policy];

/** Runs BGSAVE to its end, and calls `sample` with INFO meanwhile. */
async function saveInBackground(client: Client, sample = (_: Record<string, string>): void => {}): Promise<void> {
  await client.call("BGSAVE");
  await eventually(async () => {
    const fields = await info(client, "persistence");
    sample(fields);
    return fields.rdb_bgsave_in_progress === "0";
  }, SAVE_TIMEOUT_MS);
  if ((await info(client, "persistence")).rdb_last_bgsave_status !== "ok") throw new Error("BGSAVE failed");
}

async function snapshotUnderLoad({ start, scaled }: Context): Promise<Record<string, number>> {
  const count = scaled(KEY_COUNT);
  const server = await start();
  const client = await server.connect();
  const writes = { send: ["SET", `key:${random(count)}`, VALUE] };
  await fill(server.port, strings(count));
  const generator = await LoadGenerator.open(server.port, writes);
  await generator.run({ seconds: 1 });

  const beforeBytes = residentBytes(server.pid);
  let peakBytes = beforeBytes;
  const saveUnderLoad = async (sample?: (fields: Record<string, string>) => void): Promise<number> => {
    const stop = new AbortController();
    const load = generator.run({ signal: stop.signal });
    await saveInBackground(client, sample).finally(() => stop.abort());
    return (await load).latencyUs.percentile(99.9) / 1000;
  };
  try {
    const startMs = performance.now();
    // Redis's copied pages are its child's, and it reports them.
    const firstMs = await saveUnderLoad((fields) => {
      peakBytes = Math.max(peakBytes, residentBytes(server.pid) + Number(fields.current_cow_size ?? 0));
    });
    return {
      "extra memory, %": (peakBytes / beforeBytes - 1) * 100,
      "p99.9 of writes, ms": firstMs,
      seconds: (performance.now() - startMs) / 1000,
      // A process's first snapshot has V8 compile the commands' code again.
      "p99.9 of writes in the next snapshot, ms": await saveUnderLoad(),
    };
  } finally {
    generator.close();
  }
}

async function writeToLargeValues({ start, scaled }: Context): Promise<Record<string, number>> {
  const count = scaled(MEMBER_COUNT);
  const server = await start();
  const client = await server.connect();
  const member = `member:${sequence(count)}`;
  const additions = [
    ["RPUSH", "list"],
    ["SADD", "set"],
    ["HSET", "hash", member],
    ["ZADD", "zset", 1],
  ];
  for (const words of additions) await fill(server.port, { send: [...words, member], count });

  const figures: Record<string, number> = {};
  for (const [command, key] of [
    ["RPOP", "list"],
    ["SPOP", "set"],
    ["HDEL", "hash"],
    ["ZPOPMIN", "zset"],
  ]) {
    const stop = new AbortController();
    const send = command === "HDEL" ? [command, key, member] : [command, key];
    const load = runLoad(server.port, { send, connections: 1, pipeline: 1 }, { signal: stop.signal });
    const pings = await pingDuring(server.port, () => saveInBackground(client)).finally(() => stop.abort());
    await load;
    figures[`longest PING with writes to a ${key}, ms`] = pings.max / 1000;
  }
  return figures;
}

/** Times a start from the dump of what `send` makes. */
function loadOf(
  total: number,
  send: (count: number) => (string | number)[],
): (context: Context) => Promise<Record<string, number>> {
  return async ({ start, scaled }) => {
    const count = scaled(total);
    const server = await start();
    await fill(server.port, { send: send(count), count });
    await saveInBackground(await server.connect());
    await server.kill();
    const startMs = performance.now();
    await server.restart();
    const seconds = (performance.now() - startMs) / 1000;
    if ((await (await server.connect()).call("DBSIZE")) !== count) throw new Error("Keys are missing");
    return { "seconds until ready": seconds, "CPU seconds": cpuSeconds(server.pid) };
  };
}

const tenPairs = (first: (index: number) => string | number): (string | number)[] =>
  Array.from({ length: 10 }, (_, index) => [first(index), `${VALUE}${index}`]).flat();

export default {
  title: "Persistence",
  target:
    "2x with everysec, 1x with always and for loading; a snapshot adds 10% memory, 10 ms at p99.9 and 50 ms at most",
  workloads: [
    { ...set, name: "SET, everysec", serverArguments: logged("everysec") },
    { ...set, name: "SET, always", serverArguments: logged("always") },
  ],
  measurements: [
    { name: "Snapshot of 5 million keys under writes", measure: snapshotUnderLoad },
    { name: "Snapshot of collections of a million", measure: writeToLargeValues },
    {
      name: "Loading 5 million strings",
      measure: loadOf(KEY_COUNT, (count) => ["SET", `key:${sequence(count)}`, VALUE]),
    },
    {
      name: "Loading a million hashes of 10",
      measure: loadOf(MEMBER_COUNT, (count) => [
        "HSET",
        `key:${sequence(count)}`,
        ...tenPairs((index) => `field${index}`),
      ]),
    },
  ],
} satisfies Suite;
