import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Bytes } from "../../../src/memory/bytes.ts";
import { formatDouble, MAX_DOUBLE_CHARS, parseDouble } from "../../../src/memory/doubles.ts";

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
