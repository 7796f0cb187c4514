import { allocateBlock, type Block, copyBytes, moveBytes, writeLatin1 } from "../memory/block.ts";
import { ByteBuilder } from "../memory/builder.ts";
import type { Bytes } from "../memory/bytes.ts";
import { MAX_DOUBLE_CHARS, writeDouble } from "../memory/doubles.ts";
import { type Int64, MAX_INTEGER_CHARS, writeInteger } from "../memory/integers.ts";
import { Marker, SHORT_HEADER_BYTES } from "./markers.ts";

export type Protocol = 2 | 3;

const [CARRIAGE_RETURN, LINE_FEED, SPACE] = Buffer.from("\r\n ");

/** Turns line breaks into spaces. `replace` would hold every match on the heap, and a script chooses how many there are. */
export function oneLine(text: string): string {
  if (!/[\r\n]/.test(text)) return text;
  const bytes = Buffer.from(text, "latin1");
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] === CARRIAGE_RETURN || bytes[at] === LINE_FEED) bytes[at] = SPACE;
  }
  return bytes.toString("latin1");
}

/** A reply as plain data: a string is a bulk string, a number an integer, a Set a set, and an object a map. */
export type ReplyValue =
  string | Int64 | null | readonly ReplyValue[] | Set<ReplyValue> | { readonly [name: string]: ReplyValue };

const CRLF = 0x0a0d;
const ZERO = 0x30;
const MAX_HEADER_BYTES = 1 + MAX_INTEGER_CHARS + 2;
/** "+OK\r", "$-1\r" and "*-1\r" as little-endian words. */
const OK_WORD = 0x0d4b4f2b;
const NULL_WORD = 0x0d312d24;
const NULL_ARRAY_WORD = 0x0d312d2a;

const doubleText = allocateBlock(MAX_DOUBLE_CHARS);

/** Writes RESP. Each method gives the RESP3 form or its RESP2 stand-in. Strings hold one byte in each character. */
export class Reply extends ByteBuilder {
  protocol: Protocol = 2;

  ok(): void {
    this.shortLine(OK_WORD);
  }

  status(text: string): void {
    this.line(Marker.status, text);
  }

  /** `message` starts with its code, as in "ERR syntax error". Handlers throw a `ReplyError` instead. */
  error(message: string): void {
    this.line(Marker.error, oneLine(message));
  }

  integer(value: Int64): void {
    this.header(Marker.integer, value);
  }

  /** 1 or 0 in both protocols. */
  flag(value: boolean): void {
    this.header(Marker.integer, value ? 1 : 0);
  }

  boolean(value: boolean): void {
    if (this.protocol === 2) this.flag(value);
    else this.line(Marker.boolean, value ? "t" : "f");
  }

  bulk(value: Bytes): void {
    this.bulkRange(value.block, value.start, value.length);
  }

  bulkOrNull(value: Bytes | undefined): void {
    if (value === undefined) this.null();
    else this.bulk(value);
  }

  bulkRange(source: Block, start: number, length: number): void {
    const at = this.reserveBulk(length);
    copyBytes(this.block, at, source, start, length);
  }

  /** A bulk string. */
  text(text: string): void {
    const at = this.reserveBulk(text.length);
    writeLatin1(this.block, at, text);
  }

  texts(texts: readonly string[]): void {
    this.array(texts.length);
    for (const text of texts) this.text(text);
  }

  /** An integer as a bulk string. */
  decimal(value: Int64): void {
    const start = this.reserve(MAX_HEADER_BYTES * 2);
    const { block } = this;
    // The header's size depends on the number of digits, so guess that it is the short one.
    const digits = writeInteger(block, start + SHORT_HEADER_BYTES, value) - start - SHORT_HEADER_BYTES;
    if (digits > 9) moveBytes(block, start + SHORT_HEADER_BYTES + 1, start + SHORT_HEADER_BYTES, digits);
    this.reserveBulk(digits);
  }

  double(value: number): void {
    if (this.protocol === 2) return this.bulkDouble(value);
    const at = this.reserve(MAX_DOUBLE_CHARS + 3);
    const { block } = this;
    const end = writeDouble(block, at + 1, value);
    block.bytes[at] = Marker.double;
    block.view.setUint16(end, CRLF, true);
    this.length = end + 2;
  }

  /** A double as a bulk string, in both protocols. */
  bulkDouble(value: number): void {
    this.bulkRange(doubleText, 0, writeDouble(doubleText, 0, value));
  }

  /** A double that the caller has formatted. */
  doubleText(text: string): void {
    if (this.protocol === 2) this.text(text);
    else this.line(Marker.double, text);
  }

  bigNumber(digits: string): void {
    if (this.protocol === 2) this.text(digits);
    else this.line(Marker.bigNumber, digits);
  }

