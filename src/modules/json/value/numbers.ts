import type { Block } from "../../../memory/block.ts";
import type { ByteBuilder } from "../../../memory/builder.ts";
import { POWERS_OF_TEN } from "../../../memory/doubles.ts";
import { MAX_INTEGER_CHARS, writeInteger } from "../../../memory/integers.ts";
import { DIGITS_MASK, Tag } from "./format.ts";
import { Char } from "./strings.ts";

/** From -2^63 to 2^64 - 1: a `number` while that is safe, and a `bigint` only beyond. */
export type Integer = number | bigint;
export type FloatTag = Tag.float64 | Tag.float32 | Tag.float16 | Tag.bfloat16;

export const UINT64_MAX = 2n ** 64n - 1n;
/** Any decimal with this many digits survives a trip through a double. */
export const EXACT_DIGITS = 15;
const MAX_FLOAT32_DIGITS = 9;

/** The two 16-bit formats, by the bits of their fraction and the bias of their exponent. */
const HALVES = { [Tag.float16]: { bits: 10, bias: 15 }, [Tag.bfloat16]: { bits: 7, bias: 127 } };
type HalfTag = keyof typeof HALVES;

export function appendInteger(output: ByteBuilder, value: Integer): void {
  const at = output.reserve(1 + MAX_INTEGER_CHARS);
  output.length = writeInteger(output.block, at + 1, value === 0 ? 0 : value);
  output.block.bytes[at] = Tag.integer + output.length - at - 1;
}

/** `value` must be finite once it is rounded to the format. */
export function appendFloat(output: ByteBuilder, value: number, tag: FloatTag = Tag.float64): void {
  const at = output.reserve(9);
  const { view } = output.block;
  view.setUint8(at, tag);
  if (tag === Tag.float64) view.setFloat64(at + 1, value, true);
  else if (tag === Tag.float32) view.setFloat32(at + 1, value, true);
  else view.setUint16(at + 1, encodeHalf(value, tag), true);
  output.length = at + 1 + floatBytes(tag);
}

export function floatBytes(tag: FloatTag): number {
  return tag === Tag.float64 ? 8 : tag === Tag.float32 ? 4 : 2;
}

export function roundToFloat(value: number, tag: FloatTag): number {
  if (tag === Tag.float64) return value;
  return tag === Tag.float32 ? Math.fround(value) : decodeHalf(encodeHalf(value, tag), tag);
}

/** Reads the bits that follow a float's tag. */
export function readFloat({ view }: Block, at: number, tag: FloatTag): number {
  if (tag === Tag.float64) return view.getFloat64(at, true);
  return tag === Tag.float32 ? view.getFloat32(at, true) : decodeHalf(view.getUint16(at, true), tag);
}

/** The number at `at`. A narrow float is the decimal that it prints as, so that it equals what a client reads. */
export function readNumber(block: Block, at: number): number {
  const { bytes } = block;
  const tag = bytes[at];
  if (tag >= Tag.float64) return shortestDecimal(readFloat(block, at + 1, tag), tag);
  const end = at + 1 + (tag & DIGITS_MASK);
  if (end - at > EXACT_DIGITS + 1) return Number(bytes.toString("latin1", at + 1, end));
  const isNegative = bytes[at + 1] === Char.minus;
  let digits = 0;
  let decimals = 0;
  for (let index = isNegative ? at + 2 : at + 1; index < end; index++) {
    if (bytes[index] === Char.point) decimals = end - index - 1;
    else digits = digits * 10 + bytes[index] - Char.zero;
  }
  const size = decimals === 0 ? digits : digits / POWERS_OF_TEN[decimals];
  return isNegative ? -size : size;
}

export function readInteger(block: Block, at: number): Integer {
  const rounded = readNumber(block, at);
  if (Number.isSafeInteger(rounded)) return rounded;
  return BigInt(block.bytes.toString("latin1", at + 1, at + 1 + (block.bytes[at] & DIGITS_MASK)));
}

/** The shortest text that reads back as `value`, laid out as RedisJSON does: never as an integer, and no "+". */
export function formatFloat(value: number): string {
  const size = Math.abs(value);
  if (size === 0) return Object.is(value, 0) ? "0.0" : "-0.0";
  if (size >= 1e16 || size < 1e-5) return value.toExponential().replace("+", "");
  return Number.isInteger(value) ? `${value}.0` : `${value}`;
}

function shortestDecimal(value: number, tag: FloatTag): number {
  if (tag === Tag.float64 || value === 0 || (tag !== Tag.float32 && Number.isInteger(value))) return value;
  const leadingPower = Math.floor(Math.log10(Math.abs(value)));
  for (let digits = 1; digits <= MAX_FLOAT32_DIGITS; digits++) {
    const scale = POWERS_OF_TEN[digits - 1 - leadingPower];
    const decimal = scale === undefined ? Number(value.toPrecision(digits)) : Math.round(value * scale) / scale;
    if (roundToFloat(decimal, tag) === value) return decimal;
  }
  return value;
}

/** Rounds to the nearest, and a tie to the even one. */
function encodeHalf(value: number, tag: HalfTag): number {
  const { bits, bias } = HALVES[tag];
  const size = Math.abs(value);
  const exponent = Math.max(Math.floor(Math.log2(size)), 1 - bias);
  const units = size / 2 ** (exponent - bits);
  const rounded = units % 1 === 0.5 ? 2 * Math.round(units / 2) : Math.round(units);
  // The leading bit of the fraction carries into the exponent.
  const magnitude = Math.min(((exponent + bias - 1) << bits) + rounded, (2 * bias + 1) << bits);
  return value < 0 || Object.is(value, -0) ? magnitude | 0x8000 : magnitude;
}

function decodeHalf(encoded: number, tag: HalfTag): number {
  const { bits, bias } = HALVES[tag];
  const exponent = (encoded & 0x7fff) >> bits;
  const units = (encoded & ((1 << bits) - 1)) + (exponent === 0 ? 0 : 1 << bits);
  const size = exponent > 2 * bias ? Infinity : units * 2 ** (Math.max(exponent, 1) - bias - bits);
  return encoded & 0x8000 ? -size : size;
}
