/*
 * A byte string stored behind its length, as keys and packed members are.
 *
 *   | length: 1 byte | bytes |            below 254 bytes
 *   | 254 | length: 4 bytes | bytes |     otherwise
 */
import { type Block, equalBytes } from "./block.ts";
import type { Bytes } from "./bytes.ts";

/** No prefixed string starts with this byte, so it can mark something else in a row of them. */
export const ESCAPE = 255;
export const LONG = 254;
const LONG_PREFIX_BYTES = 5;

export function prefixedSize(length: number): number {
  return length < LONG ? length + 1 : length + LONG_PREFIX_BYTES;
}

/** Returns the offset after the string. */
export function writePrefixed(block: Block, at: number, source: Bytes): number {
  const { length } = source;
  const end = at + prefixedSize(length);
  block.bytes[at] = Math.min(length, LONG);
  if (length >= LONG) block.view.setInt32(at + 1, length, true);
  source.copyTo(block, end - length);
  return end;
}

/** Points `into` at the string. Its `end` is the offset after the string. */
export function readPrefixed(block: Block, at: number, into: Bytes): Bytes {
  const length = block.bytes[at];
  if (length !== LONG) return into.point(block, at + 1, length);
  return into.point(block, at + LONG_PREFIX_BYTES, block.view.getInt32(at + 1, true));
}

/** Returns the offset after the string. */
export function skipPrefixed(block: Block, at: number): number {
  const length = block.bytes[at];
  return length !== LONG ? at + 1 + length : at + LONG_PREFIX_BYTES + block.view.getInt32(at + 1, true);
}

export function prefixedLength(block: Block, at: number): number {
  const length = block.bytes[at];
  return length !== LONG ? length : block.view.getInt32(at + 1, true);
}

/** Takes byte strings where they lie, as a reply does. That is quicker than pointing a view at each. */
export interface RangeSink {
  bulkRange(block: Block, start: number, length: number): void;
}

/** Gives the string to `sink`, and returns the offset after it. */
export function pourPrefixed(block: Block, at: number, sink: RangeSink): number {
  const length = prefixedLength(block, at);
  const end = at + prefixedSize(length);
  sink.bulkRange(block, end - length, length);
  return end;
}

export function prefixedEquals(block: Block, at: number, other: Bytes): boolean {
  const { length } = other;
  const end = skipPrefixed(block, at);
  return end - at === prefixedSize(length) && equalBytes(block, end - length, other.block, other.start, length);
}
