/*
 * A member of a set or a field of a hash. A packed record differs only in the form of its name.
 *
 *   set:   | prefixed member |
 *   hash:  | prefixed field | ESCAPE, deadline: 6, if it has one | prefixed value |
 */
import type { Block } from "../../memory/block.ts";
import { ESCAPE, LONG, pourPrefixed, type RangeSink, skipPrefixed } from "../../memory/prefixed.ts";

export const FIELD_DEADLINE_BYTES = 7;
const MAX_STORED_DEADLINE_MS = 2 ** 48 - 1;
const WORD = 2 ** 32;

/** The deadline of a field that has none. It is later than any other, which is how Redis compares it too. */
export const NEVER = Infinity;

/** `at` is the end of a field's name, here and in the next two. Returns the offset of its value. */
export function skipDeadline(block: Block, at: number): number {
  return block.bytes[at] === ESCAPE ? at + FIELD_DEADLINE_BYTES : at;
}

export function readFieldDeadline({ bytes, view }: Block, at: number): number {
  return bytes[at] === ESCAPE ? view.getUint32(at + 1, true) + view.getUint16(at + 5, true) * WORD : NEVER;
}

export function writeFieldDeadline({ bytes, view }: Block, at: number, deadlineMs: number): void {
  const storedMs = Math.min(Math.max(deadlineMs, 0), MAX_STORED_DEADLINE_MS);
  bytes[at] = ESCAPE;
  view.setUint32(at + 1, storedMs, true);
  view.setUint16(at + 5, storedMs / WORD, true);
}

/** Returns the offset after the record whose name ends at `at`. */
export function skipPayload(block: Block, at: number, hasValues: boolean): number {
  if (!hasValues) return at;
  // One test finds the usual case: a short value without a deadline.
  const length = block.bytes[at];
  return length < LONG ? at + 1 + length : skipPrefixed(block, skipDeadline(block, at));
}

/** What is wanted of each record. */
export enum Part {
  name = 1,
  value = 2,
  both = 3,
}

export function pourRecord(block: Block, at: number, part: Part, sink: RangeSink): void {
  const nameEnd = part & Part.name ? pourPrefixed(block, at, sink) : skipPrefixed(block, at);
  if (part & Part.value) pourPrefixed(block, skipDeadline(block, nameEnd), sink);
}

export function skipRecord(block: Block, at: number, hasValues: boolean): number {
  return skipPayload(block, skipPrefixed(block, at), hasValues);
}
