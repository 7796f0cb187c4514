import { fail } from "../runtime/machine.ts";
import { formatNumber } from "../runtime/numbers.ts";
import { isArrayIndex, LuaTable } from "../runtime/table.ts";
import { type LuaValue, typeName } from "../runtime/values.ts";
import { NULL } from "./base.ts";
import type { JsonSettings } from "./cjson.ts";
import { replaceBytes, TextBuilder } from "./text-builder.ts";

const NEEDS_ESCAPE = /[^ !#-.0-[\]-~\x80-\xff]/g;
/** Up to here a loop beats calling the regular expression. */
const MAX_SCANNED_LENGTH = 24;
const [SPACE, QUOTE, SLASH, BACKSLASH, DELETE] = [0x20, 0x22, 0x2f, 0x5c, 0x7f];

export function encodeJson(value: LuaValue, settings: JsonSettings): string {
  const out = new TextBuilder();
  new JsonEncoder(out, settings).write("", value, 0);
  return out.finish();
}

function escapeByte(byte: string): string {
  if (byte === "/") return "\\/";
  return byte === "\x7f" ? "\\u007f" : JSON.stringify(byte).slice(1, -1);
}

function escapeText(text: string): string {
  if (text.length > MAX_SCANNED_LENGTH) return replaceBytes(text, NEEDS_ESCAPE, escapeByte);
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code < SPACE || code === QUOTE || code === SLASH || code === BACKSLASH || code === DELETE) {
      return replaceBytes(text, NEEDS_ESCAPE, escapeByte);
    }
  }
  return text;
}

function refuse(value: LuaValue, reason: string): never {
  fail(`Cannot serialise ${typeName(value)}: ${reason}`);
}

class JsonEncoder {
  constructor(
    private readonly out: TextBuilder,
    private readonly settings: JsonSettings,
  ) {}

  /** Writes `prefix` and then `value`. */
  write(prefix: string, value: LuaValue, depth: number): void {
    const { out } = this;
    if (typeof value === "string") out.add(`${prefix}"${escapeText(value)}"`);
    else if (typeof value === "number") out.add(prefix + this.number(value));
    else if (value instanceof LuaTable) this.table(prefix, value, depth + 1);
    else if (typeof value === "boolean") out.add(prefix + (value ? "true" : "false"));
    else if (value === undefined || value === NULL) out.add(`${prefix}null`);
    else refuse(value, "type not supported");
  }

  private number(value: number): string {
    const { encodesInvalidNumbers, precision } = this.settings;
    if (Number.isFinite(value) || encodesInvalidNumbers === true) return formatNumber(value, precision);
    return encodesInvalidNumbers === "null" ? "null" : refuse(value, "must not be NaN or Inf");
  }

  private table(prefix: string, table: LuaTable, depth: number): void {
    if (depth > this.settings.encodeMaxDepth) fail(`Cannot serialise, excessive nesting (${depth})`);
    const length = this.arrayLength(table);
    if (length > 0) {
      for (let index = 1; index <= length; index++)
        this.write(index === 1 ? `${prefix}[` : ",", table.at(index), depth);
      this.out.add("]");
      return;
    }
    let cursor = table.advance(0);
    if (cursor === 0) this.out.add(`${prefix}{`);
    for (let opener = `${prefix}{"`; cursor !== 0; cursor = table.advance(cursor), opener = ',"') {
      this.write(`${opener}${this.key(table.keyAt(cursor))}":`, table.valueAt(cursor), depth);
    }
    this.out.add("}");
  }

  private key(key: LuaValue): string {
    if (typeof key === "string") return escapeText(key);
    return typeof key === "number" ? this.number(key) : refuse(key, "table key must be a number or string");
  }

  /** Zero for a table that is to be an object. */
  private arrayLength(table: LuaTable): number {
    const { sparseRatio, sparseSafe, convertsSparse } = this.settings;
    let largest = 0;
    let count = 0;
    for (let cursor = table.advance(0); cursor !== 0; cursor = table.advance(cursor), count++) {
      const key = table.keyAt(cursor);
      if (!isArrayIndex(key)) return 0;
      largest = Math.max(largest, key);
    }
    if (sparseRatio === 0 || largest <= count * sparseRatio || largest <= sparseSafe) return largest;
    return convertsSparse ? 0 : refuse(table, "excessively sparse array");
  }
}
