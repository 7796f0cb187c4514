import { LuaTable } from "../runtime/table.ts";
import type { LuaValue } from "../runtime/values.ts";
import { argumentCount, checkNumber } from "./arguments.ts";

/** Adding this leaves a number's rounded value in the low bits of the sum. */
const ROUNDER = 2 ** 52 + 2 ** 51;
const MAX_ROUNDED = 2 ** 51;
const HEX_DIGITS = 8;

const scratch = new DataView(new ArrayBuffer(8));

function checkBits(value: LuaValue, position: number): number {
  return typeof value === "number" && (value | 0) === value ? value | 0 : roundToBits(checkNumber(value, position));
}

function roundToBits(number: number): number {
  if (Math.abs(number) < MAX_ROUNDED && Number.isInteger(number)) return number | 0;
  scratch.setFloat64(0, number + ROUNDER, true);
  return scratch.getInt32(0, true);
}

function fold(values: LuaValue[], combine: (left: number, right: number) => number): number {
  const operands = values.slice(0, Math.max(argumentCount(), 1));
  return operands.map((value, at) => checkBits(value, at + 1)).reduce(combine);
}

function rotateLeft(bits: number, count: number): number {
  return (bits << count) | (bits >>> -count);
}

function tohex(value: LuaValue, width: LuaValue): string {
  const digits = (checkBits(value, 1) >>> 0).toString(16).padStart(HEX_DIGITS, "0");
  const count = argumentCount() < 2 ? HEX_DIGITS : checkBits(width, 2);
  const shown = digits.slice(Math.max(HEX_DIGITS - Math.abs(count), 0));
  return count < 0 ? shown.toUpperCase() : shown;
}

export function bitLibrary(): LuaTable {
  return LuaTable.readonlyOf({
    tobit: (value) => checkBits(value, 1),
    bnot: (value) => ~checkBits(value, 1),
    band: (first, second, ...rest) =>
      argumentCount() === 2
        ? checkBits(first, 1) & checkBits(second, 2)
        : fold([first, second, ...rest], (a, b) => a & b),
    bor: (first, second, ...rest) =>
      argumentCount() === 2
        ? checkBits(first, 1) | checkBits(second, 2)
        : fold([first, second, ...rest], (a, b) => a | b),
    bxor: (first, second, ...rest) =>
      argumentCount() === 2
        ? checkBits(first, 1) ^ checkBits(second, 2)
        : fold([first, second, ...rest], (a, b) => a ^ b),
    lshift: (value, count) => checkBits(value, 1) << checkBits(count, 2),
    rshift: (value, count) => (checkBits(value, 1) >>> checkBits(count, 2)) | 0,
    arshift: (value, count) => checkBits(value, 1) >> checkBits(count, 2),
    rol: (value, count) => rotateLeft(checkBits(value, 1), checkBits(count, 2)),
    ror: (value, count) => rotateLeft(checkBits(value, 1), -checkBits(count, 2)),
    bswap(value) {
      scratch.setInt32(0, checkBits(value, 1), true);
      return scratch.getInt32(0, false);
    },
    tohex,
  });
}
