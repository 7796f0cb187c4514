import { type Block, EMPTY_BLOCK, moveBytes } from "../../../memory/block.ts";
import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { parseLooseDouble } from "../../../memory/doubles.ts";
import { INT64_MIN } from "../../../memory/integers.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { appendByte, Tag, WIDE_HEADER_BYTES, writeWideHeader } from "../value/format.ts";
import { appendFloat, EXACT_DIGITS, UINT64_MAX } from "../value/numbers.ts";
import { Char, NOT_UTF8, needsEscape, requireUtf8, sequenceLength } from "../value/strings.ts";

const ESCAPED_BYTES = new Map(
  [...'"\\/bfnrt'].map((letter, index) => [letter.charCodeAt(0), '"\\/\b\f\n\r\t'.charCodeAt(index)]),
);
/** An integer of this many characters fits 64 bits, whatever they are. */
const SAFE_INTEGER_CHARS = 18;
const MAX_INTEGER_CHARS = 20;
/** A number below this prints with an exponent. */
const LEAST_PLAIN = "0.00001";
/** More than a header, and than a word copied past the end of a string. */
const SLACK_BYTES = 16;

/** Reads the strings, numbers and words of JSON text, and appends them as values. Its errors are RedisJSON's. */
export class Scanner {
  protected readonly output = new ByteBuilder();
  protected input: Block = EMPTY_BLOCK;
  protected start = 0;
  protected at = 0;
  protected end = 0;
  protected errorPrefix = "";
  private readonly digits = new Bytes();

  /** The next byte that is not white space, which stays unread. */
  protected peek(): number {
    const byte = this.nextByte();
    return byte > Char.space ? byte : this.skipSpace();
  }

  private skipSpace(): number {
    const { bytes } = this.input;
    for (; this.at < this.end; this.at++) {
      const byte = bytes[this.at];

      if (byte !== Char.space && byte !== Char.lineFeed && byte !== Char.tab && byte !== Char.carriageReturn)
        return byte;
    }
    return Char.end;
  }

  /** An error at the byte `at`, or at the last one. */
  protected error(message: string, at = this.at): ReplyError {
    const text = requireUtf8(new Bytes().point(this.input, this.start, this.end - this.start));
    const read = text.asBuffer().subarray(0, at + 1 - this.start);
    let line = 1;
    for (const byte of read) if (byte === Char.lineFeed) line++;
    const column = read.length - read.lastIndexOf(Char.lineFeed) - 1;
    return new ReplyError(`${this.errorPrefix}${message} at line ${line} column ${column}`);
  }

  /** Reads a word whose first letter has been seen. `ending` is its last four. */
  protected word(ending: number, tag: Tag): void {
    const end = this.at + (tag === Tag.false ? 5 : 4);
    if (end > this.end || this.input.view.getInt32(end - 4, true) !== ending) throw this.misspelled(tag);
    this.at = end;
    appendByte(this.output, tag);
  }

  private misspelled(tag: Tag): ReplyError {
    for (const letter of tag === Tag.null ? "null" : String(tag === Tag.true)) {
      if (this.nextByte() !== letter.charCodeAt(0)) break;
      this.at++;
    }
    return this.error(this.at === this.end ? "EOF while parsing a value" : "expected ident");
  }

  /** Reads from the opening quote. */
  protected string(): void {
    const { output } = this;
    const tagAt = output.reserve(this.end - this.at + SLACK_BYTES);
    this.at++;
    output.length++;
    let isEscaped = false;
    while (!this.copyPlainText()) isEscaped = this.specialCharacter() || isEscaped;
    const length = output.length - tagAt - 1;
    if (length <= Tag.maxShortString && !isEscaped) {
      output.block.bytes[tagAt] = length;
      return;
    }
    moveBytes(output.block, tagAt + WIDE_HEADER_BYTES, tagAt + 1, length);
    writeWideHeader(output.block, tagAt, isEscaped ? Tag.escapedString : Tag.longString, length);
    output.length += WIDE_HEADER_BYTES - 1;
  }

  protected number(): void {
    const { output, at: start } = this;
    const tagAt = output.reserve(this.end - start + SLACK_BYTES);
    const { bytes } = this.input;
    output.length++;
    if (bytes[start] === Char.minus) this.copyByte();
    const wholeAt = this.at;
    const wholeDigits = this.copyDigits();
    if (bytes[wholeAt] === Char.zero && wholeDigits > 1) throw this.error("invalid number", wholeAt + 1);
    let decimals = 0;
    if (this.nextByte() === Char.point) {
      this.copyByte();
      decimals = this.copyDigits();
    }
    if (this.skipExponent()) return this.float(start, tagAt);
    if (decimals === 0) return this.finishInteger(start, tagAt);
    if (wholeDigits + decimals > EXACT_DIGITS || this.isTiny(wholeAt)) return this.float(start, tagAt);
    const written = output.block.bytes;
    for (; decimals > 1 && written[output.length - 1] === Char.zero; decimals--) output.length--;
    written[tagAt] = Tag.decimal + output.length - tagAt - 1;
  }

  private nextByte(): number {
    return this.at < this.end ? this.input.bytes[this.at] : Char.end;
  }

  private copyByte(): void {
    this.output.block.bytes[this.output.length++] = this.input.bytes[this.at++];
  }

