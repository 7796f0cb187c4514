import { eventually } from "../../test/support/eventually.ts";
import { info } from "../../test/support/info.ts";
import { fill, LoadGenerator, pingDuring } from "../load.ts";
import { strings } from "../strings.ts";
import type { Context, Suite } from "../suite.ts";
import { sequence, shuffled } from "../template.ts";
import { cpuSeconds } from "../usage.ts";

const KEY_COUNT = 30_000_000;
const EXPIRING_COUNT = 1_000_000;
const TIMEOUT_MS = 300_000;

async function growThenExpire({ start, scaled }: Context): Promise<Record<string, number>> {
  const [count, expiringCount] = [scaled(KEY_COUNT), scaled(EXPIRING_COUNT)];
  const server = await start();
  const { port } = server;
  const client = await server.connect();

  const startMs = Date.now();
  const growth = await pingDuring(port, () => fill(port, strings(count)));
  const msPerKey = (Date.now() - startMs) / count;

  const deadlineMs = Math.ceil(Date.now() + 1000 + 5 * msPerKey * expiringCount);
  await fill(port, { send: ["PEXPIREAT", `key:${shuffled(count)}`, deadlineMs], count: expiringCount, mustHit: true });
  if (Date.now() >= deadlineMs) throw new Error("The deadline passed before every key had it");
  const haveExpired = async (): Promise<boolean> => (await client.call("DBSIZE")) === count - expiringCount;
  const expiry = await pingDuring(port, () => eventually(haveExpired, TIMEOUT_MS));

  return {
    "longest PING while growing, ms": growth.max / 1000,
    "longest PING while a million expire, ms": expiry.max / 1000,
    "seconds until they are gone": (Date.now() - deadlineMs) / 1000,
  };
}

async function manyStreams({ start, scaled }: Context): Promise<Record<string, number>> {
  const count = scaled(600_000);
  const { port } = await start();
  const key = `key:${sequence(count)}`;
  const send = [
    ["XADD", key, "*", "sensor", "s-1", "reading", 1234],
    ["XGROUP", "CREATE", key, "workers", 0],
    ["XREADGROUP", "GROUP", "workers", "worker-1", "STREAMS", key, ">"],
  ];
  const pings = await pingDuring(port, () => fill(port, { send, count, pipeline: 16, connections: 1 }));
  return { "longest PING, ms": pings.max / 1000 };
}

/** It takes a millisecond of CPU on any server from Redis 7.4 on. */
const ONE_MS_SCRIPT = "local stop = os.clock() + 0.001 while os.clock() < stop do end";

async function saveAmongSlowCommands({ start, scaled }: Context): Promise<Record<string, number>> {
  const server = await start();
  await fill(server.port, strings(scaled(1e6)));
  const client = await server.connect();
  const generator = await LoadGenerator.open(server.port, { send: ["EVAL", ONE_MS_SCRIPT, 0] });
  const stop = new AbortController();
  async function save(): Promise<Record<string, number>> {
    await client.call("BGSAVE");
    const [startMs, startSeconds] = [performance.now(), cpuSeconds(server.pid)];
    await eventually(async () => (await info(client, "persistence")).rdb_bgsave_in_progress === "0", TIMEOUT_MS);
    return { seconds: (performance.now() - startMs) / 1000, "CPU seconds": cpuSeconds(server.pid) - startSeconds };
  }
  client.timeoutMs = TIMEOUT_MS;
  const running = [generator.run({ signal: stop.signal }), save().finally(() => stop.abort())] as const;
  const [, figures] = await Promise.all(running).finally(() => generator.close());
  return figures;
}

export default {
  title: "Pauses",
  target: "none over 10 ms",
  measurements: [
    { name: "30 million keys", measure: growThenExpire },
    { name: "600,000 streams with a consumer", measure: manyStreams },
    { name: "BGSAVE of a million keys under 50 pipelining clients of 1 ms commands", measure: saveAmongSlowCommands },
  ],
} satisfies Suite;
