/*
 * The frame of a packed set, hash or sorted set. A new value has no bytes at all.
 *
 *   | slack's size: 6 bits, count: 10 bits | records | slack |
 *
 * Slack is what a removal left behind. It lets a value whose members come and go stay where it is.
 */
import { moveBytes, OutOfMemoryError } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import type { PackedHeader } from "./packing.ts";
import type { Cell } from "./value.ts";

export const HEADER_BYTES = 2;

const COUNT_BITS = 10;
const COUNT_MASK = 0x3ff;
const MAX_SLACK_BYTES = 63;
/** Slack is at most an eighth of what is used. */
const SLACK_SHIFT = 3;

export const COUNTED_HEADER: PackedHeader = {
  sizeBytes: HEADER_BYTES,
  write: ({ block, start }, count) => block.view.setUint16(start, count, true),
};

export function countOf({ block, start, length }: Bytes): number {
  return length === 0 ? 0 : block.view.getUint16(start, true) & COUNT_MASK;
}

/** The offset after the last record. */
export function endOf({ block, start, length }: Bytes): number {
  return length === 0 ? start : start + length - (block.view.getUint16(start, true) >>> COUNT_BITS);
}

export function usedBytesOf(packed: Bytes): number {
  return Math.max(endOf(packed) - packed.start, HEADER_BYTES);
}

/** As `cell.splice`, and it adds to the count. If there is no memory for it, nothing changes. */
export function spliceCounted(
  cell: Cell,
  index: number,
  removed: number,
  inserted: number,
  addedCount: number,
): number {
  const { packed } = cell;
  const count = countOf(packed) + addedCount;
  const oldBytes = usedBytesOf(packed);
  const newBytes = oldBytes + inserted - removed;
  if (newBytes > packed.length) cell.resize(newBytes);
  // An emptied value is about to be dropped.
  const maxSlackBytes = count === 0 ? MAX_SLACK_BYTES : Math.min(newBytes >>> SLACK_SHIFT, MAX_SLACK_BYTES);
  if (packed.length - newBytes <= maxSlackBytes) {
    moveBytes(
      packed.block,
      packed.start + index + inserted,
      packed.start + index + removed,
      oldBytes - index - removed,
    );
  } else {
    cell.splice(index, removed, inserted);
    if (packed.length - newBytes > maxSlackBytes) dropSlack(cell, newBytes);
  }
  packed.block.view.setUint16(packed.start, count | ((packed.length - newBytes) << COUNT_BITS), true);
  return packed.start + index;
}

/** The value is right with its slack too, so this never fails. */
function dropSlack(cell: Cell, usedBytes: number): void {
  try {
    cell.resize(usedBytes);
  } catch (error) {
    if (!(error instanceof OutOfMemoryError)) throw error;
  }
}
