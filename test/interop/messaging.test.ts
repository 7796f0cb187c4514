// Messages between connections, compared with Redis's.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import type { Client } from "../support/client.ts";
import { Random } from "../support/random.ts";
import type { Command } from "../support/resp.ts";
import { type Server, startMerzdb, startRedis } from "../support/servers.ts";
import { CommandStream } from "./differential/stream.ts";

const seed = Number(process.env.DIFF_SEED ?? 1);
let servers: Server[];

before(async () => {
  servers = await Promise.all([startMerzdb(), startRedis()]);
});
after(() => Promise.all(servers.map((server) => server.stop())));

/** Runs a command, and gives every frame up to a PING after it. */
async function framesAfter(client: Client, command?: Command) {
  if (command) client.send(...command);
  client.send("PING", "the-end");
  const frames: string[] = [];
  for (let raw = await client.readRaw(); !raw.includes("the-end"); raw = await client.readRaw()) frames.push(raw);
  return frames;
}

/** Plays a script on both servers, each with connections of its own, and compares what they saw. */
async function compare(count: number, play: (clients: Client[]) => Promise<unknown[]>) {
  const [actual, expected] = await Promise.all(
    servers.map(async (server) => {
      const clients = await Promise.all(Array.from({ length: count }, () => server.connect()));
      await clients[0].call("FLUSHALL");
      const seen = await play(clients);
      for (const client of clients) await framesAfter(client, ["RESET"]);
      return seen;
    }),
  );
  for (const [step, seen] of expected.entries()) {
    if (isDeepStrictEqual(actual[step], seen)) continue;
    const [ours, theirs] = [actual[step], seen].map((each) => JSON.stringify(each).replace(/(\$\d+)?\\r\\n/g, " "));
    assert.fail(`Step ${step}\n  actual:   ${ours}\n  expected: ${theirs}`);
  }
}

test("subscribers get what they get from Redis", () =>
  compare(3, async (clients) => {
    const random = new Random(seed);
    const name = () => random.pick(["a", "b", "ab", "*", "a*", "", "\xff\r\n"]);
    const seen = [];
    await clients[2].call("HELLO", 3);
    for (let step = 0; step < 500; step++) {
      const kind = random.pick(["", "P", "S"]);
      const [who, command] = random.pick<[number, Command]>([
        [random.int(1, 2), [`${kind}SUBSCRIBE`, ...random.many(1, 3, name)]],
        [random.int(1, 2), [`${kind}UNSUBSCRIBE`, ...random.many(0, 2, name)]],
        [random.int(0, 2), [random.pick(["PUBLISH", "SPUBLISH"]), name(), name()]],
        [0, ["PUBLISH", name(), "text"]],
        [0, ["PUBSUB", random.pick(["NUMSUB", "SHARDNUMSUB"]), name(), name()]],
        [0, ["PUBSUB", "NUMPAT"]],
        [random.int(1, 2), [random.pick(["PING", "DBSIZE"])]],
      ]);
      const frames = [await framesAfter(clients[who], command)];
      for (const client of clients.slice(1)) frames.push(await framesAfter(client));
      // Redis goes through patterns, and a client's own topics, in the order of a hash table.
      const unordered = (raws: string[]) =>
        (command.length === 1 ? raws.flatMap((raw) => raw.split("\r\n")) : raws).sort();
      seen.push([command, frames.map(unordered)]);
    }
    return seen;
  }));

test("tracking invalidates what Redis's does", async () => {
  for (const mode of [[], ["NOLOOP"], ["OPTIN"], ["OPTOUT"], ["BCAST", "PREFIX", "a"], ["BCAST", "NOLOOP"]]) {
    await compare(3, async ([writer, cacher, listener]) => {
      const random = new Random(seed);
      const key = () => random.pick(["a", "ab", "b"]);
      const redirect = mode.length === 0 ? ["REDIRECT", Number(await listener.call("CLIENT", "ID"))] : [];
      await listener.call("SUBSCRIBE", "__redis__:invalidate");
      // Redis would write a RESP3 null to a RESP2 listener.
      if (redirect.length === 0) await cacher.call("HELLO", 3);
      await cacher.call("CLIENT", "TRACKING", "ON", ...mode, ...redirect);
      const seen = [];
      for (let step = 0; step < 80; step++) {
        const command = random.pick([
          ["GET", key()],
          ["MGET", key(), key()],
          ["SET", key(), 1],
          ["DEL", key()],
          ["EVAL_RO", "redis.call('get', KEYS[1])", 1, key()],
        ]);
        const client = random.pick([writer, cacher, cacher]);
        if (random.chance(0.3)) await client.raw("CLIENT", "CACHING", mode[0] === "OPTIN" ? "YES" : "NO");
        await client.call(...(step % 40 === 39 ? ["FLUSHALL"] : command));
        seen.push([mode, command, await framesAfter(cacher), await framesAfter(listener)]);
      }
      return seen;
    });
  }
});

for (const family of (process.env.DIFF_FAMILY ?? "strings,keys,lists,streams").split(",")) {
  test(`keyspace events of ${family} are Redis's`, async () => {
    const info = await (await servers[1].connect()).call("INFO", "server");
    const oracleVersion = /redis_version:(\S+)/.exec(String(info))?.[1] as string;
    const commands = new CommandStream({ seed, oracleVersion, families: [family] }).take(
      Number(process.env.DIFF_COUNT ?? 1000),
    );
    // When a key expires is a matter of timing, so that class is left out.
    await compare(2, async ([writer, listener]) => {
      await writer.call("CONFIG", "SET", "notify-keyspace-events", "Kg$lshzt");
      await listener.call("PSUBSCRIBE", "*");
      const seen = [];
      for (const command of commands) {
        await writer.raw(...command);
        seen.push([command, await framesAfter(listener)]);
      }
      await writer.call("CONFIG", "SET", "notify-keyspace-events", "");
      return seen;
    });
  });
}
