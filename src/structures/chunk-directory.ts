/*
 * The chunks of a `ChunkList` in order: rows of 32-bit fields.
 *
 *   | ref | capacity | start | end | count | ordinal |
 *
 * `start` and `end` bound the chunk's run, from the start of its allocation. Ordinals number the
 * elements from an arbitrary origin, modulo 2^32, so a push or pop at either end changes one row.
 */
import { offsetOf, type Ref } from "../memory/heap.ts";
import type { Space } from "../memory/space.ts";
import { Rows } from "./rows.ts";
import type { Run } from "./run.ts";

export enum Field {
  ref,
  capacity,
  start,
  end,
  count,
  ordinal,
}

const FIELD_BYTES = 4;
const ROW_BYTES = 6 * FIELD_BYTES;
const CAPACITY = Field.capacity * FIELD_BYTES;
const START = Field.start * FIELD_BYTES;
const END = Field.end * FIELD_BYTES;
const COUNT = Field.count * FIELD_BYTES;
const ORDINAL = Field.ordinal * FIELD_BYTES;

export class ChunkDirectory extends Rows {
  constructor(space: Space) {
    super(space, ROW_BYTES);
  }

  get(chunk: number, field: Field): number {
    return this.block.view.getInt32(this.base + chunk * ROW_BYTES + field * FIELD_BYTES, true);
  }

  set(chunk: number, field: Field, value: number): void {
    this.block.view.setInt32(this.base + chunk * ROW_BYTES + field * FIELD_BYTES, value, true);
  }

  add(chunk: number, field: Field, amount: number): void {
    this.set(chunk, field, this.get(chunk, field) + amount);
  }

  /** Adds to a chunk's count, and moves one end of its run outwards by `growthBytes`. Returns where that end is now. */
  extend(chunk: number, end: Field.start | Field.end, count: number, growthBytes: number): number {
    const { view } = this.block;
    const row = this.base + chunk * ROW_BYTES;
    const offset = view.getInt32(row + end * FIELD_BYTES, true) + (end === Field.start ? -growthBytes : growthBytes);
    view.setInt32(row + end * FIELD_BYTES, offset, true);
    view.setInt32(row + COUNT, view.getInt32(row + COUNT, true) + count, true);
    if (end === Field.start) view.setInt32(row + ORDINAL, view.getInt32(row + ORDINAL, true) - count, true);
    return offset;
  }

  /** Whether `sizeBytes` fit beyond one end of a chunk's run, and the run is no longer than `maxBytes`. */
  hasRoom(chunk: number, end: Field.start | Field.end, sizeBytes: number, maxBytes: number): boolean {
    const { view } = this.block;
    const row = this.base + chunk * ROW_BYTES;
    const runStart = view.getInt32(row + START, true);
    const runEnd = view.getInt32(row + END, true);
    const roomBytes = end === Field.start ? runStart : view.getInt32(row + CAPACITY, true) - runEnd;
    return roomBytes >= sizeBytes && runEnd - runStart <= maxBytes;
  }

  runOf(chunk: number, into: Run): Run {
    const { view } = this.block;
    const row = this.base + chunk * ROW_BYTES;
    const ref = view.getInt32(row, true) as Ref;
    const start = offsetOf(ref) + view.getInt32(row + START, true);
    const end = offsetOf(ref) + view.getInt32(row + END, true);
    return into.point(this.space.heap.blockOf(ref), start, end, view.getInt32(row + COUNT, true));
  }

  /** The index in the list of the chunk's first element. */
  firstIndexOf(chunk: number): number {
    return (this.get(chunk, Field.ordinal) - this.get(0, Field.ordinal)) >>> 0;
  }

  /** The chunk that holds the element at `index`. */
  find(index: number): number {
    let low = 0;
    let high = this.length - 1;
    if (index < this.get(low, Field.count)) return low;
    if (index >= this.firstIndexOf(high)) return high;
    while (high - low > 1) {
      const middle = (low + high) >>> 1;
      if (this.firstIndexOf(middle) <= index) low = middle;
      else high = middle;
    }
    return low;
  }

  /** Makes the ordinals right after the counts of the chunks in [from, to) changed, working towards the nearer end. */
  renumber(from: number, to: number): void {
    if (from <= this.length - to) {
      for (let chunk = Math.min(to, this.length - 1) - 1; chunk >= 0; chunk--) {
        this.set(chunk, Field.ordinal, this.get(chunk + 1, Field.ordinal) - this.get(chunk, Field.count));
      }
    } else {
      for (let chunk = from; chunk < this.length; chunk++) {
        this.set(chunk, Field.ordinal, this.get(chunk - 1, Field.ordinal) + this.get(chunk - 1, Field.count));
      }
    }
  }
}
