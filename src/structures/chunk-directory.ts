/*
 * The chunks of a `ChunkList` in order: rows of 32-bit fields.
 *
 *   | ref | capacity | start | end | count | ordinal |
 *
 * `start` and `end` bound the chunk's run, from the start of its allocation. Ordinals number the
 * elements from an arbitrary origin, modulo 2^32, so a push or pop at either end changes one row.
 */
import type { Space } from "../memory/space.ts";
import { Rows } from "./rows.ts";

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
