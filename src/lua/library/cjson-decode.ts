import { charge } from "../runtime/budget.ts";
import { fail } from "../runtime/machine.ts";
import { parseShortDecimal, scanNumber } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import { byteAt, intern, type LuaValue } from "../runtime/values.ts";
import { NULL } from "./base.ts";
import type { JsonSettings } from "./cjson.ts";
import { ARRAY_MARK, Json } from "./cjson-syntax.ts";
import { TextBuilder } from "./text-builder.ts";

const BYTES_PER_VALUE = 64;
const ESCAPES = new Map(
  Object.entries({ '"': '"', "\\": "\\", "/": "/", b: "\b", t: "\t", n: "\n", f: "\f", r: "\r" }),
);
const UNICODE_ESCAPE = /\\u(?:(d[89ab][\da-f]{2})\\u(d[c-f][\da-f]{2})|(?!d[89a-f])([\da-f]{4}))/iy;
/** What C reads as a number and JSON does not allow. */
const LENIENT_NUMBER = /\+|-?(?:0[x\d]|inf|nan)/iy;
const WORDS: [string, LuaValue][] = [
  ["true", true],
  ["false", false],
  ["null", NULL],
];
const PUNCTUATION = new Map(
  Object.entries({
    "{": "T_OBJ_BEGIN",
    "}": "T_OBJ_END",
    "[": "T_ARR_BEGIN",
    "]": "T_ARR_END",
    ":": "T_COLON",
    ",": "T_COMMA",
    "\0": "T_END",
  }),
);

const ARRAY_METATABLE = LuaTable.readonlyOf({ [ARRAY_MARK]: true });

