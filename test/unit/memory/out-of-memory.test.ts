import assert from "node:assert/strict";
import { test } from "node:test";
import { encode, ManualEngine } from "../../support/manual-engine.ts";
import { refuseMemory } from "../../support/memory.ts";

const KEY_COUNT = 2000;
const VALUE = "0123456789".repeat(10);
const VALUE_REPLY = `$${VALUE.length}\r\n${VALUE}\r\n`;

function loaded() {
  const server = new ManualEngine();
  server.send(Array.from({ length: KEY_COUNT }, (_, i) => encode(["SET", 1000 + i, VALUE, "EX", 1000])).join(""));
  return server;
}

test("a value that cannot move to a smaller allocation stays as it was", (t) => {
  const server = loaded();
  refuseMemory(t);
  let refusals = 0;
  for (let i = 0; i < KEY_COUNT; i++) {
    if (server.raw("PERSIST", 1000 + i).startsWith("-OOM")) refusals++;
    assert.equal(server.raw("GET", 1000 + i), VALUE_REPLY);
  }
  assert.ok(refusals > 0);
});

test("deleting needs no memory, and compaction waits until there is some", (t) => {
  const server = loaded();
  const { memory } = server.engine;
  const refusal = refuseMemory(t);
  for (let i = 0; i < KEY_COUNT; i++) if (i % 10 > 0) assert.equal(server.raw("DEL", 1000 + i), ":1\r\n");
  server.advance(500);
  assert.equal(memory.fragmented.size, 1);
  refusal.restore();
  server.advance(500);
  assert.equal(memory.fragmented.size, 0);
  assert.equal(server.raw("DBSIZE"), `:${KEY_COUNT / 10}\r\n`);
  for (let i = 0; i < KEY_COUNT; i += 10) assert.equal(server.raw("GET", 1000 + i), VALUE_REPLY);
});

test("a command that would hold too many keys open is refused", () => {
  const server = new ManualEngine();
  server.raw("SET", "k", "v");
  const count = 2 ** 20 + 1;
  const request = `*${count + 3}\r\n$5\r\nBITOP\r\n$2\r\nOR\r\n$1\r\nd\r\n${"$1\r\nk\r\n".repeat(count)}`;
  assert.equal(server.send(request), "-OOM too many keys in one command\r\n");
  assert.equal(server.raw("EXISTS", "k", "d"), ":1\r\n");
});
