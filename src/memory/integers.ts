import { type Block, writeLatin1 } from "./block.ts";
import type { Bytes } from "./bytes.ts";

/** An exact signed 64-bit integer: a `number` while that is safe, and a `bigint` only beyond. */
export type Int64 = number | bigint;

export const INT64_MAX = 2n ** 63n - 1n;
export const INT64_MIN = -(2n ** 63n);
/** The length of INT64_MIN in decimal. */
export const MAX_INTEGER_CHARS = 20;

const ZERO = 0x30;
const MINUS = 0x2d;
const INT32_MAX = 0x7fffffff;

/** The two characters of each number below 100, as a little-endian word. */
const PAIRS = Uint16Array.from(
  { length: 100 },
  (_, pair) => ZERO + Math.floor(pair / 10) + ((ZERO + (pair % 10)) << 8),
);

/** Returns undefined outside the 64-bit range. */
export function toInt64(value: bigint): Int64 | undefined {
  if (value > INT64_MAX || value < INT64_MIN) return undefined;
  const rounded = Number(value);
  return Number.isSafeInteger(rounded) ? rounded : value;
}

/** Returns undefined on overflow. */
export function addInt64(a: Int64, b: Int64): Int64 | undefined {
  if (typeof a === "number" && typeof b === "number" && Math.abs(a + b) <= Number.MAX_SAFE_INTEGER) return a + b;
  return toInt64(BigInt(a) + BigInt(b));
}

/** Accepts only the canonical spelling, as Redis does: no spaces, plus sign or leading zeros. */
export function parseInt64(text: Bytes): Int64 | undefined {
  const { bytes } = text.block;
  const { end, length } = text;
  if (length === 0 || length > MAX_INTEGER_CHARS) return undefined;
  const negative = bytes[text.start] === MINUS;
  const first = negative ? text.start + 1 : text.start;
  if (first === end || (bytes[first] === ZERO && length > 1)) return undefined;
  let value = 0;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit >>> 0 > 9) return undefined;
    value = value * 10 + digit;
  }
  if (value > Number.MAX_SAFE_INTEGER) return toInt64(BigInt(text.toString()));
  return negative ? -value : value;
}

/** Writes a decimal of at most MAX_INTEGER_CHARS, and returns the offset after it. */
export function writeInteger(block: Block, at: number, value: Int64): number {
  if (typeof value === "number" && value >= 0 && value <= INT32_MAX) return writeDigits(block, at, value | 0, 1);
  return writeWideInteger(block, at, value);
}

function writeWideInteger(block: Block, at: number, value: Int64): number {
  if (typeof value === "bigint" || !Number.isSafeInteger(value)) {
    const text = BigInt(value).toString();
    writeLatin1(block, at, text);
    return at + text.length;
  }
  if (value < 0) {
    block.bytes[at] = MINUS;
    return writeInteger(block, at + 1, -value);
  }
  const high = Math.floor(value / 1e9);
  return writeDigits(block, writeDigits(block, at, high | 0, 1), (value - high * 1e9) | 0, 9);
}

function writeDigits(block: Block, start: number, value: number, minDigits: number): number {
  const digits = Math.max(digitCount(value), minDigits);
  const leading = writePairs(block, start + (digits & 1), start + digits, value);
  if (digits & 1) block.bytes[start] = ZERO + leading;
  return start + digits;
}

/** Fills an even number of bytes with the last digits of a 31-bit number, after leading zeros. Returns its other digits. */
export function writePairs({ view }: Block, start: number, end: number, value: number): number {
  let rest = value | 0;
  for (let at = end - 2; at >= start; at -= 2) {
    const next = (rest / 100) | 0;
    view.setUint16(at, PAIRS[rest - next * 100], true);
    rest = next;
  }
  return rest;
}

/** Of a 31-bit number. */
function digitCount(value: number): number {
  if (value < 1e5) return 1 + +(value >= 10) + +(value >= 100) + +(value >= 1e3) + +(value >= 1e4);
  return 6 + +(value >= 1e6) + +(value >= 1e7) + +(value >= 1e8) + +(value >= 1e9);
}
