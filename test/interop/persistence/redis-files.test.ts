// Real Redis is the partner: each side opens what the other wrote.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import type { Client } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { info, redisVersion } from "../../support/info.ts";
import { MERZDB_BIN, type ServerArguments, startMerzdb, startRedis } from "../../support/servers.ts";
import { assertSameData, dumpDataset } from "../differential/dataset.ts";
import { CommandStream } from "../differential/stream.ts";

const WITH_AOF = ["--appendonly", "yes"];
const LIBRARY = "#!lua name=lib\nredis.register_function('answer', function() return 42 end)";
const HUGE_ID = `${2n ** 64n - 1n}-${2n ** 63n}`;
const INCREMENT = join("appendonlydir", "appendonly.aof.1.incr.aof");
const tool = (name: string) => (process.env.REDIS_SERVER ?? "redis-server").replace(/server$/, name);
const SEED = Number(process.env.SEED ?? 1);

async function started(t: TestContext, start: typeof startRedis, args: ServerArguments = []) {
  const server = await start(args);
  t.after(() => server.stop("SIGKILL"));
  return { server, client: await server.connect() };
}

const many = (count: number, make: (index: number) => (string | number)[]) =>
  Array.from({ length: count }, (_, index) => make(index)).flat();

/** Values of every type and size, in a database that the random commands leave alone. */
async function plant(client: Client) {
  await client.call("FUNCTION", "LOAD", "REPLACE", LIBRARY);
  await client.call("SELECT", 9);
  for (const size of [3, 600]) {
    const word = (index: number) => (index % 3 ? `word:${index}`.repeat(index % 11) + index : (index - 50) ** 3);
    await client.call("SET", `string:${size}`, "ab\0\xff".repeat(size * 20), "PXAT", 2n ** 63n - 1n);
    await client.call("RPUSH", `list:${size}`, ...many(size, (index) => [word(index)]));
    await client.call("SADD", `set:${size}`, ...many(size, (index) => [word(index)]));
    await client.call("SADD", `integers:${size}`, ...many(size, (index) => [(-7) ** (index % 18) + index]));
    await client.call("HSET", `hash:${size}`, ...many(size, (index) => [`f${index}`, word(index)]));
    await client.call("ZADD", `zset:${size}`, "-inf", "lowest", ...many(size, (index) => [index / 7, word(index)]));
    const stream = `stream:${size}`;
    const entryOf = (index: number) => [
      index < size - 1 ? `${index * 999}-${size - index}` : HUGE_ID,
      `f${index % 7 ? 0 : index}`,
      word(index),
    ];
    await client.pipeline(Array.from({ length: size }, (_, index) => ["XADD", stream, ...entryOf(index)]));
    await client.call("XDEL", stream, entryOf(1)[0]);
    await client.call("XGROUP", "CREATE", stream, "group", 0);
    for (const consumer of ["b", "a"])
      await client.call("XREADGROUP", "GROUP", "group", consumer, "COUNT", size >> 1, "STREAMS", stream, ">");
  }
  await client.call("SELECT", 0);
}

async function writeAtRandom(client: Client, seed: number, oracleVersion: string) {
  await client.pipeline(new CommandStream({ seed, oracleVersion }).take(800));
  await client.call("RESET");
}

/** Leaves an AOF that has a base with data, and writes after it. */
async function fillAof(client: Client, oracleVersion: string) {
  await writeAtRandom(client, SEED, oracleVersion);
  await plant(client);
  await client.call("BGREWRITEAOF");
  await eventually(async () => (await info(client, "persistence")).aof_rewrite_in_progress === "0");
  await writeAtRandom(client, SEED + 1, oracleVersion);
}

