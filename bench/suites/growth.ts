import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../test/support/client.ts";
import { type Command, encodeCommand } from "../../test/support/resp.ts";
import type { Server } from "../../test/support/servers.ts";
import type { Context, Measurement, Suite } from "../suite.ts";
import { cpuSeconds } from "../usage.ts";

const PIPELINE = 500;
const CLIENT_COUNT = 9900;
/** Longer than a server keeps any figure of INFO. */
const POLL_MS = 150;
const POLL_COUNT = 20;

/** A command for each number below the row's count. */
type Step = (index: number) => Command;

const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);
/** Distinct names in no order. */
const nameOf = (index: number): string => `n${Math.imul(index, 0x9e3779b1) >>> 0}`;
/** V8 hashes a string of over 16,383 characters by its length alone. */
const longNameOf = (index: number): string => "p".repeat(17_000) + String(index).padStart(9, "0");

const libraryOf = (name: string): string => `#!lua name=${name}\nredis.register_function("${name}", function() end)`;

async function cpuMsOf({ pid }: Server, work: () => Promise<unknown>): Promise<number> {
  const beforeSeconds = cpuSeconds(pid);
  await work();
  return (cpuSeconds(pid) - beforeSeconds) * 1000;
}

async function runAll(client: Client, count: number, step: Step): Promise<void> {
  for (let first = 0; first < count; first += PIPELINE) {
    const commands = range(Math.min(PIPELINE, count - first)).map((index) => step(first + index));
    client.write(commands.map(encodeCommand).join(""));
    // A subscription is answered by a push.
    for (const _ of commands) {
      const reply = await client.readRaw();
      if (reply.startsWith("-")) throw new Error(reply);
    }
  }
}

/** Each step runs `count` times on one connection, in order. A plain command runs once. */
function row(name: string, count: number, steps: Record<string, Step | Command>): Measurement {
  async function measure({ start, scaled }: Context): Promise<Record<string, number>> {
    const server = await start();
    const client = await server.connect();
    await client.call("HELLO", 3);
    const figures: Record<string, number> = {};
    for (const [label, step] of Object.entries(steps)) {
      if (typeof step !== "function") await client.call(...step);
      else figures[`${label}, CPU ms`] = await cpuMsOf(server, () => runAll(client, scaled(count), step));
    }
    return figures;
  }
  return { name, measure };
}

/** One command, whose size is in its words. */
function once(name: string, command: (scaled: Context["scaled"]) => Command): Measurement {
  async function measure({ start, scaled }: Context): Promise<Record<string, number>> {
    const server = await start();
    const client = await server.connect();
    return { "CPU ms": await cpuMsOf(server, () => client.call(...command(scaled))) };
  }
  return { name, measure };
}

async function manyClients({ start, scaled }: Context): Promise<Record<string, number>> {
  const server = await start();
  const client = await server.connect();
  const connecting = await cpuMsOf(server, async () => {
    for (let left = scaled(CLIENT_COUNT); left > 0; left--) await (await server.connect()).call("PING");
  });
  const polling = (...command: Command): Promise<number> =>
    cpuMsOf(server, async () => {
      for (let left = POLL_COUNT; left > 0; left--) await Promise.all([client.call(...command), sleep(POLL_MS)]);
    });
  // V8 is still compiling and collecting after the connections.
  await polling("PING");
  const idle = await polling("PING");
  return {
    "connecting, CPU ms": connecting,
    "idle, CPU ms a second": (idle * 1000) / (POLL_COUNT * POLL_MS),
    "INFO now and then, CPU ms each": ((await polling("INFO")) - idle) / POLL_COUNT,
    "INFO in a row, CPU ms each": (await cpuMsOf(server, () => runAll(client, 2000, () => ["INFO"]))) / 2000,
    "CLIENT LIST, CPU ms each": (await cpuMsOf(server, () => runAll(client, 5, () => ["CLIENT", "LIST"]))) / 5,
  };
}

const LONG_KEYS = `
  local prefix, seen = string.rep("p", 17000), {}
  for index = 1, tonumber(ARGV[1]) do seen[prefix .. string.format("%09d", index)] = index end`;

