import { Bytes } from "../../../memory/bytes.ts";
import { type HeapOwner, NO_REF, type Ref } from "../../../memory/heap.ts";
import { prefixedSize, readPrefixed, skipPrefixed, writePrefixed } from "../../../memory/prefixed.ts";
import type { Arena, Numbers, NumbersKind } from "./arena.ts";

const FIRST_ROWS = 16;
export const RELOCATE_STEP_ROWS = 256;

/** A number, or `width` numbers, for each row. Adding a row may replace `values`. */
export interface Column<Items extends Numbers> {
  values: Items;
  readonly blank: number;
  readonly width: number;
}

/** Columns that grow together. Rows are numbered from 1. */
export class Columns {
  private readonly all: Column<Numbers>[] = [];
  private capacity = FIRST_ROWS;

  constructor(readonly arena: Arena) {}

  get sizeBytes(): number {
    return this.all.reduce((total, column) => total + column.values.byteLength, 0);
  }

  add<Items extends Numbers>(kind: NumbersKind<Items>, blank = 0, width = 1): Column<Items> {
    const column = { values: this.arena.numbers(kind, this.capacity * width), blank, width };
    if (blank !== 0) column.values.fill(blank);
    this.all.push(column);
    return column;
  }

  reserve(row: number): void {
    if (row >= this.capacity) this.resize(row + (row >>> 2) + FIRST_ROWS);
  }

  /** Moves each row to `newRows[row]`, which keeps their order, and drops those for which that is 0. */
  renumber(newRows: Int32Array, rowCount: number): void {
    for (const { values, blank } of this.all) {
      for (let row = 1; row < newRows.length; row++) values[newRows[row]] = values[row];
      values[0] = blank;
      values.fill(blank, rowCount + 1);
    }
    if (this.capacity > 2 * rowCount + FIRST_ROWS) this.resize(rowCount + (rowCount >>> 1) + FIRST_ROWS);
  }

  private resize(capacity: number): void {
    // If memory runs out half-way, every column still has room for the rows that are counted on.
    this.capacity = Math.min(this.capacity, capacity);
    for (const column of this.all) {
      const oldLength = column.values.length;
      column.values = this.arena.resized(column.values, capacity * column.width);
      if (column.blank !== 0) column.values.fill(column.blank, oldLength);
    }
    this.capacity = capacity;
  }
}

/** A byte string for some of the rows. */
export class BytesColumn implements HeapOwner {
  sizeBytes = 0;
  private readonly arena: Arena;
  private readonly refs: Column<Int32Array>;
  private readonly view = new Bytes();

  constructor(columns: Columns) {
    this.arena = columns.arena;
    this.refs = columns.add(Int32Array);
    this.arena.register(this);
  }

  /** A view that the next call reuses. */
  get(row: number): Bytes | undefined {
    const ref = this.refs.values[row] as Ref;
    return ref === NO_REF ? undefined : readPrefixed(this.arena.blockOf(ref), this.arena.offsetOf(ref), this.view);
  }

  set(row: number, value: Bytes): void {
    const { arena } = this;
    const ref = arena.allocate(prefixedSize(value.length));
    writePrefixed(arena.blockOf(ref), arena.offsetOf(ref), value);
    this.delete(row);
    this.refs.values[row] = ref;
    this.sizeBytes += prefixedSize(value.length);
  }

  delete(row: number): void {
    const ref = this.refs.values[row] as Ref;
    if (ref === NO_REF) return;
    this.sizeBytes -= this.sizeOf(ref);
    this.arena.free(ref, this.sizeOf(ref));
    this.refs.values[row] = NO_REF;
  }

  relocateFrom(cursor: number): number {
    const refs = this.refs.values;
    const end = Math.min(cursor + RELOCATE_STEP_ROWS, refs.length);
    for (let row = cursor; row < end; row++) {
      const ref = refs[row] as Ref;
      if (ref !== NO_REF) refs[row] = this.arena.relocate(ref, this.sizeOf(ref));
    }
    return end < refs.length ? end : 0;
  }

  private sizeOf(ref: Ref): number {
    const offset = this.arena.offsetOf(ref);
    return skipPrefixed(this.arena.blockOf(ref), offset) - offset;
  }
}
