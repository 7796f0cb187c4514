import { allocateBlock, writeLatin1 } from "./block.ts";
import { Bytes } from "./bytes.ts";
import { POWERS_OF_TEN, parseDoubleText } from "./doubles.ts";
import { writeInteger } from "./integers.ts";

/** digits × 10^exponent. Digits that are a `number` are a safe integer. */
export interface FiniteDecimal {
  readonly digits: number | bigint;
  readonly exponent: number;
}

/** An exact decimal, or an infinity. It stands in for the `long double` of INCRBYFLOAT. */
export type Decimal = FiniteDecimal | "infinite";

const MAX_TEXT_CHARS = 5 * 1024 - 1;
/** The range of a `long double`, as powers of ten. */
const MAX_MAGNITUDE = 4932;
const MIN_MAGNITUDE = -4950;
const PLACES = 17;
const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;

const ZERO = 0x30;
const MINUS = 0x2d;
const POINT = 0x2e;
/** The digits of the largest sum, with a sign and a point. */
const MAX_SUM_CHARS = MAX_MAGNITUDE + 1 + PLACES + 2;

const digitText = allocateBlock(MAX_SUM_CHARS);
const sumText = new Bytes().point(allocateBlock(MAX_SUM_CHARS), 0, 0);

export function parseDecimal(source: Bytes | string): Decimal | undefined {
  return (typeof source === "string" ? undefined : parseShortDecimal(source)) ?? parseAnyDecimal(source);
}

/** Reads a plain decimal whose digits are a safe integer, without making a string. */
function parseShortDecimal({ block: { bytes }, start, end }: Bytes): FiniteDecimal | undefined {
  const first = bytes[start] === MINUS ? start + 1 : start;
  if (first >= end || end - first > PLACES + 1) return undefined;
  let digits = 0;
  let exponent = 0;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit >>> 0 <= 9) digits = digits * 10 + digit;
    else if (bytes[at] === POINT && exponent === 0 && at < end - 1) exponent = at + 1 - end;
    else return undefined;
  }
  return digits <= Number.MAX_SAFE_INTEGER ? { digits: first === start ? digits : 0 - digits, exponent } : undefined;
}

function parseAnyDecimal(source: Bytes | string): Decimal | undefined {
  if (source.length > MAX_TEXT_CHARS) return undefined;
  const text = source.toString();
  const match = DECIMAL.exec(text);
  if (!match) {
    const value = parseDoubleText(text);
    if (Number.isNaN(value)) return undefined;
    return Number.isFinite(value) ? parseDecimal(value.toExponential(60)) : "infinite";
  }
  const [, sign, whole, fraction = "", power = "0"] = match;
  const digits = BigInt(sign + whole + fraction);
  if (digits === 0n) return { digits, exponent: 0 };
  const exponent = Number(power) - fraction.length;
  const magnitude = (whole + fraction).replace(/^0+/, "").length - 1 + exponent;
  return magnitude > MAX_MAGNITUDE || magnitude < MIN_MAGNITUDE ? undefined : { digits, exponent };
}

/**
 * The exact sum, rounded to 17 places and written without an exponent. Returns undefined if it is not finite.
 * The view is valid until the next call.
 */
export function sumOfDecimals(a: Decimal, b: Decimal): Bytes | undefined {
  if (a === "infinite" || b === "infinite") return undefined;
  const exponent = Math.min(a.exponent, b.exponent, 0);
  if (typeof a.digits === "number" && typeof b.digits === "number") {
    const left = a.digits * POWERS_OF_TEN[a.exponent - exponent];
    const right = b.digits * POWERS_OF_TEN[b.exponent - exponent];
    if (Math.abs(left) + Math.abs(right) <= Number.MAX_SAFE_INTEGER) {
      return placePoint(left + right < 0, writeInteger(digitText, 0, Math.abs(left + right)), 0 - exponent);
    }
  }
  const sum = BigInt(a.digits) * tenTo(a.exponent - exponent) + BigInt(b.digits) * tenTo(b.exponent - exponent);
  let size = sum < 0n ? -sum : sum;
  if (exponent < -PLACES) {
    const unit = tenTo(-PLACES - exponent);
    // A tie goes to the even digit, so that adding a number and then its negative gives 0.
    const isOdd = (size / unit) % 2n;
    size = (size + unit / 2n - 1n + isOdd) / unit;
  }
  const digits = size.toString();
  const places = Math.min(0 - exponent, PLACES);
  if (digits.length - places > MAX_MAGNITUDE + 1) return undefined;
  writeLatin1(digitText, 0, digits);
  return placePoint(sum < 0n && size > 0n, digits.length, places);
}

export const negated = ({ digits, exponent }: FiniteDecimal): FiniteDecimal => ({ digits: -digits, exponent });

/** The sign of `a` - `b`, as far as 17 places show it. */
export function compareDecimals(a: FiniteDecimal, b: FiniteDecimal): number {
  const difference = sumOfDecimals(a, negated(b));
  if (difference === undefined) return a.digits > 0 ? 1 : -1;
  return difference.at(0) === MINUS ? -1 : difference.is("0") ? 0 : 1;
}

/** Writes the digits in `digitText` with a point before the last `places`, and no zeros at the end of the fraction. */
function placePoint(isNegative: boolean, digitCount: number, places: number): Bytes {
  const { bytes } = sumText.block;
  const wholeCount = digitCount - places;
  let at = 0;
  let length = 0;
  if (isNegative) bytes[at++] = MINUS;
  for (let index = Math.min(wholeCount - 1, 0); index < digitCount; index++) {
    const digit = index < 0 ? ZERO : digitText.bytes[index];
    if (index === wholeCount) bytes[at++] = POINT;
    bytes[at++] = digit;
    if (index < wholeCount || digit !== ZERO) length = at;
  }
  return sumText.point(sumText.block, 0, length);
}

function tenTo(power: number): bigint {
  return power === 0 ? 1n : 10n ** BigInt(power);
}
