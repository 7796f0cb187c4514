import type { Bytes } from "./bytes.ts";
import { parseDoubleText } from "./doubles.ts";

/** An exact decimal, digits × 10^exponent, or an infinity. It stands in for the `long double` of INCRBYFLOAT. */
export type Decimal = { readonly digits: bigint; readonly exponent: number } | "infinite";

const MAX_TEXT_CHARS = 5 * 1024 - 1;
/** The range of a `long double`, as powers of ten. */
const MAX_MAGNITUDE = 4932;
const MIN_MAGNITUDE = -4950;
const PLACES = 17;
const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;

export function parseDecimal(source: Bytes | string): Decimal | undefined {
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

/** The exact sum, rounded to 17 places and written without an exponent. Returns undefined if it is not finite. */
export function addDecimals(a: Decimal, b: Decimal): string | undefined {
  if (a === "infinite" || b === "infinite") return undefined;
  let exponent = Math.min(a.exponent, b.exponent, 0);
  const sum = a.digits * tenTo(a.exponent - exponent) + b.digits * tenTo(b.exponent - exponent);
  let size = sum < 0n ? -sum : sum;
  if (exponent < -PLACES) {
    const unit = tenTo(-PLACES - exponent);
    // A tie goes to the even digit, so that adding a number and then its negative gives 0.
    const isOdd = (size / unit) % 2n;
    size = (size + unit / 2n - 1n + isOdd) / unit;
    exponent = -PLACES;
  }
  const digits = size.toString().padStart(1 - exponent, "0");
  const pointAt = digits.length + exponent;
  if (pointAt > MAX_MAGNITUDE + 1) return undefined;
  const fraction = digits.slice(pointAt).replace(/0+$/, "");
  return `${sum < 0n && size > 0n ? "-" : ""}${digits.slice(0, pointAt)}${fraction && "."}${fraction}`;
}

function tenTo(power: number): bigint {
  return power === 0 ? 1n : 10n ** BigInt(power);
}
