import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { countBits, findBit } from "../../../src/memory/bit-scans.ts";
import { readField, writeField } from "../../../src/memory/bits.ts";
import { Bytes } from "../../../src/memory/bytes.ts";

const stretch = fc.oneof(
  fc.uint8Array({ minLength: 1, maxLength: 700, size: "max" }),
  fc
    .tuple(fc.constantFrom(1, 7, 511, 513, 8191, 17_000), fc.constantFrom(0, 0xff))
    .map(([length, byte]) => Buffer.alloc(length, byte)),
);
/** A string at any alignment, between bytes that are not its own. */
const string = fc.tuple(fc.array(stretch, { minLength: 1, maxLength: 3 }), fc.nat(8)).map(([parts, before]) => {
  const padded = Bytes.from(Buffer.concat([Buffer.alloc(before, 0x5a), ...parts, Buffer.alloc(8, 0x5a)]));
  return padded.point(padded.block, before, padded.length - before - 8);
});
const digitsOf = (bits) => [...bits.asBuffer()].map((byte) => byte.toString(2).padStart(8, "0")).join("");

test("counts and searches agree with a string of digits", () => {
  fc.assert(
    fc.property(string, fc.nat(), fc.nat(), (bits, a, b) => {
      const digits = digitsOf(bits);
      const [from, to] = [a % (digits.length + 1), b % (digits.length + 1)].sort((x, y) => x - y);
      for (const end of [to, digits.length]) {
        assert.equal(countBits(bits, from, end), digits.slice(from, end).replaceAll("0", "").length);
        for (const bit of [0, 1])
          assert.equal(findBit(bits, bit, from, end), digits.slice(0, end).indexOf(`${bit}`, from));
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("fields of every width and alignment agree with a string of digits", () => {
  const bytes = fc.uint8Array({ minLength: 10, maxLength: 10 });
  fc.assert(
    fc.property(bytes, fc.nat(90), fc.integer({ min: 1, max: 63 }), fc.bigInt(), (array, offset, width, value) => {
      const bits = Bytes.from(Buffer.from(array));
      const digits = digitsOf(bits);
      const field = BigInt(`0b${digits.slice(offset, offset + width).padEnd(width, "0")}`);
      assert.equal(BigInt(readField(bits, offset, width, false)), field);
      assert.equal(BigInt(readField(bits, offset, width, true)), BigInt.asIntN(width, field));
      const at = offset % 16;
      const signed = BigInt.asIntN(width, value);
      writeField(bits, at, width, width <= 52 ? Number(signed) : signed);
      const written = BigInt.asUintN(width, value).toString(2).padStart(width, "0");
      assert.equal(digitsOf(bits), digits.slice(0, at) + written + digits.slice(at + width));
    }),
    { seed: 1, numRuns: 3000 },
  );
});
