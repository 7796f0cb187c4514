import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../../../src/index.ts";
import { Pool } from "../../../src/memory/pool.ts";
import { eventually } from "../../support/eventually.ts";
import { encode, ManualEngine } from "../../support/manual-engine.ts";

const MB = 2 ** 20;
const range = (count) => Array.from({ length: count }, (_, index) => index);

for (const policy of ["allkeys-lru", "allkeys-random"]) {
  test(`the pool stays near the limit while the sizes of values shift, under ${policy}`, () => {
    const server = new ManualEngine();
    const { memory } = server.engine;
    const limitBytes = 40 * MB;
    server.raw("CONFIG", "SET", "maxmemory", limitBytes, "maxmemory-policy", policy);
    let peakBytes = 0;
    for (const length of [1000, 5000, 100_000, 2000]) {
      const count = Math.ceil(MB / length);
      for (const round of range(50)) {
        const requests = range(count).map((index) =>
          encode(["SET", `${length}:${round}:${index}`, "v".repeat(length)]),
        );
        assert.equal(server.send(requests.join("")), "+OK\r\n".repeat(count));
        server.advance(100);
        peakBytes = Math.max(peakBytes, memory.reservedBytes);
      }
      assert.ok(memory.usedBytes > limitBytes * 0.9, `only ${memory.usedBytes} bytes are in use`);
    }
    assert.ok(peakBytes < limitBytes * 1.07 + 6 * MB, `${peakBytes / MB} MB`);
  });
}

test("writes wait while a snapshot keeps too much, and reads go on", () => {
  const server = new ManualEngine();
  const { pool } = server.engine.memory;
  server.raw("CONFIG", "SET", "maxmemory", 10 * MB);
  server.raw("SET", "k", "old");
  const kept = pool.takeForSnapshot(20 * MB);
  assert.equal(server.raw("GET", "k"), "$3\r\nold\r\n");
  assert.equal(server.raw("SET", "k", "new"), "");
  pool.give(kept);
  pool.reclaim();
  server.advance(200);
  assert.equal(server.raw("GET", "k"), "$3\r\nnew\r\n");
});

test("a client keeps no large buffer once its request has run and its reply has gone", () => {
  const server = new ManualEngine();
  const request = encode(["SET", "k", "v".repeat(500_000)]);
  server.send(request.slice(0, 300_000));
  assert.equal(server.send(request.slice(300_000)), "+OK\r\n");
  assert.equal(server.raw("GET", "k").length, 500_011);
  const [{ input, reply }] = server.engine.clients.values();
  assert.ok(input.capacity + reply.capacity <= 8192);
  server.advance(3000);
  assert.equal(server.engine.memory.spares.keptBytes, 0);
});

for (const policy of ["allkeys-lru", "noeviction"]) {
  for (const pause of ["during", "after"]) {
    test(`a large request costs no key and no write once it has run, with a count ${pause} it under ${policy}`, () => {
      const server = new ManualEngine();
      server.raw("CONFIG", "SET", "maxmemory", 5 * MB, "maxmemory-policy", policy);
      server.raw("SET", "kept", "v");
      const request = encode(["PFCOUNT", "k".repeat(12 * MB)]);
      server.send(request.slice(0, -10));
      // A count that finds the buffer in use is right until the request has run.
      if (pause === "during") server.advance(1000);
      assert.equal(server.send(request.slice(-10)), ":0\r\n");
      if (pause === "after") server.advance(1000);
      assert.equal(server.raw("SET", "next", "v"), "+OK\r\n");
      if (pause === "after" || policy === "noeviction") assert.equal(server.raw("EXISTS", "kept"), ":1\r\n");
    });
  }
}

test("an embedded database gives freed memory back to the system, with no collection", async () => {
  await using db = await open();
  const value = Buffer.alloc(60_000, 1);
  for (const index of range(3000)) await db.call("SET", index, value);
  const fullBytes = process.memoryUsage.rss();
  await db.call("DEL", ...range(3000).filter((index) => index % 20));
  await eventually(() => process.memoryUsage.rss() < fullBytes - 120 * MB);
  assert.equal(await db.call("STRLEN", 20), 60_000);
});

test("small vector sets move together when most are deleted, and answer as before", () => {
  const server = new ManualEngine();
  const { memory } = server.engine;
  const vectorOf = (seed) => Buffer.from(Float32Array.from(range(512), (at) => Math.sin(seed * (at + 1))).buffer);
  const vectors = range(40).map((seed) => vectorOf(seed + 1).toString("latin1"));
  for (const key of range(400)) {
    for (const element of range(1 + (key % 31))) server.raw("VADD", key, "FP32", vectors[element], element, "NOQUANT");
  }
  const kept = range(400).filter((key) => key % 20 === 7);
  const answersOf = (key) => [
    server.raw("VSIM", key, "FP32", vectors[39], "WITHSCORES"),
    server.raw("VLINKS", key, 0),
    server.raw("VEMB", key, 0, "RAW"),
  ];
  const before = kept.map(answersOf);
  assert.ok(memory.reservedBytes > 16 * MB);
  server.raw("DEL", ...range(400).filter((key) => !kept.includes(key)));
  server.advance(2000);
  assert.ok(memory.reservedBytes < memory.usedBytes + 5 * MB, `${memory.reservedBytes / MB} MB`);
  assert.deepEqual(kept.map(answersOf), before);
  for (const key of kept) assert.equal(server.raw("VADD", key, "FP32", vectors[39], "new", "NOQUANT"), ":1\r\n");
  server.raw("FLUSHALL");
  assert.ok(memory.chargedBytes < 1000 && memory.fragmented.size + memory.loose.size === 0);
});

test("under a small limit, the slabs that compaction leaves behind are small too", () => {
  const dropped = [];
  const pool = new Pool((_slab, residentBytes) => dropped.push(residentBytes));
  pool.setLimit(100 * MB);
  const blocks = range(400).map(() => pool.take(MB / 4));
  for (const block of blocks.filter((_, index) => index % 2)) pool.give(block);
  let peakBytes = 0;
  while (pool.compactStep(2 * MB)) peakBytes = Math.max(peakBytes, pool.residentBytes);
  assert.ok(peakBytes <= 103 * MB && pool.residentBytes <= 52 * MB);
  assert.ok(dropped.length > 0 && Math.max(...dropped) <= 3 * MB);
});

for (const command of ["LPUSH", "RPUSH"]) {
  test(`a list of a few chunks that ${command} has filled keeps little room`, () => {
    const server = new ManualEngine();
    const { memory } = server.engine;
    server.raw("SET", "other", 1);
    const beforeBytes = memory.usedBytes;
    const elements = range(1000).map((index) => String(1e10 + index));
    for (const element of elements) server.raw(command, "list", element);
    assert.ok(memory.usedBytes - beforeBytes < 1000 * 13 * 1.1, `${memory.usedBytes - beforeBytes}`);
    if (command === "LPUSH") elements.reverse();
    assert.equal(server.raw("LRANGE", "list", 0, -1), encode(elements));
  });
}
