import { charge } from "../runtime/budget.ts";
import { fail } from "../runtime/machine.ts";
import { parseShortDecimal, scanNumber } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import type { LuaValue } from "../runtime/values.ts";
import { NULL } from "./base.ts";
import type { JsonSettings } from "./cjson.ts";
import { TextBuilder } from "./text-builder.ts";

const [TAB, LINE_FEED, RETURN, SPACE, QUOTE, COMMA, MINUS] = [9, 10, 13, 32, 34, 44, 45];
const [ZERO, NINE, COLON, OPEN_ARRAY, BACKSLASH, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [
  48, 57, 58, 91, 92, 93, 123, 125,
];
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

export function decodeJson(text: string, settings: JsonSettings): LuaValue {
  if (text.length >= 2 && (text.charCodeAt(0) === 0 || text.charCodeAt(1) === 0)) {
    fail("JSON parser does not support UTF-16 or UTF-32");
  }
  return new JsonDecoder(text, settings).document();
}

function endsValue(code: number): boolean {
  return code <= SPACE || code === COMMA || code === CLOSE_ARRAY || code === CLOSE_OBJECT;
}

class JsonDecoder {
  private at = 0;
  /** What the grammar wants at this point, for the message if a token is broken. */
  private expected = "value";

  constructor(
    private readonly text: string,
    private readonly settings: JsonSettings,
  ) {}

  document(): LuaValue {
    const value = this.value(0);
    return this.peek() === 0 ? value : this.failOnToken("the end");
  }

  /** Skips white space. Zero stands for the end. */
  private peek(): number {
    for (const { text } = this; this.at < text.length; this.at++) {
      const code = text.charCodeAt(this.at);
      if (code !== SPACE && code !== LINE_FEED && code !== TAB && code !== RETURN) return code;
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
    if (code === QUOTE) return this.string();
    if (code === MINUS || (code >= ZERO && code <= NINE)) return this.number();
    if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      this.at++;
      if (depth >= this.settings.decodeMaxDepth) {
        fail(`Found too many nested data structures (${depth + 1}) at character ${this.at}`);
      }
      return code === OPEN_OBJECT ? this.object(depth + 1) : this.array(depth + 1);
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
    const table = new LuaTable();
    if (this.accept(CLOSE_OBJECT)) return table;
    do {
      charge(BYTES_PER_VALUE);
      if (this.peek() !== QUOTE) this.failOnToken("object key string");
      this.expected = "object key string";
      const key = this.string();
      this.expected = "value";
      if (!this.accept(COLON)) this.failOnToken("colon");
      table.set(key, this.value(depth));
    } while (this.accept(COMMA));
    return this.accept(CLOSE_OBJECT) ? table : this.failOnToken("comma or object end");
  }

  private array(depth: number): LuaTable {
    const items: LuaValue[] = [];
    if (this.accept(CLOSE_ARRAY)) return new LuaTable(items);
    do {
      charge(BYTES_PER_VALUE);
      items.push(this.value(depth));
    } while (this.accept(COMMA));
    return this.accept(CLOSE_ARRAY) ? new LuaTable(items) : this.failOnToken("comma or array end");
  }

  private string(): string {
    const { text } = this;
    let out: TextBuilder | undefined;
    let start = this.at + 1;
    for (let at = start; ; at++) {
      const code = at < text.length ? text.charCodeAt(at) : 0;
      if (code === QUOTE) {
        this.at = at + 1;
        if (out === undefined) return text.slice(start, at);
        out.add(text.slice(start, at));
        return out.finish();
      }
      if (code === 0) this.failOn("unexpected end of string", at);
      if (code !== BACKSLASH) continue;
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
    const isMinus = text.charCodeAt(this.at) === MINUS;
    const start = isMinus ? this.at + 1 : this.at;
    let end = start;
    while (end < text.length && !endsValue(text.charCodeAt(end))) end++;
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
