import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { ManualEngine } from "../../../support/manual-engine.ts";

const BATCH = 1000;

/** Sends the items from 0 to `count`, and counts the answers that are 1. */
function countYes(server, command, key, prefix, count) {
  let yes = 0;
  for (let first = 0; first < count; first += BATCH) {
    const items = Array.from({ length: Math.min(BATCH, count - first) }, (_, index) => prefix + (first + index));
    yes += server.raw(command, key, ...items).split(":1\r\n").length - 1;
  }
  return yes;
}

function dump(server, key) {
  const chunks = [];
  for (let iterator = "0"; ; ) {
    const [, next, data] = /^\*2\r\n:(\d+)\r\n\$\d+\r\n(.*)\r\n$/s.exec(server.raw("BF.SCANDUMP", key, iterator));
    if (next === "0") return chunks;
    chunks.push([next, data]);
    iterator = next;
  }
}

test("a 1% filter that grows a thousandfold has no false negatives, and keeps its rate", (t) => {
  const server = new ManualEngine();
  const [capacity, count, probes] = [100, 100_000, 200_000];
  server.raw("BF.RESERVE", "f", 0.01, capacity);
  const added = countYes(server, "BF.MADD", "f", "in:", count);
  assert.equal(server.raw("BF.CARD", "f"), `:${added}\r\n`);
  assert.equal(countYes(server, "BF.MEXISTS", "f", "in:", count), count);
  const rate = countYes(server, "BF.MEXISTS", "f", "out:", probes) / probes;
  t.diagnostic(`false positives ${(rate * 100).toFixed(3)}%`);
  assert.ok(rate > 0.005 && rate < 0.011);
});

test("a filter moves by chunks and by COPY, packed and large, and gives its memory back", () => {
  for (const count of [10, 1000, 20_000]) {
    const server = new ManualEngine();
    const { usedBytes } = server.engine.memory;
    countYes(server, "BF.MADD", "f", "", count);
    const chunks = dump(server, "f");
    for (const chunk of chunks) assert.equal(server.raw("BF.LOADCHUNK", "loaded", ...chunk), "+OK\r\n");
    server.raw("COPY", "f", "copy");
    countYes(server, "BF.MADD", "f", "later", 500);
    assert.deepEqual(dump(server, "loaded"), chunks);
    assert.deepEqual(dump(server, "copy"), chunks);
    assert.equal(countYes(server, "BF.MEXISTS", "loaded", "", count), count);
    server.raw("DEL", "f", "loaded", "copy");
    assert.equal(server.engine.memory.usedBytes, usedBytes);
  }
});

test("a damaged header is refused, or makes a filter that works", () => {
  const server = new ManualEngine();
  countYes(server, "BF.MADD", "f", "", 150);
  const [[, header]] = dump(server, "f");
  fc.assert(
    fc.property(fc.nat(header.length - 1), fc.nat(255), (at, byte) => {
      server.raw("DEL", "g");
      const reply = server.raw(
        "BF.LOADCHUNK",
        "g",
        1,
        header.slice(0, at) + String.fromCharCode(byte) + header.slice(at + 1),
      );
      if (reply === "+OK\r\n") assert.equal(server.raw("BF.MADD", "g", "a", "a"), "*2\r\n:1\r\n:0\r\n");
      else assert.equal(reply + server.raw("EXISTS", "g"), "-ERR received bad data\r\n:0\r\n");
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("a layer beyond 2 GiB is refused, and the filter stays usable", () => {
  const server = new ManualEngine();
  assert.equal(server.raw("BF.RESERVE", "f", 1e-300, 2 ** 30), "-ERR Insufficient memory to create filter\r\n");
  assert.equal(server.raw("BF.RESERVE", "f", 0.1, 1, "TYPO"), "-ERR syntax error\r\n");
  assert.equal(server.raw("EXISTS", "f"), ":0\r\n");
  server.raw("BF.RESERVE", "f", 1e-9, 20_000, "EXPANSION", 32768);
  assert.equal(countYes(server, "BF.MADD", "f", "", 20_000), 20_000);
  assert.equal(server.raw("BF.ADD", "f", "more"), "-ERR problem inserting into filter\r\n");
  assert.equal(server.raw("BF.MEXISTS", "f", "1", "more"), "*2\r\n:1\r\n:0\r\n");
});
