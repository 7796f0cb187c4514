import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Store } from "../../../src/keyspace/store.ts";
import { Random } from "../../support/random.ts";
import { DUMP, recovered, Simulated, stringsOf } from "./support/instances.ts";
import { readRdb } from "./support/read-rdb.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

const VOLATILE = { appendonly: "no" };
const NEVER = new AbortController().signal;
const noAux = () => ({});

async function snapshotOf(server: Simulated, atInstant = noAux, signal = NEVER) {
  const chunks: Buffer[] = [];
  for await (const chunk of server.persistence.streamSnapshot({ atInstant, signal })) chunks.push(Buffer.from(chunk));
  return Buffer.concat(chunks);
}

/** Each key with its value and deadline. It fails if a key is there twice. */
function contentsOf(file: Buffer) {
  const { keys } = readRdb(file);
  const contents = new Map(keys.map(({ db, key, ...rest }) => [`${db}/${key}`, rest]));
  assert.equal(contents.size, keys.length);
  return contents;
}

function refsOf({ table }: Store) {
  const refs = [];
  table.scan(0, Infinity, refs);
  return refs;
}

const LARGE_COUNT = 6000;
const many = (make: (index: number) => (string | number)[]) =>
  Array.from({ length: LARGE_COUNT }, (_, index) => make(index)).flat();

async function fill(server: Simulated) {
  for (const db of [1, 0]) {
    await server.call("SELECT", db);
    await server.call("MSET", ...Array.from({ length: 1500 }, (_, index) => [`k${index}`, `${db}:${index}`]).flat());
    if (db === 1) continue;
    await server.call("SETRANGE", "string", 600_000, "end");
    await server.call("RPUSH", "list", ...many((index) => [`a longer element:${index}`]));
    await Promise.all(
      Array.from({ length: 1500 }, (_, index) => server.call("XADD", "stream", `${index}-1`, "f", "v".repeat(50))),
    );
    await server.call("XGROUP", "CREATE", "stream", "group", 0);
    await server.call("XREADGROUP", "GROUP", "group", "reader", "STREAMS", "stream", ">");
    await server.call("BF.RESERVE", "bloom", 0.01, 300_000);
    await server.call("SADD", "set", ...many((index) => [`m${index}`]));
    await server.call("HSET", "hash", ...many((index) => [`f${index}`, index]));
    await server.call("HPEXPIRE", "hash", 150, "FIELDS", 2, "f1", "f2");
    await server.call("ZADD", "zset", ...many((index) => [index % 100, `m${index}`]));
  }
}

function randomWrite(random: Random): (string | number)[] {
  const key = () => `k${random.int(0, 2000)}`;
  const large = random.pick(["string", "list", "set", "hash", "zset", "stream", "bloom"]);
  if (random.chance(0.004)) return random.pick([["FLUSHDB"], ["SWAPDB", 0, 1], ["SWAPDB", 1, 2]]);
  if (random.chance(0.01))
    return random.pick([
      ["DEL", large],
      ["RENAME", large, key()],
      ["MOVE", large, 2],
      ["COPY", large, key()],
    ]);
  if (random.chance(0.04)) {
    return random.pick([
      ["SETRANGE", "string", random.int(0, 600_000), "changed"],
      ["LPOP", "list", 3],
      ["XDEL", "stream", `${random.int(0, 1500)}-1`],
      ["XACK", "stream", "group", `${random.int(0, 1500)}-1`],
      ["XREADGROUP", "GROUP", "group", "reader", "COUNT", 1, "STREAMS", "stream", 0],
      ["BF.ADD", "bloom", key()],
      ["SPOP", "set", 3],
      ["HDEL", "hash", `f${random.int(0, LARGE_COUNT)}`],
      ["ZPOPMAX", "zset", 3],
      ["PEXPIRE", large, 500_000],
    ]);
  }
  return random.pick([
    ["SET", key(), "x".repeat(random.int(0, 200))],
    ["APPEND", key(), "more"],
    ["DEL", key()],
    ["RENAME", key(), key()],
    ["MOVE", key(), random.int(0, 2)],
    ["PEXPIRE", key(), random.int(1, 300)],
    ["SELECT", random.int(0, 2)],
  ]);
}

for (let seed = 1; seed <= 2; seed++) {
  test(`a snapshot is one instant of the data, whatever is written meanwhile (seed ${seed})`, async () => {
    const random = new Random(seed + Number(process.env.SEED ?? 0));
    const server = await Simulated.open(new SimulatedDisk(), VOLATILE);
    await fill(server);
    for (let round = 0; round < 2; round++) {
      const expected = contentsOf(await snapshotOf(server));
      let [hasBegun, isDone, writes] = [false, false, 0];
      const file = snapshotOf(server, () => {
        hasBegun = true;
        return {};
      }).finally(() => (isDone = true));
      while (!hasBegun) await nextTurn();
      for (; !isDone; writes++) {
        server.advance(10);
        await Promise.allSettled(random.many(1, 8, () => server.call(...randomWrite(random))));
      }
      assert.ok(round > 0 || writes > 10);
      assert.deepEqual(contentsOf(await file), expected);
      server.advance(1000);
      for (const db of [0, 1, 2]) await Promise.all([server.call("SELECT", db), server.call("KEYS", "*")]);
    }
  });
}

