// Numbers with a fixed count of decimals, written without making a string.
import type { Block } from "./block.ts";
import { productError } from "./exact.ts";
import { MAX_INTEGER_CHARS, writeInteger } from "./integers.ts";

/** A sign, the whole part, a point and 17 decimals. */
export const MAX_FIXED_CHARS = MAX_INTEGER_CHARS + 19;

const ZERO = 0x30;
const MINUS = 0x2d;
const POINT = 0x2e;
const BILLION = 1e9;

/** Writes `units / scale` with every decimal of `scale`, a power of ten up to 1e8. Returns the offset after it. */
export function writeFixed(block: Block, at: number, units: number, scale: number): number {
  const whole = Math.floor(units / scale);
  return writeDecimals(block, writeInteger(block, at, whole), units - whole * scale, scale);
}

/** Given the end of a number that has a point, returns its end without trailing zeros. */
export function trimDecimals({ bytes }: Block, end: number): number {
  let last = end - 1;
  while (bytes[last] === ZERO) last--;
  return bytes[last] === POINT ? last : last + 1;
}

/** Writes what C's "%.17f" does, less any trailing zeros. Returns the offset after it. */
export function writeSeventeenDecimals(block: Block, start: number, value: number): number {
  const { bytes } = block;
  const size = Math.abs(value);
  const whole = Math.floor(size);
  // The decimals make a number of up to 57 bits: exactly `scaled + error`, and then `high` billions plus `low`.
  const scaled = (size - whole) * 1e17;
  const error = productError(size - whole, 1e17);
  let high = Math.floor(scaled / BILLION);
  const rest = scaled - high * BILLION;
  let low = Math.floor(rest + error);
  const beyondHalf = rest - low - 0.5 + error;
  if (beyondHalf > 0 || (beyondHalf === 0 && (low & 1) === 1)) low++;
  const carry = Math.floor(low / BILLION);
  high += carry;
  low -= carry * BILLION;

  bytes[start] = MINUS;
  const point = writeInteger(block, value < 0 ? start + 1 : start, whole);
  // The last eight digits go first, so that the ninth can then take the place of their point.
  const ninth = Math.floor(low / 1e8);
  const end = writeDecimals(block, point + 9, low - ninth * 1e8, 1e8);
  bytes[writeDecimals(block, point, high, 1e8)] = ZERO + ninth;
  return trimDecimals(block, end);
}

/** Writes a point and `fraction / scale`. Adding the scale keeps the leading zeros, and the point replaces its "1". */
function writeDecimals(block: Block, at: number, fraction: number, scale: number): number {
  const end = writeInteger(block, at, (fraction + scale) | 0);
  block.bytes[at] = POINT;
  return end;
}
