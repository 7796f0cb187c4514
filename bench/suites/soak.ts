// Each phase lasts `--seconds` and has its own size of value, so `--seconds 60` makes a run of thirty minutes.
// Every round does the same work: memory has levelled off when the later rounds show the same figures.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { assertSameData, dumpDataset } from "../../test/interop/differential/dataset.ts";
import { type Client, connect } from "../../test/support/client.ts";
import { eventually } from "../../test/support/eventually.ts";
import { info, isAtLeast, redisVersion } from "../../test/support/info.ts";
import { type Command, encodeCommand, isError, type Value } from "../../test/support/resp.ts";
import type { Server } from "../../test/support/servers.ts";
import { emptyTally, type Load, LoadGenerator, runLoad, type Tally } from "../load.ts";
import { openSocket } from "../socket.ts";
import type { Context, Suite } from "../suite.ts";
import { again, between, random } from "../template.ts";
import { peakResidentBytes, resetPeak } from "../usage.ts";

const ROUNDS = 6;
/** The replica is killed before it. */
const KILLED_ROUND = 4;
const VALUE_SIZES_BYTES = [20_000, 16, 3000, 100, 1000];
const MAX_MEMORY_BYTES = 200e6;
/** The load waits for the replica after about this much, since the replica has only half a core. */
const BURST_BYTES = 4e6;
const MAX_BURST_COUNT = 20_000;
const CATCH_UP_TIMEOUT_MS = 300_000;

/** A deadline passes before the data is compared, or long after. */
const LONGEST_SHORT_TTL_MS = 3000;
const SHORT_TTL_MS = between(1000, LONGEST_SHORT_TTL_MS);
const LONG_TTL_SECONDS = 86_400;

/** merzdb's defaults, spelled out for the peers. */
const DURABLE = ["--appendonly", "yes", "--save", "3600 1 300 100 60 10000"];

const SCRIPT = `local state = cjson.decode(redis.call('GET', KEYS[1]) or '{"runs":0}')
redis.call('SET', KEYS[1], cjson.encode({ runs = state.runs + 1, last = ARGV[1] }), 'PX', ARGV[2])
return redis.call('SPOP', KEYS[2])`;

const INDEXES = [
  "FT.CREATE products PREFIX 1 product: SCHEMA title TEXT shop TAG price NUMERIC SORTABLE",
  "FT.CREATE orders ON JSON PREFIX 1 order: SCHEMA $.shop AS shop TAG $.total AS total NUMERIC",
].map((line) => line.split(" "));

/** Their replies do not depend on the order in which documents came. */
const QUERIES: Command[] = [
  ["FT.SEARCH", "products", "w12* @price:[100 500]", "LIMIT", 0, 0],
  ..."products price, orders total".split(", ").map((pair) => {
    const [index, field] = pair.split(" ");
    const steps = `GROUPBY 1 @shop REDUCE COUNT 0 REDUCE SUM 1 @${field} SORTBY 2 @shop ASC MAX 100`;
    return ["FT.AGGREGATE", index, "*", ...steps.split(" ")];
  }),
  ["TS.MRANGE", "-", "+", "AGGREGATION", "count", 1e12, "FILTER", "kind=sensor", "GROUPBY", "kind", "REDUCE", "sum"],
];

/** Eviction may take any key away, so a script makes those that no command makes by itself. */
const SKETCHES = `if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('CMS.INITBYDIM', KEYS[1], 200, 5) end
if redis.call('EXISTS', KEYS[2]) == 0 then redis.call('TOPK.RESERVE', KEYS[2], 10) end
if redis.call('EXISTS', KEYS[3]) == 0 then redis.call('TDIGEST.CREATE', KEYS[3]) end
redis.call('CMS.INCRBY', KEYS[1], ARGV[1], 1)
redis.call('TOPK.ADD', KEYS[2], ARGV[1])
redis.call('TDIGEST.ADD', KEYS[3], ARGV[2])
return redis.call('TDIGEST.QUANTILE', KEYS[3], 0.5)`;

