/*
 * The chunks of a `ChunkList` in order: rows of 32-bit fields, with free rows at both ends.
 *
 *   | ref | capacity | start | end | count | ordinal |
 *
 * `start` and `end` bound the chunk's run, from the start of its allocation. Ordinals number the
 * elements from an arbitrary origin, modulo 2^32, so a push or pop at either end changes one row.
 */
import { allocateBuffer } from "../memory/block.ts";
import type { Heap } from "../memory/heap.ts";

export enum Field {
  ref,
  capacity,
  start,
  end,
  count,
  ordinal,
}

const ROW_FIELDS = 6;
const MIN_ROWS = 8;

export class ChunkDirectory {
  length = 0;
  private firstRow = 0;
  private fields = new Int32Array(0);

  constructor(private readonly heap: Heap) {}

  get(chunk: number, field: Field): number {
    return this.fields[(this.firstRow + chunk) * ROW_FIELDS + field];
  }

  set(chunk: number, field: Field, value: number): void {
    this.fields[(this.firstRow + chunk) * ROW_FIELDS + field] = value;
  }

  add(chunk: number, field: Field, amount: number): void {
    this.fields[(this.firstRow + chunk) * ROW_FIELDS + field] += amount;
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

  /** Makes sure that the next `insert` cannot fail. */
  reserve(): void {
    if (this.firstRow === 0 || (this.firstRow + this.length) * ROW_FIELDS === this.fields.length) this.recentre();
  }

  /** Opens a row with unspecified fields. */
  insert(chunk: number): void {
    this.reserve();
    if (chunk * 2 < this.length) {
      this.move(0, chunk, -1);
      this.firstRow--;
    } else this.move(chunk, this.length, 1);
    this.length++;
  }

  /** Closes the rows in [from, to). */
  delete(from: number, to: number): void {
    if (from === to) return;
    if (from < this.length - to) {
      this.move(0, from, to - from);
      this.firstRow += to - from;
    } else this.move(to, this.length, from - to);
    this.length -= to - from;
    if ((this.length + MIN_ROWS) * ROW_FIELDS * 8 < this.fields.length) this.recentre();
  }

  /** Copies the rows in [from, to) by `distance` rows. */
  move(from: number, to: number, distance: number): void {
    if (from === to || distance === 0) return;
    const start = (this.firstRow + from) * ROW_FIELDS;
    this.fields.copyWithin(start + distance * ROW_FIELDS, start, start + (to - from) * ROW_FIELDS);
  }

  /** The same rows for `heap`, a clone of this one's. */
  clone(heap: Heap): ChunkDirectory {
    const copy = new ChunkDirectory(heap);
    copy.length = this.length;
    copy.firstRow = this.firstRow;
    copy.fields = this.fields.slice();
    return copy;
  }

  /** Leaves half as many free rows as used ones at each end. A steady queue keeps its array. */
  private recentre(): void {
    const old = this.fields;
    const wantedFields = (this.length * 2 + MIN_ROWS) * ROW_FIELDS;
    if (old.length * 4 < wantedFields * 3 || old.length > wantedFields * 2) {
      this.fields = new Int32Array(allocateBuffer(wantedFields * Int32Array.BYTES_PER_ELEMENT));
      this.heap.charge(this.fields.byteLength);
      this.heap.refund(old.byteLength);
    }
    const used = old.subarray(this.firstRow * ROW_FIELDS, (this.firstRow + this.length) * ROW_FIELDS);
    this.firstRow = (this.fields.length / ROW_FIELDS - this.length) >>> 1;
    this.fields.set(used, this.firstRow * ROW_FIELDS);
  }
}
