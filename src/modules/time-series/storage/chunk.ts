/*
 * A chunk is a run of samples in time order: an allocation with their encoding, and a row that describes it.
 *
 *   | ref: 4 | capacity: 4 | size: 4 | count: 4 | bits: 4 | window: 4 |
 *   | first time: 8 | first value: 8 | last time: 8 | last value: 8 | last interval: 8 |
 *
 * `size` is the room that Redis would give it, and decides when it is full. The allocation grows to that as it fills.
 */
import { type Block, EMPTY_BLOCK } from "../../../memory/block.ts";

export enum Field {
  ref = 0,
  capacity = 4,
  size = 8,
  count = 12,
  bits = 16,
  /** Where the last change of a value lay among its bits: leading zeros, and trailing zeros times 256. */
  window = 20,
}

export enum Wide {
  firstMs = 24,
  firstValue = 32,
  lastMs = 40,
  lastValue = 48,
  intervalMs = 56,
}

export const CHUNK_ROW_BYTES = 64;

/** A reused view of a row and its allocation. */
export class Chunk {
  row: Block = EMPTY_BLOCK;
  at = 0;
  data: Block = EMPTY_BLOCK;
  start = 0;
  isCompressed = true;

  get count(): number {
    return this.get(Field.count);
  }

  get usedBytes(): number {
    return ((this.get(Field.bits) + 63) >>> 6) << 3;
  }

  get firstMs(): number {
    return this.getWide(Wide.firstMs);
  }

  get lastMs(): number {
    return this.getWide(Wide.lastMs);
  }

  get(field: Field): number {
    return this.row.view.getInt32(this.at + field, true);
  }

  set(field: Field, value: number): void {
    this.row.view.setInt32(this.at + field, value, true);
  }

  getWide(field: Wide): number {
    return this.row.view.getFloat64(this.at + field, true);
  }

  setWide(field: Wide, value: number): void {
    this.row.view.setFloat64(this.at + field, value, true);
  }

  /** Drops the samples, and keeps the allocation. */
  empty(): void {
    this.row.bytes.fill(0, this.at + Field.count, this.at + CHUNK_ROW_BYTES);
  }
}