/** What Redis 8 has beyond the core. */
function moduleMix(value: string): NonNullable<Load["mix"]> {
  const [product, order, shop] = [`product:${random(2e4)}`, `order:${random(2e4)}`, `s${between(10, 99)}`];
  const number = between(100, 999);
  const sketches = ["counts", "top", "digest"].map((name) => `${name}:${random(50)}`);
  const series = ["RETENTION", 60_000, "ON_DUPLICATE", "SUM", "LABELS", "kind", "sensor"];
  return [
    [2, ["HSET", product, "title", `w${number} w${number} boxed`, "shop", shop, "price", number]],
    [2, ["JSON.SET", order, "$", `{"shop":"${shop}","total":${number},"notes":["${value}"]}`]],
    [1, ["PEXPIRE", product, SHORT_TTL_MS]],
    [1, ["UNLINK", order]],
    [1, ["FT.SEARCH", "products", `w${number} @shop:{${shop}}`]],
    [1, ["VADD", `vectors:${random(50)}`, "VALUES", 3, number, number, number, `item:${random(200)}`]],
    [1, ["VREM", `vectors:${random(50)}`, `item:${random(200)}`]],
    [1, ["TS.ADD", `sensor:${random(500)}`, "*", number, ...series]],
    [1, ["ARSET", `array:${random(200)}`, number, value]],
    [1, ["BF.ADD", `seen:${random(50)}`, `item:${random(1e5)}`]],
    [1, ["CF.ADDNX", `held:${random(50)}`, `item:${random(1e4)}`]],
    [1, ["EVAL", SKETCHES, sketches.length, ...sketches, `item ${number}`, number]],
  ];
}

async function hasModules(client: Client): Promise<boolean> {
  return !((await client.call("COMMAND", "INFO", "FT.CREATE", "ARSET")) as Value[]).includes(null);
}

function mixOf(valueBytes: number, hasFieldExpiry: boolean, isWithModules: boolean): Load {
  const value = randomBytes(valueBytes).toString("base64").slice(9, valueBytes) + random(1e9);
  const key = `key:${random(5e6)}`;
  const member = `member:${random(300)}`;
  const mix: Load["mix"] = [
    [12, ["GET", key]],
    [8, ["SET", key, value]],
    [4, ["SET", key, value, "EX", LONG_TTL_SECONDS]],
    [4, ["SET", key, value, "PX", SHORT_TTL_MS]],
    [1, ["APPEND", key, value]],
    [1, ["UNLINK", key]],
    [1, ["SETBIT", `bitmap:${random(10)}`, between(1e6, 9e6), 1]],
    [1, ["PFADD", `visitors:${random(100)}`, key]],
    [3, ["HSET", `user:${random(1e5)}`, `field:${random(5)}`, value]],
    [1, ["HGETALL", `user:${random(1e5)}`]],
    [2, ["HSET", `session:${random(500)}`, member, value]],
    [3, ["SADD", `set:${random(500)}`, member]],
    [1, ["SINTERSTORE", `common:${random(500)}`, `set:${random(500)}`, `set:${random(500)}`]],
    [2, ["ZINCRBY", "board", 0.5, `player:${random(1e5)}`]],
    [1, ["ZPOPMIN", "board"]],
    [1, ["ZRANGE", `zset:${random(500)}`, 0, 9]],
    [1, ["PEXPIRE", `zset:${random(50)}`, SHORT_TTL_MS, "NX"]],
    [2, ["ZADD", `zset:${random(500)}`, between(1000, 9999), member]],
    [1, ["XADD", "events", "MAXLEN", "~", 1000, "*", "body", value]],
    [1, ["PUBLISH", `news:${random(10)}`, value]],
    [1, ["EVAL", SCRIPT, 2, `state:${random(1e4)}`, `set:${random(500)}`, value, SHORT_TTL_MS]],
    [2, [["MULTI"], ["LPUSH", `queue:${random(20)}`, value], ["LTRIM", `queue:${again()}`, 0, 499], ["EXEC"]]],
    [1, [["MULTI"], ["INCR", `rate:${random(1e4)}`], ["PEXPIRE", `rate:${again()}`, SHORT_TTL_MS, "NX"], ["EXEC"]]],
  ];
  if (hasFieldExpiry) mix.push([2, ["HPEXPIRE", `session:${random(500)}`, SHORT_TTL_MS, "FIELDS", 1, member]]);
  if (isWithModules) mix.push(...moduleMix(value));
  return { mix, connections: 8, pipeline: 8 };
}

