import { fail, spendFuel } from "../runtime/machine.ts";
import { toNumber } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import { type LuaValue, type Result, typeName, untilZeroByte } from "../runtime/values.ts";
import { checkNumber, checkString, failOnArgument, MAX_RESULTS, optionalInteger } from "./arguments.ts";
import { packFloat, packInteger, unpackFloat, unpackInteger } from "./binary.ts";
import { TextBuilder } from "./text-builder.ts";

const FIXED_SIZES = new Map(Object.entries({ b: 1, B: 1, h: 2, H: 2, l: 8, L: 8, T: 8, f: 4, d: 8, x: 1, s: 0 }));
const MAX_INTEGER_BYTES = 32;
const NATIVE_ALIGNMENT = 8;
const MAX_INT32 = 2 ** 31 - 1;

/** Steps through the fields of a format string. */
class Layout {
  option = "";
  sizeBytes = 0;
  isLittleEndian = true;
  private alignment = 1;
  private at = 0;
  private readonly format: string;

  constructor(format: LuaValue) {
    this.format = untilZeroByte(checkString(format, 1));
    spendFuel(this.format.length);
  }

  get isFloat(): boolean {
    return this.option === "f" || this.option === "d";
  }

  next(): boolean {
    while (this.at < this.format.length) {
      const option = this.format[this.at++];
      if (option === "<" || option === ">") this.isLittleEndian = option === "<";
      else if (option === "!") {
        this.alignment = this.count(NATIVE_ALIGNMENT);
        if (!Number.isInteger(Math.log2(this.alignment))) fail(`alignment ${this.alignment} is not a power of 2`);
      } else if (option !== " ") {
        this.option = option;
        this.sizeBytes = this.sizeOf(option);
        return true;
      }
    }
    return false;
  }

  paddingAt(offset: number): number {
    if (this.sizeBytes === 0 || this.option === "c") return 0;
    const boundary = Math.min(this.sizeBytes, this.alignment);
    return (boundary - (offset & (boundary - 1))) & (boundary - 1);
  }

  private sizeOf(option: string): number {
    if (option === "c") return this.count(1);
    if (option !== "i" && option !== "I") {
      return FIXED_SIZES.get(option) ?? failOnArgument(1, `invalid format option '${option}'`);
    }
    const size = this.count(4);
    return size > MAX_INTEGER_BYTES ? fail(`integral size ${size} is larger than limit of ${MAX_INTEGER_BYTES}`) : size;
  }

  private count(fallback: number): number {
    const start = this.at;
    while (this.format[this.at] >= "0" && this.format[this.at] <= "9") this.at++;
    const count = this.at === start ? fallback : Number(this.format.slice(start, this.at));
    return count > MAX_INT32 ? fail("integral size overflow") : count;
  }
}

function packField(layout: Layout, value: LuaValue, position: number): string {
  const { option, sizeBytes, isLittleEndian } = layout;
  if (option === "c" || option === "s") {
    const text = checkString(value, position);
    if (text.length < sizeBytes) failOnArgument(position + 1, "string too short");
    return option === "s" ? `${text}\0` : text.slice(0, sizeBytes || undefined);
  }
  const number = checkNumber(value, position);
  if (layout.isFloat) return packFloat(number, sizeBytes, isLittleEndian);
  return packInteger(number >= 2 ** 64 ? -1 : Math.trunc(Math.max(number, -(2 ** 63))), sizeBytes, isLittleEndian);
}

function pack(...values: LuaValue[]): Result {
  const layout = new Layout(values[0]);
  const out = new TextBuilder();
  for (let position = 2; layout.next(); ) {
    out.add("\0".repeat(layout.paddingAt(out.length)));
    if (layout.option === "x") out.add("\0");
    else if (position > values.length) {
      const expected = layout.option === "c" || layout.option === "s" ? "string" : "number";
      failOnArgument(position, `${expected} expected, got ${typeName(undefined)}`);
    } else out.add(packField(layout, values[position - 1], position++));
  }
  return out.finish();
}

function unpack(format: LuaValue, data: LuaValue, from: LuaValue): Result {
  const layout = new Layout(format);
  const text = checkString(data, 2);
  let at = optionalInteger(from, 3, 1) - 1;
  if (at === -1) failOnArgument(3, "offset must be 1 or greater");
  const values: LuaValue[] = [];
  const checkRoom = (sizeBytes: number): void => {
    if (at < 0 || sizeBytes < 0 || at + sizeBytes > text.length) failOnArgument(2, "data string too short");
  };
  while (layout.next()) {
    const { option, isLittleEndian } = layout;
    let { sizeBytes } = layout;
    at += layout.paddingAt(at);
    checkRoom(sizeBytes);
    if (values.length >= MAX_RESULTS) fail("stack overflow (too many results)");
    if (option === "c") {
      sizeBytes ||= Math.trunc(toNumber(values.pop()) ?? fail("format 'c0' needs a previous size")) || 0;
      checkRoom(sizeBytes);
      values.push(text.slice(at, at + sizeBytes));
    } else if (option === "s") {
      sizeBytes = text.indexOf("\0", at) + 1 - at;
      if (sizeBytes <= 0) fail("unfinished string in data");
      values.push(text.slice(at, at + sizeBytes - 1));
    } else if (layout.isFloat) values.push(unpackFloat(text, at, sizeBytes, isLittleEndian));
    else if (option !== "x") values.push(unpackInteger(text, at, sizeBytes, isLittleEndian, option >= "a"));
    at += sizeBytes;
  }
  return [...values, at + 1];
}

function size(format: LuaValue): Result {
  const layout = new Layout(format);
  let total = 0;
  while (layout.next()) {
    if (layout.option === "s") failOnArgument(1, "option 's' has no fixed size");
    if (layout.option === "c" && layout.sizeBytes === 0) failOnArgument(1, "option 'c0' has no fixed size");
    total += layout.paddingAt(total) + layout.sizeBytes;
  }
  return total;
}

export function structLibrary(): LuaTable {
  return LuaTable.readonlyOf({ pack, unpack, size });
}
