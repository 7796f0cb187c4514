// Numbers to text and back, as C's strtod and printf do it.
import { spendFuel } from "./machine.ts";
import { byteAt, type LuaValue, untilZeroByte } from "./values.ts";

const DEFAULT_PRECISION = 14;
const MAX_PLAIN_INTEGER = 1e14;
const MAX_EXACT_DIGITS = 15;
const POWERS_OF_TEN = Array.from({ length: MAX_EXACT_DIGITS + 1 }, (_, exponent) => Number(`1e${exponent}`));
const ZERO = 48;
const DOT = 46;
const NUMBER_PREFIX =
  /[ \t-\r]*([+-]?)(?:0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?(?:p([+-]?\d+))?|((?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)|(inf(?:inity)?)|nan(?:\(\w*\))?)/iy;
const ONLY_SPACES = /^[ \t-\r]*$/;

/** The longest number that starts at `start`, and where it ends. */
export function scanNumber(text: string, start: number): { value: number; end: number } | undefined {
  NUMBER_PREFIX.lastIndex = start;
  const match = NUMBER_PREFIX.exec(text);
  if (match === null) return undefined;
  const [, sign, hexWhole, hexFraction = "", exponent = "0", decimal, infinity] = match;
  let value = Number.NaN;
  if (decimal !== undefined) value = Number(decimal);
  else if (infinity !== undefined) value = Number.POSITIVE_INFINITY;
  else if (hexWhole !== undefined) {
    value = scaleByPowerOfTwo(Number(`0x${hexWhole}${hexFraction}`), Number(exponent) - 4 * hexFraction.length);
  }
  return { value: sign === "-" ? -value : value, end: NUMBER_PREFIX.lastIndex };
}

/** In two steps, as the power alone can overflow where the product does not. */
export function scaleByPowerOfTwo(value: number, exponent: number): number {
  if (value === 0 || !Number.isFinite(value)) return value;
  const half = Math.trunc(exponent / 2);
  return value * 2 ** half * 2 ** (exponent - half);
}

/** Up to 15 digits and a point are exact as an integer over a power of ten. Anything else gives NaN. */
export function parseShortDecimal(text: string, start: number, end: number): number {
  let digits = 0;
  let point = -1;
  for (let at = start; at < end; at++) {
    const code = byteAt(text, at);
    if (code >= ZERO && code <= ZERO + 9) digits = digits * 10 + (code - ZERO);
    else if (code === DOT && point < 0) point = at;
    else return Number.NaN;
  }
  const count = point < 0 ? end - start : end - start - 1;
  if (count === 0 || count > MAX_EXACT_DIGITS) return Number.NaN;
  return point < 0 ? digits : digits / POWERS_OF_TEN[end - point - 1];
}

export function parseNumber(text: string): number | undefined {
  if (text.length > MAX_EXACT_DIGITS) spendFuel(text.length >> 3);
  const value = parseShortDecimal(text, 0, text.length);
  if (!Number.isNaN(value)) return value;
  const scanned = scanNumber(text, 0);
  if (scanned === undefined) return undefined;
  return scanned.end === text.length || ONLY_SPACES.test(untilZeroByte(text.slice(scanned.end)))
    ? scanned.value
    : undefined;
}

export function toNumber(value: LuaValue): number | undefined {
  if (typeof value === "number") return value;
  return typeof value === "string" ? parseNumber(value) : undefined;
}

/** A string or number as a string. */
export function toText(value: LuaValue): string | undefined {
  if (typeof value === "string") return value;
  return typeof value === "number" ? formatNumber(value) : undefined;
}

/** `%.14g`, or another precision. */
export function formatNumber(value: number, precision = DEFAULT_PRECISION): string {
  const magnitude = Math.abs(value);
  if (precision === DEFAULT_PRECISION && magnitude < MAX_PLAIN_INTEGER && magnitude >= 1e-4) {
    const shortest = `${value}`;
    if (shortest.length <= DEFAULT_PRECISION) return shortest;
  }
  const digits = Number.isFinite(value) ? formatGeneral(magnitude, precision, false) : formatNonFinite(value);
  return isNegative(value) ? `-${digits}` : digits;
}

export function isNegative(value: number): boolean {
  return value < 0 || Object.is(value, -0);
}

export function formatNonFinite(value: number): string {
  return Number.isNaN(value) ? "nan" : "inf";
}

/** Whether `magnitude` lies exactly between two roundings. JavaScript then rounds up, and C to the even digit. */
function isTie(magnitude: number, decimals: number): boolean {
  return (magnitude * 2 ** (decimals + 1)) % 2 === 1 && (decimals >= 0 || magnitude % 5 ** -decimals === 0);
}

/** Drops the final 5 of an exact tie, if that leaves an even digit. */
function roundDownToEven(exact: string): string | undefined {
  const kept = exact.replace(/\.?5$/, "");
  return Number(kept.at(-1)) % 2 === 0 ? kept : undefined;
}

/** `%f` of a finite number without a sign. */
export function formatFixed(magnitude: number, decimals: number): string {
  const scaled = magnitude * POWERS_OF_TEN[Math.min(decimals, MAX_EXACT_DIGITS)];
  const rounded = Math.round(scaled);
  // The product is off by far less than its distance from a tie, so it rounds as the exact one would.
  if (decimals < MAX_EXACT_DIGITS && scaled < 2 ** 40 && Math.abs(scaled - rounded) < 0.499) {
    const digits = `${rounded}`.padStart(decimals + 1, "0");
    return decimals === 0 ? digits : `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}`;
  }
  if (magnitude >= 1e21) return `${BigInt(magnitude)}${(0).toFixed(decimals).slice(1)}`;
  const even = isTie(magnitude, decimals) ? roundDownToEven(magnitude.toFixed(decimals + 1)) : undefined;
  return even ?? magnitude.toFixed(decimals);
}

function splitExponent(magnitude: number, decimals: number): [mantissa: string, exponent: number] {
  const [longer, exponent] = magnitude.toExponential(decimals + 1).split("e");
  const even = isTie(magnitude, decimals - Number(exponent)) ? roundDownToEven(longer) : undefined;
  if (even !== undefined) return [even, Number(exponent)];
  const [mantissa, roundedExponent] = magnitude.toExponential(decimals).split("e");
  return [mantissa, Number(roundedExponent)];
}

function exponentSuffix(exponent: number): string {
  return `e${exponent < 0 ? "-" : "+"}${`${Math.abs(exponent)}`.padStart(2, "0")}`;
}

/** `%e` of a finite number without a sign. */
export function formatExponential(magnitude: number, decimals: number): string {
  const [mantissa, exponent] = splitExponent(magnitude, decimals);
  return mantissa + exponentSuffix(exponent);
}

/** `%g` of a finite number without a sign. */
export function formatGeneral(magnitude: number, precision: number, keepsZeros: boolean): string {
  if (magnitude === 0 && !keepsZeros) return "0";
  const [mantissa, exponent] = splitExponent(magnitude, precision - 1);
  const isScientific = exponent < -4 || exponent >= precision;
  const digits = mantissa.replace(".", "");
  let text: string;
  if (!isScientific && exponent < 0) text = `0.${"0".repeat(-exponent - 1)}${digits}`;
  else {
    const wholeCount = isScientific ? 1 : exponent + 1;
    text = `${digits.slice(0, wholeCount)}.${digits.slice(wholeCount)}`;
  }
  if (!keepsZeros) text = text.replace(/\.?0*$/, "");
  return isScientific ? text + exponentSuffix(exponent) : text;
}

/** C's `pow`, which differs from `**` for a base of one, and is exact for more negative exponents. */
export function power(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && Math.abs(exponent) === Number.POSITIVE_INFINITY)) return 1;
  if (exponent < 0 && Number.isInteger(exponent) && Number.isInteger(base)) {
    const reciprocal = base ** -exponent;
    if (Number.isSafeInteger(reciprocal)) return 1 / reciprocal;
  }
  return base ** exponent;
}

/** The 64-bit integer that C's cast gives, saturating at both ends. */
export function toInt64(value: number): bigint {
  if (value >= 2 ** 63) return 2n ** 63n - 1n;
  return Number.isNaN(value) ? 0n : BigInt(Math.trunc(Math.max(value, -(2 ** 63))));
}

/** Negative numbers wrap around, as on x86. */
export function toUint64(value: number): bigint {
  return value >= 2 ** 63
    ? BigInt(Math.min(value, 2 ** 64)) - BigInt(value >= 2 ** 64)
    : BigInt.asUintN(64, toInt64(value));
}
