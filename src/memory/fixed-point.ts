// Numbers with a fixed count of decimals, written without making a string.
import type { Block } from "./block.ts";
import { productError } from "./exact.ts";
import { MAX_INTEGER_CHARS, writeInteger, writePairs } from "./integers.ts";

/** A sign, the whole part, a point and 17 decimals. */
export const MAX_FIXED_CHARS = MAX_INTEGER_CHARS + 19;

const ZERO = 0x30;
const MINUS = 0x2d;
const POINT = 0x2e;
const BILLION = 1e9;

/** Writes `units / scale` with every decimal of `scale`, a power of 100 up to 1e8. Returns the offset after it. */
export function writeFixed(block: Block, at: number, units: number, scale: number): number {
  const whole = Math.floor(units / scale);
  const point = writeInteger(block, at, whole);
  block.bytes[point] = POINT;
  let end = point + 1;
  for (let place = 1; place < scale; place *= 100) end += 2;
  writePairs(block, point + 1, end, units - whole * scale);
  return end;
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
  const ninth = Math.floor(low / 1e8);
  bytes[point] = POINT;
  writePairs(block, point + 1, point + 9, high);
  bytes[point + 9] = ZERO + ninth;
  writePairs(block, point + 10, point + 18, low - ninth * 1e8);
  return trimDecimals(block, point + 18);
}
