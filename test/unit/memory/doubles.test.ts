import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { allocateBlock } from "../../../src/memory/block.ts";
import { Bytes } from "../../../src/memory/bytes.ts";
import { formatDouble, MAX_DOUBLE_CHARS, parseDouble } from "../../../src/memory/doubles.ts";
import { MAX_FIXED_CHARS, writeSeventeenDecimals } from "../../../src/memory/fixed-point.ts";
import { Digits } from "../../../src/memory/grisu.ts";

const parse = (text) => parseDouble(Bytes.from(text));
const RUNS = { seed: 1, numRuns: 10_000 };

test("every double reads back from its text", () => {
  const doubles = fc.oneof(
    fc.double({ noNaN: true }),
    fc.integer().map((whole) => whole / 7),
  );
  fc.assert(
    fc.property(doubles, (value) => {
      const text = formatDouble(value);
      assert.ok(text.length <= MAX_DOUBLE_CHARS);
      assert.equal(parse(text), value);
    }),
    RUNS,
  );
});

test("a decimal of any length is rounded correctly", () => {
  const digits = fc.bigInt(0n, 10n ** 24n).map(String);
  fc.assert(
    fc.property(digits, fc.nat(24), fc.nat(24), fc.constantFrom("", "-", "0.000"), (all, length, point, prefix) => {
      const kept = all.slice(0, length + 1);
      const text = prefix.includes(".") ? prefix + kept : `${prefix}${kept.slice(0, point)}.${kept.slice(point)}`;
      assert.equal(parse(text), Number(text));
    }),
    RUNS,
  );
});

test("a number at or beside a tie is rounded correctly", () => {
  fc.assert(
    fc.property(fc.bigInt(2n ** 52n, 2n ** 53n), fc.bigInt(0n, 12n), (significand, shift) => {
      const tie = (significand * 2n + 1n) << shift;
      for (const text of [tie, tie - 1n, tie + 1n, `${tie}.0001`, `${significand}.5`, `${significand}.49999`].map(
        String,
      )) {
        assert.equal(parse(text), Number(text));
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("a number with few decimals has the digits that Grisu2 gives", () => {
  const grisu = new Digits();
  fc.assert(
    fc.property(fc.bigInt(1n, 10n ** 16n), fc.integer({ min: 1, max: 16 }), fc.nat(7), (digits, length, decimals) => {
      const value = Number(`${String(digits).slice(-length)}1e-${decimals + 1}`);
      const { count } = grisu.of(value);
      const written = formatDouble(value)
        .replace(/e.*|\./g, "")
        .replace(/^0+|0+$/g, "");
      if (!Number.isInteger(value)) assert.equal(written, grisu.digits.subarray(0, count).join(""));
    }),
    { seed: 1, numRuns: 50_000 },
  );
});

test("seventeen decimals are rounded from the exact value, a tie going to the even one", () => {
  const block = allocateBlock(MAX_FIXED_CHARS);
  const write = (value) => block.bytes.toString("latin1", 0, writeSeventeenDecimals(block, 0, value));
  const degrees = fc.oneof(
    fc.double({ min: -180, max: 180, noNaN: true }),
    fc.integer().map((whole) => whole / 11_930_465),
    fc.integer({ min: -18_000, max: 18_000 }).map((whole) => whole / 100),
  );
  fc.assert(
    fc.property(degrees, (value) => {
      const isTie = Math.abs((value * 2 ** 18) % 2) === 1;
      if (!isTie) assert.equal(write(value), value.toFixed(17).replace(/\.?0*$/, ""));
    }),
    RUNS,
  );
  assert.deepEqual([write(2 ** -18), write(3 * 2 ** -18)], ["0.00000381469726562", "0.00001144409179688"]);
});
