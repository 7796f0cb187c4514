// REDIS_SERVER must start a Redis that has RedisTimeSeries.
import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertSameData } from "../../interop/differential/dataset.ts";
import { CommandStream } from "../../interop/differential/stream.ts";
import { caughtUp, follow, start, syncCounts } from "../../support/peers.ts";
import { Random } from "../../support/random.ts";
import { startMerzdb, startRedis } from "../../support/servers.ts";

const RULES = ["min", "range", "sum", "avg", "count", "first", "last", "std.s", "twa", "countall"];

function samples(random, key, fromMs, count) {
  let timeMs = fromMs;
  const sample = () => {
    timeMs += random.pick([10, 10, 10, random.int(1, 40), random.int(1, 30_000), random.int(1, 2 ** 33)]);
    return [key, timeMs, random.pick([1, random.int(-9, 9), random.float() * 1e3, random.int(0, 999) / 10])];
  };
  return ["TS.MADD", ...Array.from({ length: count }, sample).flat()];
}

async function startBoth(t) {
  const servers = await Promise.all([startMerzdb(), startRedis()]);
  t.after(() => Promise.all(servers.map((server) => server.stop("SIGKILL"))));
  return servers;
}

test("DUMP gives the module's bytes, and each restores the other's", async (t) => {
  const clients = await Promise.all((await startBoth(t)).map((server) => server.connect()));
  const random = new Random(1);
  const filled = samples(random, "s", 0, 3000);
  const times = filled.filter((_, index) => index % 3 === 2);
  const commands = [
    ["CONFIG", "SET", "rdbcompression", "no"],
    ["TS.CREATE", "s", "CHUNK_SIZE", 512, "DUPLICATE_POLICY", "SUM", "IGNORE", 1, 0.5, "LABELS", "a", "b"],
    filled,
    ...random.many(900, 900, () => ["TS.ADD", "s", random.pick(times) + random.int(0, 3), random.int(0, 99)]),
    ["TS.DEL", "s", times[700], times[1500]],
    ["TS.DEL", "s", times[2990], "+"],
  ];
  for (const client of clients) await client.pipeline(commands);
  const payloads = await Promise.all(clients.map((client) => client.call("DUMP", "s")));
  assert.ok(payloads[0].slice(0, -10) === payloads[1].slice(0, -10));
  const more = samples(random, "t", times.at(-1), 50);
  for (const [index, client] of clients.entries()) {
    assert.equal(await client.call("RESTORE", "t", 0, payloads[1 - index]), "OK");
    await client.call(...more);
  }
  await assertSameData(...clients);
});

for (const [name, from] of [
  ["to", 0],
  ["from", 1],
]) {
  test(`an RDB file takes rules and their open buckets ${name} the module`, async (t) => {
    const servers = await startBoth(t);
    const [source, target] = [servers[from], servers[1 - from]];
    const random = new Random(2);
    const writer = await source.connect();
    await writer.pipeline([
      ["TS.CREATE", "s"],
      ["TS.CREATE", "plain", "ENCODING", "UNCOMPRESSED"],
      ...RULES.flatMap((rule) => [
        ["TS.CREATE", rule],
        ["TS.CREATERULE", "s", rule, "AGGREGATION", rule, 100, 7],
      ]),
      samples(random, "plain", 0, 9000),
      ["TS.MADD", "s", 110, 1, "s", 220, 4, "s", 230, 2.5],
      ["SAVE"],
    ]);
    await target.kill();
    copyFileSync(join(source.dir, "dump.rdb"), join(target.dir, "dump.rdb"));
    await target.restart();
    const read = async (client) => {
      await client.call("TS.MADD", "s", 240, 8, "s", 400, 0);
      const info = await client.call("TS.INFO", "plain", "DEBUG");
      return [
        info.slice(4),
        await Promise.all(["plain", ...RULES].map((key) => client.call("TS.RANGE", key, "-", "+"))),
      ];
    };
    assert.deepEqual(await read(await target.connect()), await read(writer));
  });
}

for (const [from, to] of [
  ["merzdb", "redis 8"],
  ["redis 8", "merzdb"],
] as const) {
  test(`${to} follows ${from}'s series, from a snapshot and live`, async (t) => {
    const [primary, replica] = await Promise.all([start(t, from), start(t, to)]);
    const stream = new CommandStream({ seed: 1, oracleVersion: "8.10", families: ["time-series"] });
    const assertFollows = async (commands) => {
      await primary.client.pipeline(commands);
      await caughtUp(primary, replica);
      await assertSameData(primary.client, replica.client);
      const query = ["TS.QUERYINDEX", "a=(1,2)"];
      assert.equal(await replica.client.raw(...query), await primary.client.raw(...query));
    };
    await primary.client.pipeline(stream.take(500));
    await follow(replica, primary);
    await caughtUp(primary, replica);
    for (let round = 0; round < 5; round++) await assertFollows(stream.take(400));
    await assertFollows([
      ["TS.ADD", "now", "*", 1, "RETENTION", 9000, "LABELS", "a", 1],
      ["TS.MADD", "now", "*", 2, "none", "*", 3, "now", 1, 4],
      ["TS.INCRBY", "counter", 2, "DUPLICATE_POLICY", "SUM", "LABELS", "a", 2],
      ["TS.DECRBY", "counter", 5],
      ["EVAL", "return redis.call('TS.INCRBY', KEYS[1], 7, 'TIMESTAMP', '*')", 1, "counter"],
    ]);
    assert.deepEqual(await syncCounts(primary), { full: 1, partial: 0 });
  });
}
