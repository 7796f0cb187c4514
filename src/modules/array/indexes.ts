// An array's indexes are unsigned 64-bit integers.
import type { Word64 } from "../../memory/word64.ts";

/** A `number` while that is safe, and a `bigint` only beyond. The two compare with `<` as they should. */
export type Index = number | bigint;

/** No element can have it. It is where the insert cursor stands once it has run out. */
export const END_INDEX = 2n ** 64n - 1n;
export const LAST_INDEX = END_INDEX - 1n;

const HALF = 2 ** 32;
/** An index whose high half is below this is a safe integer. */
const SAFE_HIGH = 2 ** 21;

export const toIndex = (value: bigint): Index => (value <= Number.MAX_SAFE_INTEGER ? Number(value) : value);

/** The sum may be negative, or beyond the last index. */
export function plus(index: Index, distance: number): Index {
  if (typeof index === "number" && index + distance <= Number.MAX_SAFE_INTEGER) return index + distance;
  return toIndex(BigInt(index) + BigInt(distance));
}

/** Rounded beyond 2^53. */
export function distanceBetween(a: Index, b: Index): number {
  return Math.abs(typeof a === "number" && typeof b === "number" ? a - b : Number(BigInt(a) - BigInt(b)));
}

export function modulo(index: Index, size: Index): Index {
  return typeof index === "number" && typeof size === "number" ? index % size : toIndex(BigInt(index) % BigInt(size));
}

export function splitIndex(index: Index, into: Word64): Word64 {
  if (typeof index === "number") return into.set((index / HALF) | 0, index | 0);
  return into.set(Number(index >> 32n) | 0, Number(BigInt.asIntN(32, index)));
}

export function joinIndex(high: number, low: number): Index {
  if (high === 0 && low >= 0) return low;
  return high >>> 0 < SAFE_HIGH ? high * HALF + (low >>> 0) : (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
}

/** Compares a word with two halves, all unsigned. */
export function compareHalves(word: Word64, high: number, low: number): number {
  return word.high === high ? (word.low >>> 0) - (low >>> 0) : (word.high >>> 0) - (high >>> 0);
}
