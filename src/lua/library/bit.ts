import { LuaTable } from "../runtime/table.ts";
import type { LuaValue } from "../runtime/values.ts";
import { argumentCount, checkNumber } from "./arguments.ts";

/** Adding this leaves a number's rounded value in the low bits of the sum. */
const ROUNDER = 2 ** 52 + 2 ** 51;
const MAX_ROUNDED = 2 ** 51;
const HEX_DIGITS = 8;

const scratch = new DataView(new ArrayBuffer(8));

function checkBits(value: LuaValue, position: number): number {
  const number = checkNumber(value, position);
  if (Math.abs(number) < MAX_ROUNDED && Number.isInteger(number)) return number | 0;
  scratch.setFloat64(0, number + ROUNDER, true);
  return scratch.getInt32(0, true);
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
    band(...values) {
      let bits = checkBits(values[0], 1);
      for (let at = values.length - 1; at > 0; at--) bits &= checkBits(values[at], at + 1);
      return bits;
    },
    bor(...values) {
      let bits = checkBits(values[0], 1);
      for (let at = values.length - 1; at > 0; at--) bits |= checkBits(values[at], at + 1);
      return bits;
    },
    bxor(...values) {
      let bits = checkBits(values[0], 1);
      for (let at = values.length - 1; at > 0; at--) bits ^= checkBits(values[at], at + 1);
      return bits;
    },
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
