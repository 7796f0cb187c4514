/*
 * A member of a set or a field of a hash. The layout is the same when packed and in a table.
 *
 *   set:   | prefixed member |
 *   hash:  | prefixed field | ESCAPE, deadline: 6, if it has one | prefixed value |
 */
import type { Block } from "../../memory/block.ts";
import { ESCAPE, LONG, skipPrefixed } from "../../memory/prefixed.ts";

export const FIELD_DEADLINE_BYTES = 7;
const DEADLINE_DIGIT_BYTES = FIELD_DEADLINE_BYTES - 1;
const MAX_STORED_DEADLINE_MS = 2 ** (8 * DEADLINE_DIGIT_BYTES) - 1;

/** The deadline of a field that has none. It is later than any other, which is how Redis compares it too. */
export const NEVER = Infinity;

/** `at` is the end of a field's name, here and in the next two. Returns the offset of its value. */
export function skipDeadline(block: Block, at: number): number {
  return block.bytes[at] === ESCAPE ? at + FIELD_DEADLINE_BYTES : at;
}

export function readFieldDeadline({ bytes }: Block, at: number): number {
  return bytes[at] === ESCAPE ? bytes.readUIntLE(at + 1, DEADLINE_DIGIT_BYTES) : NEVER;
}

export function writeFieldDeadline({ bytes }: Block, at: number, deadlineMs: number): void {
  bytes[at] = ESCAPE;
  bytes.writeUIntLE(Math.min(Math.max(deadlineMs, 0), MAX_STORED_DEADLINE_MS), at + 1, DEADLINE_DIGIT_BYTES);
}

/** Returns the offset after the record whose name ends at `at`. */
export function skipPayload(block: Block, at: number, hasValues: boolean): number {
  if (!hasValues) return at;
  // One test finds the usual case: a short value without a deadline.
  const length = block.bytes[at];
  return length < LONG ? at + 1 + length : skipPrefixed(block, skipDeadline(block, at));
}

export function skipRecord(block: Block, at: number, hasValues: boolean): number {
  return skipPayload(block, skipPrefixed(block, at), hasValues);
}
