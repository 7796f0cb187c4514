import type { Server } from "../../test/support/servers.ts";
import { fill, type Load, LoadGenerator } from "../load.ts";
import { settledBytes } from "../memory.ts";
import { VALUE } from "../strings.ts";
import type { Context, Measurement, Suite } from "../suite.ts";
import { again, random, sequence } from "../template.ts";
import { cpuSeconds } from "../usage.ts";

const MILLIONS = [1, 10];
const WARM_UP_SECONDS = 0.5;

/** `add` makes one key or member. The others are timed in order, and leave the count as it is. */
type Loads = (count: number) => { add: Load } & Record<string, Load>;

const SHAPES: Record<string, Loads> = {
  Strings: (count) => ({
    add: { send: ["SET", `key:${sequence(count)}`, VALUE] },
    GET: { send: ["GET", `key:${random(count)}`], mustHit: true },
    SET: { send: ["SET", `key:${random(count)}`, VALUE] },
  }),
  "One hash": (count) => ({
    add: { send: ["HSET", "hash", `field:${sequence(count)}`, VALUE] },
    HGET: { send: ["HGET", "hash", `field:${random(count)}`], mustHit: true },
    HSET: { send: ["HSET", "hash", `field:${random(count)}`, VALUE] },
  }),
  "One set": (count) => ({
    add: { send: ["SADD", "set", `member:${sequence(count)}`] },
    SISMEMBER: { send: ["SISMEMBER", "set", `member:${random(count)}`], mustHit: true },
    "SREM and SADD": {
      send: [
        ["SREM", "set", `member:${random(count)}`],
        ["SADD", "set", `member:${again()}`],
      ],
    },
  }),
  "One sorted set": (count) => ({
    add: { send: ["ZADD", "zset", `1${sequence(count)}`, `member:${again()}`] },
    ZRANK: { send: ["ZRANK", "zset", `member:${random(count)}`] },
    ZADD: { send: ["ZADD", "zset", `1${random(count)}`, `member:${random(count)}`] },
  }),
  "One list": () => ({
    add: { send: ["RPUSH", "list", VALUE] },
    "LRANGE of 10": { send: ["LRANGE", "list", -10, -1], mustHit: true },
    "RPUSH and LPOP": {
      send: [
        ["RPUSH", "list", VALUE],
        ["LPOP", "list"],
      ],
    },
  }),
  "One stream": (count) => ({
    add: { send: ["XADD", "stream", `1${sequence(count)}-0`, "field", VALUE], connections: 1 },
    "XRANGE of 1": { send: ["XRANGE", "stream", `1${random(count)}`, "+", "COUNT", 1] },
    "XADD MAXLEN ~": { send: ["XADD", "stream", "MAXLEN", "~", count, "*", "field", VALUE] },
  }),
};

async function cpuNsEach({ port, pid }: Server, load: Load, seconds: number): Promise<number> {
  const generator = await LoadGenerator.open(port, load);
  await generator.run({ seconds: WARM_UP_SECONDS });
  const beforeSeconds = cpuSeconds(pid);
  const { requests } = await generator.run({ seconds }).finally(() => generator.close());
  return ((cpuSeconds(pid) - beforeSeconds) * 1e9) / requests;
}

async function atEachSize({ start, scaled, seconds }: Context, loads: Loads): Promise<Record<string, number>> {
  const figures: [label: string, value: number][] = [];
  for (const millions of MILLIONS) {
    const count = scaled(millions * 1e6);
    const { add, ...timed } = loads(count);
    const server = await start();
    const idleBytes = await settledBytes(server, 500);
    await fill(server.port, { ...add, count });
    figures.push([`resident bytes each at ${millions} million`, ((await settledBytes(server)) - idleBytes) / count]);
    for (const [name, load] of Object.entries(timed)) {
      figures.push([`${name}, CPU ns a request at ${millions} million`, await cpuNsEach(server, load, seconds / 2)]);
    }
    await server.kill();
  }
  return Object.fromEntries(figures.sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true })));
}

export default {
  title: "Ten times the data",
  target: "time and memory for each key or member stay flat",
  measurements: Object.entries(SHAPES).map(
    ([name, loads]): Measurement => ({ name, measure: (context) => atEachSize(context, loads) }),
  ),
} satisfies Suite;
