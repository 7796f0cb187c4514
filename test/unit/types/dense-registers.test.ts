import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Bytes } from "../../../src/memory/bytes.ts";
import { DENSE_BYTES, emptyUnpacked } from "../../../src/types/hyperloglog/dense.ts";
import { REGISTER_COUNT, REGISTER_VALUES } from "../../../src/types/hyperloglog/format.ts";
import { Random } from "../../support/random.ts";

const GUARD = Buffer.alloc(19, 0xff);

/** Six bits each, from the low end of each byte, between bytes that are not theirs. */
function pack(registers: number[]) {
  const packed = Buffer.alloc(DENSE_BYTES);
  for (let bit = 0; bit < DENSE_BYTES * 8; bit++)
    packed[bit >> 3] |= ((registers[(bit / 6) | 0] >> (bit % 6)) & 1) << (bit & 7);
  return Buffer.concat([GUARD, packed, GUARD]);
}

test("dense registers merge, count and pack as a model does", () => {
  const bound = fc.nat(REGISTER_VALUES - 1);
  fc.assert(
    fc.property(fc.nat(), fc.array(fc.tuple(bound, bound), { minLength: 1, maxLength: 3 }), (seed, ranges) => {
      const random = new Random(seed);
      const values = ranges.map((ends) =>
        Array.from({ length: REGISTER_COUNT }, () => random.int(Math.min(...ends), Math.max(...ends))),
      );
      const highest = values[0].map((_, index) => Math.max(...values.map((registers) => registers[index])));
      const unpacked = emptyUnpacked();
      for (const registers of values) unpacked.merge(Bytes.from(pack(registers)).block, GUARD.length);
      assert.deepEqual([...unpacked.registers], highest);

      const [tally, expected] = [new Int32Array(REGISTER_VALUES), new Int32Array(REGISTER_VALUES)];
      unpacked.tally(tally);
      for (const rank of highest) expected[rank]++;
      assert.deepEqual(tally, expected);

      const { block } = Bytes.from(pack(values[0].map(() => REGISTER_VALUES - 1)));
      unpacked.writeDense(block, GUARD.length);
      assert.deepEqual(block.bytes, pack(highest));
    }),
    {
      seed: 1,
      numRuns: 25,
      examples: [
        [0, [[0, 0]]],
        [0, [[63, 63]]],
        [0, [[0, 63]]],
      ],
    },
  );
});
