import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { assertSameData } from "../../interop/differential/dataset.ts";
import { testChain } from "../../interop/replication/chain.ts";
import { info } from "../../support/info.ts";
import { caughtUp, follow, type Node, restart, start, syncCounts } from "../../support/peers.ts";

const FAR_MS = 4_000_000_000_000;
const deadlinesOf = ({ client }: Node, key: string) => client.call("HPEXPIRETIME", key, "FIELDS", 2, "f0", "f1");

async function addTimedHash({ client }: Node, key: string, size: number) {
  await client.call("HSET", key, ...Array.from({ length: size }, (_, index) => [`f${index}`, index]).flat());
  await client.call("HPEXPIREAT", key, FAR_MS, "FIELDS", 1, "f1");
}

// Of the commands that Valkey shares with Redis, the newest are those of 8.0.
for (const [kind, version] of [
  ["redis 8", "8.6.0"],
  ["valkey", "8.0.0"],
] as const) {
  test(`merzdb > ${kind} > merzdb`, (t) => testChain(t, ["merzdb", kind, "merzdb"], version));
  test(`${kind} > merzdb > ${kind}`, (t) => testChain(t, [kind, "merzdb", kind], version));

  test(`hashes with deadlines move from ${kind} and back, live, by MIGRATE and by RESTORE`, async (t) => {
    const [theirs, ours, next, other] = await Promise.all(
      ([kind, "merzdb", kind, "merzdb"] as const).map((each) => start(t, each)),
    );
    await Promise.all([addTimedHash(theirs, "small", 2), addTimedHash(theirs, "large", 20_000)]);
    await follow(ours, theirs);
    await caughtUp(theirs, ours);
    await theirs.client.call("FAILOVER");
    await caughtUp(ours, theirs);
    assert.equal(
      await ours.client.call("MIGRATE", "127.0.0.1", next.port, "", 0, 30_000, "COPY", "KEYS", "small", "large"),
      "OK",
    );
    assert.deepEqual(await deadlinesOf(next, "large"), [-1, FAR_MS]);
    await follow(next, ours);
    await caughtUp(ours, next);
    await addTimedHash(other, "restored", 2);
    await other.client.call("MIGRATE", "127.0.0.1", ours.port, "restored", 0, 30_000);
    await caughtUp(ours, next, theirs);
    for (const node of [ours, theirs, next]) {
      for (const key of ["small", "large", "restored"])
        assert.deepEqual(await deadlinesOf(node, key), [-1, FAR_MS], key);
    }
  });
}

test("with rdb-dialect valkey, Valkey loads a dump that has hashes with deadlines", async (t) => {
  const ours = await start(t, "merzdb", ["--rdb-dialect", "valkey"]);
  await addTimedHash(ours, "h", 1000);
  await ours.client.call("SAVE");
  await restart(ours);
  assert.deepEqual(await deadlinesOf(ours, "h"), [-1, FAR_MS]);
  await ours.server.kill();
  assert.deepEqual(await deadlinesOf(await start(t, "valkey", ["--dir", ours.server.dir]), "h"), [-1, FAR_MS]);
});

test("redis-cli --functions-rdb saves the functions and no key", async (t) => {
  const [ours, theirs] = await Promise.all([start(t, "merzdb"), start(t, "redis 8")]);
  await ours.client.call("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('one', function() return 1 end)");
  await ours.client.call("SET", "k", "v");
  await promisify(execFile)("redis-cli", [
    "-p",
    `${ours.port}`,
    "--functions-rdb",
    join(theirs.server.dir, "dump.rdb"),
  ]);
  await restart(theirs);
  assert.deepEqual([await theirs.client.call("FCALL", "one", 0), await theirs.client.call("DBSIZE")], [1, 0]);
});

test("a replica's answers to a client that can be redirected are Valkey's", async (t) => {
  const [primary, ...replicas] = await Promise.all([start(t, "valkey"), start(t, "merzdb"), start(t, "valkey")]);
  for (const replica of replicas) await follow(replica, primary);
  await caughtUp(primary, ...replicas);
  for (const line of [
    "SET k v",
    "CLIENT CAPA x redirect",
    "GET k",
    "PING",
    "MULTI",
    "SET k v",
    "EXEC",
    "READONLY",
    "GET k",
    "DEL k",
    "READWRITE",
    "GET k",
  ]) {
    const [actual, expected] = await Promise.all(replicas.map(({ client }) => client.raw(...line.split(" "))));
    assert.equal(actual, expected, line);
  }
});

test("a 0.1.0 primary is replaced through a replica, and can take its place again", async (t) => {
  const [old, next] = await Promise.all([start(t, "merzdb 0.1.0"), start(t, "merzdb")]);
  await addTimedHash(old, "h", 1000);
  await old.client.call("BF.MADD", "filter", "a", "b");
  await follow(next, old);
  for (const [primary, replica] of [
    [old, next],
    [next, old],
  ]) {
    await caughtUp(primary, replica);
    await primary.client.pipeline([["XADD", "s", "*", "f", "v"], ["INCR", "n"], ["FAILOVER"]]);
    await caughtUp(replica, primary);
    assert.deepEqual(await replica.client.call("BF.MEXISTS", "filter", "a", "c"), [1, 0]);
  }
  await old.client.call("DEL", "filter");
  await caughtUp(old, next);
  await assertSameData(next.client, old.client);
  assert.deepEqual([(await syncCounts(old)).full, (await info(next.client)).role], [1, "slave"]);
});