for (const preamble of ["yes", "no"])
  test(`an AOF and a dump pass from merzdb to Redis and back, with aof-use-rdb-preamble ${preamble}`, async (t) => {
    const version = await redisVersion((await started(t, startRedis)).client);
    const ours = await started(t, startMerzdb, [
      ...WITH_AOF,
      "--aof-timestamp-enabled",
      "yes",
      "--aof-use-rdb-preamble",
      preamble,
      "--rdbchecksum",
      preamble,
    ]);
    const { dir } = ours.server;
    await fillAof(ours.client, version);
    await ours.client.call("SAVE");
    const data = await dumpDataset(ours.client);
    await ours.server.kill();

    assert.match(String(execFileSync(tool("check-rdb"), [join(dir, "dump.rdb")])), /RDB looks OK/);
    const manifest = join(dir, "appendonlydir", "appendonly.aof.manifest");
    assert.match(String(execFileSync(tool("check-aof"), [manifest])), /All AOF files and manifest are valid/);
    await assertSameData((await started(t, startRedis, ["--dir", dir])).client, data);
    const theirs = await started(t, startRedis, ["--dir", dir, ...WITH_AOF]);
    await assertSameData(theirs.client, data);
    assert.equal(await theirs.client.call("FCALL", "answer", 0), 42);

    // Redis adds unsealed commands to our file, and we add sealed ones after them.
    await writeAtRandom(theirs.client, SEED + 2, version);
    let expected = await dumpDataset(theirs.client);
    await theirs.server.kill("SIGTERM");
    for (const seed of [SEED + 3, SEED + 4]) {
      await ours.server.restart();
      const client = await ours.server.connect();
      await assertSameData(client, expected);
      await writeAtRandom(client, seed, "99");
      expected = await dumpDataset(client);
      await ours.server.kill();
    }
  });

for (const preamble of ["yes", "no"]) {
  test(`Redis's AOF opens, with aof-use-rdb-preamble ${preamble}`, async (t) => {
    const theirs = await started(t, startRedis, [...WITH_AOF, "--aof-use-rdb-preamble", preamble]);
    await fillAof(theirs.client, await redisVersion(theirs.client));
    // An AOF of commands forgets pending entries that were deleted, so the oracle is what Redis makes of it.
    await theirs.server.restart();
    const data = await dumpDataset(await theirs.server.connect());
    await theirs.server.kill("SIGTERM");
    const { client } = await started(t, startMerzdb, ["--dir", theirs.server.dir, ...WITH_AOF]);
    await assertSameData(client, data);
    assert.equal(await client.call("FCALL", "answer", 0), 42);
  });
}

test("Redis's dump opens, also in a copied folder with an AOF that Redis had stopped writing", async (t) => {
  const theirs = await started(t, startRedis, WITH_AOF);
  await theirs.client.call("CONFIG", "SET", "appendonly", "no");
  await plant(theirs.client);
  await theirs.client.call("SAVE");
  const dir = join(theirs.server.dir, "copy");
  for (const name of ["dump.rdb", "appendonlydir"])
    cpSync(join(theirs.server.dir, name), join(dir, name), { recursive: true });

  const withDefaults = (args) => startMerzdb(args, { volatile: false });
  const ours = await started(t, withDefaults, ["--dir", dir, "--enable-debug-command", "yes"]);
  await assertSameData(ours.client, theirs.client);
  assert.equal(readdirSync(dir).filter((name) => name.startsWith("appendonlydir.replaced-")).length, 1);
  for (const subcommand of ["LOADAOF", "RELOAD", "LOADAOF"]) await ours.client.call("DEBUG", subcommand);
  await assertSameData(ours.client, theirs.client);

  const alone = await started(t, startMerzdb);
  await theirs.client.call("SAVE");
  copyFileSync(join(dir, "dump.rdb"), join(alone.server.dir, "dump.rdb"));
  await alone.server.restart(WITH_AOF);
  await assertSameData(await alone.server.connect(), theirs.client);
});

