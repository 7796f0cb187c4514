// Samples' values as text, in and out.
import { type Block, writeLatin1 } from "../../../memory/block.ts";
import type { Bytes } from "../../../memory/bytes.ts";
import { parseLooseDouble } from "../../../memory/doubles.ts";
import { trimDecimals, writeFixed } from "../../../memory/fixed-point.ts";
import { writeInteger } from "../../../memory/integers.ts";

export const MAX_VALUE_CHARS = 26;

const [MINUS, POINT, ZERO, EXPONENT] = Buffer.from("-.0E");
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
/** Redis writes numbers from 1 up to here without an exponent, and up to 16 times more if they end in no zero. */
const MAX_PLAIN = 2 ** 52;
/** With fewer digits than this has, only one decimal reads back as a double. */
const MAX_UNITS = 1e15;

function isPlainDecimal({ block: { bytes }, start, end }: Bytes): boolean {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let point = end;
  for (let at = first; at < end; at++) {
    if ((bytes[at] - ZERO) >>> 0 <= 9) continue;
    if (bytes[at] !== POINT || point !== end || at === end - 1) return false;
    point = at;
  }
  return point > first && (bytes[first] !== ZERO || point === first + 1);
}

/** A value is written as JSON writes numbers, or is NaN. Anything else gives Infinity, which no value may be. */
export function parseValue(text: Bytes): number {
  if (!isPlainDecimal(text)) {
    const word = text.toString();
    if (!JSON_NUMBER.test(word)) return /^[+-]?nan$/i.test(word) ? Number.NaN : Infinity;
  }
  const value = parseLooseDouble(text);
  return value === -Infinity ? Infinity : value;
}

/** Writes a value as RESP2 replies have it, such as 12.5 or 2.5E-1, and returns the offset after it. */
export function writeValue(block: Block, start: number, value: number): number {
  let at = start;
  if (value < 0 || (value === 0 && 1 / value < 0)) block.bytes[at++] = MINUS;
  const size = Math.abs(value);
  if (size < MAX_PLAIN && Math.floor(size) === size) return writeInteger(block, at, size);
  for (let scale = 100, decimals = 2; decimals <= 6; scale *= 100, decimals += 2) {
    const units = Math.floor(size * scale + 0.5);
    if (units >= MAX_UNITS || units / scale !== size) continue;
    return size >= 1
      ? trimDecimals(block, writeFixed(block, at, units, scale))
      : writeFraction(block, at, units, decimals);
  }
  const text = formatRare(size);
  writeLatin1(block, at, text);
  return at + text.length;
}

/** For `units` divided by ten to the `decimals`, which is below 1. */
function writeFraction(block: Block, start: number, units: number, decimals: number): number {
  const { bytes } = block;
  let end = writeInteger(block, start + 1, units);
  const exponent = decimals - (end - start - 2);
  bytes[start] = bytes[start + 1];
  bytes[start + 1] = POINT;
  while (bytes[end - 1] === ZERO) end--;
  if (end === start + 2) end--;
  bytes[end] = EXPONENT;
  bytes[end + 1] = MINUS;
  bytes[end + 2] = ZERO + exponent;
  return end + 3;
}

function formatRare(size: number): string {
  if (!Number.isFinite(size) || (size >= 1 && size < MAX_PLAIN)) return String(size);
  if (size >= MAX_PLAIN && size < 16 * MAX_PLAIN && !String(size).endsWith("0")) return String(size);
  return size.toExponential().replace(/e\+?/, "E");
}
