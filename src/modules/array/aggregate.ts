// AROP. Values that are not numbers are passed over.

import { keyAt } from "../../engine/key-spec.ts";
import { Bytes } from "../../memory/bytes.ts";
import { compareDecimals, type FiniteDecimal, parseDecimal } from "../../memory/decimal.ts";
import { formatDouble, parseDouble } from "../../memory/doubles.ts";
import { addInt64, type Int64, parseInt64, toInt64 } from "../../memory/integers.ts";
import { Word64 } from "../../memory/word64.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { command, readIndex, walkRange } from "./arguments.ts";
import { ArrayType } from "./array.ts";

const OPERATIONS = ["sum", "min", "max", "and", "or", "xor", "match", "used"] as const;
const UNKNOWN_OPERATION = new ReplyError("ERR unknown operation");
const NO_OPERAND = new ReplyError("ERR MATCH requires a value argument");

/** Redis prints a `long double` with this many. */
const SIGNIFICANT_DIGITS = 17;
const MIN_PLAIN_MAGNITUDE = -4;

/** Visits the values of the range. */
type Values = (visit: (value: Bytes) => void) => void;

/** As C's "%.17g" prints it. */
function formatSignificant({ digits, exponent }: FiniteDecimal): string {
  const size = BigInt(digits < 0 ? -digits : digits);
  if (size === 0n) return "0";
  const dropped = Math.max(String(size).length - SIGNIFICANT_DIGITS, 0);
  const unit = 10n ** BigInt(dropped);
  const rounded = String((size + unit / 2n) / unit);
  const magnitude = rounded.length - 1 + dropped + exponent;
  const isPlain = magnitude >= MIN_PLAIN_MAGNITUDE && magnitude < SIGNIFICANT_DIGITS;
  const padded = isPlain ? "0".repeat(Math.max(-magnitude, 0)) + rounded.padEnd(magnitude + 1, "0") : rounded;
  const point = isPlain ? Math.max(magnitude, 0) + 1 : 1;
  const mantissa = `${padded.slice(0, point)}.${padded.slice(point)}`.replace(/\.?0*$/, "");
  const power = isPlain ? "" : `e${magnitude < 0 ? "-" : "+"}${String(Math.abs(magnitude)).padStart(2, "0")}`;
  return `${digits < 0 ? "-" : ""}${mantissa}${power}`;
}

/** Exact, since decimals that share an exponent are added as integers. */
function sumOf(values: Values): string | undefined {
  const sums = new Map<number, number | bigint>();
  let infinities = 0;
  let areAllMinusZero = true;
  values((value) => {
    const number = parseDouble(value);
    const decimal = Number.isNaN(number) ? undefined : parseDecimal(value);
    if (decimal) areAllMinusZero &&= Object.is(number, -0);
    if (decimal === "infinite") infinities += number;
    else if (decimal) {
      const sum = sums.get(decimal.exponent) ?? 0;
      sums.set(decimal.exponent, addInt64(sum, decimal.digits) ?? BigInt(sum) + BigInt(decimal.digits));
    }
  });
  if (infinities !== 0) return Number.isNaN(infinities) ? "nan" : formatDouble(infinities);
  if (sums.size === 0) return undefined;
  if (areAllMinusZero) return "-0";
  const exponent = Math.min(...sums.keys());
  let digits = 0n;
  for (const [ownExponent, sum] of sums) digits += BigInt(sum) * 10n ** BigInt(ownExponent - exponent);
  return formatSignificant({ digits, exponent });
}

function extremeOf(values: Values, sign: 1 | -1): string | undefined {
  let best = Number.NaN;
  const text = new Bytes();
  values((value) => {
    const number = parseDouble(value);
    if (Number.isNaN(number) || number * sign < best * sign) return;
    // Large integers that differ can be the same double.
    if (number === best && (Math.abs(best) < 2 ** 53 || !isBeyond(value, text, sign))) return;
    best = number;
    text.point(value.block, value.start, value.length);
  });
  if (Number.isNaN(best)) return undefined;
  const decimal = parseDecimal(text);
  if (Object.is(best, -0)) return "-0";
  return typeof decimal === "object" ? formatSignificant(decimal) : formatDouble(best);
}

function isBeyond(value: Bytes, other: Bytes, sign: 1 | -1): boolean {
  const [a, b] = [parseDecimal(value), parseDecimal(other)];
  return typeof a === "object" && typeof b === "object" && compareDecimals(a, b) === sign;
}

/** A fraction is cut off. */
function integerOf(value: Bytes): Int64 | undefined {
  const integer = parseInt64(value);
  if (integer !== undefined) return integer;
  const number = Math.trunc(parseDouble(value));
  return Math.abs(number) < 2 ** 63 ? toInt64(BigInt(number)) : undefined;
}

function bitsOf(values: Values, operation: "and" | "or" | "xor"): Int64 | undefined {
  const combine = (a: number, b: number): number => (operation === "and" ? a & b : operation === "or" ? a | b : a ^ b);
  let result: Word64 | undefined;
  values((value) => {
    const integer = integerOf(value);
    if (integer === undefined) return;
    const high = typeof integer === "number" ? Math.floor(integer / 2 ** 32) : Number(integer >> 32n);
    const low = typeof integer === "number" ? integer | 0 : Number(BigInt.asIntN(32, integer));
    result = result?.set(combine(result.high, high), combine(result.low, low)) ?? new Word64().set(high, low);
  });
  return result && toInt64((BigInt(result.high) << 32n) | BigInt(result.low >>> 0));
}

function countOf(values: Values, wanted: Bytes | undefined): number {
  let count = 0;
  values((value) => {
    if (!wanted || value.equals(wanted)) count++;
  });
  return count;
}

export const arop = command({
  name: "arop",
  summary: "Sums, compares, combines or counts the values in a range.",
  since: "8.8.0",
  complexity: "O(N) for N values in the range",
  arguments: "key start end <SUM | MIN | MAX | AND | OR | XOR | MATCH value | USED>",
  arity: -5,
  flags: ["readonly"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const [start, end] = [readIndex(args, 2), readIndex(args, 3)];
    const operation = args.option(4, OPERATIONS, UNKNOWN_OPERATION);
    if (operation === "match" && args.count !== 6) throw NO_OPERAND;
    if (operation !== "match" && args.count !== 5) throw wrongArity("arop");
    const array = db.read(args.at(1), ArrayType);
    const [low, high] = start <= end ? [start, end] : [end, start];
    const values: Values = (visit) => walkRange(array, low, high, ({ value }) => visit(value));
    if (operation === "used" || operation === "match")
      reply.integer(countOf(values, operation === "match" ? args.at(5) : undefined));
    else if (operation === "sum") reply.value(sumOf(values) ?? null);
    else if (operation === "min" || operation === "max")
      reply.value(extremeOf(values, operation === "max" ? 1 : -1) ?? null);
    else reply.value(bitsOf(values, operation) ?? null);
  },
});