const LAYOUT_SLOTS = 64;
const MAX_LAYOUT_KEYS = 32;
const MISSES_PER_LESSON = 16;
/** Short, and spelled in JSON as it is. */
const PLAIN_KEY = /^[^"\\\0]{0,40}$/;

/** The keys of objects decoded lately. The next object that starts alike probably has the same, and shares them. */
const layouts = Array.from({ length: LAYOUT_SLOTS }, (): string[] => []);
let missCount = 0;

/** Learning costs more than decoding, so objects that never repeat must not pay for it each time. */
function learnLayout(slot: number, keys: string[]): void {
  if (layouts[slot].length > 0 && ++missCount % MISSES_PER_LESSON !== 0) return;
  const leading = keys.slice(0, MAX_LAYOUT_KEYS);
  if (leading.every((key) => PLAIN_KEY.test(key))) layouts[slot] = leading.map(intern);
}

export function decodeJson(text: string, settings: JsonSettings): LuaValue {
  if (text.length >= 2 && (byteAt(text, 0) === 0 || byteAt(text, 1) === 0)) {
    fail("JSON parser does not support UTF-16 or UTF-32");
  }
  return new JsonDecoder(text, settings).document();
}

function endsValue(code: number): boolean {
  return code <= Json.space || code === Json.comma || code === Json.closeArray || code === Json.closeObject;
}

class JsonDecoder {
  private at = 0;
  private readonly length: number;
  /** What the grammar wants at this point, for the message if a token is broken. */
  private expected = "value";

  constructor(
    private readonly text: string,
    private readonly settings: JsonSettings,
  ) {
    this.length = text.length;
  }

  document(): LuaValue {
    const value = this.value(0);
    return this.peek() === 0 ? value : this.failOnToken("the end");
  }

  /** Skips white space. Zero stands for the end. */
  private peek(): number {
    for (const { text } = this; this.at < this.length; this.at++) {
      const code = byteAt(text, this.at);
      if (code !== Json.space && code !== Json.lineFeed && code !== Json.tab && code !== Json.carriageReturn)
        return code;
    }
    return 0;
  }

  private accept(code: number): boolean {
    if (this.peek() !== code) return false;
    this.at++;
    return true;
  }

  private failOn(found: string, at: number): never {
    fail(`Expected ${this.expected} but found ${found} at character ${at + 1}`);
  }

  private failOnToken(expected: string): never {
    this.expected = expected;
    const punctuation = PUNCTUATION.get(String.fromCharCode(this.peek()));
    const start = this.at;
    if (punctuation !== undefined) this.failOn(punctuation, start);
    const value = this.value(0);
    this.failOn(value === NULL ? "T_NULL" : `T_${(typeof value).toUpperCase()}`, start);
  }

  private value(depth: number): LuaValue {
    const code = this.peek();
    if (code === Json.quote) return this.string();
    if (code === Json.minus || (code >= Json.zero && code <= Json.nine)) return this.number();
    if (code === Json.openObject || code === Json.openArray) {
      this.at++;
      if (depth >= this.settings.decodeMaxDepth) {
        fail(`Found too many nested data structures (${depth + 1}) at character ${this.at}`);
      }
      return code === Json.openObject ? this.object(depth + 1) : this.array(depth + 1);
    }
    for (const [word, value] of WORDS) {
      if (!this.text.startsWith(word, this.at)) continue;
      this.at += word.length;
      return value;
    }
    if (this.settings.decodesInvalidNumbers && this.seesLenientNumber()) return this.anyNumber();
    this.failOn(PUNCTUATION.get(String.fromCharCode(code)) ?? "invalid token", this.at);
  }

  private object(depth: number): LuaTable {
    if (this.accept(Json.closeObject)) return new LuaTable();
    const slot = this.layoutSlot(depth);
    const layout = layouts[slot];
    const values: LuaValue[] = [];
    let hasMore = true;
    while (hasMore && values.length < layout.length && this.acceptKey(layout[values.length])) {
      values.push(this.member(depth));
      hasMore = this.accept(Json.comma);
    }
    const isAsGuessed = !hasMore && values.length === layout.length;
    const table = new LuaTable([], values.length === layout.length ? layout : layout.slice(0, values.length), values);
    for (; hasMore; hasMore = this.accept(Json.comma)) table.set(this.key(), this.member(depth));
    if (!isAsGuessed) learnLayout(slot, table.hashKeys as string[]);
    return this.accept(Json.closeObject) ? table : this.failOnToken("comma or object end");
  }

  private layoutSlot(depth: number): number {
    const { text, at } = this;
    return at + 2 < this.length ? (byteAt(text, at + 1) * 5 + byteAt(text, at + 2) + depth) % LAYOUT_SLOTS : 0;
  }

  private acceptKey(key: string): boolean {
    if (this.peek() !== Json.quote) return false;
    const { text } = this;
    const start = this.at + 1;
    const end = start + key.length;
    if (end >= this.length || byteAt(text, end) !== Json.quote) return false;
    for (let at = 0; at < key.length; at++) if (byteAt(text, start + at) !== byteAt(key, at)) return false;
    this.at = end + 1;
    return true;
  }

  private key(): string {
    if (this.peek() !== Json.quote) this.failOnToken("object key string");
    this.expected = "object key string";
    const key = this.string();
    this.expected = "value";
    return key;
  }

  private member(depth: number): LuaValue {
    charge(BYTES_PER_VALUE);
    return this.accept(Json.colon) ? this.value(depth) : this.failOnToken("colon");
  }

  private array(depth: number): LuaTable {
    const items: LuaValue[] = [];
    const table = new LuaTable(items);
    if (this.settings.marksArrays) table.metatable = ARRAY_METATABLE;
    if (this.accept(Json.closeArray)) return table;
    do {
      charge(BYTES_PER_VALUE);
      items.push(this.value(depth));
    } while (this.accept(Json.comma));
    return this.accept(Json.closeArray) ? table : this.failOnToken("comma or array end");
  }

  private string(): string {
    const { text } = this;
    let out: TextBuilder | undefined;
    let start = this.at + 1;
    for (let at = start; ; at++) {
      const code = at < this.length ? byteAt(text, at) : 0;
      if (code === Json.quote) {
        this.at = at + 1;
        if (out === undefined) return text.slice(start, at);
        out.add(text.slice(start, at));
        return out.finish();
      }
      if (code === 0) this.failOn("unexpected end of string", at);
      if (code !== Json.backslash) continue;
      this.at = at;
      out ??= new TextBuilder();
      out.add(text.slice(start, at) + this.escape());
      start = this.at;
      at = start - 1;
    }
  }

  private escape(): string {
    const { text, at } = this;
    if (text[at + 1] !== "u") {
      this.at += 2;
      return ESCAPES.get(text[at + 1]) ?? this.failOn("invalid escape code", at);
    }
    UNICODE_ESCAPE.lastIndex = at;
    const [source, ...units] = UNICODE_ESCAPE.exec(text) ?? this.failOn("invalid unicode escape code", at);
    if (source.includes("U")) this.failOn("invalid unicode escape code", at);
    this.at += source.length;
    const codes = units.filter((unit) => unit !== undefined).map((unit) => Number.parseInt(unit, 16));
    return Buffer.from(String.fromCharCode(...codes)).toString("latin1");
  }

  private number(): number {
    const { text } = this;
    if (!this.settings.decodesInvalidNumbers && this.seesLenientNumber()) this.failOn("invalid number", this.at);
    const isMinus = byteAt(text, this.at) === Json.minus;
    const start = isMinus ? this.at + 1 : this.at;
    let end = start;
    while (end < this.length && !endsValue(byteAt(text, end))) end++;
    const magnitude = parseShortDecimal(text, start, end);
    if (Number.isNaN(magnitude)) return this.anyNumber();
    this.at = end;
    return isMinus ? -magnitude : magnitude;
  }

  private seesLenientNumber(): boolean {
    LENIENT_NUMBER.lastIndex = this.at;
    return LENIENT_NUMBER.test(this.text);
  }

  private anyNumber(): number {
    const { value, end } = scanNumber(this.text, this.at) ?? this.failOn("invalid number", this.at);
    this.at = end;
    return value;
  }
}
