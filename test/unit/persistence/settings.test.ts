import assert from "node:assert/strict";
import { test } from "node:test";
import { contentsOf } from "./support/contents.ts";
import { AOF_DIRECTORY, DUMP, recovered, Simulated } from "./support/instances.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

const withDump = (bytes: string) => new SimulatedDisk().put(DUMP, Buffer.from(bytes, "latin1"));

async function dumpOf(settings: Record<string, string>) {
  const server = await Simulated.open(new SimulatedDisk(), settings);
  await server.call("SET", "a", "value");
  await server.call("SAVE");
  return server.disk.get(DUMP).toString("latin1");
}

test("rdbchecksum no writes zero for the checksum, and checks none", async () => {
  const unchecked = await dumpOf({ rdbchecksum: "no" });
  assert.equal(unchecked.slice(-9), `\xff${"\0".repeat(8)}`);
  assert.deepEqual(await recovered(withDump(unchecked)), { "0/a": "value" });
  const edited = (await dumpOf({})).replace("value", "Value");
  await assert.rejects(recovered(withDump(edited)), /wrong checksum/);
  assert.deepEqual(await recovered(withDump(edited), { rdbchecksum: "no" }), { "0/a": "Value" });
});

test("rdb-version-check relaxed tries a version from the future", async () => {
  const future = (await dumpOf({ rdbchecksum: "no" })).replace("REDIS0010", "REDIS0042");
  await assert.rejects(recovered(withDump(future)), /unsupported RDB version 42/);
  assert.deepEqual(await recovered(withDump(future), { "rdb-version-check": "relaxed" }), { "0/a": "value" });
});

test("aof-use-rdb-preamble no writes a base of commands, for values of any size", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { "aof-use-rdb-preamble": "no" });
  for (const size of [3, 3000]) {
    const names = Array.from({ length: size }, (_, index) => `${index}`.padEnd(size / 30, "\r\n"));
    await server.call("SELECT", size % 16);
    await server.call("SET", "string", names.join(), "PX", 60_000);
    await server.call("RPUSH", "list", ...names);
    await server.call("SADD", "set", ...names);
    await server.call("ZADD", "zset", "-inf", "low", ...names.flatMap((name, index) => [index / 7, name]));
    await server.call("HSET", "hash", ...names.flatMap((name) => [name, name]));
    await server.call("HPEXPIRE", "hash", 60_000, "FIELDS", 1, names[1]);
    await server.call("XADD", "stream", "*", ...names, ...names);
    await server.call("BF.MADD", "bloom", ...names);
  }
  await server.call("FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('f', function() return 1 end)");
  await server.call("BGREWRITEAOF");
  await server.idle();
  const base = server.disk.get(`${AOF_DIRECTORY}/appendonly.aof.2.base.aof`).toString("latin1");
  const names = new Set(Array.from(base.matchAll(/^\*\d+\r\n\$\d+\r\n(\w+)/gm), ([, name]) => name));
  assert.equal(
    [...names].sort().join(" "),
    "FUNCTION HPEXPIREAT HSET PEXPIREAT PING RESTORE RPUSH SADD SELECT SET ZADD",
  );
  const restarted = await Simulated.open(server.disk.afterKill());
  assert.deepEqual(await contentsOf(restarted), await contentsOf(server));
  assert.equal(await restarted.call("FCALL", "f", 0), 1);
});

test("a search index keeps the base an RDB file, whatever aof-use-rdb-preamble says", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { "aof-use-rdb-preamble": "no" });
  await server.call("FT.CREATE", "index", "SCHEMA", "title", "TEXT");
  await server.call("BGREWRITEAOF");
  await server.idle();
  assert.deepEqual(await (await Simulated.open(server.disk.afterKill())).call("FT._LIST"), ["index"]);
});

for (const [policy, question, answer] of [
  ["allkeys-lru", "IDLETIME", 500],
  ["allkeys-lfu", "FREQ", 99],
] as const) {
  test(`under ${policy} a snapshot keeps each key's ${question}`, async () => {
    const settings = { appendonly: "no", "maxmemory-policy": policy };
    const server = await Simulated.open(new SimulatedDisk(), settings);
    await server.call("SET", "a", "1");
    await server.call("RESTORE", "b", 0, await server.callBuffer("DUMP", "a"), question, answer);
    await server.call("SAVE");
    assert.equal(await (await Simulated.open(server.disk.afterKill(), settings)).call("OBJECT", question, "b"), answer);
  });
}
