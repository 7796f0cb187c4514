import { TextBuilder } from "../library/text-builder.ts";
import { flatten } from "../runtime/budget.ts";
import { chunkId } from "../runtime/machine.ts";
import { parseNumber } from "../runtime/numbers.ts";
import { untilZeroByte } from "../runtime/values.ts";

export class LuaSyntaxError extends Error {}

export interface Token {
  /** "<name>", "<string>", "<number>", "<eof>", or the keyword or symbol itself. */
  readonly type: string;
  /** How a message quotes it. */
  readonly text: string;
  readonly value?: string | number;
}

const KEYWORDS = new Set(
  "and break do else elseif end false for function if in local nil not or repeat return then true until while".split(
    " ",
  ),
);
const ESCAPES: Record<string, string | undefined> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const SPACES = /[ \t\v\f]+/y;
const NEWLINE = /\r\n?|\n\r?/y;
const NEWLINES = /\r\n?|\n\r?/g;
const REST_OF_LINE = /[^\r\n]*/y;
const NAME = /[A-Za-z_]\w*/y;
const NUMERAL = /\.?\d[\d.]*(?:[eE][+-]?)?\w*/y;
const LONG_OPENER = /\[=*\[/y;
const BROKEN_OPENER = /\[=+/y;
const SYMBOL = /\.{1,3}|[=~<>]=|./sy;
const PLAIN_CHARACTERS = /[^\\\r\n"']*/y;
const DECIMAL_ESCAPE = /\d{1,3}/y;
const CHUNK_ID_BYTES = 80;
/** Compiling takes up to a kilobyte for each token. */
const MAX_TOKENS = 250_000;

export class Lexer {
  token: Token = { type: "", text: "" };
  /** The line that reading has reached. */
  line = 1;
  /** The line of the last token that was consumed. */
  lastLine = 1;
  private at = 0;
  private tokenCount = 0;
  private ahead: Token | undefined;

  constructor(
    private readonly source: string,
    private readonly chunkName: string,
  ) {
    this.next();
  }

  /** Moves on, and returns the token that was current. */
  next(): Token {
    if (this.tokenCount++ > MAX_TOKENS) this.fail(`chunk has more than ${MAX_TOKENS} tokens`, null);
    const consumed = this.token;
    this.lastLine = this.line;
    this.token = this.ahead ?? this.scan();
    this.ahead = undefined;
    return consumed;
  }

  peek(): Token {
    this.ahead ??= this.scan();
    return this.ahead;
  }

  fail(message: string, near: string | null = this.token.text): never {
    const place = near === null ? "" : ` near '${untilZeroByte(near)}'`;
    throw new LuaSyntaxError(`${chunkId(this.chunkName, CHUNK_ID_BYTES)}:${this.line}: ${message}${place}`);
  }

  private take(pattern: RegExp): string | undefined {
    const start = this.at;
    pattern.lastIndex = start;
    if (!pattern.test(this.source)) return undefined;
    this.at = pattern.lastIndex;
    return this.source.slice(start, this.at);
  }

  private takeNewline(): boolean {
    if (this.take(NEWLINE) === undefined) return false;
    this.line++;
    return true;
  }

  private skipBlanks(): void {
    for (;;) {
      this.take(SPACES);
      if (this.takeNewline()) continue;
      if (!this.source.startsWith("--", this.at)) return;
      this.at += 2;
      const opener = this.take(LONG_OPENER);
      if (opener === undefined) this.take(REST_OF_LINE);
      else this.readLong(opener, "comment");
    }
  }

  private scan(): Token {
    this.skipBlanks();
    if (this.at >= this.source.length) return { type: "<eof>", text: "<eof>" };
    const name = this.take(NAME);
    if (name !== undefined) return { type: KEYWORDS.has(name) ? name : "<name>", text: name };
    const numeral = this.take(NUMERAL);
    if (numeral !== undefined) {
      return { type: "<number>", text: numeral, value: parseNumber(numeral) ?? this.fail("malformed number", numeral) };
    }
    const opener = this.take(LONG_OPENER);
    if (opener !== undefined) {
      const value = this.readLong(opener, "string");
      return { type: "<string>", text: opener + value + opener.replaceAll("[", "]"), value };
    }
    const broken = this.take(BROKEN_OPENER);
    if (broken !== undefined) this.fail("invalid long string delimiter", broken);
    const symbol = this.take(SYMBOL) as string;
    if (symbol === '"' || symbol === "'") {
      const value = this.readQuoted(symbol);
      return { type: "<string>", text: symbol + value + symbol, value };
    }
    return { type: symbol, text: symbol < " " || symbol === "\x7f" ? `char(${symbol.charCodeAt(0)})` : symbol };
  }

  private readLong(opener: string, what: string): string {
    this.takeNewline();
    const end = this.source.indexOf(opener.replaceAll("[", "]"), this.at);
    const raw = this.source.slice(this.at, end < 0 ? undefined : end);
    const nested = opener === "[[" ? raw.indexOf("[[") : -1;
    const text = this.readLines(nested < 0 ? raw : raw.slice(0, nested));
    if (nested >= 0) this.fail("nesting of [[...]] is deprecated", "[");
    if (end < 0) this.fail(`unfinished long ${what}`, "<eof>");
    this.at = end + opener.length;
    return text;
  }

  /** Counts the lines, and ends each in the same way. */
  private readLines(raw: string): string {
    const text = new TextBuilder(flatten);
    let copied = 0;
    for (const { 0: newline, index } of raw.matchAll(NEWLINES)) {
      text.add(`${raw.slice(copied, index)}\n`);
      copied = index + newline.length;
      this.line++;
    }
    text.add(raw.slice(copied));
    return text.finish();
  }

  private readQuoted(quote: string): string {
    const text = new TextBuilder(flatten);
    const soFar = (): string => quote + text.finish();
    for (;;) {
      text.add(this.take(PLAIN_CHARACTERS) ?? "");
      const character = this.source[this.at++];
      if (character === quote) return text.finish();
      if (character === undefined) this.fail("unfinished string", "<eof>");
      if (character === "\r" || character === "\n") this.fail("unfinished string", soFar());
      text.add(character === "\\" ? this.readEscape(soFar) : character);
    }
  }

  private readEscape(soFar: () => string): string {
    if (this.takeNewline()) return "\n";
    const digits = this.take(DECIMAL_ESCAPE);
    if (digits !== undefined) {
      return Number(digits) > 255
        ? this.fail("escape sequence too large", soFar())
        : String.fromCharCode(Number(digits));
    }
    const character = this.source[this.at++] ?? this.fail("unfinished string", "<eof>");
    return ESCAPES[character] ?? character;
  }
}
