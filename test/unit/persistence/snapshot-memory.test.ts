import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Snapshot } from "../../../src/persistence/snapshot/snapshot.ts";
import { Simulated } from "./support/instances.ts";
import { readRdb } from "./support/read-rdb.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

const MB = 2 ** 20;
const range = (count) => Array.from({ length: count }, (_, index) => index);
const open = () => Simulated.open(new SimulatedDisk(), { appendonly: "no", rdbcompression: "no" });
const contentsOf = (chunks) => readRdb(Buffer.concat(chunks)).keys.sort((a, b) => a.key.localeCompare(b.key));

/** Runs `meanwhile` once the snapshot has written `afterBytes`, and gives its chunks. */
async function snapshotOf(server: Simulated, afterBytes = 0, meanwhile = async () => {}) {
  const chunks: Buffer[] = [];
  const { step } = Snapshot.prototype;
  let [isDue, isDone] = [false, false];
  // The walk stands still meanwhile, so that the changes meet it at a known point.
  Snapshot.prototype.step = function () {
    isDue = this.chunks.position >= afterBytes;
    if (!isDue || isDone) step.call(this);
  };
  const read = async () => {
    const options = { atInstant: () => ({}), signal: new AbortController().signal };
    for await (const chunk of server.persistence.streamSnapshot(options)) chunks.push(Buffer.from(chunk));
  };
  try {
    const reading = read();
    while (!isDue) await nextTurn();
    await meanwhile();
    isDone = true;
    await reading;
  } finally {
    Snapshot.prototype.step = step;
  }
  return chunks;
}

const huge = (index) => String(index).repeat(2 * MB);
const HUGE_VALUES = {
  string: { fill: [["SETRANGE", "k", 12 * MB, "end"]], change: ["SETBIT", "k", 80 * MB, 1], copied: MB / 8 },
  "hash of huge fields": {
    fill: range(6).map((index) => ["HSET", "k", index, huge(index)]),
    change: ["HSET", "k", 3, huge(9)],
    copied: 3 * MB,
  },
  "hash of many fields": {
    fill: range(12).map((run) => ["HSET", "k", ...range(1000).flatMap((at) => [`${run}:${at}`, "v".repeat(1000)])]),
    change: ["HSET", "k", "3:3", "changed"],
    copied: 2 * MB,
  },
  list: {
    fill: range(6).map((index) => ["RPUSH", "k", huge(index), index]),
    change: ["LSET", "k", 8, huge(9)],
    copied: 3 * MB,
  },
};

for (const [name, { fill, change, copied }] of Object.entries(HUGE_VALUES)) {
  test(`a huge ${name} is saved in short steps, and a change copies only what it touches`, async () => {
    const server = await open();
    const { memory } = server.instance.engine;
    const { pool } = memory;
    for (const command of fill) await server.call(...command);
    const before = await snapshotOf(server);
    assert.ok(Math.max(...before.map((chunk) => chunk.length)) < 0.75 * MB);
    const during = await snapshotOf(server, 3 * MB, async () => {
      await server.call(...change);
      assert.ok(pool.copiedBytes > 0 && pool.copiedBytes < copied, `${pool.copiedBytes} bytes were copied`);
      await server.call("DEL", "k");
      await server.call("SET", "other", huge(7));
    });
    assert.deepEqual(contentsOf(during), contentsOf(before));
    await server.call("DEL", "other");
    // The deleted value must not come back for compaction when the snapshot lets go of it.
    for (const _ of range(100)) memory.compactStep();
    assert.equal(memory.compactStep(true), false);
    assert.equal(pool.snapshotBytes, 0);
    assert.ok(pool.pageBytes < MB, `${pool.pageBytes} bytes are left`);
  });
}

test("a flush during a snapshot frees the memory at once on the books, and in the pool afterwards", async () => {
  const server = await open();
  const { memory } = server.instance.engine;
  const emptyBytes = memory.usedBytes;
  for (const index of range(100)) await server.call("SET", index, "v".repeat(index * 1500));
  const before = await snapshotOf(server);
  const during = await snapshotOf(server, MB, async () => {
    await server.call("FLUSHDB");
    assert.equal(memory.usedBytes, emptyBytes);
    for (const index of range(20)) await server.call("SET", index, "w".repeat(100_000));
    await server.call("FLUSHDB");
  });
  assert.deepEqual(contentsOf(during), contentsOf(before));
  assert.deepEqual([memory.usedBytes, memory.pool.snapshotBytes], [emptyBytes, 0]);
  assert.ok(memory.pool.pageBytes < 10_000);
});

test("keys that change in the middle of a huge value's record are saved after it", async () => {
  const server = await open();
  await server.call("SET", "huge", huge(1).repeat(3));
  for (const index of range(40)) await server.call("SET", index, String(index).repeat(20_000));
  const before = await snapshotOf(server);
  const during = await snapshotOf(server, 3 * MB, async () => {
    for (const index of range(40)) await server.call("SET", index, "changed");
  });
  assert.deepEqual(contentsOf(during), contentsOf(before));
});

for (const [size, count] of Object.entries({ small: 100, large: 400 })) {
  test(`the vectors of a deleted ${size} set are counted for as long as a snapshot keeps them`, async () => {
    const server = await open();
    const { memory } = server.instance.engine;
    for (const element of range(count)) {
      const vector = Buffer.from(Float32Array.from(range(2048), (at) => Math.sin(element * at + 1)).buffer);
      await server.call("VADD", "k", "FP32", vector, element, "NOQUANT", "EF", 4);
    }
    const before = await snapshotOf(server);
    const during = await snapshotOf(server, MB / 4, async () => {
      await server.call("DEL", "k");
      assert.ok(memory.usedBytes < MB / 2);
      assert.ok(Math.min(memory.pool.snapshotBytes, memory.reservedBytes) > count * 8192);
    });
    const tailOf = (chunks) => Buffer.concat(chunks).subarray(-count * 8192, -8);
    assert.ok(tailOf(during).equals(tailOf(before)));
    assert.deepEqual([memory.pool.snapshotBytes, memory.pool.outsideBytes], [0, 0]);
  });
}

test("a snapshot needs few turns of a loop whose turns are long", async () => {
  const server = await open();
  for (const index of range(400)) await server.call("SET", index, "v".repeat(60_000));
  let [turns, writtenBytes, isDone] = [0, 0, false];
  const write = async (bytes) => {
    await nextTurn();
    writtenBytes += bytes.length;
  };
  const options = { atInstant: () => ({}), signal: new AbortController().signal };
  const saving = server.persistence.snapshotter.write({ write, sync: async () => {} }, options).finally(() => {
    isDone = true;
  });
  for (; !isDone; turns++) {
    server.nowMs += 3000;
    await nextTurn();
  }
  await saving;
  assert.ok(writtenBytes > 24e6 && turns <= 7, `${writtenBytes} bytes took ${turns} turns`);
});
