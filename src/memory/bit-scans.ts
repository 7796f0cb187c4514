// Counts and searches among the bits of a byte string, which are numbered as in bits.ts.
import { byteOfBit, onesIn } from "./bits.ts";
import { Block, copyBytes, equalBytes } from "./block.ts";
import type { Bytes } from "./bytes.ts";
import { simdKernels } from "./simd/kernels.ts";
import { STRETCH, STRETCH_BYTES, TURN_BYTES } from "./simd/layout.ts";

/** From this many bytes on, a count repays their copying to the kernel. */
const MIN_SIMD_BYTES = 512;
/** A search skips stretches with native comparisons. It halves their size from the first of these to the second. */
const MAX_STRETCH_BYTES = 16384;
const MIN_STRETCH_BYTES = 256;
const ALL_ZEROS = new Block(Buffer.alloc(MAX_STRETCH_BYTES, 0));
const ALL_ONES = new Block(Buffer.alloc(MAX_STRETCH_BYTES, 0xff));

/** The ones in [from, to). */
export function countBits(bits: Bytes, from: number, to: number): number {
  if (from >= to) return 0;
  const first = byteOfBit(from);
  const last = byteOfBit(to - 1);
  const before = bits.at(first) >>> (8 - (from & 7));
  const after = bits.at(last) & (0x7f >>> ((to - 1) & 7));
  return countInBytes(bits.block, bits.start + first, bits.start + last + 1) - onesIn((before << 8) | after);
}

function countInBytes(block: Block, start: number, end: number): number {
  const { bytes, view } = block;
  const kernels = end - start >= MIN_SIMD_BYTES ? simdKernels() : undefined;
  let count = 0;
  let at = start;
  while (kernels !== undefined && end - at >= TURN_BYTES) {
    const length = Math.min(end - at, STRETCH_BYTES) & -TURN_BYTES;
    copyBytes(kernels.block, STRETCH, block, at, length);
    count += kernels.countOnes(length);
    at += length;
  }
  for (; at + 4 <= end; at += 4) count += onesIn(view.getInt32(at, true));
  for (; at < end; at++) count += onesIn(bytes[at]);
  return count;
}

/** The first `bit` in [from, to), or -1. */
export function findBit(bits: Bytes, bit: number, from: number, to: number): number {
  if (from >= to) return -1;
  const { block, start } = bits;
  const filler = bit === 1 ? ALL_ZEROS : ALL_ONES;
  const end = byteOfBit(to - 1) + 1;
  let index = byteOfBit(from);
  let found = (bits.at(index) ^ filler.bytes[0]) & (0xff >>> (from & 7));
  if (found === 0) {
    index = skipFiller(block, start + index + 1, start + end, filler) - start;
    if (index === end) return -1;
    found = bits.at(index) ^ filler.bytes[0];
  }
  const position = index * 8 + Math.clz32(found << 24);
  return position < to ? position : -1;
}

/** The offset of the first byte that is not that of `filler`, or `end`. */
function skipFiller(block: Block, start: number, end: number, filler: Block): number {
  const { bytes, view } = block;
  const word = filler.view.getInt32(0, true);
  let at = start;
  for (let length = MAX_STRETCH_BYTES; length >= MIN_STRETCH_BYTES && end - at >= MIN_STRETCH_BYTES; ) {
    if (view.getInt32(at, true) !== word) break;
    const isFiller = at + length <= end && equalBytes(block, at, filler, 0, length);
    if (isFiller) at += length;
    if (!isFiller || length < MAX_STRETCH_BYTES) length >>= 1;
  }
  while (at + 4 <= end && view.getInt32(at, true) === word) at += 4;
  while (at < end && bytes[at] === (word & 0xff)) at++;
  return at;
}
