import { allocateBlock, type Block, writeLatin1 } from "./block.ts";
import type { Bytes } from "./bytes.ts";
import { productError } from "./exact.ts";
import { trimDecimals, writeFixed } from "./fixed-point.ts";
import { Digits } from "./grisu.ts";
import { writeInteger } from "./integers.ts";

/** A sign, 18 digits and 7 zeros. */
export const MAX_DOUBLE_CHARS = 26;

const ZERO = 0x30;
const PLUS = 0x2b;
const MINUS = 0x2d;
const POINT = 0x2e;
const EXPONENT = 0x65;
/** Every power of ten that a double holds exactly. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));
/** Below this, one more digit leaves an integer exact. */
const EXACT_HEAD = 9e14;
const MAX_TAIL_DIGITS = 6;
const MAX_PLAIN_INTEGER = 2 ** 62;
/** A number with more decimals may take an exponent. */
const MAX_FIXED_SCALE = 1e6;
/** Grisu2 overlooks less than a hundredth of the numbers that read back as a double, at either end. */
const GRISU_MARGIN = 1.02;

const DECIMAL = /^[+-]?(\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const HEXADECIMAL = /^([+-]?)0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?(?:p([+-]?\d+))?$/i;
const INFINITY = /^([+-]?)inf(?:inity)?$/i;

const shortest = new Digits();
const scratch = allocateBlock(MAX_DOUBLE_CHARS);

/** Reads what C's `strtod` reads whole and in range. Anything else, "nan" too, gives NaN. */
export function parseDouble(text: Bytes): number {
  const value = parseCommonDouble(text);
  return Number.isNaN(value) ? parseDoubleText(text.toString()) : value;
}

/** Reads a score bound as Redis does: it may be empty or out of range, start with spaces, and end at a NUL. */
export function parseLooseDouble(text: Bytes): number {
  const value = parseCommonDouble(text);
  if (!Number.isNaN(value)) return value;
  const [word] = text.toString().split("\0", 1);
  return word === "" ? 0 : parseAnyDouble(word.replace(/^[ \t-\r]+/, ""), (rounded) => rounded);
}

export function parseDoubleText(text: string): number {
  return parseAnyDouble(text, (value, digits) => {
    const underflowed = value === 0 && /[^0.]/.test(digits);
    return underflowed || !Number.isFinite(value) ? Number.NaN : value;
  });
}

function parseAnyDouble(text: string, checkRange: (value: number, digits: string) => number): number {
  const decimal = DECIMAL.exec(text);
  if (decimal) return checkRange(Number(text), decimal[1]);
  const infinity = INFINITY.exec(text);
  if (infinity) return infinity[1] === "-" ? -Infinity : Infinity;
  const hexadecimal = HEXADECIMAL.exec(text);
  if (!hexadecimal) return Number.NaN;
  const [, sign, whole, fraction = "", power = "0"] = hexadecimal;
  const significand = Number(`0x${whole}${fraction}`);
  // In two steps, since the whole power of two may be out of range when the result is not.
  const exponent = Number(power) - 4 * fraction.length;
  const half = Math.trunc(exponent / 2);
  const value = significand === 0 ? 0 : significand * 2 ** half * 2 ** (exponent - half);
  return checkRange(sign === "-" ? -value : value, whole + fraction);
}

/** Reads infinities and plain decimals of up to about 21 digits without making a string. Gives NaN for the rest. */
function parseCommonDouble(text: Bytes): number {
  const { bytes } = text.block;
  const { start, end } = text;
  const first = bytes[start] === MINUS ? start + 1 : start;
  if (first >= end) return Number.NaN;
  let head = 0;
  let tail = 0;
  let tailDigits = 0;
  let decimals = 0;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit >>> 0 > 9) {
      if (bytes[at] !== POINT || decimals > 0 || at === end - 1) return parseInfinity(text);
      decimals = end - at - 1;
    } else if (head < EXACT_HEAD) head = head * 10 + digit;
    else {
      if (++tailDigits > MAX_TAIL_DIGITS) return Number.NaN;
      tail = tail * 10 + digit;
    }
  }
  if (decimals >= POWERS_OF_TEN.length) return Number.NaN;
  // One division of two exact numbers is correctly rounded.
  const divisor = POWERS_OF_TEN[decimals];
  const value = tailDigits === 0 ? head / divisor : divideWide(head, POWERS_OF_TEN[tailDigits], tail, divisor);
  return first === start ? value : -value;
}

