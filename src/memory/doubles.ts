import type { Bytes } from "./bytes.ts";

const ZERO = 0x30;
const MINUS = 0x2d;
const POINT = 0x2e;
const EXACT_CHARS = 15;
const POWERS_OF_TEN = Float64Array.from({ length: EXACT_CHARS + 1 }, (_, power) => Number(`1e${power}`));

const DECIMAL = /^[+-]?(\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const HEXADECIMAL = /^([+-]?)0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?(?:p([+-]?\d+))?$/i;
const INFINITY = /^([+-]?)inf(?:inity)?$/i;

/** Reads what C's `strtod` reads whole and in range. Anything else, "nan" too, gives NaN. */
export function parseDouble(text: Bytes): number {
  const { bytes } = text.block;
  const { start, end, length } = text;
  if (length === 0 || length > EXACT_CHARS) return parseDoubleText(text.toString());
  // Up to 15 digits over a power of ten is one correctly rounded division.
  const first = bytes[start] === MINUS ? start + 1 : start;
  let digits = 0;
  let decimals = 0;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit >>> 0 <= 9) digits = digits * 10 + digit;
    else if (bytes[at] === POINT && decimals === 0 && at < end - 1) decimals = end - at - 1;
    else return parseDoubleText(text.toString());
  }
  if (first === end) return Number.NaN;
  const value = decimals === 0 ? digits : digits / POWERS_OF_TEN[decimals];
  return first === start ? value : -value;
}

export function parseDoubleText(text: string): number {
  const decimal = DECIMAL.exec(text);
  if (decimal) return inRange(Number(text), decimal[1]);
  const infinity = INFINITY.exec(text);
  if (infinity) return infinity[1] === "-" ? -Infinity : Infinity;
  const hexadecimal = HEXADECIMAL.exec(text);
  if (!hexadecimal) return Number.NaN;
  const [, sign, whole, fraction = "", power = "0"] = hexadecimal;
  const value = Number(`0x${whole}${fraction}`) * 2 ** (Number(power) - 4 * fraction.length);
  return inRange(sign === "-" ? -value : value, whole + fraction);
}

function inRange(value: number, digits: string): number {
  const underflowed = value === 0 && /[^0.]/.test(digits);
  return underflowed || !Number.isFinite(value) ? Number.NaN : value;
}

/** The shortest text that reads back as `value`, laid out as Redis 7.4 lays out a score. */
export function formatDouble(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
  if (value === 0) return Object.is(value, -0) ? "-0" : "0";
  const size = Math.abs(value);
  if (size >= 1e-3 && size < 1e4) return String(value);
  if (Number.isInteger(value) && size <= 2 ** 62) return BigInt(value).toString();

  const scientific = value.toExponential();
  const [mantissa, exponentText] = scientific.split("e");
  const exponent = Number(exponentText);
  const digits = mantissa.replace(/\D/g, "");
  const trailingZeros = exponent - digits.length + 1;
  if (trailingZeros >= 0) return trailingZeros < 8 ? mantissa.replace(".", "") + "0".repeat(trailingZeros) : scientific;
  return trailingZeros > -7 ? String(value) : scientific;
}
