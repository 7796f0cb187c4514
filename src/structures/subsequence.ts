import { allocateBuffer } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";

/** A stretch that both strings have. */
export interface CommonRun {
  readonly aStart: number;
  readonly bStart: number;
  readonly length: number;
}

/** A sum of two such words and a carry still fits in 32 bits. */
const WORD_BITS = 31;
const WORD_MASK = 0x7fffffff;

/** Short strings need no allocation. */
const keptWords = new Int32Array(8192);
/** By byte: where it occurs in one word's stretch of the second string. All zeros between uses. */
const occurrences = new Int32Array(256);

/** The runs that make up a longest common subsequence, last first. It needs about one bit for each pair of positions. */
export function longestCommonSubsequence(a: Bytes, b: Bytes): CommonRun[] {
  const runs: CommonRun[] = [];
  if (a.length === 0 || b.length === 0) return runs;
  const spare = findSpareBytes(a, b);
  for (let i = a.length, j = b.length; i > 0 && j > 0; ) {
    let length = 0;
    for (; i > 0 && j > 0 && a.at(i - 1) === b.at(j - 1); i--, j--) length++;
    const word = ((j - 1) / WORD_BITS) | 0;
    if (length > 0) runs.push({ aStart: i, bStart: j, length });
    else if ((spare[word * a.length + i - 1] >>> (j - 1 - word * WORD_BITS)) & 1) j--;
    else i--;
  }
  return runs;
}

/**
 * A bit for each pair of prefixes, set if that of `b` can lose its last byte and keep as long a common subsequence.
 * This is the bit-vector method of Crochemore, Iliopoulos, Pinzon and Reid (2001). Each word's stretch of `b` has
 * a column with one word for each prefix of `a`, whose top bit is the carry into the next column.
 */
function findSpareBytes(a: Bytes, b: Bytes): Int32Array {
  const { start, length } = a;
  const { bytes } = a.block;
  const wordCount = Math.ceil(b.length / WORD_BITS) * length;
  const spare =
    wordCount <= keptWords.length
      ? keptWords
      : new Int32Array(allocateBuffer(wordCount * Int32Array.BYTES_PER_ELEMENT));
  for (let from = 0, column = 0; from < b.length; from += WORD_BITS, column += length) {
    const to = Math.min(from + WORD_BITS, b.length);
    for (let j = from; j < to; j++) occurrences[b.at(j)] |= 1 << (j - from);
    for (let i = 0, word = WORD_MASK; i < length; i++) {
      const matches = word & occurrences[bytes[start + i]];
      const carry = column === 0 ? 0 : spare[column - length + i] >>> WORD_BITS;
      const next = (word + matches + carry) | (word ^ matches);
      spare[column + i] = next;
      word = next & WORD_MASK;
    }
    for (let j = from; j < to; j++) occurrences[b.at(j)] = 0;
  }
  return spare;
}
