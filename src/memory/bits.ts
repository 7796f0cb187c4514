// Bits of a byte string, numbered from the top bit of its first byte. Bits past the end read as zero.
import type { Bytes } from "./bytes.ts";
import { type Int64, toInt64 } from "./integers.ts";

/** Fields up to this wide are exact as numbers. */
const NUMBER_BITS = 52;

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

/** The word must not be zero. */
export function trailingZeros(word: number): number {
  return 31 - Math.clz32(word & -word);
}

export function onesIn(word: number): number {
  const pairs = (word - ((word >>> 1) & 0x55555555)) | 0;
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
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
