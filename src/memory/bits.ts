// Bits of a byte string, numbered from the top bit of its first byte. Bits past the end read as zero.
import { Block, equalBytes } from "./block.ts";
import type { Bytes } from "./bytes.ts";
import { type Int64, toInt64 } from "./integers.ts";

/** Fields up to this wide are exact as numbers. */
const NUMBER_BITS = 52;
/** From this many bytes on, a count repays the making of an aligned view. */
const ALIGNED_COUNT_BYTES = 512;
const WORD_BYTES = 8;
const TURN_WORDS = 8;
/** A search skips stretches with native comparisons. It halves their size from the first of these to the second. */
const MAX_STRETCH_BYTES = 16384;
const MIN_STRETCH_BYTES = 256;
const ALL_ZEROS = new Block(Buffer.alloc(MAX_STRETCH_BYTES, 0));
const ALL_ONES = new Block(Buffer.alloc(MAX_STRETCH_BYTES, 0xff));

/** The ones, twos, fours and eights of `countInWords`. V8 would allocate a BigInt that a loop kept in a variable. */
const counterDigits = new BigInt64Array(4);
const counterHalves = new Int32Array(counterDigits.buffer);

/** Bit offsets can pass 2^32, beyond the reach of a shift. */
export function byteOfBit(offset: number): number {
  return Math.floor(offset / 8) | 0;
}

function byteAt(bits: Bytes, index: number): number {
  return index < bits.length ? bits.at(index) : 0;
}

export function readBit(bits: Bytes, offset: number): number {
  return (byteAt(bits, byteOfBit(offset)) >>> (7 - (offset & 7))) & 1;
}

export function flipBit(bits: Bytes, offset: number): void {
  bits.block.bytes[bits.start + byteOfBit(offset)] ^= 0x80 >>> (offset & 7);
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

function countInBytes({ bytes, view, buffer }: Block, start: number, end: number): number {
  let count = 0;
  let at = start;
  if (end - start >= ALIGNED_COUNT_BYTES) {
    for (; (bytes.byteOffset + at) % WORD_BYTES !== 0; at++) count += onesIn(bytes[at]);
    const words = new BigInt64Array(buffer, bytes.byteOffset + at, ((end - at) / WORD_BYTES) & -TURN_WORDS);
    count += countInWords(words);
    at += words.byteLength;
  }
  for (; at + 4 <= end; at += 4) count += onesIn(view.getInt32(at, true));
  for (; at < end; at++) count += onesIn(bytes[at]);
  return count;
}

/** Harley and Seal's method: 64 counters side by side, one word for each binary digit. Only their overflow is counted. */
function countInWords(words: BigInt64Array): number {
  const digits = counterDigits.fill(0n);
  const halves = counterHalves;
  let eights = 0;
  for (let at = 0; at < words.length; at += TURN_WORDS) {
    let ones = digits[0];
    const twosA = carryOf(ones, words[at], words[at + 1]);
    ones ^= words[at] ^ words[at + 1];
    const twosB = carryOf(ones, words[at + 2], words[at + 3]);
    ones ^= words[at + 2] ^ words[at + 3];
    const twosC = carryOf(ones, words[at + 4], words[at + 5]);
    ones ^= words[at + 4] ^ words[at + 5];
    const twosD = carryOf(ones, words[at + 6], words[at + 7]);
    ones ^= words[at + 6] ^ words[at + 7];
    let twos = digits[1];
    const foursA = carryOf(twos, twosA, twosB);
    twos ^= twosA ^ twosB;
    const foursB = carryOf(twos, twosC, twosD);
    twos ^= twosC ^ twosD;
    const fours = digits[2];
    digits[0] = ones;
    digits[1] = twos;
    digits[2] = fours ^ foursA ^ foursB;
    digits[3] = carryOf(fours, foursA, foursB);
    eights += onesIn(halves[6]) + onesIn(halves[7]);
  }
  let count = 8 * eights;
  for (let half = 0; half < 6; half++) count += onesIn(halves[half]) << (half >>> 1);
  return count;
}

function carryOf(digit: bigint, a: bigint, b: bigint): bigint {
  return (a & b) | (digit & (a ^ b));
}

/** The word must not be zero. */
export function trailingZeros(word: number): number {
  return 31 - Math.clz32(word & -word);
}

export function onesIn(word: number): number {
  const pairs = (word - ((word >>> 1) & 0x55555555)) | 0;
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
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

export function readField(bits: Bytes, offset: number, width: number, isSigned: boolean): Int64 {
  if (width <= 32) return readNarrowField(bits, offset, width, isSigned);
  const high = readNarrowField(bits, offset, width - 32, isSigned);
  const low = readNarrowField(bits, offset + width - 32, 32, false);
  return width <= NUMBER_BITS ? high * 2 ** 32 + low : (toInt64((BigInt(high) << 32n) + BigInt(low)) as Int64);
}

function readNarrowField(bits: Bytes, offset: number, width: number, isSigned: boolean): number {
  const first = byteOfBit(offset);
  const skipped = offset & 7;
  let word = 0;
  for (let index = first; index < first + 4; index++) word = (word << 8) | byteAt(bits, index);
  word = (word << skipped) | (byteAt(bits, first + 4) >>> (8 - skipped));
  return isSigned ? word >> (32 - width) : word >>> (32 - width);
}

/** Writes the low `width` bits of a value, in two's complement. The string must be long enough. */
export function writeField(bits: Bytes, offset: number, width: number, value: Int64): void {
  if (width > 32)
    writeField(bits, offset, width - 32, typeof value === "bigint" ? value >> 32n : Math.floor(value / 2 ** 32));
  const { bytes } = bits.block;
  const last = offset + width - 1;
  let rest = typeof value === "bigint" ? Number(BigInt.asIntN(32, value)) : value | 0;
  let shift = 7 - (last & 7);
  for (let left = Math.min(width, 32), at = bits.start + byteOfBit(last); left > 0; at--, shift = 0) {
    const taken = Math.min(left, 8 - shift);
    const mask = ((1 << taken) - 1) << shift;
    bytes[at] = (bytes[at] & ~mask) | ((rest << shift) & mask);
    rest >>= taken;
    left -= taken;
  }
}
