import { charge } from "../runtime/budget.ts";
import { fail } from "../runtime/machine.ts";
import { setChecked } from "../runtime/operators.ts";
import { isArrayIndex, LuaTable } from "../runtime/table.ts";
import { byteAt, type LuaValue, type Result } from "../runtime/values.ts";
import { checkInt32, checkString, failOnArgument, MAX_RESULTS, optionalInt32 } from "./arguments.ts";
import { packFloat, packInteger, unpackFloat, unpackInteger } from "./binary.ts";
import { TextBuilder } from "./text-builder.ts";

/** The first byte of each MessagePack format. Wider sizes of a format follow its first. */
const Tag = {
  fixedMap: 0x80,
  fixedArray: 0x90,
  fixedString: 0xa0,
  nil: 0xc0,
  false: 0xc2,
  true: 0xc3,
  float32: 0xca,
  float64: 0xcb,
  uint8: 0xcc,
  int8: 0xd0,
  string8: 0xd9,
  array16: 0xdc,
  map16: 0xde,
  negativeFixed: 0xe0,
} as const;

/** Tables nested deeper are packed as nil. */
const MAX_PACKED_DEPTH = 16;
const BYTES_PER_VALUE = 64;

const byte = String.fromCharCode;

/** The narrowest of the sizes that start at `tag`, which has `minBytes`. */
function packSized(tag: number, minBytes: number, value: number): string {
  let [widened, sizeBytes] = [tag, minBytes];
  for (; sizeBytes < 8 && (value < 0 ? -value * 2 > 256 ** sizeBytes : value >= 256 ** sizeBytes); sizeBytes *= 2)
    widened++;
  return byte(widened) + packInteger(value, sizeBytes, false);
}

function packNumber(value: number): string {
  if (Number.isInteger(value) && value >= -(2 ** 63) && value < 2 ** 63) {
    if (value >= -32 && value < Tag.fixedMap) return byte(value & 0xff);
    return packSized(value < 0 ? Tag.int8 : Tag.uint8, 1, value);
  }
  return Math.fround(value) === value
    ? byte(Tag.float32) + packFloat(value, 4, false)
    : byte(Tag.float64) + packFloat(value, 8, false);
}

function packValue(out: TextBuilder, value: LuaValue, depth: number): void {
  if (typeof value === "string") {
    out.add(
      (value.length < 32 ? byte(Tag.fixedString + value.length) : packSized(Tag.string8, 1, value.length)) + value,
    );
  } else if (typeof value === "number") out.add(packNumber(value));
  else if (typeof value === "boolean") out.add(byte(value ? Tag.true : Tag.false));
  else if (value instanceof LuaTable && depth < MAX_PACKED_DEPTH) packTable(out, value, depth + 1);
  else out.add(byte(Tag.nil));
}

function packTable(out: TextBuilder, table: LuaTable, depth: number): void {
  let count = 0;
  let largest = 0;
  for (let cursor = table.advance(0); cursor !== 0; cursor = table.advance(cursor), count++) {
    const key = table.keyAt(cursor);
    largest = Math.max(largest, isArrayIndex(key) ? key : Number.POSITIVE_INFINITY);
  }
  if (largest === count) {
    out.add(count < 16 ? byte(Tag.fixedArray + count) : packSized(Tag.array16, 2, count));
    for (let index = 1; index <= count; index++) packValue(out, table.at(index), depth);
    return;
  }
  out.add(count < 16 ? byte(Tag.fixedMap + count) : packSized(Tag.map16, 2, count));
  for (let cursor = table.advance(0); cursor !== 0; cursor = table.advance(cursor)) {
    packValue(out, table.keyAt(cursor), depth);
    packValue(out, table.valueAt(cursor), depth);
  }
}

function pack(...values: LuaValue[]): Result {
  if (values.length === 0) failOnArgument(0, "MessagePack pack needs input.");
  const out = new TextBuilder();
  for (const value of values) packValue(out, value, 0);
  return out.finish();
}

class Unpacker {
  constructor(
    private readonly text: string,
    public at: number,
  ) {}

