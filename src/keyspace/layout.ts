/*
 * An entry is one allocation:
 *
 *   | flags: 1 | access clock: 3 | value length: 2 | prefixed key | deadline: 8, if flagged | value |
 *
 *   flags:  | epoch | deadline | variant | type: 5 bits |
 *
 * A large entry has LARGE as its value length, and its value is a 4-byte index into its store's large values.
 */
import type { Block } from "../memory/block.ts";
import type { Int64 } from "../memory/integers.ts";
import { prefixedSize, skipPrefixed } from "../memory/prefixed.ts";

export enum EntryFlag {
  typeMask = 0x1f,
  variant = 0x20,
  /** A type and its variant. */
  kindMask = 0x3f,
  deadline = 0x40,
  epoch = 0x80,
}

export const CLOCK_SHIFT = 8;
export const VALUE_LENGTH_OFFSET = 4;
export const KEY_OFFSET = 6;
export const DEADLINE_BYTES = 8;
export const LARGE = 0xffff;
export const LARGE_INDEX_BYTES = 4;

export const NO_DEADLINE = -1;

export function entrySize(keyLength: number, hasDeadline: boolean, valueLength: number): number {
  return KEY_OFFSET + prefixedSize(keyLength) + (hasDeadline ? DEADLINE_BYTES : 0) + valueLength;
}

export function storedEntrySize(block: Block, offset: number): number {
  const deadlineBytes = block.bytes[offset] & EntryFlag.deadline ? DEADLINE_BYTES : 0;
  const valueLength = block.view.getUint16(offset + VALUE_LENGTH_OFFSET, true);
  return (
    skipPrefixed(block, offset + KEY_OFFSET) -
    offset +
    deadlineBytes +
    (valueLength === LARGE ? LARGE_INDEX_BYTES : valueLength)
  );
}

/** Rounded beyond 2^53. */
export function readDeadline({ view }: Block, at: number): number {
  return view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
}

export function writeDeadline({ view }: Block, at: number, deadlineMs: Int64): void {
  if (typeof deadlineMs === "bigint") return view.setBigInt64(at, deadlineMs, true);
  view.setInt32(at, deadlineMs | 0, true);
  view.setInt32(at + 4, Math.floor(deadlineMs / 2 ** 32), true);
}
