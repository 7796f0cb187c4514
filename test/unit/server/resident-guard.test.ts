import assert from "node:assert/strict";
import { test } from "node:test";
import { ResidentGuard } from "../../../src/server/resident-guard.ts";
import { ManualEngine } from "../../support/manual-engine.ts";

const MB = 1e6;

/** The process has `overheadBytes` beside what its engine counts. */
function guarded(limitBytes, policy, overheadBytes) {
  const server = new ManualEngine();
  const { memory, host } = server.engine;
  const process = { overheadBytes };
  host.startCollection = () => {};
  new ResidentGuard(server.engine, () => memory.reservedBytes + process.overheadBytes);
  server.raw("CONFIG", "SET", "maxmemory", limitBytes, "maxmemory-policy", policy);
  return { server, memory, process };
}

/** Sparse bitmaps, which are counted but never touched. */
function fill(server, countMb) {
  for (let index = 0; index < countMb; index++) assert.equal(server.raw("SETBIT", index, 8 * MB - 1, 1), ":0\r\n");
}

const infoOf = (server, field) => Number(new RegExp(`${field}:(\\d+)`).exec(server.raw("INFO"))[1]);

test("garbage is collected at once only near the bound on resident memory, and only once", () => {
  const { server, process } = guarded(0, "noeviction", 60 * MB);
  const collectionsAt = (overheadBytes) => {
    process.overheadBytes = overheadBytes;
    server.advance(1000);
    return server.collections;
  };
  assert.equal(collectionsAt(1240 * MB), 0);
  server.raw("CONFIG", "SET", "maxmemory", 1000 * MB);
  assert.deepEqual(
    [60, 1100, 1240, 1240, 1245].map((mb) => collectionsAt(mb * MB)),
    [0, 0, 1, 1, 1],
  );
});

test("eviction makes room for overhead that lasts, and gives the room back", () => {
  const { server, memory, process } = guarded(200 * MB, "allkeys-random", 80 * MB);
  fill(server, 190);
  server.advance(3000);
  process.overheadBytes = 140 * MB;
  server.advance(1000);
  process.overheadBytes = 80 * MB;
  server.advance(3000);
  assert.equal(infoOf(server, "evicted_keys"), 0);

  process.overheadBytes = 140 * MB;
  server.advance(4000);
  assert.ok(memory.reservedBytes + process.overheadBytes < 1.15 * 200 * MB + 100 * MB);
  assert.ok(memory.usedBytes > 148 * MB, `${memory.usedBytes}`);

  process.overheadBytes = 1000 * MB;
  server.advance(4000);
  assert.equal(infoOf(server, "maxmemory_eviction_threshold"), 133_333_333);
  process.overheadBytes = 80 * MB;
  server.advance(3000);
  assert.equal(infoOf(server, "maxmemory_eviction_threshold"), 200 * MB);
});

test("no key is evicted for garbage, and overhead that is none is collected only once", () => {
  const { server, process } = guarded(200 * MB, "allkeys-random", 70 * MB);
  server.engine.host.collectGarbage = (shrinksHeap) => {
    server.collections++;
    if (shrinksHeap) process.overheadBytes = Math.min(process.overheadBytes, liveBytes);
  };
  let liveBytes = 70 * MB;
  fill(server, 190);
  server.advance(3000);
  // As after a script that has built a large table. The process is still below its bound.
  process.overheadBytes = 120 * MB;
  server.advance(10_000);
  assert.deepEqual([infoOf(server, "evicted_keys"), server.collections], [0, 1]);

  process.overheadBytes = liveBytes = 120 * MB;
  server.advance(10_000);
  assert.ok(infoOf(server, "evicted_keys") > 0);
  assert.equal(server.collections, 2);
});

for (const policy of ["noeviction", "volatile-lru"]) {
  test(`overhead refuses no write and evicts no key below maxmemory, under ${policy}`, () => {
    const { server } = guarded(200 * MB, "allkeys-lru", 140 * MB);
    server.advance(4000);
    assert.ok(infoOf(server, "maxmemory_eviction_threshold") < 190 * MB);
    server.raw("CONFIG", "SET", "maxmemory-policy", policy);
    server.raw("SET", "session", "value", "EX", 3600);
    fill(server, 190);
    server.advance(3000);
    assert.equal(server.raw("SET", "key", "value"), "+OK\r\n");
    assert.equal(server.raw("DBSIZE"), ":192\r\n");
  });
}

test("a small limit is never lowered", () => {
  const { server } = guarded(20 * MB, "allkeys-lru", 140 * MB);
  fill(server, 18);
  server.advance(4000);
  assert.equal(server.raw("DBSIZE"), ":18\r\n");
});