test("MIGRATE and FUNCTION DUMP carry everything to Redis and back", async (t) => {
  const ours = await started(t, startMerzdb, WITH_AOF);
  const theirs = await started(t, startRedis);
  await plant(ours.client);
  const data = await dumpDataset(ours.client);
  for (const [from, to] of [
    [ours, theirs],
    [theirs, ours],
  ]) {
    await from.client.call("SELECT", 9);
    const keys = (await from.client.call("KEYS", "*")) as string[];
    // A deadline travels as a time to live, and the greatest would overflow.
    for (const key of keys) await from.client.call("PEXPIREAT", key, 4e12, "LT");
    const before = await dumpDataset(from.client);
    await from.client.call("SELECT", 9);
    assert.equal(
      await from.client.call("MIGRATE", "127.0.0.1", to.server.port, "", 9, 30_000, "KEYS", ...keys, "none"),
      "OK",
    );
    assert.equal(await from.client.call("DBSIZE"), 0);
    assert.equal(before.size, data.size);
    await assertSameData(to.client, before, 30_000);
    await to.client.call("FUNCTION", "RESTORE", await from.client.call("FUNCTION", "DUMP"), "FLUSH");
    await from.client.call("FUNCTION", "FLUSH");
  }
  const moved = await dumpDataset(ours.client);
  await ours.server.kill();
  await ours.server.restart();
  const client = await ours.server.connect();
  await assertSameData(client, moved);
  assert.equal(await client.call("FCALL", "answer", 0), 42);
});

test("an older dump of Redis's that is copied beside an AOF is kept", async (t) => {
  const theirs = await started(t, startRedis, []);
  await theirs.client.call("SAVE");
  const dump = readFileSync(join(theirs.server.dir, "dump.rdb"));
  const { server, client } = await started(t, startMerzdb, WITH_AOF);
  await client.call("SET", "ours", 1);
  await server.kill();
  writeFileSync(join(server.dir, "dump.rdb"), dump);
  await server.restart();
  assert.equal(await (await server.connect()).call("SAVE"), "OK");
  const kept = readdirSync(server.dir).filter((name) => name.startsWith("dump.rdb.replaced-"));
  assert.deepEqual(
    kept.map((name) => readFileSync(join(server.dir, name))),
    [dump],
  );
  assert.match(server.log(), /dump\.rdb was not loaded/);
});

test("Redis starts twice on an AOF that is torn inside a seal, and so does merzdb after it", async (t) => {
  for (const cutBytes of [1, 7, 16, 30]) {
    const ours = await started(t, startMerzdb, WITH_AOF);
    const { dir } = ours.server;
    await ours.client.call("INCR", "n");
    await ours.server.kill();
    truncateSync(join(dir, INCREMENT), readFileSync(join(dir, INCREMENT)).length - cutBytes);
    const theirs = await started(t, startRedis, ["--dir", dir, ...WITH_AOF]);
    await theirs.client.call("INCR", "n");
    await theirs.server.restart();
    assert.equal(await (await theirs.server.connect()).call("INCR", "n"), 3);
    await theirs.server.kill("SIGTERM");
    await ours.server.restart();
    assert.equal(await (await ours.server.connect()).call("GET", "n"), "3");
  }
});

test("redis-check-aof cuts an AOF at a time that aof-timestamp-enabled wrote", async (t) => {
  const { server, client } = await started(t, startMerzdb, [...WITH_AOF, "--aof-timestamp-enabled", "yes"]);
  await client.call("SET", "a", "1");
  const second = Math.floor(Date.now() / 1000);
  await eventually(() => Date.now() >= (second + 1) * 1000);
  await client.call("FLUSHALL");
  await server.kill();
  const manifest = join(server.dir, "appendonlydir", "appendonly.aof.manifest");
  execFileSync(tool("check-aof"), ["--truncate-to-timestamp", String(second), manifest]);
  await server.restart();
  assert.equal(await (await server.connect()).call("GET", "a"), "1");
});

test("merzdb backup copies Redis's data, and Redis opens the folder that merzdb restore makes", async (t) => {
  const theirs = await started(t, startRedis, ["--repl-diskless-sync", "no"]);
  const [file, dir] = ["backup.rdb", "restored"].map((name) => join(theirs.server.dir, name));
  await plant(theirs.client);
  execFileSync(process.execPath, [MERZDB_BIN, "backup", file, "-p", String(theirs.server.port)]);
  execFileSync(process.execPath, [MERZDB_BIN, "restore", file, "--dir", dir]);
  for (const args of [[], WITH_AOF]) {
    await assertSameData((await started(t, startRedis, ["--dir", dir, ...args])).client, theirs.client);
  }
});
