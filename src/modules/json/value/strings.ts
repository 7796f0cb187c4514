import type { ByteBuilder } from "../../../memory/builder.ts";
import type { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { Tag, WIDE_HEADER_BYTES, writeWideHeader } from "./format.ts";

export enum Char {
  /** What a parser reads past the end. */
  end = -1,
  tab = 0x09,
  lineFeed = 0x0a,
  carriageReturn = 0x0d,
  space = 0x20,
  quote = 0x22,
  dollar = 0x24,
  plus = 0x2b,
  comma = 0x2c,
  minus = 0x2d,
  point = 0x2e,
  zero = 0x30,
  colon = 0x3a,
  upperE = 0x45,
  openBracket = 0x5b,
  backslash = 0x5c,
  closeBracket = 0x5d,
  e = 0x65,
  f = 0x66,
  n = 0x6e,
  t = 0x74,
  u = 0x75,
  openBrace = 0x7b,
  closeBrace = 0x7d,
  firstNonAscii = 0x80,
}

export const NOT_UTF8 = new ReplyError("Couldn't parse as UTF-8 string");

export function needsEscape(byte: number): boolean {
  return byte < Char.space || byte === Char.quote || byte === Char.backslash;
}

export function needsEscapes(text: Bytes): boolean {
  for (let at = 0; at < text.length; at++) if (needsEscape(text.at(at))) return true;
  return false;
}

/** Appends a string value. */
export function appendString(output: ByteBuilder, text: Bytes, isEscaped = needsEscapes(text)): void {
  const at = output.reserve(WIDE_HEADER_BYTES + text.length);
  if (isEscaped || text.length > Tag.maxShortString) {
    writeWideHeader(output.block, at, isEscaped ? Tag.escapedString : Tag.longString, text.length);
    output.length += WIDE_HEADER_BYTES;
  } else output.block.bytes[output.length++] = text.length;
  output.append(text.block, text.start, text.length);
}

/** The length of the UTF-8 sequence that starts at `at` with a byte beyond ASCII, or 0 if it is not well formed. */
export function sequenceLength(bytes: Uint8Array, at: number, end: number): number {
  const lead = bytes[at];
  const length = lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (length === 0 || at + length > end) return 0;
  // The second byte rules out overlong forms, surrogates and what lies beyond Unicode.
  const least = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
  const most = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
  if (bytes[at + 1] < least || bytes[at + 1] > most) return 0;
  for (let index = 2; index < length; index++) if (!isContinuation(bytes[at + index])) return 0;
  return length;
}

export function requireUtf8(text: Bytes): Bytes {
  const { bytes } = text.block;
  for (let at = text.start, { end } = text; at < end; ) {
    const length = bytes[at] < Char.firstNonAscii ? 1 : sequenceLength(bytes, at, end);
    if (length === 0) throw NOT_UTF8;
    at += length;
  }
  return text;
}

export function countCodePoints(text: Bytes): number {
  let count = 0;
  for (let at = 0; at < text.length; at++) if (!isContinuation(text.at(at))) count++;
  return count;
}

function isContinuation(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

/** For tables in which a collision costs little, since it has no key. Its high bits are the good ones. */
export function quickHash({ block, start, end }: Bytes): number {
  let hash = 0;
  for (let at = start; at < end; at++) hash = Math.imul((hash ^ (hash >>> 15)) + block.bytes[at], 0x9e3779b1);
  return hash;
}
