// Counts and searches among the bits of a byte string, which are numbered as in bits.ts.
import { byteOfBit, onesIn } from "./bits.ts";
import { type Block, copyBytes } from "./block.ts";
import type { Bytes } from "./bytes.ts";
import { type Kernels, simdKernels } from "./simd/kernels.ts";
import { STRETCH, STRETCH_BYTES, TURN_BYTES } from "./simd/layout.ts";

/** From this many bytes on, a scan repays their copying to the kernel. */
const MIN_SIMD_BYTES = 512;

/** Copies as many whole turns of [start, end) to the kernels as fit, and returns their length. */
function loadStretch(kernels: Kernels, block: Block, start: number, end: number): number {
  const length = Math.min(end - start, STRETCH_BYTES) & -TURN_BYTES;
  copyBytes(kernels.block, STRETCH, block, start, length);
  return length;
}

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
    const length = loadStretch(kernels, block, at, end);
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
  const filler = bit === 1 ? 0 : 0xff;
  const end = byteOfBit(to - 1) + 1;
  let index = byteOfBit(from);
  let found = (bits.at(index) ^ filler) & (0xff >>> (from & 7));
  if (found === 0) {
    index = skipFiller(block, start + index + 1, start + end, filler) - start;
    if (index === end) return -1;
    found = bits.at(index) ^ filler;
  }
  const position = index * 8 + Math.clz32(found << 24);
  return position < to ? position : -1;
}

/** The offset of the first byte that is not `filler`, or `end`. */
function skipFiller(block: Block, start: number, end: number, filler: number): number {
  const word = Math.imul(filler, 0x01010101);
  // Most searches end soon, and must not pay for a copy.
  let at = skipWords(block, start, Math.min(start + TURN_BYTES, end), word);
  const kernels = at === start + TURN_BYTES && end - at >= MIN_SIMD_BYTES ? simdKernels() : undefined;
  while (kernels !== undefined && end - at >= TURN_BYTES) {
    const length = loadStretch(kernels, block, at, end);
    const skipped = kernels.skipFiller(word, length);
    at += skipped;
    if (skipped < length) break;
  }
  at = skipWords(block, at, end, word);
  while (at < end && block.bytes[at] === filler) at++;
  return at;
}

function skipWords({ view }: Block, start: number, end: number, word: number): number {
  let at = start;
  while (at + 4 <= end && view.getInt32(at, true) === word) at += 4;
  return at;
}