test("a snapshot is whole when compaction moves its entries, before or after it has marked them", async () => {
  const server = await Simulated.open(new SimulatedDisk(), VOLATILE);
  const { keyspace } = server.instance.engine;
  await server.call("MSET", ...many((index) => [`k${index}`, "v".repeat(index % 100)]));
  await server.call("SADD", "set", ...many((index) => [`m${index}`]));
  for (const turns of [1, 8, 15, 20]) {
    await server.call("MSET", ...many((index) => [`k${index}`, "v".repeat((index + turns) % 100)]));
    await server.call("DEL", ...many((index) => (index % 3 === 0 ? [`k${index}`] : [])));
    const expected = contentsOf(await snapshotOf(server));
    const file = snapshotOf(server);
    const { store } = keyspace.databases[0];
    while (!store.snapshot) await nextTurn();
    for (let turn = 0; turn < turns; turn++) await nextTurn();
    const before = new Set(refsOf(store));
    while (store.heap.compactStep());
    assert.ok(store.snapshot && refsOf(store).some((ref) => !before.has(ref)));
    assert.deepEqual(contentsOf(await file), expected);
  }
});

test("a snapshot that is abandoned at any step leaves the next one whole", async () => {
  const server = await Simulated.open(new SimulatedDisk(), VOLATILE);
  await fill(server);
  const expected = await snapshotOf(server);
  for (const turns of [0, 3, 40]) {
    const controller = new AbortController();
    const refused = assert.rejects(snapshotOf(server, noAux, controller.signal), { name: "AbortError" });
    for (let turn = 0; turn < turns; turn++) await nextTurn();
    controller.abort();
    await refused;
    assert.equal((await snapshotOf(server)).length, expected.length);
  }
  assert.deepEqual(contentsOf(await snapshotOf(server)), contentsOf(expected));
});

test("a snapshot does not wait for a slow reader, whose bytes go through the disk", async () => {
  const server = await Simulated.open(new SimulatedDisk(), VOLATILE);
  await server.call("SETRANGE", "k", 10_000_000, "end");
  let spilled = 0;
  server.disk.onOperation = (operation) => {
    if (operation === "write") spilled++;
  };
  const chunks: Buffer[] = [];
  for await (const chunk of server.persistence.streamSnapshot({
    atInstant: () => ({ "repl-offset": "7" }),
    signal: NEVER,
  })) {
    await server.idle();
    chunks.push(Buffer.from(chunk));
  }
  const { keys, auxFields } = readRdb(Buffer.concat(chunks));
  assert.ok(keys[0].items[0] === `${"\0".repeat(10_000_000)}end`);
  assert.equal(auxFields["repl-offset"], "7");
  assert.ok(spilled > 0);
  assert.equal(server.disk.contents().size, 0);
});

test("a received dump replaces the data only if it is whole, and the AOF follows", async () => {
  const source = await Simulated.open(new SimulatedDisk(), VOLATILE);
  await source.call("MSET", "a", "1", "b", "2");
  await source.call("SAVE");
  const file = source.disk.get(DUMP);
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("SET", "old", "1");
  const { memory } = server.instance.engine;
  const { usedBytes } = memory;

  const broken = server.persistence.receiveDump();
  assert.equal(broken.push(file.subarray(0, -1)), false);
  await assert.rejects(broken.install(), /unexpected end/);
  assert.deepEqual(await stringsOf(server), { "0/old": "1" });
  assert.equal(memory.usedBytes, usedBytes);

  const whole = server.persistence.receiveDump();
  assert.equal(whole.push(Buffer.concat([file, Buffer.from("*1\r\n")])), true);
  assert.equal(whole.sizeBytes, file.length);
  await whole.install();
  await server.call("INCR", "a");
  assert.deepEqual(await recovered(server.disk.afterKill()), { "0/old": "1" });
  await server.idle();
  assert.deepEqual(await recovered(server.disk.afterKill()), { "0/a": "2", "0/b": "2" });
});

test("a snapshot has version 12 only while a hash field has a deadline", async () => {
  const server = await Simulated.open(new SimulatedDisk(), VOLATILE);
  const check = async (header: string, deadlineMs: number) => {
    await server.call("SAVE");
    for (const file of [server.disk.get(DUMP), await snapshotOf(server)]) {
      assert.equal(file.toString("latin1", 0, 9), header);
      assert.deepEqual(readRdb(file).keys[0].items, [
        ["a", "1", deadlineMs],
        ["b", "2", 0],
      ]);
    }
    const loaded = await Simulated.open(server.disk.afterKill());
    assert.deepEqual(await loaded.call("HPEXPIRETIME", "h", "FIELDS", 2, "a", "b"), [deadlineMs || -1, -1]);
  };
  await server.call("HSET", "h", "a", 1, "b", 2);
  await check("REDIS0010", 0);
  await server.call("HPEXPIREAT", "h", 4e12, "FIELDS", 1, "a");
  await check("REDIS0012", 4e12);
  await server.call("HPERSIST", "h", "FIELDS", 1, "a");
  await check("REDIS0010", 0);
});
