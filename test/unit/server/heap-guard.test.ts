import assert from "node:assert/strict";
import { test } from "node:test";
import { HeapGuard } from "../../../src/server/heap-guard.ts";
import { ManualEngine } from "../../support/manual-engine.ts";

test("garbage in V8's heap is collected, and refuses nothing", () => {
  const server = new ManualEngine();
  new HeapGuard(server.engine, () => ({ usedBytes: server.collections === 0 ? 90 : 50, limitBytes: 100 }));
  server.advance(1000);
  assert.equal(server.collections, 1);
  assert.equal(server.raw("SADD", "s", "a"), ":1\r\n");
});

test("while V8's heap is full, data can be read and deleted but not added", () => {
  const server = new ManualEngine();
  const heap = { usedBytes: 90, limitBytes: 100 };
  new HeapGuard(server.engine, () => heap);
  server.raw("SADD", "s", "a");
  server.advance(1000);
  assert.equal(server.collections, 1);
  assert.match(server.raw("SADD", "s", "b"), /^-OOM Node's heap is full/);
  assert.equal(server.raw("SCARD", "s"), ":1\r\n");
  assert.equal(server.raw("DEL", "s"), ":1\r\n");
  heap.usedBytes = 70;
  server.advance(1000);
  assert.equal(server.raw("SADD", "s", "b"), ":1\r\n");
});
