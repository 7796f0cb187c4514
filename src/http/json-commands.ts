/*
 * Turns a JSON array of words, or an array of those, into RESP requests. It works on the bytes: `JSON.parse` would round
 * integers beyond 2^53, replace bytes that are not UTF-8, and put a body of any size on V8's heap.
 */
import type { Block } from "../memory/block.ts";
import type { ByteBuilder } from "../memory/builder.ts";
import type { Reply } from "../protocol/reply.ts";
import { Refusal } from "./refusal.ts";

const TAB = 0x09;
const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const OPEN = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE = 0x5d;
const LETTER_U = 0x75;
const BOM = Buffer.from("\ufeff");
const LITERAL = /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false)$/;
/** Python writes integers of any length. */
const MAX_LITERAL_BYTES = 8192;
/** Up to here, a loop beats a native search. */
const SHORT_BYTES = 128;
const UNICODE_ESCAPE_BYTES = 6;

/** By the letter after the backslash, or 0. */
const UNESCAPED = new Uint8Array(256);
for (const letter of '"\\/bfnrt') UNESCAPED[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);

/** It unescapes strings where they stand, so the body is spoilt afterwards. */
export class JsonCommands {
  private readonly body: Block;
  private readonly bytes: Buffer;
  private at = 0;

  constructor(
    { block, length }: ByteBuilder,
    private readonly requests: Reply,
  ) {
    this.body = block;
    this.bytes = block.bytes.subarray(0, length);
    if (this.bytes[0] === BOM[0] && BOM.equals(this.bytes.subarray(0, BOM.length))) this.at = BOM.length;
  }

  writeOne(): void {
    this.writeCommand();
    this.expectEnd();
  }

  /** Gives their number. */
  writeMany(): number {
    let count = 0;
    this.expect(OPEN, "an array of commands");
    if (!this.takes(CLOSE)) {
      do {
        this.writeCommand();
        count++;
      } while (this.takes(COMMA));
      this.expect(CLOSE, "',' or ']'");
    }
    this.expectEnd();
    return count;
  }

  private writeCommand(): void {
    this.expect(OPEN, 'a command, such as ["GET", "key"]');
    if (this.takes(CLOSE)) throw new Refusal("ERR empty command");
    const begun = this.requests.begin();
    let count = 0;
    do {
      if (this.takes(QUOTE)) this.writeString();
      else this.writeLiteral();
      count++;
    } while (this.takes(COMMA));
    this.expect(CLOSE, "',' or ']'");
    this.requests.endArray(begun, count);
  }

  private writeLiteral(): void {
    const { bytes, at } = this;
    const limit = Math.min(bytes.length, at + MAX_LITERAL_BYTES);
    let end = at;
    while (end < limit && bytes[end] > SPACE && bytes[end] !== COMMA && bytes[end] !== CLOSE) end++;
    const text = bytes.toString("latin1", at, end);
    if (text === "null") throw new Refusal("ERR null args are not supported");
    if (!LITERAL.test(text)) throw this.expected("a string, a number or a boolean");
    this.requests.bulkRange(this.body, at, end - at);
    this.at = end;
  }

  private writeString(): void {
    const { bytes, at: start } = this;
    const { length } = bytes;
    const table = UNESCAPED;
    let from = this.endOfPlain(start);
    let to = from;
    while (from < length) {
      const byte = bytes[from];
      if (byte === QUOTE) {
        this.at = from + 1;
        return this.requests.bulkRange(this.body, start, to - start);
      }
      if (byte !== BACKSLASH) {
        bytes[to++] = byte;
        from++;
        continue;
      }
      const unescaped = from + 1 < length ? table[bytes[from + 1]] : 0;
      if (unescaped > 0) {
        bytes[to++] = unescaped;
        from += 2;
      } else {
        this.at = from;
        to += bytes.write(this.readCharacter(), to);
        from = this.at;
      }
    }
    this.at = length;
    throw this.expected("the end of the string");
  }

  /** Where the first quote or backslash is. */
  private endOfPlain(start: number): number {
    const { bytes } = this;
    const limit = Math.min(start + SHORT_BYTES, bytes.length);
    for (let at = start; at < limit; at++) if (bytes[at] === QUOTE || bytes[at] === BACKSLASH) return at;
    const quoteAt = bytes.indexOf(QUOTE, limit);
    if (quoteAt < 0) return bytes.length;
    const escapeAt = bytes.subarray(0, quoteAt).indexOf(BACKSLASH, limit);
    return escapeAt < 0 ? quoteAt : escapeAt;
  }

  private readCharacter(): string {
    const first = this.codeUnitAt(this.at);
    if (first < 0) throw this.expected("an escape");
    this.at += UNICODE_ESCAPE_BYTES;
    const second = first >> 10 === 0xd800 >> 10 ? this.codeUnitAt(this.at) : -1;
    if (second >> 10 !== 0xdc00 >> 10) return String.fromCharCode(first);
    this.at += UNICODE_ESCAPE_BYTES;
    return String.fromCharCode(first, second);
  }

  /** Of an escape such as \u00e9, or -1. */
  private codeUnitAt(at: number): number {
    const { bytes } = this;
    if (bytes[at] !== BACKSLASH || bytes[at + 1] !== LETTER_U) return -1;
    const digits = String.fromCharCode(bytes[at + 2], bytes[at + 3], bytes[at + 4], bytes[at + 5]);
    return /^[\da-f]{4}$/i.test(digits) ? Number.parseInt(digits, 16) : -1;
  }

  /** Passes over white space, and then over `byte` if that is next. */
  private takes(byte: number): boolean {
    for (const { bytes } = this; this.at < bytes.length; this.at++) {
      const next = bytes[this.at];
      if (next === SPACE || next === LF || next === CR || next === TAB) continue;
      if (next === byte) this.at++;
      return next === byte;
    }
    return false;
  }

  private expect(byte: number, description: string): void {
    if (!this.takes(byte)) throw this.expected(description);
  }

  private expectEnd(): void {
    if (this.takes(COMMA) || this.at < this.bytes.length) throw this.expected("the end of the body");
  }

  private expected(description: string): Refusal {
    return new Refusal(`ERR failed to parse the JSON body: expected ${description} at byte ${this.at}`);
  }
}
