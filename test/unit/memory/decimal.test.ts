import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Bytes } from "../../../src/memory/bytes.ts";
import { parseDecimal, sumOfDecimals } from "../../../src/memory/decimal.ts";

const PLACES = 17;
const digits = fc.string({ unit: fc.constantFrom(..."0001599"), maxLength: PLACES, size: "max" });
const decimal = fc.tuple(fc.constantFrom("", "-"), digits, digits).filter(([, whole, part]) => whole + part !== "");

test("sums of plain decimals are exact, on both sides of 2^53", () => {
  const read = ([sign, whole, part]) => parseDecimal(Bytes.from(`${sign}${whole}${part && "."}${part}`));
  const scaled = ([sign, whole, part]) => BigInt(sign + whole + part.padEnd(PLACES, "0"));
  fc.assert(
    fc.property(decimal, decimal, (a, b) => {
      const sum = scaled(a) + scaled(b);
      const text = String(sum < 0 ? -sum : sum).padStart(PLACES + 1, "0");
      const size = `${text.slice(0, -PLACES)}.${text.slice(-PLACES)}`.replace(/\.?0*$/, "");
      assert.equal(String(sumOfDecimals(read(a), read(b))), sum < 0 ? `-${size}` : size);
    }),
    { seed: 1, numRuns: 5000 },
  );
});
