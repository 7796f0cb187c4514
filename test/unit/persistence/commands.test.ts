import assert from "node:assert/strict";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Crc64 } from "../../../src/rdb/crc64.ts";
import { Prefix, RdbType } from "../../../src/rdb/format.ts";
import { RdbOutput } from "../../../src/rdb/output.ts";
import { Random } from "../../support/random.ts";
import { DUMP, recovered, Simulated } from "./support/instances.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

function withChecksum(payload: Buffer) {
  const end = payload.length - 8;
  payload.writeBigUInt64LE(new Crc64().update(new DataView(payload.buffer, payload.byteOffset), 0, end).value, end);
  return payload;
}

test("RESTORE of a changed payload with a right checksum gives a sound value or an error, and leaks nothing", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no" });
  await server.call("SET", "string", "abc".repeat(40));
  await server.call("RPUSH", "list", "a", 1, 70_000, "b".repeat(90));
  await server.call("SADD", "set", "a", "b", 5);
  await server.call("ZADD", "zset", 1, "a", "inf", "b");
  await server.call("HSET", "hash", "a", 1, "b", "two");
  await server.call("HEXPIRE", "hash", 1000, "FIELDS", 1, "a");
  for (const id of ["1-1", "1-2", "9-0"]) await server.call("XADD", "stream", id, id === "9-0" ? "g" : "f", "v");
  await server.call("XGROUP", "CREATE", "stream", "group", 0);
  await server.call("XREADGROUP", "GROUP", "group", "reader", "STREAMS", "stream", ">");
  await server.call("BF.RESERVE", "bloom", 0.1, 2);
  await server.call("BF.MADD", "bloom", "a", "b", "c", "d");
  const random = new Random(Number(process.env.SEED ?? 1));
  const { memory } = server.instance.engine;
  // Under some hash keys the table takes a bucket more for this key, and keeps it.
  await server.call("SET", "copy", "");
  await server.call("DEL", "copy");
  let usedBytes = 0;
  for (const key of (await server.call("KEYS", "*")) as string[]) {
    const payload = (await server.callBuffer("DUMP", key)) as Buffer;
    for (let round = 0; round < 300; round++) {
      const changed = Buffer.from(payload);
      const end = changed.length - 8;
      for (let left = random.int(1, 2); left > 0; left--) {
        changed[random.int(0, end - 3)] = random.pick([0, 1, 0x80, 0xff, random.int(0, 26), random.int(0, 255)]);
      }
      const reply = await server.call("RESTORE", "copy", 0, withChecksum(changed)).catch((error) => error.message);
      if (reply === "OK") await server.call("RESTORE", "copy", 0, await server.callBuffer("DUMP", "copy"), "REPLACE");
      else assert.match(reply, /^ERR Bad data format/);
      assert.equal(await server.call("DEL", "copy"), Number(reply === "OK"));
      usedBytes ||= memory.usedBytes;
      assert.equal(memory.usedBytes, usedBytes);
    }
  }
});

for (const [words, save, isSaved] of [
  [[], "1000 1", true],
  [[], "", false],
  [["SAVE"], "", true],
  [["NOSAVE"], "1000 1", false],
] as const) {
  test(`SHUTDOWN ${words} with save "${save}" syncs the AOF, and saves ${isSaved ? "the" : "no"} dump`, async () => {
    const server = await Simulated.open(new SimulatedDisk(), { save });
    await server.call("SET", "a", "1");
    await assert.rejects(server.call("SHUTDOWN", ...words), /closed/);
    await server.instance.closed;
    assert.equal(server.disk.contents().has(DUMP), isSaved);
    for (let cut = 0; cut < 5; cut++) assert.deepEqual(await recovered(server.disk.afterPowerCut()), { "0/a": "1" });
  });
}

test("SHUTDOWN does not stop a server that cannot save, unless it is forced", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no" });
  await server.call("SET", "a", "1");
  server.disk.onOperation = (operation) => (operation === "write" ? "ENOSPC" : undefined);
  const refused = assert.rejects(server.call("SHUTDOWN", "SAVE"), /Errors trying to SHUTDOWN/);
  assert.equal(await server.connect().call("INCR", "a"), 2);
  await refused;
  await assert.rejects(server.call("SHUTDOWN", "SAVE", "FORCE"), /closed/);
  await server.instance.closed;
});

test("a shutdown just after the AOF was turned on finishes the AOF first", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no" });
  await server.call("SET", "a", "1");
  await server.call("CONFIG", "SET", "appendonly", "yes");
  await server.close();
  assert.deepEqual(await recovered(server.disk.afterPowerCut()), { "0/a": "1" });
});

test("a stream keeps all its state through DUMP and a snapshot, its consumers' active times too", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no" });
  const random = new Random(Number(process.env.SEED ?? 1));
  const halves = [1n, 5000n, 2n ** 31n, 2n ** 53n, 2n ** 63n, 2n ** 64n - 400n];
  const ids = halves.flatMap((ms) => halves.flatMap((base) => [0n, 1n, 300n].map((more) => `${ms}-${base + more}`)));
  for (const id of ids)
    await server.call(
      "XADD",
      "s",
      id,
      ...random.many(1, 2, () => [random.pick(["a", "b"]), random.bytes(random.pick([0, 70, 5000]))]).flat(),
    );
  await server.call("XGROUP", "CREATE", "s", "group", 0);
  await server.call("XGROUP", "CREATE", "s", "new", "$");
  await server.call("XGROUP", "CREATECONSUMER", "s", "group", "never");
  await server.call("XREADGROUP", "GROUP", "group", "reader", "STREAMS", "s", ">");
  server.advance(5000);
  await server.call("XREADGROUP", "GROUP", "group", "reader", "STREAMS", "s", ">");
  await server.call("XDEL", "s", ...ids.filter(() => random.chance(0.3)));
  // The counts of nodes are left out.
  const stateOf = async (each: Simulated, key: string) =>
    ((await each.call("XINFO", "STREAM", key, "FULL", "COUNT", 0)) as unknown[]).toSpliced(2, 4);

  await server.call("RESTORE", "copy", 0, await server.callBuffer("DUMP", "s"));
  await server.call("SAVE");
  assert.deepEqual(await stateOf(server, "copy"), await stateOf(server, "s"));
  assert.deepEqual(await stateOf(await Simulated.open(server.disk.afterKill()), "s"), await stateOf(server, "s"));
});

