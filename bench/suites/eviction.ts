import { info } from "../../test/support/info.ts";
import { Random } from "../../test/support/random.ts";
import { fill } from "../load.ts";
import { strings, VALUE } from "../strings.ts";
import type { Context, Measurement, Suite, Workload } from "../suite.ts";
import { sequence } from "../template.ts";

const KEY_COUNT = 1_000_000;
const CACHED_KEYS = 50_000;
const LARGE_VALUE = "v".repeat(100);
const BATCH_SIZE = 200;
/** The LRU clock ticks in seconds, so every server must get the requests at the same pace. */
const REQUESTS_PER_SECOND = 40_000;
const REQUEST_COUNT = 600_000;

/** Reads keys whose popularity falls as 1/rank, and writes those that were missing. The first half only warms up. */
async function hitRate(
  { start, scaled }: Context,
  policy: string,
  sizeBytes?: number,
): Promise<Record<string, number>> {
  const server = await start(["--maxmemory-policy", policy]);
  const client = await server.connect();
  await fill(server.port, strings(scaled(CACHED_KEYS), "old:", LARGE_VALUE));
  // Redis counts the buffers of the connections that filled it until they have gone.
  await new Promise((resolve) => setTimeout(resolve, 200));
  await client.call("CONFIG", "SET", "maxmemory", sizeBytes ?? (await info(client, "memory")).used_memory);
  await client.call("FLUSHALL");
  const random = new Random(1);
  const nextKey = (): string =>
    `key:${String(Math.floor(scaled(KEY_COUNT) ** (random.int(0, 1e9) / 1e9))).padStart(9, "0")}`;
  const total = scaled(REQUEST_COUNT);
  const startMs = performance.now();
  let [hits, counted] = [0, 0];
  for (let sent = 0; sent < total; sent += BATCH_SIZE) {
    const keys = Array.from({ length: BATCH_SIZE }, nextKey);
    const replies = await client.pipeline(keys.map((key) => ["STRLEN", key]));
    const missing = keys.filter((_, index) => replies[index].raw === ":0\r\n");
    await client.pipeline(missing.map((key) => ["SET", key, LARGE_VALUE]));
    if (sent >= total / 2) [hits, counted] = [hits + keys.length - missing.length, counted + keys.length];
    const aheadMs = startMs + (sent / REQUESTS_PER_SECOND) * 1000 - performance.now();
    if (aheadMs > 0) await new Promise((resolve) => setTimeout(resolve, aheadMs));
  }
  return { "hit rate, %": (100 * hits) / counted, keys: Number(await client.call("DBSIZE")) };
}

const POLICIES = ["allkeys-lru", "allkeys-lfu"];

const evictingWrites = (policy: string): Workload => ({
  name: `SET with an eviction each, ${policy}`,
  serverArguments: ["--maxmemory", "64mb", "--maxmemory-policy", policy],
  preload: [strings(2_000_000, "old:")],
  send: ["SET", `key:${sequence(900_000_000)}`, VALUE],
});

export default {
  title: "Eviction",
  target: "a hit rate at least Redis's",
  workloads: POLICIES.map(evictingWrites),
  measurements: POLICIES.flatMap((policy): Measurement[] => [
    { name: `Zipf, ${policy}, 8 MB`, measure: (context) => hitRate(context, policy, context.scaled(8 * 2 ** 20)) },
    { name: `Zipf, ${policy}, room for 50,000 keys`, measure: (context) => hitRate(context, policy) },
  ]),
} satisfies Suite;
