// Bits of a byte string, numbered from the top bit of its first byte. Bits past the end read as zero.
import type { Bytes } from "./bytes.ts";
import { type Int64, toInt64 } from "./integers.ts";

/** Fields up to this wide are exact as numbers. */
const NUMBER_BITS = 52;

/** Bit offsets can pass 2^32, beyond the reach of a shift. */
export function byteOfBit(offset: number): number {
  return Math.floor(offset / 8) | 0;
}

export function readBit(bits: Bytes, offset: number): number {
  const index = byteOfBit(offset);
  return index < bits.length ? (bits.at(index) >>> (7 - (offset & 7))) & 1 : 0;
}

export function flipBit(bits: Bytes, offset: number): void {
  bits.block.bytes[bits.start + byteOfBit(offset)] ^= 0x80 >>> (offset & 7);
}

/** The ones in [from, to). */
export function countBits(bits: Bytes, from: number, to: number): number {
  const { view } = bits.block;
  let count = 0;
  let at = from;
  for (; at < to && (at & 7) !== 0; at++) count += readBit(bits, at);
  const words = Math.floor((to - at) / 32) | 0;
  const first = bits.start + byteOfBit(at);
  for (let word = 0; word < words; word++) count += onesIn(view.getInt32(first + word * 4, true));
  for (at += words * 32; at < to; at++) count += readBit(bits, at);
  return count;
}

function onesIn(word: number): number {
  const pairs = (word - ((word >>> 1) & 0x55555555)) | 0;
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** The first `bit` in [from, to), or -1. */
export function findBit(bits: Bytes, bit: number, from: number, to: number): number {
  const { view } = bits.block;
  let at = from;
  for (; at < to && (at & 7) !== 0; at++) if (readBit(bits, at) === bit) return at;
  const words = Math.floor((to - at) / 32) | 0;
  const first = bits.start + byteOfBit(at);
  const skipped = bit === 1 ? 0 : -1;
  let word = 0;
  while (word < words && view.getInt32(first + word * 4, true) === skipped) word++;
  for (at += word * 32; at < to; at++) if (readBit(bits, at) === bit) return at;
  return -1;
}

export function readField(bits: Bytes, offset: number, width: number, isSigned: boolean): Int64 {
  if (width > NUMBER_BITS) {
    const high = BigInt(readField(bits, offset, width - 32, isSigned));
    return toInt64((high << 32n) + BigInt(readField(bits, offset + width - 32, 32, false))) as Int64;
  }
  let value = isSigned ? 0 - readBit(bits, offset) : readBit(bits, offset);
  for (let at = 1; at < width; at++) value = value * 2 + readBit(bits, offset + at);
  return value;
}

/** Writes the low `width` bits of a value, in two's complement. The string must be long enough. */
export function writeField(bits: Bytes, offset: number, width: number, value: Int64): void {
  if (width > 32)
    writeField(bits, offset, width - 32, typeof value === "bigint" ? value >> 32n : Math.floor(value / 2 ** 32));
  const low = typeof value === "bigint" ? Number(BigInt.asIntN(32, value)) : value | 0;
  for (let place = Math.min(width, 32) - 1; place >= 0; place--) {
    const at = offset + width - 1 - place;
    if (readBit(bits, at) !== ((low >>> place) & 1)) flipBit(bits, at);
  }
}

export type Operator = "and" | "or" | "xor";

/** Folds `source` into `target`, which is at least as long. */
export function combineBits(operator: Operator, target: Bytes, source: Bytes): void {
  const [output, input] = [target.block.view, source.block.view];
  const [to, from, length] = [target.start, source.start, source.length];
  let at = 0;
  // One loop for each operator, since a choice inside the loop would halve its speed.
  if (operator === "and") {
    for (; at + 4 <= length; at += 4)
      output.setInt32(to + at, output.getInt32(to + at, true) & input.getInt32(from + at, true), true);
    target.block.bytes.fill(0, to + length, target.end);
  } else if (operator === "or") {
    for (; at + 4 <= length; at += 4)
      output.setInt32(to + at, output.getInt32(to + at, true) | input.getInt32(from + at, true), true);
  } else {
    for (; at + 4 <= length; at += 4)
      output.setInt32(to + at, output.getInt32(to + at, true) ^ input.getInt32(from + at, true), true);
  }
  for (; at < length; at++) {
    const [a, b] = [target.at(at), source.at(at)];
    output.setUint8(to + at, operator === "and" ? a & b : operator === "or" ? a | b : a ^ b);
  }
}

export function invertBits({ block: { view }, start, end }: Bytes): void {
  let at = start;
  for (; at + 4 <= end; at += 4) view.setInt32(at, ~view.getInt32(at, true), true);
  for (; at < end; at++) view.setUint8(at, ~view.getUint8(at));
}
