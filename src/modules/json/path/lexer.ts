import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { toInt64 } from "../../../memory/integers.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { appendByte, closeContainer, openContainer, Tag } from "../value/format.ts";
import { appendName } from "../value/names.ts";
import { JsonNode } from "../value/node.ts";
import { appendFloat, appendInteger } from "../value/numbers.ts";
import { dropRepeatedNames } from "../value/repeats.ts";
import { appendString } from "../value/strings.ts";
import { FALSE, NULL, TRUE } from "./operators.ts";

const MAX_NESTING = 128;
const DECIMAL = /-?(?:[1-9]\d*|\d)(?:\.\d+)?/y;
const WORDS = new Map([
  ["true", TRUE],
  ["false", FALSE],
  ["null", NULL],
]);
const WORD = /true|false|null/y;

function pathError(position: number, message: string): ReplyError {
  return new ReplyError(`Error occurred at position ${position}, ${message}`);
}

/** The tokens and the literal values of a path. Spaces may come before any token. */
export class Lexer {
  protected at = 0;
  private nesting = 0;
  private readonly output = new ByteBuilder();
  /** The text, for names to view. */
  private readonly bytes: Bytes;

  /** Each character of `text` is a byte. */
  constructor(protected readonly text: string) {
    this.bytes = Bytes.from(text);
  }

  /** The next character, or "" at the end. */
  protected peek(): string {
    while (this.text[this.at] === " ") this.at++;
    return this.text[this.at] ?? "";
  }

  protected accept(token: string): boolean {
    const isNext = this.peek() === token[0] && this.text.startsWith(token, this.at);
    if (isNext) this.at += token.length;
    return isNext;
  }

  protected expect(token: string): void {
    if (!this.accept(token)) throw this.expected(`'${token}'`);
  }

  /** `pattern` is sticky. */
  protected sees(pattern: RegExp): boolean {
    this.peek();
    pattern.lastIndex = this.at;
    return pattern.test(this.text);
  }

  protected match(pattern: RegExp): string | undefined {
    if (!this.sees(pattern)) return undefined;
    const token = this.text.slice(this.at, pattern.lastIndex);
    this.at = pattern.lastIndex;
    return token;
  }

  protected matchBytes(pattern: RegExp): Bytes | undefined {
    const token = this.match(pattern);
    return token === undefined ? undefined : this.slice(this.at - token.length, this.at);
  }

  protected expected(what: string): ReplyError {
    return pathError(this.at, `Error at position ${this.at}: expected one of the following: ${what}`);
  }

  /** Reads what is inside a bracket that has been opened, and the closing one. */
  protected nested<Result>(close: string, read: () => Result): Result {
    if (++this.nesting > MAX_NESTING) throw pathError(0, `JSONPath nesting too deep (max depth ${MAX_NESTING})`);
    const result = read();
    this.expect(close);
    this.nesting--;
    return result;
  }

  /** As `nested`, for items between commas. */
  protected list<Item>(close: string, read: () => Item): Item[] {
    return this.nested(close, () => (this.peek() === close ? [] : this.separated(",", read)));
  }

  protected separated<Item>(separator: string, read: () => Item): Item[] {
    const items = [read()];
    while (this.accept(separator)) items.push(read());
    return items;
  }

  protected get seesString(): boolean {
    return this.peek() === '"' || this.peek() === "'";
  }

  /** A backslash escapes only the string's own quote, and itself. */
  protected string(): Bytes {
    if (!this.seesString) throw this.expected("<string>");
    const { text } = this;
    const quote = text[this.at++];
    const start = this.at;
    for (; text[this.at] !== quote; this.at++) {
      const isEscape = text[this.at] === "\\";
      if (this.at >= text.length || (isEscape && text[this.at + 1] !== quote && text[this.at + 1] !== "\\")) {
        throw this.expected("<string>");
      }
      if (isEscape) this.at++;
    }
    const written = text.slice(start, this.at++);
    return written.includes("\\") ? Bytes.from(written.replace(/\\(.)/g, "$1")) : this.slice(start, this.at - 1);
  }

  /** A literal value, if one is next. */
  protected literal(): JsonNode | undefined {
    const word = this.match(WORD);
    if (word !== undefined) return WORDS.get(word);
    const { output } = this;
    output.length = 0;
    return this.appendLiteral(output) ? JsonNode.flat(output.block, 0).copy() : undefined;
  }

  private slice(start: number, end: number): Bytes {
    return new Bytes().point(this.bytes.block, start, end - start);
  }

  private appendLiteral(output: ByteBuilder): boolean {
    const token = this.match(DECIMAL) ?? this.match(WORD);
    if (token !== undefined) appendToken(output, token);
    else if (this.seesString) appendString(output, this.string());
    else if (this.accept("[")) this.appendContainer(output, Tag.array);
    else if (this.accept("{")) this.appendContainer(output, Tag.object);
    else return false;
    return true;
  }

  private appendContainer(output: ByteBuilder, tag: Tag.array | Tag.object): void {
    const opened = openContainer(output, tag);
    const { length } = this.list(tag === Tag.array ? "]" : "}", () => {
      if (tag === Tag.object) {
        appendName(output, this.string(), Infinity);
        this.expect(":");
      }
      if (!this.appendLiteral(output)) throw this.expected("decimal, <string>, null, array_literal, object_literal");
    });
    if (tag === Tag.object) dropRepeatedNames(output, opened, length);
    closeContainer(output, opened);
  }
}

function appendToken(output: ByteBuilder, token: string): void {
  const value = Number(token);
  if (!Number.isFinite(value)) return appendByte(output, WORDS.get(token)?.tag ?? Tag.null);
  const integer = token.includes(".") ? undefined : toInt64(BigInt(token));
  if (integer === undefined) appendFloat(output, value);
  else appendInteger(output, integer);
}