  /** Text for people, which redis-cli prints as it is. */
  verbatim(text: string, format = "txt"): void {
    if (this.protocol === 2) return this.text(text);
    const start = this.length;
    this.text(`${format}:${text}`);
    this.block.bytes[start] = Marker.verbatim;
  }

  null(): void {
    if (this.protocol === 2) this.shortLine(NULL_WORD);
    else this.appendText("_\r\n");
  }

  nullArray(): void {
    if (this.protocol === 2) this.shortLine(NULL_ARRAY_WORD);
    else this.null();
  }

  array(count: number): void {
    this.header(Marker.array, count);
  }

  set(count: number): void {
    this.header(this.protocol === 2 ? Marker.array : Marker.set, count);
  }

  push(count: number): void {
    this.header(this.protocol === 2 ? Marker.array : Marker.push, count);
  }

  map(pairs: number): void {
    if (this.protocol === 2) this.header(Marker.array, pairs * 2);
    else this.header(Marker.map, pairs);
  }

  /** For replies that describe the server, where clarity matters more than speed. */
  value(value: ReplyValue): void {
    if (value === null) this.null();
    else if (typeof value === "string") this.text(value);
    else if (typeof value !== "object") this.integer(value);
    else if (Array.isArray(value) || value instanceof Set) {
      if (value instanceof Set) this.set(value.size);
      else this.array(value.length);
      for (const item of value) this.value(item);
    } else {
      const pairs = Object.entries(value);
      this.map(pairs.length);
      for (const item of pairs.flat()) this.value(item);
    }
  }

  /** Starts an aggregate whose size is known only afterwards. Pass the result to `endArray`, `endSet` or `endMap`. */
  begin(): number {
    const at = this.reserve(SHORT_HEADER_BYTES);
    this.length = at + SHORT_HEADER_BYTES;
    return at;
  }

  endArray(begun: number, count: number): void {
    this.endAggregate(begun, Marker.array, count);
  }

  endSet(begun: number, count: number): void {
    this.endAggregate(begun, this.protocol === 2 ? Marker.array : Marker.set, count);
  }

  endMap(begun: number, pairs: number): void {
    if (this.protocol === 2) this.endAggregate(begun, Marker.array, pairs * 2);
    else this.endAggregate(begun, Marker.map, pairs);
  }

  /** Moves the short item that was written from `from` on back to `at`: a cursor comes first, but is known last. */
  moveLastItem(from: number, at: number): void {
    const itemBytes = this.length - from;
    this.insertGap(at, itemBytes);
    this.length -= itemBytes;
    moveBytes(this.block, at, this.length, itemBytes);
  }

  /** Writes all of a bulk string but its contents, and returns where in `block` those go. */
  reserveBulk(length: number): number {
    const start = this.reserve(MAX_HEADER_BYTES + length + 2);
    const at = writeHeader(this.block, start, Marker.bulk, length);
    this.block.view.setUint16(at + length, CRLF, true);
    this.length = at + length + 2;
    return at;
  }

  private endAggregate(begun: number, marker: number, count: number): void {
    if (count > 9) this.insertGap(begun + SHORT_HEADER_BYTES, String(count).length - 1);
    writeHeader(this.block, begun, marker, count);
  }

  private header(marker: number, value: Int64): void {
    const at = this.reserve(MAX_HEADER_BYTES);
    this.length = writeHeader(this.block, at, marker, value);
  }

  private shortLine(word: number): void {
    const at = this.reserve(5);
    const { view } = this.block;
    view.setInt32(at, word, true);
    view.setUint8(at + 4, LINE_FEED);
    this.length = at + 5;
  }

  private line(marker: number, text: string): void {
    const at = this.reserve(text.length + 3);
    const { block } = this;
    block.bytes[at] = marker;
    writeLatin1(block, at + 1, text);
    block.view.setUint16(at + 1 + text.length, CRLF, true);
    this.length = at + text.length + 3;
  }
}

function writeHeader(block: Block, at: number, marker: number, value: Int64): number {
  const { view } = block;
  // Most headers have one or two digits, and take one or two stores.
  if (typeof value === "number" && value >= 0 && value < 100) {
    const small = value | 0;
    if (small < 10) {
      view.setInt32(at, marker | ((ZERO + small) << 8) | (CRLF << 16), true);
      return at + 4;
    }
    const tens = (small / 10) | 0;
    view.setUint8(at, marker);
    view.setInt32(at + 1, (ZERO + tens) | ((ZERO + small - tens * 10) << 8) | (CRLF << 16), true);
    return at + 5;
  }
  view.setUint8(at, marker);
  const end = writeInteger(block, at + 1, value);
  view.setUint16(end, CRLF, true);
  return end + 2;
}
