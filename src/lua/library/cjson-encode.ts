import { latin1Of } from "../runtime/budget.ts";
import { fail } from "../runtime/machine.ts";
import { formatNumber } from "../runtime/numbers.ts";
import { isArrayIndex, LuaTable } from "../runtime/table.ts";
import { byteAt, isTruthy, type LuaValue, typeName } from "../runtime/values.ts";
import { NULL } from "./base.ts";
import type { JsonSettings } from "./cjson.ts";
import { ARRAY_MARK, Json } from "./cjson-syntax.ts";
import { replaceBytes, TextBuilder } from "./text-builder.ts";

const NEEDS_ESCAPE = /[^ !#-.0-[\]-~\x80-\xff]/g;
/** Up to here a loop beats calling the regular expression. */
const MAX_COPIED_LENGTH = 128;
const SCRATCH_BYTES = 8192;
/** Enough for what is written between two checks: a key, a value and their punctuation. */
const SCRATCH_MARGIN_BYTES = 4 * MAX_COPIED_LENGTH;

/** Writing bytes and making one string of them is twice as fast as joining many small strings. */
const scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);

export function encodeJson(value: LuaValue, settings: JsonSettings): string {
  return new JsonEncoder(settings).document(value);
}

function escapeByte(byte: string): string {
  if (byte === "/") return "\\/";
  return byte === "\x7f" ? "\\u007f" : JSON.stringify(byte).slice(1, -1);
}

function refuse(value: LuaValue, reason: string): never {
  fail(`Cannot serialise ${typeName(value)}: ${reason}`);
}

class JsonEncoder {
  /** What came before the `length` bytes in the scratch buffer. */
  private earlier: TextBuilder | undefined = undefined;
  private length = 0;

  constructor(private readonly settings: JsonSettings) {}

  document(value: LuaValue): string {
    this.value(value, 0);
    return this.earlier === undefined ? latin1Of(scratch, 0, this.length) : this.spill().finish();
  }

  private spill(): TextBuilder {
    this.earlier ??= new TextBuilder();
    this.earlier.add(latin1Of(scratch, 0, this.length));
    this.length = 0;
    return this.earlier;
  }

  private makeRoom(): void {
    if (this.length > SCRATCH_BYTES - SCRATCH_MARGIN_BYTES) this.spill();
  }

  private byte(code: number): void {
    scratch[this.length++] = code;
  }

  private shortText(text: string): void {
    const start = this.length;
    for (let at = 0, end = text.length; at < end; at++) scratch[start + at] = byteAt(text, at);
    this.length = start + text.length;
  }

  private string(text: string): void {
    this.byte(Json.quote);
    if (!this.copyPlain(text)) {
      const escaped = replaceBytes(text, NEEDS_ESCAPE, escapeByte);
      if (escaped.length <= MAX_COPIED_LENGTH) this.shortText(escaped);
      else this.spill().add(escaped);
    }
    this.byte(Json.quote);
  }

  /** Returns false, having written nothing, if the text is long or needs escapes. */
  private copyPlain(text: string): boolean {
    if (text.length > MAX_COPIED_LENGTH) return false;
    const start = this.length;
    for (let at = 0, end = text.length; at < end; at++) {
      const code = byteAt(text, at);
      if (
        code < Json.space ||
        code === Json.quote ||
        code === Json.slash ||
        code === Json.backslash ||
        code === Json.delete
      ) {
        return false;
      }
      scratch[start + at] = code;
    }
    this.length = start + text.length;
    return true;
  }

  private value(value: LuaValue, depth: number): void {
    this.makeRoom();
    if (typeof value === "string") this.string(value);
    else if (typeof value === "number") this.number(value);
    else if (value instanceof LuaTable) this.table(value, depth + 1);
    else if (typeof value === "boolean") this.shortText(value ? "true" : "false");
    else if (value === undefined || value === NULL) this.shortText("null");
    else refuse(value, "type not supported");
  }

  private number(value: number): void {
    const { encodesInvalidNumbers, precision } = this.settings;
    if (Number.isFinite(value) || encodesInvalidNumbers === true) this.shortText(formatNumber(value, precision));
    else if (encodesInvalidNumbers === "null") this.shortText("null");
    else refuse(value, "must not be NaN or Inf");
  }

  private table(table: LuaTable, depth: number): void {
    if (depth > this.settings.encodeMaxDepth) fail(`Cannot serialise, excessive nesting (${depth})`);
    const isMarked = table.metatable !== undefined && isTruthy(table.metatable.field(ARRAY_MARK));
    const length = isMarked ? table.length() : this.arrayLength(table);
    if (isMarked && length === 0) return this.shortText("[]");
    if (length === 0) this.object(table, depth);
    for (let index = 1; index <= length; index++) {
      this.byte(index === 1 ? Json.openArray : Json.comma);
      this.value(table.at(index), depth);
    }
    this.makeRoom();
    this.byte(length === 0 ? Json.closeObject : Json.closeArray);
  }

  private object(table: LuaTable, depth: number): void {
    this.byte(Json.openObject);
    const first = table.advance(0);
    for (let cursor = first; cursor !== 0; cursor = table.advance(cursor)) {
      if (cursor !== first) this.byte(Json.comma);
      const key = table.keyAt(cursor);
      if (typeof key === "string") this.string(key);
      else if (typeof key === "number") {
        this.byte(Json.quote);
        this.number(key);
        this.byte(Json.quote);
      } else refuse(key, "table key must be a number or string");
      this.byte(Json.colon);
      this.value(table.valueAt(cursor), depth);
    }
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
