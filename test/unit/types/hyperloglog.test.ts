import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { allocateBlock } from "../../../src/memory/block.ts";
import { Bytes } from "../../../src/memory/bytes.ts";
import { Murmur64 } from "../../../src/memory/murmur.ts";
import { addElement, initialise, raise, recount } from "../../../src/types/hyperloglog/hyperloglog.ts";
import { Bookmark } from "../../../src/types/hyperloglog/sparse.ts";
import { Str } from "../../../src/types/string.ts";
import { ManualEngine } from "../../support/manual-engine.ts";
import { recordPropagation } from "../../support/propagation.ts";

/** MurmurHash64A as it is defined, in whole 64-bit words. */
function referenceHash(data, seed) {
  const times = (value) => BigInt.asUintN(64, value * 0xc6a4a7935bd1e995n);
  const fold = (value) => value ^ (value >> 47n);
  let hash = seed ^ times(BigInt(data.length));
  for (let at = 0; at < data.length; at += 8) {
    const word = Buffer.concat([data.subarray(at, at + 8)], 8).readBigUInt64LE();
    hash = times(hash ^ (at + 8 <= data.length ? times(fold(times(word))) : word));
  }
  return fold(times(fold(hash)));
}

test("the hash in halves equals the hash in whole words", () => {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(0, 255));
  fc.assert(
    fc.property(fc.array(byte, { maxLength: 40, size: "max" }), fc.bigInt(0n, 2n ** 64n - 1n), (bytes, seed) => {
      const data = Buffer.from(bytes);
      const { high, low } = new Murmur64().hash(
        Bytes.from(data),
        Number(seed >> 32n) | 0,
        Number(seed % 2n ** 32n) | 0,
      );
      assert.equal((BigInt(high >>> 0) << 32n) | BigInt(low >>> 0), referenceHash(data, seed));
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test("the standard error is 0.81%", (t) => {
  const [db] = new ManualEngine().engine.keyspace.databases;
  const element = new Bytes().point(allocateBlock(8), 0, 8);
  const [trials, count] = [100, 200_000];
  let sum = 0;
  let squares = 0;
  for (let trial = 0; trial < trials; trial++) {
    const string = db.draft(Str);
    initialise(string);
    element.block.view.setInt32(0, trial);
    for (let index = 0; index < count; index++) {
      element.block.view.setInt32(4, index);
      addElement(string, element, 0);
    }
    const error = recount(string) / count - 1;
    sum += error;
    squares += error ** 2;
  }
  const [bias, standardError] = [(100 * sum) / trials, 100 * Math.sqrt(squares / trials)];
  t.diagnostic(`standard error ${standardError.toFixed(3)}%, bias ${bias.toFixed(3)}%`);
  // A hundred trials measure each of these to about 0.07.
  assert.ok(Math.abs(standardError - 0.81) < 0.15 && Math.abs(bias) < 0.2);
});

test("any bytes behind the header get a count or an error, and harm no neighbour", () => {
  const server = new ManualEngine();
  const header = `HYLL\x01\0\0\0${"\xff".repeat(8)}`;
  const runs = fc.oneof(
    fc.uint8Array({ maxLength: 12 }).map((bytes) => Buffer.from(bytes).toString("latin1")),
    fc.constantFrom("\x7f\xff\x7f", "\x7f\xfe\xff", "\x7f", "\x7f\xff".repeat(140_000), "\x80".repeat(70_000)),
  );
  fc.assert(
    fc.property(runs, (body) => {
      server.raw("FLUSHALL");
      server.raw("MSET", "h", header + body, "next", "untouched");
      for (const line of ["PFCOUNT h", "PFCOUNT h h", "PFMERGE out h", "PFDEBUG TODENSE h"]) {
        assert.equal(server.raw(...line.split(" ")), "-INVALIDOBJ Corrupted HLL object detected\r\n");
      }
      assert.match(server.raw("PFADD", "h", "a", "b", "c"), /^(:[01]|-INVALIDOBJ .*)\r\n$/);
      assert.equal(server.raw("MGET", "next", "out"), "*2\r\n$9\r\nuntouched\r\n$-1\r\n");
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("registers that are raised from a bookmark are spelled as those that are raised alone", () => {
  const db = new ManualEngine().engine.keyspace.databases[0];
  const registers = (span) =>
    fc.uniqueArray(fc.tuple(fc.nat(span), fc.integer({ min: 1, max: 2 })), {
      selector: ([index]) => index,
      maxLength: 80,
      size: "max",
    });
  const merges = fc.constantFrom(30, 200, 16_383).chain((span) => fc.array(registers(span), { maxLength: 4 }));
  fc.assert(
    fc.property(merges, (rounds) => {
      const [alone, marked] = [db.draft(Str), db.draft(Str)];
      for (const string of [alone, marked]) initialise(string);
      for (const round of rounds) {
        const bookmark = new Bookmark();
        for (const [index, rank] of round.sort(([a], [b]) => a - b))
          assert.equal(raise(marked, index, rank, 3000, bookmark), raise(alone, index, rank, 3000));
        assert.equal(String(marked.bytes), String(alone.bytes));
      }
      db.keyspace.entries.settle(0, undefined);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("PFCOUNT is propagated only when it fills the cache", () => {
  const server = new ManualEngine();
  const propagated = recordPropagation(server);
  for (const line of ["PFADD h a", "PFADD h a", "PFCOUNT h h", "PFCOUNT h", "PFCOUNT h"])
    server.raw(...line.split(" "));
  assert.deepEqual(propagated(), ["PFADD h a", "PFCOUNT h"]);
});

test("hll-sparse-max-bytes decides when a value becomes dense", () => {
  const server = new ManualEngine();
  server.raw("CONFIG", "SET", "hll-sparse-max-bytes", 24);
  server.raw("PFADD", "h", "a", "b");
  assert.equal(server.raw("PFDEBUG", "ENCODING", "h"), "+sparse\r\n");
  server.raw("PFADD", "h", "c");
  assert.equal(server.raw("PFDEBUG", "ENCODING", "h"), "+dense\r\n");
  assert.equal(server.raw("PFCOUNT", "h"), ":3\r\n");
});

test("PFSELFTEST passes, and leaves nothing behind", () => {
  const server = new ManualEngine();
  const { usedBytes } = server.engine.memory;
  assert.equal(server.raw("PFSELFTEST"), "+OK\r\n");
  assert.equal(server.engine.memory.usedBytes, usedBytes);
});
