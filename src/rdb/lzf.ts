// LZF is a series of:
//
//   000LLLLL <L+1 bytes>            a run of literals
//   LLLddddd dddddddd               copy L+2 bytes from d+1 bytes back (L is 1 to 6)
//   111ddddd LLLLLLLL dddddddd      copy L+9 bytes from d+1 bytes back
import type { Block } from "../memory/block.ts";

const WORD_BYTES = 4;
const MAX_LITERALS = 32;
const MAX_DISTANCE = 1 << 13;
const MIN_MATCH = 3;
const LONG_MATCH = 7;
const MAX_MATCH = LONG_MATCH + 255 + 2;
const HASH_BITS = 13;
/** Each run of 2^this misses makes the search take longer strides, so that random data is given up on quickly. */
const MISSES_PER_STRIDE_BITS = 5;

/** No input grows by more than this factor, which bounds what a damaged length can make a reader allocate. */
export const LZF_MAX_EXPANSION = MAX_MATCH / 3;

/** Fills `output[0, outputLength)`, and may spoil what follows. False when the input is damaged or stands for any other length. */
export function lzfDecompress(input: Block, start: number, end: number, output: Block, outputLength: number): boolean {
  const { bytes: source, view: sourceView } = input;
  const { bytes: target, view: targetView } = output;
  // Copies go by words and may overshoot, so the last word of either buffer is copied by bytes.
  const lastSourceWord = source.length - WORD_BYTES;
  const lastTargetWord = target.length - WORD_BYTES;
  let from = start;
  let to = 0;
  while (from < end) {
    const control = source[from++];
    if (control < MAX_LITERALS) {
      const length = control + 1;
      if (from + length > end || to + length > outputLength) return false;
      if (from + length > lastSourceWord || to + length > lastTargetWord) {
        for (let at = 0; at < length; at++) target[to + at] = source[from + at];
      } else {
        for (let at = 0; at < length; at += WORD_BYTES)
          targetView.setInt32(to + at, sourceView.getInt32(from + at, true), true);
      }
      from += length;
      to += length;
      continue;
    }
    let length = control >>> 5;
    if (from + (length === LONG_MATCH ? 2 : 1) > end) return false;
    if (length === LONG_MATCH) length += source[from++];
    const distance = ((control & 0x1f) << 8) + source[from++] + 1;
    const stop = to + length + 2;
    if (distance > to || stop > outputLength) return false;
    if (distance < WORD_BYTES || stop > lastTargetWord) for (; to < stop; to++) target[to] = target[to - distance];
    else for (; to < stop; to += WORD_BYTES) targetView.setInt32(to, targetView.getInt32(to - distance, true), true);
    to = stop;
  }
  return to === outputLength;
}

/** Where each three-byte sequence was last seen. Never cleared: a candidate is checked before it is used. */
const lastSeen = new Int32Array(1 << HASH_BITS);

/** Compresses into `output[outputStart, outputLimit)`. Returns where the output ends, or -1 if it does not fit. */
export function lzfCompress(
  input: Uint8Array,
  start: number,
  end: number,
  output: Uint8Array,
  outputStart: number,
  outputLimit: number,
): number {
  let literalsStart = start;
  let to = outputStart;
  let misses = 0;
  for (let at = start; at + MIN_MATCH < end; ) {
    const sequence = input[at] | (input[at + 1] << 8) | (input[at + 2] << 16);
    const slot = Math.imul(sequence, 0x9e3779b1) >>> (32 - HASH_BITS);
    const candidate = lastSeen[slot];
    lastSeen[slot] = at;
    const inReach = candidate >= start && candidate < at && at - candidate <= MAX_DISTANCE;
    if (!inReach || (input[candidate] | (input[candidate + 1] << 8) | (input[candidate + 2] << 16)) !== sequence) {
      at += 1 + (misses++ >>> MISSES_PER_STRIDE_BITS);
      continue;
    }
    to = putLiterals(input, literalsStart, at, output, to, outputLimit - 3);
    if (to < 0) return -1;
    const longest = Math.min(MAX_MATCH, end - at);
    let length = MIN_MATCH;
    while (length < longest && input[candidate + length] === input[at + length]) length++;
    const distance = at - candidate - 1;
    output[to++] = (Math.min(length - 2, LONG_MATCH) << 5) | (distance >>> 8);
    if (length - 2 >= LONG_MATCH) output[to++] = length - 2 - LONG_MATCH;
    output[to++] = distance;
    at += length;
    literalsStart = at;
    misses = 0;
  }
  return putLiterals(input, literalsStart, end, output, to, outputLimit);
}

function putLiterals(
  input: Uint8Array,
  start: number,
  end: number,
  output: Uint8Array,
  outputStart: number,
  outputLimit: number,
): number {
  if (outputStart + (end - start) + Math.ceil((end - start) / MAX_LITERALS) > outputLimit) return -1;
  let to = outputStart;
  for (let from = start; from < end; ) {
    const stop = Math.min(from + MAX_LITERALS, end);
    output[to++] = stop - from - 1;
    while (from < stop) output[to++] = input[from++];
  }
  return to;
}