  values(limit: number): LuaValue[] {
    const values: LuaValue[] = [];
    while (this.at < this.text.length && values.length < limit) {
      if (values.push(this.value()) >= MAX_RESULTS) {
        fail("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)");
      }
    }
    return values;
  }

  /** Moves past `sizeBytes`, and returns where they start. */
  private take(sizeBytes: number): number {
    if (sizeBytes > this.text.length - this.at) fail("Missing bytes in input.");
    this.at += sizeBytes;
    return this.at - sizeBytes;
  }

  private integer(sizeBytes: number, isSigned = false): number {
    return unpackInteger(this.text, this.take(sizeBytes), sizeBytes, false, isSigned);
  }

  private string(sizeBytes: number): string {
    return this.text.slice(this.take(sizeBytes), this.at);
  }

  private value(): LuaValue {
    const tag = byteAt(this.text, this.take(1));
    if (tag < Tag.fixedMap) return tag;
    if (tag < Tag.fixedArray) return this.map(tag - Tag.fixedMap);
    if (tag < Tag.fixedString) return this.array(tag - Tag.fixedArray);
    if (tag < Tag.nil) return this.string(tag - Tag.fixedString);
    if (tag === Tag.nil) return undefined;
    if (tag === Tag.false || tag === Tag.true) return tag === Tag.true;
    if (tag >= Tag.negativeFixed) return tag - 0x100;
    if (tag >= Tag.map16) return this.map(this.integer(2 << (tag - Tag.map16)));
    if (tag >= Tag.array16) return this.array(this.integer(2 << (tag - Tag.array16)));
    if (tag >= Tag.string8) return this.string(this.integer(1 << (tag - Tag.string8)));
    if (tag < Tag.float32 || tag >= Tag.int8 + 4) fail("Bad data format in input.");
    if (tag >= Tag.int8) return this.integer(1 << (tag - Tag.int8), true);
    // Redis reads the widest unsigned size as signed.
    if (tag >= Tag.uint8) return this.integer(1 << (tag - Tag.uint8), tag === Tag.uint8 + 3);
    const sizeBytes = tag === Tag.float32 ? 4 : 8;
    return unpackFloat(this.text, this.take(sizeBytes), sizeBytes, false);
  }

  private array(count: number): LuaTable {
    const items: LuaValue[] = [];
    for (let at = 0; at < count; at++) {
      charge(BYTES_PER_VALUE);
      items.push(this.value());
    }
    while (items.length > 0 && items[items.length - 1] === undefined) items.pop();
    return new LuaTable(items);
  }

  private map(count: number): LuaTable {
    const table = new LuaTable();
    for (let at = 0; at < count; at++) {
      charge(BYTES_PER_VALUE);
      setChecked(table, this.value(), this.value());
    }
    return table;
  }
}

/** Returns the offset of what is left, or -1, and then the values. */
function unpackSome(text: string, limit: number, offset: number): Result {
  if (offset < 0 || limit < 0) fail(`Invalid request to unpack with offset of ${offset} and limit of ${text.length}.`);
  if (offset > text.length) fail(`Start offset ${offset} greater than input length ${text.length}.`);
  const unpacker = new Unpacker(text, offset);
  if (limit === 0 && offset === 0) return unpacker.values(MAX_RESULTS);
  const values = unpacker.values(limit);
  return [unpacker.at === text.length ? -1 : unpacker.at, ...values];
}

export function cmsgpackLibrary(): LuaTable {
  return LuaTable.readonlyOf({
    pack,
    unpack: (text) => unpackSome(checkString(text, 1), 0, 0),
    unpack_one: (text, offset) => unpackSome(checkString(text, 1), 1, optionalInt32(offset, 2, 0)),
    unpack_limit: (text, limit, offset) =>
      unpackSome(checkString(text, 1), checkInt32(limit, 2), optionalInt32(offset, 3, 0)),
    _NAME: "cmsgpack",
    _VERSION: "lua-cmsgpack 0.4.0",
  });
}
