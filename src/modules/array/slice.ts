/*
 * A slice holds the elements of 32 consecutive indexes. Only slices with elements exist, so gaps cost nothing.
 *
 *   | a bit for each index that is set: 4 | where each value ends: 2 each | values |
 *
 * The highest bit of an end marks a long value, whose place has only | reference: 4 | length: 4 |.
 */

import { onesIn } from "../../memory/bits.ts";
import { type Block, EMPTY_BLOCK, moveBytes } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { Word64 } from "../../memory/word64.ts";
import type { Index } from "./indexes.ts";

export const SLICE_LENGTH = 32;
export const EMPTY_SLICE_BYTES = 4;
export const END_BYTES = 2;
/** A full slice of such values leaves the highest bit of an end free. */
export const MAX_INLINE_BYTES = 1000;
const LONG_BIT = 0x8000;

export type Direction = 1 | -1;

/** The slices of one array, in the order of their keys. A key is the first index of a slice. */
export interface SliceStore {
  /** How many elements there are. */
  count: number;
  /** Where ARINSERT writes next. */
  insertIndex: Index;
  readonly sliceCount: number;
  /** Puts `slice` on the one with its key. With a direction it takes the nearest from there, and sets the key. */
  seek(slice: Slice, direction: Direction | 0): boolean;
  /** Adds an empty slice with the key that `seek` has just failed to find. */
  add(slice: Slice): void;
  /** Fails now if that `resize` would. */
  prepareResize(sizeBytes: number, newSizeBytes: number): void;
  /** This and the next are for the slice that was last found. Its leading bytes stay. */
  resize(slice: Slice, sizeBytes: number, newSizeBytes: number): void;
  remove(slice: Slice): void;
}

/** A reused cursor on a slice. A position counts indexes from the key, and a rank counts only those that are set. */
export class Slice {
  readonly key = new Word64();
  block = EMPTY_BLOCK;
  at = 0;

  point(block: Block, at: number): this {
    if (this.block !== block) this.block = block;
    this.at = at;
    return this;
  }

  get mask(): number {
    return this.block.view.getInt32(this.at, true);
  }

  set mask(mask: number) {
    this.block.view.setInt32(this.at, mask, true);
  }

  get count(): number {
    return onesIn(this.mask);
  }

  get sizeBytes(): number {
    const { count } = this;
    return EMPTY_SLICE_BYTES + count * END_BYTES + this.startOf(count);
  }

  has(position: number): boolean {
    return (this.mask & (1 << position)) !== 0;
  }

  rankOf(position: number): number {
    return onesIn(this.mask & ~(-1 << position));
  }

  /** The nearest position that is set, from `position` on or back, or -1. */
  nearest(position: number, direction: Direction): number {
    if (position < 0 || position >= SLICE_LENGTH) return -1;
    const bits = this.mask & (direction > 0 ? -1 << position : -1 >>> (31 - position));
    return 31 - Math.clz32(direction > 0 ? bits & -bits : bits);
  }

  isLong(rank: number): boolean {
    return (this.block.view.getUint16(this.endAt(rank), true) & LONG_BIT) !== 0;
  }

  /** What the slice itself holds for a value. */
  stored(rank: number, into: Bytes): Bytes {
    const start = this.startOf(rank);
    return into.point(this.block, this.endAt(this.count) + start, this.startOf(rank + 1) - start);
  }

  /** Sets, replaces or, without `value`, deletes an element. */
  change(store: SliceStore, position: number, value: Bytes | undefined, isLong: boolean): void {
    const { count, sizeBytes } = this;
    const rank = this.rankOf(position);
    const [removed, added] = [this.has(position) ? 1 : 0, value ? 1 : 0];
    const start = this.startOf(rank);
    const end = this.startOf(rank + removed);
    const growth = (value?.length ?? 0) - (end - start);
    const shift = (added - removed) * END_BYTES;
    const newSizeBytes = sizeBytes + growth + shift;
    if (newSizeBytes > sizeBytes) store.resize(this, sizeBytes, newSizeBytes);
    else if (newSizeBytes < sizeBytes) store.prepareResize(sizeBytes, newSizeBytes);

    // Two runs move: the later ends with the earlier values, and the later values. The one in the way goes first.
    const { block } = this;
    const values = this.endAt(count);
    const laterEnds = this.endAt(rank + removed);
    if (shift < 0) moveBytes(block, laterEnds + shift, laterEnds, values + start - laterEnds);
    if (shift + growth !== 0)
      moveBytes(block, values + end + shift + growth, values + end, this.at + sizeBytes - values - end);
    if (shift > 0) moveBytes(block, laterEnds + shift, laterEnds, values + start - laterEnds);
    for (let later = rank + added; growth !== 0 && later < count + added - removed; later++) {
      block.view.setUint16(this.endAt(later), block.view.getUint16(this.endAt(later), true) + growth, true);
    }
    if (value) {
      block.view.setUint16(this.endAt(rank), (start + value.length) | (isLong ? LONG_BIT : 0), true);
      value.copyTo(block, values + shift + start);
    }
    this.mask = value ? this.mask | (1 << position) : this.mask & ~(1 << position);
    store.count += added - removed;
    if (newSizeBytes < sizeBytes) store.resize(this, sizeBytes, newSizeBytes);
  }

  private endAt(rank: number): number {
    return this.at + EMPTY_SLICE_BYTES + rank * END_BYTES;
  }

  private startOf(rank: number): number {
    return rank === 0 ? 0 : this.block.view.getUint16(this.endAt(rank - 1), true) & ~LONG_BIT;
  }
}
