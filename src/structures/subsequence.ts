import { allocateBuffer } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";

/** A stretch that both strings have. */
export interface CommonRun {
  readonly aStart: number;
  readonly bStart: number;
  readonly length: number;
}

/** The runs that make up a longest common subsequence, last first. It needs one byte for each pair of positions. */
export function longestCommonSubsequence(a: Bytes, b: Bytes): CommonRun[] {
  const [left, right] = [a.asBuffer(), b.asBuffer()];
  const prefersA = comparePrefixes(left, right);
  const runs: CommonRun[] = [];
  for (let i = left.length, j = right.length; i > 0 && j > 0; ) {
    let length = 0;
    for (; i > 0 && j > 0 && left[i - 1] === right[j - 1]; i--, j--) length++;
    if (length > 0) runs.push({ aStart: i, bStart: j, length });
    else if (prefersA[(i - 1) * right.length + j - 1]) i--;
    else j--;
  }
  return runs;
}

/** For each pair of prefixes, whether dropping a byte of `left` keeps a longer subsequence than dropping one of `right`. */
function comparePrefixes(left: Buffer, right: Buffer): Uint8Array {
  const width = right.length;
  const prefersA = new Uint8Array(allocateBuffer(left.length * width));
  const row = new Int32Array(allocateBuffer(left.length === 0 ? 0 : width * Int32Array.BYTES_PER_ELEMENT));
  for (let i = 0; i < left.length; i++) {
    const byte = left[i];
    for (let j = 0, diagonal = 0, before = 0; j < width; j++) {
      const above = row[j];
      // Sign bits in place of branches, which random text would mispredict.
      const gain = (before - above) >>> 31;
      const isMatch = ((byte ^ right[j]) - 1) >>> 31;
      prefersA[i * width + j] = gain;
      before += gain | (isMatch & ((before - diagonal - 1) >>> 31));
      row[j] = before;
      diagonal = above;
    }
  }
  return prefersA;
}