test("a Bloom filter keeps its layers and bits through DUMP and a snapshot", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no" });
  const items = Array.from({ length: 200 }, (_, index) => `item${index}`);
  const stateOf = async (each: Simulated, key: string) => [
    await each.call("BF.INFO", key),
    await each.call("BF.MEXISTS", key, ...items),
  ];
  for (const capacity of [10, 400_000]) {
    await server.call("FLUSHALL");
    await server.call("BF.INSERT", "b", "CAPACITY", capacity, "ITEMS", ...items.slice(100));
    await server.call("RESTORE", "copy", 0, await server.callBuffer("DUMP", "b"));
    await server.call("SAVE");
    assert.deepEqual(await stateOf(server, "copy"), await stateOf(server, "b"));
    assert.deepEqual(await stateOf(await Simulated.open(server.disk.afterKill()), "b"), await stateOf(server, "b"));
  }
});

test("a restored collection has the order and encoding of one that commands built, and refuses repeats", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no" });
  const random = new Random(Number(process.env.SEED ?? 1));
  const kinds = [
    { add: "RPUSH", read: ["LRANGE", 0, -1], words: (name: string) => [name] },
    { add: "SADD", read: ["SORT", "ALPHA"], words: (name: string) => [name] },
    { add: "HSET", read: ["HMGET", "1", "n1", "n500"], words: (name: string) => [name, "v"] },
    { add: "ZADD", read: ["ZRANGE", 0, -1, "WITHSCORES"], words: (name: string) => [random.int(0, 3), name] },
  ];
  for (const { add, read, words } of kinds) {
    for (const count of [1, 128, 129, 512, 513]) {
      for (const prefix of ["", "n", "n".repeat(300)]) {
        await server.call("DEL", "built");
        await server.call(
          add,
          "built",
          ...random.shuffled(Array.from({ length: count }, (_, index) => prefix + index)).flatMap(words),
        );
        await server.call("RESTORE", "loaded", 0, await server.callBuffer("DUMP", "built"), "REPLACE");
        const stateOf = async (key: string) => [
          await server.call("OBJECT", "ENCODING", key),
          await server.call(read[0], key, ...read.slice(1)),
          await server.call(add, key, ...words(`${prefix}0`)),
        ];
        assert.deepEqual(await stateOf("loaded"), await stateOf("built"), `${add} ${count} ${prefix.length}`);
      }
    }
  }
  for (const body of [
    "\x02\x02\x01a\x01a",
    "\x02\x02\x011\xc0\x01",
    "\x04\x02\x01a\x011\x01a\x012",
    "\x03\x02\x01a\x011\x01a\x012",
  ]) {
    await assert.rejects(
      server.call("RESTORE", "k", 0, withChecksum(Buffer.from(`${body}\n${"\0".repeat(9)}`, "latin1"))),
      /Bad data format/,
    );
  }
});

test("RESTORE refuses a repeat anywhere in a large collection, and the next one is unharmed", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no" });
  const names = Array.from({ length: 700 }, (_, index) => `name${1000 + index}`);
  for (const [add, size, words] of [
    ["SADD", "SCARD", names],
    ["HSET", "HLEN", names.flatMap((name) => [name, "v".repeat(40)])],
    ["ZADD", "ZCARD", names.flatMap((name) => [1, name])],
  ] as const) {
    await server.call(add, add, ...words);
    const payload = (await server.callBuffer("DUMP", add)) as Buffer;
    const inOrder = payload.toString("latin1").match(/name\d{4}/g) as string[];
    for (const [first, second] of [
      [0, 699],
      [0, 300],
      [400, 401],
      [600, 601],
      [698, 699],
    ]) {
      const changed = Buffer.from(payload.toString("latin1").replace(inOrder[second], inOrder[first]), "latin1");
      await assert.rejects(server.call("RESTORE", "copy", 0, withChecksum(changed), "REPLACE"), /Bad data format/);
      await server.call("RESTORE", "copy", 0, payload, "REPLACE");
      assert.equal(await server.call(size, "copy"), names.length);
    }
  }
});

test("RESTORE keeps none of the memory that a small payload expanded into", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const heldBytes = () => {
    collect();
    return process.memoryUsage().arrayBuffers;
  };
  // One letter, then LZF's longest match over and over. Redis compresses a string of any length.
  const compressed = `\x00a${"\xe0\xff\x00".repeat(200_000)}`;
  const length = 1 + 264 * 200_000;
  const output = new RdbOutput().byte(RdbType.string).byte(Prefix.lzf).count(compressed.length).count(length);
  output.appendText(`${compressed}\n${"\0".repeat(9)}`);
  const payload = withChecksum(output.block.bytes.subarray(0, output.length));
  const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no" });
  const beforeBytes = heldBytes();
  await server.call("RESTORE", "k", 0, payload);
  assert.equal(await server.call("STRLEN", "k"), length);
  await server.call("DEL", "k");
  // The pool may keep one slab, which is smaller.
  await server.until(() => heldBytes() < beforeBytes + length * 0.9);
});