  /** Copies ASCII that needs no escape, four bytes at a time. Tells whether the closing quote ended it. */
  private copyPlainText(): boolean {
    const { output, end } = this;
    const source = this.input.view;
    const target = output.block.view;
    const shift = output.length - this.at;
    let { at } = this;
    for (; at + 4 <= end; at += 4) {
      const word = source.getInt32(at, true);
      target.setInt32(at + shift, word, true);
      // The lowest byte whose top bit is set here is a control character, a quote, a backslash or beyond ASCII.
      const controls = word | ((word - 0x20202020) | 0);
      const marks = ((word ^ 0x22222222) - 0x01010101) | 0 | (((word ^ 0x5c5c5c5c) - 0x01010101) | 0);
      const special = (controls | marks) & (0x80808080 | 0);
      if (special === 0) continue;
      at += (31 - Math.clz32(special & (~special + 1))) >> 3;
      break;
    }
    output.length = at + shift;
    const isClosed = at < end && source.getUint8(at) === Char.quote;
    this.at = isClosed ? at + 1 : at;
    return isClosed;
  }

  /** Reads what `copyPlainText` stopped at. Tells whether it has to be escaped when printed. */
  private specialCharacter(): boolean {
    const byte = this.stringByte();
    if (byte === Char.backslash) return this.escape();
    if (byte < Char.space) throw this.error("control character (\\u0000-\\u001F) found while parsing a string");
    do {
      const length = byte < Char.firstNonAscii ? 1 : sequenceLength(this.input.bytes, this.at, this.end);
      if (length === 0) throw NOT_UTF8;
      for (let left = length; left > 0; left--) this.copyByte();
    } while (byte >= Char.firstNonAscii && this.nextByte() >= Char.firstNonAscii);
    return false;
  }

  private stringByte(): number {
    if (this.at >= this.end) throw this.error("EOF while parsing a string");
    return this.input.bytes[this.at];
  }

  private escape(): boolean {
    const { output } = this;
    this.at++;
    const letter = this.stringByte();
    const codePoint = letter === Char.u ? this.unicodeEscape() : ESCAPED_BYTES.get(letter);
    if (codePoint === undefined) throw this.error("invalid escape");
    this.at++;
    if (codePoint < Char.firstNonAscii) output.block.bytes[output.length++] = codePoint;
    else output.length += output.block.bytes.write(String.fromCodePoint(codePoint), output.length, 4);
    return needsEscape(codePoint);
  }

  /** Reads from the "u", and stops on the last digit. */
  private unicodeEscape(): number {
    const high = this.hexDigits();
    if (high < 0xd800 || high > 0xdfff) return high;
    if (high >= 0xdc00) throw this.error("lone leading surrogate in hex escape");
    for (const expected of [Char.backslash, Char.u]) {
      this.at++;
      if (this.stringByte() !== expected) throw this.error("unexpected end of hex escape");
    }
    const low = this.hexDigits();
    if (low < 0xdc00 || low > 0xdfff) throw this.error("lone leading surrogate in hex escape");
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
  }

  private hexDigits(): number {
    this.at += 4;
    this.stringByte();
    const digits = this.input.bytes.toString("latin1", this.at - 3, this.at + 1);
    if (!/^[\da-f]+$/i.test(digits)) throw this.error("invalid escape");
    return Number.parseInt(digits, 16);
  }

  /** Copies one digit or more, and counts them. */
  private copyDigits(): number {
    const { output, end, at: start } = this;
    const source = this.input.bytes;
    const target = output.block.bytes;
    const shift = output.length - start;
    let at = start;
    for (; at < end && source[at] >= Char.zero && source[at] <= Char.zero + 9; at++) target[at + shift] = source[at];
    if (at === start) throw this.error(at === end ? "EOF while parsing a value" : "invalid number");
    this.at = at;
    output.length = at + shift;
    return at - start;
  }

  private skipExponent(): boolean {
    const letter = this.nextByte();
    if (letter !== Char.e && letter !== Char.upperE) return false;
    this.at++;
    if (this.nextByte() === Char.plus || this.nextByte() === Char.minus) this.at++;
    this.copyDigits();
    return true;
  }

  private isTiny(wholeAt: number): boolean {
    if (this.at - wholeAt < LEAST_PLAIN.length) return false;
    for (let index = 0; index < LEAST_PLAIN.length; index++) {
      if (this.input.bytes[wholeAt + index] > Char.zero) return false;
    }
    return true;
  }

  /** Negative zero, and an integer beyond 64 bits, become floats. */
  private finishInteger(start: number, tagAt: number): void {
    const { bytes } = this.input;
    const length = this.at - start;
    const isNegativeZero = bytes[start] === Char.minus && bytes[start + 1] === Char.zero;
    if (isNegativeZero || (length > SAFE_INTEGER_CHARS && !this.fits64Bits(start))) return this.float(start, tagAt);
    this.output.block.bytes[tagAt] = Tag.integer + length;
  }

  private fits64Bits(start: number): boolean {
    if (this.at - start > MAX_INTEGER_CHARS) return false;
    const value = BigInt(this.input.bytes.toString("latin1", start, this.at));
    return value >= INT64_MIN && value <= UINT64_MAX;
  }

  private float(start: number, tagAt: number): void {
    const value = parseLooseDouble(this.digits.point(this.input, start, this.at - start));
    this.digits.release();
    if (!Number.isFinite(value)) throw this.error("number out of range", this.at - 1);
    this.output.length = tagAt;
    appendFloat(this.output, value);
  }
}
