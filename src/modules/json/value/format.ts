/*
 * A JSON value as bytes. Strings and most numbers keep their text, so parsing and printing are mostly copying.
 *
 *   | 0..127: length | bytes |                  a string with nothing to escape
 *   | integer + length | digits |               canonical text, exact at any size
 *   | decimal + length | digits |               canonical text of at most 15 digits, with a point
 *   | null, false or true |
 *   | float64, float32, float16 or bfloat16 | bits |
 *   | array or object | size: 2 | members |     a member of an object is a name (names.ts), then a value
 *   | longString, escapedString, wideArray or wideObject | size: 4 | bytes or members |
 *   | a paged tag | page: 4 |                   see storage/pages.ts
 *
 * The parser gives flat values, which have no pages, and a packed document is one too. In a large document, any value
 * over MAX_INLINE_BYTES is paged, and so are the containers around it.
 */
import type { Block } from "../../../memory/block.ts";
import type { ByteBuilder } from "../../../memory/builder.ts";

export enum Tag {
  maxShortString = 0x7f,
  integer = 0x80,
  decimal = 0xa0,
  float64 = 0xc0,
  float32,
  float16,
  bfloat16,
  null,
  false,
  true,
  array,
  object,
  longString,
  escapedString,
  wideArray,
  wideObject,
  pagedLongString,
  pagedEscapedString,
  pagedArray,
  pagedObject,
}

/** As JSON.TYPE names them. A "number" is one with a fraction or an exponent. */
export type JsonKind = "null" | "boolean" | "integer" | "number" | "string" | "array" | "object";

export const MAX_INLINE_BYTES = 8192;
/** Arrays and objects inside one another. */
export const MAX_NESTING = 127;
export const HEADER_BYTES = 3;
export const WIDE_HEADER_BYTES = 5;
export const DIGITS_MASK = 0x1f;

function kindOfTag(tag: Tag): JsonKind {
  if (tag === Tag.array || tag === Tag.wideArray || tag === Tag.pagedArray) return "array";
  if (tag === Tag.object || tag === Tag.wideObject || tag === Tag.pagedObject) return "object";
  if (tag < Tag.integer || tag >= Tag.longString) return "string";
  if (tag < Tag.decimal) return "integer";
  if (tag < Tag.null) return "number";
  return tag === Tag.null ? "null" : "boolean";
}

/** Zero where the size follows the tag. */
function sizeOfTag(tag: Tag): number {
  if (tag < Tag.integer) return 1 + tag;
  if (tag < Tag.float64) return 1 + (tag & DIGITS_MASK);
  if (tag < Tag.null) return tag === Tag.float64 ? 9 : tag === Tag.float32 ? 5 : 3;
  if (tag < Tag.array) return 1;
  return tag >= Tag.pagedLongString ? WIDE_HEADER_BYTES : 0;
}

export const KINDS = Array.from({ length: Tag.pagedObject + 1 }, (_, tag) => kindOfTag(tag));
const SIZES = Uint8Array.from(KINDS, (_, tag) => sizeOfTag(tag));

/** The offset after the value at `at`. */
export function skipValue(block: Block, at: number): number {
  const tag = block.bytes[at];
  // Each load that waits for another slows a scan, so the commonest tags do without the table.
  if (tag <= Tag.maxShortString) return at + 1 + tag;
  if (tag === Tag.object || tag === Tag.array) return at + HEADER_BYTES + block.view.getUint16(at + 1, true);
  const size = SIZES[tag];
  if (size !== 0) return at + size;
  return at + WIDE_HEADER_BYTES + block.view.getInt32(at + 1, true);
}

/** The bytes between the start of a value and its contents. */
export function headerBytes(tag: Tag): number {
  return tag < Tag.array ? 1 : tag <= Tag.object ? HEADER_BYTES : WIDE_HEADER_BYTES;
}

/** Starts an array or an object. Its members follow, and then `closeContainer` with the result. */
export function openContainer(output: ByteBuilder, tag: Tag.array | Tag.object): number {
  const at = output.reserve(HEADER_BYTES);
  output.block.bytes[at] = tag;
  output.length = at + HEADER_BYTES;
  return at;
}

export function closeContainer(output: ByteBuilder, opened: number): void {
  const size = output.length - opened - HEADER_BYTES;
  if (size <= 0xffff) return output.block.view.setUint16(opened + 1, size, true);
  output.insertGap(opened + HEADER_BYTES, WIDE_HEADER_BYTES - HEADER_BYTES);
  const { block } = output;
  writeWideHeader(block, opened, block.bytes[opened] === Tag.array ? Tag.wideArray : Tag.wideObject, size);
}

export function writeWideHeader(block: Block, at: number, tag: Tag, sizeOrPage: number): void {
  block.bytes[at] = tag;
  block.view.setInt32(at + 1, sizeOrPage, true);
}

export function appendByte(output: ByteBuilder, byte: number): void {
  const at = output.reserve(1);
  output.block.bytes[at] = byte;
  output.length = at + 1;
}