export default {
  title: "Many of one thing",
  target: "time grows no faster than the count, and stays near the better peer's",
  measurements: [
    { name: "9,900 clients", measure: manyClients },
    row("100,000 consumers", 1e5, {
      group: ["XGROUP", "CREATE", "key", "group", 0, "MKSTREAM"],
      create: (index) => ["XGROUP", "CREATECONSUMER", "key", "group", nameOf(index)],
      delete: (index) => ["XGROUP", "DELCONSUMER", "key", "group", nameOf(index)],
    }),
    row("50,000 groups", 5e4, {
      create: (index) => ["XGROUP", "CREATE", "key", nameOf(index), 0, "MKSTREAM"],
      XADD: () => ["XADD", "key", "MAXLEN", 10, "*", "field", "value"],
      read: (index) => ["XREADGROUP", "GROUP", nameOf(index), "worker", "COUNT", 1, "STREAMS", "key", ">"],
      destroy: (index) => ["XGROUP", "DESTROY", "key", nameOf(index)],
    }),
    once("a Lua table of 5,000 keys of 17 KB", (scaled) => ["EVAL", LONG_KEYS, 0, scaled(5000)]),
    once("an ACL of 20,000 patterns", (scaled) => [
      ...["ACL", "SETUSER", "app"],
      ...range(scaled(20_000)).map((index) => `~${nameOf(index)}:*`),
    ]),
    row("an ACL of 5,000 patterns, one at a time", 5000, {
      user: ["ACL", "SETUSER", "app", "on", ">secret", "+@all"],
      login: ["AUTH", "app", "secret"],
      add: (index) => ["ACL", "SETUSER", "app", `~${nameOf(index)}:*`],
      GET: (index) => ["GET", `${nameOf(index)}:key`],
    }),
    row("20,000 users", 20_000, {
      create: (index) => ["ACL", "SETUSER", nameOf(index), "on", "~*", "+@read"],
      delete: (index) => ["ACL", "DELUSER", nameOf(index)],
    }),
    row("20,000 scripts", 20_000, { load: (index) => ["SCRIPT", "LOAD", `return ${index}`] }),
    row("5,000 libraries", 5000, {
      load: (index) => ["FUNCTION", "LOAD", libraryOf(`l${index}`)],
      delete: (index) => ["FUNCTION", "DELETE", `l${index}`],
    }),
    row("20,000 watched keys", 20_000, { WATCH: (index) => ["WATCH", nameOf(index)] }),
    row("100,000 channels", 1e5, {
      SUBSCRIBE: (index) => ["SUBSCRIBE", nameOf(index)],
      UNSUBSCRIBE: (index) => ["UNSUBSCRIBE", nameOf(index)],
    }),
    row("5,000 patterns", 5000, {
      PSUBSCRIBE: (index) => ["PSUBSCRIBE", `${nameOf(index)}:*`],
      PUBLISH: (index) => ["PUBLISH", nameOf(index), "message"],
    }),
    row("5,000 tracked prefixes", 5000, {
      add: (index) => ["CLIENT", "TRACKING", "ON", "BCAST", "PREFIX", `${nameOf(index)}:`],
      SET: (index) => ["SET", nameOf(index), "value"],
    }),
    row("3,000 names of 17 KB", 3000, {
      WATCH: (index) => ["WATCH", longNameOf(index)],
      users: (index) => ["ACL", "SETUSER", longNameOf(index)],
      scripts: (index) => ["EVAL", `return 1 --${longNameOf(index)}`, 0],
      groups: (index) => ["XGROUP", "CREATE", "key", longNameOf(index), 0, "MKSTREAM"],
      producers: (index) => ["XADD", "key", "IDMP", longNameOf(index), 1, "*", "field", "value"],
      libraries: (index) => ["FUNCTION", "LOAD", libraryOf(longNameOf(index))],
      tracking: ["CLIENT", "TRACKING", "ON"],
      tracked: (index) => ["GET", longNameOf(index)],
      SUBSCRIBE: (index) => ["SUBSCRIBE", longNameOf(index)],
      PSUBSCRIBE: (index) => ["PSUBSCRIBE", longNameOf(index)],
    }),
  ],
} satisfies Suite;