function parseInfinity(text: Bytes): number {
  return text.is("-inf") ? -Infinity : text.is("+inf") || text.is("inf") ? Infinity : Number.NaN;
}

/** (head * scale + tail) / divisor, correctly rounded, or NaN if it is too near a tie to be sure. */
function divideWide(head: number, scale: number, tail: number, divisor: number): number {
  const dividend = head * scale;
  const quotient = dividend / divisor;
  const remainder = dividend - quotient * divisor - productError(quotient, divisor);
  const correction = (remainder + (productError(head, scale) + tail)) / divisor;
  const margin = quotient * 2 ** -80;
  const low = quotient + (correction - margin);
  return low === quotient + (correction + margin) ? low : Number.NaN;
}

/** Text that reads back as `value`, the same as Redis 7.4 gives for a score. */
export function formatDouble(value: number): string {
  return scratch.bytes.toString("latin1", 0, writeDouble(scratch, 0, value));
}

/** As `formatDouble`, but a large whole number may get an exponent too. DEBUG DIGEST takes scores in this form. */
export function formatShortest(value: number): string {
  if (value === 0 || !Number.isInteger(value)) return formatDouble(value);
  return (value < 0 ? "-" : "") + scratch.bytes.toString("latin1", 0, writeShortest(scratch, 0, Math.abs(value)));
}

/** Writes what `formatDouble` gives, and returns the offset after it. */
export function writeDouble(block: Block, start: number, value: number): number {
  let at = start;
  if (value < 0 || (value === 0 && 1 / value < 0)) block.bytes[at++] = MINUS;
  const size = Math.abs(value);
  if (Math.floor(size) === size && size <= MAX_PLAIN_INTEGER) return writeInteger(block, at, size);
  // Prices and times have few decimals. With 15 digits at most, no other such number is near.
  for (let scale = 100; scale <= MAX_FIXED_SCALE; scale *= 100) {
    const units = Math.floor(size * scale + 0.5);
    if (units / scale !== size) continue;
    if (units >= 1e15 || !isWellInside(size, units, scale)) break;
    return trimDecimals(block, writeFixed(block, at, units, scale));
  }
  return writeShortest(block, at, size);
}

/** Whether `units / scale` reads back as `size` by such a margin that Grisu2 would find it too. */
function isWellInside(size: number, units: number, scale: number): boolean {
  const offset = (units - size * scale - productError(size, scale)) / scale;
  return size + offset * GRISU_MARGIN === size;
}

function writeShortest(block: Block, start: number, size: number): number {
  let at = start;
  if (!Number.isFinite(size)) {
    writeLatin1(block, at, size > 0 ? "inf" : "nan");
    return at + 3;
  }
  const { count, exponent } = shortest.of(size);
  const leadingExponent = exponent + count - 1;
  const isPlain = exponent >= 0 ? exponent < 8 : exponent > -7 || Math.abs(leadingExponent) < 4;
  if (isPlain) return writePlain(block.bytes, at, count + exponent);
  at = writePlain(block.bytes, at, 1);
  block.bytes[at] = EXPONENT;
  block.bytes[at + 1] = leadingExponent < 0 ? MINUS : PLUS;
  return writeInteger(block, at + 2, Math.abs(leadingExponent));
}

/** Writes the digits with the point after `wholeCount` of them, padding either side with zeros. */
function writePlain(bytes: Buffer, start: number, wholeCount: number): number {
  const { count, digits } = shortest;
  const end = Math.max(count, wholeCount);
  let at = start;
  for (let index = Math.min(wholeCount - 1, 0); index < end; index++) {
    if (index === wholeCount) bytes[at++] = POINT;
    bytes[at++] = index >= 0 && index < count ? ZERO + digits[index] : ZERO;
  }
  return at;
}
