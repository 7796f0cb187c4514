import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Block, copyBytes, equalBytes, moveBytes } from "../../../src/memory/block.ts";

// Read as doubles, these bytes make quiet and signalling NaNs, infinities, denormals and both zeros.
const byte = fc.constantFrom(0, 0, 0, 0, 1, 0x80, 0x7f, 0xff, 0xf0, 0xf4, 0xf8);
const run = fc.array(byte, { maxLength: 300, size: "max" }).map((bytes) => Buffer.from(bytes));
const offset = fc.nat(20);
const RUNS = { seed: 1, numRuns: 3000 };

function blockWith(bytes, at) {
  const block = new Block(Buffer.alloc(700, 0x55));
  block.bytes.set(bytes, at);
  return block;
}

test("copies and moves keep every bit, and touch nothing else", () => {
  fc.assert(
    fc.property(run, offset, offset, (bytes, from, to) => {
      const source = blockWith(bytes, from);
      const target = blockWith([], 0);
      copyBytes(target, to, source, from, bytes.length);
      assert.ok(target.bytes.equals(blockWith(bytes, to).bytes));
      const expected = Buffer.from(source.bytes).copyWithin(350, from, from + bytes.length);
      copyBytes(source, 350, source, from, bytes.length);
      moveBytes(source, to, from, bytes.length);
      assert.ok(source.bytes.equals(expected.copyWithin(to, from, from + bytes.length)));
    }),
    RUNS,
  );
});

test("runs are equal until any one bit differs", () => {
  const zeros = fc.nat(40).map((length) => Buffer.alloc(length));
  fc.assert(
    fc.property(fc.oneof(run, zeros), offset, offset, fc.nat(), fc.nat(7), (bytes, left, right, place, bit) => {
      const [a, b] = [blockWith(bytes, left), blockWith(bytes, right)];
      assert.ok(equalBytes(a, left, b, right, bytes.length));
      if (bytes.length === 0) return;
      b.bytes[right + (place % bytes.length)] ^= 1 << bit;
      assert.ok(!equalBytes(a, left, b, right, bytes.length));
      assert.ok(!equalBytes(b, right, a, left, bytes.length));
    }),
    RUNS,
  );
});