const BLOCKING_POPS: Load = { send: ["BRPOP", `queue:${random(10)}`, 0.1], connections: 4, pipeline: 1 };

/** Each leaves something behind for the server to clear up, under a name that is never used again. */
const ERRANDS: ((name: string) => Command[])[] = [
  (name) => [["SUBSCRIBE", name, "news:000000000"]],
  (name) => [["PSUBSCRIBE", `${name}*`]],
  (name) => [["BLPOP", name, 0]],
  (name) => [["XREAD", "BLOCK", 0, "STREAMS", name, "$"]],
  (name) => [["WATCH", name], ["MULTI"], ["SET", name, 1]],
  (name) => [["HELLO", 3], ["CLIENT", "TRACKING", "ON", "BCAST", "PREFIX", name], ["PING"]],
  (name) => [["EVAL", `return '${name}'`, 0]],
  (name) => [["SELECT", 1], ["FLUSHDB"], ["SADD", name, 1]],
];

async function comeAndGo(port: number, signal: AbortSignal): Promise<void> {
  for (let visit = 0; !signal.aborted; visit++) {
    const client = await connect(port);
    for (const command of ERRANDS[visit % ERRANDS.length](`visit:${visit}`)) client.send(...command);
    await sleep(10);
    client.close();
    const refusal = client.unread.find(isError);
    if (refusal) throw new Error(refusal.raw);
  }
}

/** One worker acknowledges half of what it reads, and another claims the rest. Eviction may take the group away. */
async function consumeEvents(client: Client, signal: AbortSignal): Promise<void> {
  const acknowledge = async (entries: Value[][]): Promise<void> => {
    if (entries.length > 0) await client.call("XACK", "events", "workers", ...entries.map(([id]) => id as string));
  };
  const read = ["XREADGROUP", "GROUP", "workers", "reader", "COUNT", 100, "BLOCK", 100, "STREAMS", "events", ">"];
  while (!signal.aborted) {
    try {
      const streams = (await client.call(...read)) as Value[][][][] | null;
      await acknowledge(streams?.[0][1].filter((_, index) => index % 2 === 0) ?? []);
      const claimed = (await client.call("XAUTOCLAIM", "events", "workers", "rescuer", 100, 0)) as Value[][][];
      await acknowledge(claimed[1]);
      await sleep(5);
    } catch (error) {
      if (!/NOGROUP|UNBLOCKED/.test(String(error))) throw error;
      // Redis 7.0 does not replicate a consumer that a read makes and gives nothing.
      const consumers = ["reader", "rescuer"].map((name) => ["XGROUP", "CREATECONSUMER", "events", "workers", name]);
      await client.pipeline([
        ["MULTI"],
        ["XGROUP", "CREATE", "events", "workers", 0, "MKSTREAM"],
        ...consumers,
        ["EXEC"],
      ]);
    }
  }
}

/** Runs every phase once, and gives the peaks of memory. */
async function runRound(servers: Record<string, Server>, seconds: number, tally: Tally): Promise<Map<string, number>> {
  const clients = new Map<Server, Client>();
  for (const server of Object.values(servers)) clients.set(server, await server.connect());
  const source = clients.get(servers.primary) as Client;
  const hasFieldExpiry = isAtLeast(await redisVersion(source), "7.4");
  const peaks = new Map<string, number>();
  const note = (label: string, bytes: number): unknown =>
    peaks.set(label, Math.max(peaks.get(label) ?? 0, bytes / 1e6));
  for (const { pid } of clients.keys()) resetPeak(pid);
  for (const valueBytes of VALUE_SIZES_BYTES) {
    const generator = await LoadGenerator.open(
      servers.primary.port,
      mixOf(valueBytes, hasFieldExpiry, await hasModules(source)),
    );
    for (const endMs = performance.now() + seconds * 1000; performance.now() < endMs; ) {
      await generator.run({ count: Math.min(Math.ceil(BURST_BYTES / valueBytes), MAX_BURST_COUNT) }, tally);
      await isReplicated(source);
      for (const [role, server] of Object.entries(servers)) {
        note(`${role}'s peak resident MB`, peakResidentBytes(server.pid));
        note(`${role}'s peak used MB`, Number((await info(clients.get(server) as Client, "memory")).used_memory));
      }
    }
    generator.close();
  }
  for (const client of clients.values()) client.close();
  return peaks;
}

