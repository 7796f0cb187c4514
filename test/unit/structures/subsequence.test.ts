import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Bytes } from "../../../src/memory/bytes.ts";
import { longestCommonSubsequence } from "../../../src/structures/subsequence.ts";

/** The matched positions, last first, by the textbook's table of lengths. */
function pairsByTable(a, b) {
  const lengths = Array.from({ length: a.length + 1 }, () => new Int32Array(b.length + 1));
  for (let i = 1; i <= a.length; i++) {
    for (let j = 1; j <= b.length; j++) {
      lengths[i][j] =
        a[i - 1] === b[j - 1] ? lengths[i - 1][j - 1] + 1 : Math.max(lengths[i - 1][j], lengths[i][j - 1]);
    }
  }
  const pairs = [];
  for (let i = a.length, j = b.length; i > 0 && j > 0; ) {
    if (a[i - 1] === b[j - 1]) pairs.push([--i, --j]);
    else if (lengths[i - 1][j] > lengths[i][j - 1]) i--;
    else j--;
  }
  return pairs;
}

test("the subsequence is the one that a table of lengths gives", () => {
  const text = fc.oneof(
    fc.string({ unit: fc.constantFrom(..."ab\xff"), maxLength: 100, size: "max" }),
    fc.string({ maxLength: 900, size: "max" }),
  );
  fc.assert(
    fc.property(text, text, (a, b) => {
      const pairs = longestCommonSubsequence(Bytes.from(a), Bytes.from(b)).flatMap(({ aStart, bStart, length }) =>
        Array.from({ length }, (_, step) => [aStart + step, bStart + step]).reverse(),
      );
      assert.deepEqual(pairs, pairsByTable(a, b));
    }),
    { seed: 1, numRuns: 300 },
  );
});