/** Whether the replica gets everything so far within a second. WAIT covers only a client's own writes. */
async function isReplicated(source: Client): Promise<boolean> {
  await source.call("SET", "marker", 1);
  return (await source.call("WAIT", 1, 1000)) === 1;
}

/** Throws unless the replica, and the primary after a crash, hold the primary's data and give its answers. Gives the count of keys. */
async function verify(primary: Server, replica: Server): Promise<number> {
  const source = await primary.connect();
  // Reading the data, or loading it, must evict nothing.
  await source.call("CONFIG", "SET", "maxmemory", 0);
  await sleep(LONGEST_SHORT_TTL_MS);
  const expected = await dumpDataset(source);
  await eventually(() => isReplicated(source), CATCH_UP_TIMEOUT_MS);
  const queries = (await hasModules(source)) ? QUERIES : [];
  const ask = (client: Client): Promise<Value[]> => Promise.all(queries.map((query) => client.call(...query)));
  const answers = await ask(source);
  const assertAgrees = async (server: Server): Promise<void> => {
    const client = await server.connect();
    await assertSameData(client, expected);
    assert.deepEqual(await ask(client), answers);
  };
  await assertAgrees(replica);
  await Promise.all([replica.kill(), primary.kill()]);
  await primary.restart(DURABLE);
  await assertAgrees(primary);
  return expected.size;
}

async function soak({ start, startHelper, seconds, scaled }: Context): Promise<Record<string, number>> {
  const limit = ["--maxmemory", scaled(MAX_MEMORY_BYTES), "--maxmemory-policy", "allkeys-lru"];
  const primary = await start([...DURABLE, ...limit, "--repl-diskless-sync-delay", 0]);
  const replica = await startHelper([...DURABLE, ...limit]);
  const source = await primary.connect();
  let target = await replica.connect();
  if (await hasModules(source)) for (const index of INDEXES) await source.call(...index);
  const subscriber = await openSocket({ port: primary.port }, () => {});
  subscriber.on("error", () => {}).write(encodeCommand(["PSUBSCRIBE", "news:*"]));
  const figures: [label: string, value: number][] = [];
  const tally = emptyTally();
  const stop = new AbortController();
  const { signal } = stop;
  const runRounds = async (): Promise<void> => {
    for (let round = 1; round <= ROUNDS; round++) {
      // Every other round starts with a full sync. The last does not, or it could hide a replica that has drifted.
      if (round === KILLED_ROUND) {
        await replica.kill();
        await replica.restart([...DURABLE, ...limit, "--replicaof", "127.0.0.1", primary.port]);
        target = await replica.connect();
      } else if (round % 2 === 1) {
        await target.call("REPLICAOF", "NO", "ONE");
        await target.call("REPLICAOF", "127.0.0.1", primary.port);
      } else await source.call("CLIENT", "KILL", "TYPE", "replica");
      const peaks = await runRound({ primary, replica }, seconds, tally);
      for (const [label, value] of peaks) figures.push([`${label}, round ${round}`, value]);
    }
  };
  await Promise.all([
    runRounds().finally(() => stop.abort()),
    runLoad(primary.port, BLOCKING_POPS, { signal }),
    consumeEvents(await primary.connect(), signal),
    comeAndGo(primary.port, signal),
  ]).finally(() => subscriber.destroy());
  const counts = await info(source);
  return {
    ...Object.fromEntries(figures.sort(([a], [b]) => a.localeCompare(b))),
    "thousand requests": tally.requests / 1000,
    "thousand connections": Number(counts.total_connections_received) / 1000,
    "thousand keys evicted": Number(counts.evicted_keys) / 1000,
    "thousand keys expired": Number(counts.expired_keys) / 1000,
    "thousand fields expired": Number(counts.expired_subkeys ?? 0) / 1000,
    "rewrites of the AOF": Number(counts.aof_rewrites),
    "snapshots saved": Number(counts.rdb_saves),
    "full syncs": Number(counts.sync_full),
    "partial syncs": Number(counts.sync_partial_ok),
    "thousand keys that match": (await verify(primary, replica)) / 1000,
  };
}

export default {
  title: "Endurance under mixed load",
  target: "memory levels off, the replica matches, and a restart after a crash gives the same data",
  measurements: [{ name: "Soak", measure: soak }],
} satisfies Suite;
