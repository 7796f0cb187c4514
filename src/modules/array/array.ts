import { copyBytes } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { type Cell, ValueType, type View } from "../../types/value.ts";
import { arrayCodec } from "./codec.ts";
import { distanceBetween, type Index, joinIndex, LAST_INDEX, plus, splitIndex } from "./indexes.ts";
import { PackedSlices } from "./packed.ts";
import { type Direction, EMPTY_SLICE_BYTES, MAX_INLINE_BYTES, SLICE_LENGTH, Slice, type SliceStore } from "./slice.ts";
import { SliceTable } from "./table.ts";
/**
 * A sparse array of strings, with a cursor on one element. The cursor, and each value that it gives, are valid until
 * the next call. A value that is passed in must not be a view of this array.
 */
export class ArrayValue implements View {
  private readonly packed: PackedSlices;
  private readonly slice = new Slice();
  private position = 0;
  private readonly bytes = new Bytes();

  constructor(readonly cell: Cell) {
    this.packed = new PackedSlices(cell);
  }

  get count(): number {
    return this.store.count;
  }

  /** One more than the highest index that is set. */
  get length(): Index {
    return this.seek(LAST_INDEX, -1) ? plus(this.index, 1) : 0;
  }

  get insertIndex(): Index {
    return this.store.insertIndex;
  }

  set insertIndex(index: Index) {
    this.store.insertIndex = index;
    this.cell.changed();
  }

  get sliceCount(): number {
    return this.store.sliceCount;
  }

  get pageCount(): number {
    return this.table?.pageCount ?? 1;
  }

  /** Of the element under the cursor. */
  get index(): Index {
    return joinIndex(this.slice.key.high, this.slice.key.low | this.position);
  }

  /** Of the element under the cursor. */
  get value(): Bytes {
    const { slice, table } = this;
    const rank = slice.rankOf(this.position);
    const stored = slice.stored(rank, this.bytes);
    return table !== undefined && slice.isLong(rank) ? table.followLong(stored) : stored;
  }

  get(index: Index): Bytes | undefined {
    return this.store.seek(this.aim(index), 0) && this.slice.has(this.position) ? this.value : undefined;
  }

  /** Puts the cursor on the nearest element from `index` on, or back. */
  seek(index: Index, direction: Direction): boolean {
    const hasSlice = this.store.seek(this.aim(index), 0);
    this.position -= direction;
    return hasSlice ? this.step(direction) : this.enterNextSlice(direction);
  }

  step(direction: Direction): boolean {
    this.position = this.slice.nearest(this.position + direction, direction);
    return this.position >= 0 || this.enterNextSlice(direction);
  }

  /** Tells whether the index was empty. */
  set(index: Index, value: Bytes): boolean {
    const table = this.table ?? (this.packed.hasRoom(value.length) ? undefined : this.unpack());
    const store = table ?? this.packed;
    const slice = this.aim(index);
    if (!store.seek(slice, 0)) store.add(slice);
    const isNew = !slice.has(this.position);
    const isLong = value.length > MAX_INLINE_BYTES;
    this.change(isLong ? (table as SliceTable).keepLong(value) : value, isLong);

    return isNew;
  }

  /** Deletes the elements from `first` to `last`, and returns how many there were. */
  deleteRange(first: Index, last: Index): number {
    const { slice, store } = this;
    const countBefore = store.count;
    for (let from = first; this.seek(from, 1) && this.index <= last; ) {
      from = this.index;
      const isWhole =
        slice.rankOf(this.position) === 0 && plus(from, slice.nearest(SLICE_LENGTH - 1, -1) - this.position) <= last;
      if (isWhole) store.remove(slice);
      else this.change(undefined, false);
      this.cell.changed();
    }
    return countBefore - store.count;
  }

  /** Becomes a copy of another array. */
  assign({ cell: source }: ArrayValue): void {
    const { cell } = this;
    if (source.large) cell.setLarge(source.large.clone(cell.memory));
    else {
      cell.resize(source.packed.length);
      source.packed.copyTo(cell.packed.block, cell.packed.start);
    }
    cell.changed();
  }

  private get table(): SliceTable | undefined {
    return this.cell.large as SliceTable | undefined;
  }

  private get store(): SliceStore {
    return this.table ?? this.packed;
  }

  private aim(index: Index): Slice {
    const { key } = this.slice;
    this.position = splitIndex(index, key).low & (SLICE_LENGTH - 1);
    key.low -= this.position;
    return this.slice;
  }

  /** A slice can be empty, if memory ran out just after it was added. */
  private enterNextSlice(direction: Direction): boolean {
    const { slice, store } = this;
    const { key } = slice;
    do {
      if (direction > 0 ? key.high === -1 && key.low === -SLICE_LENGTH : key.high === 0 && key.low === 0) return false;
      key.addHalves(direction >> 1, direction * SLICE_LENGTH);
      if (!store.seek(slice, direction)) return false;
      this.position = slice.nearest(direction > 0 ? 0 : SLICE_LENGTH - 1, direction);
    } while (this.position < 0);
    return true;
  }

  /** Changes the element under the cursor. */
  private change(stored: Bytes | undefined, isLong: boolean): void {
    const { position, slice, table } = this;
    const rank = slice.rankOf(position);
    const oldLong =
      table && slice.has(position) && slice.isLong(rank) ? slice.stored(rank, this.bytes).copy() : undefined;
    slice.change(this.store, position, stored, isLong);
    if (oldLong) table?.freeLong(oldLong);
    this.cell.changed();
  }

  private unpack(): SliceTable {
    const { cell, packed, slice } = this;
    const table = new SliceTable(cell.memory);
    const copy = new Slice();
    for (let hasMore = this.seek(0, 1); hasMore; hasMore = this.enterNextSlice(1)) {
      const { sizeBytes } = slice;
      copy.key.assign(slice.key);
      table.seek(copy, 0);
      table.add(copy);
      table.resize(copy, EMPTY_SLICE_BYTES, sizeBytes);
      copyBytes(copy.block, copy.at, slice.block, slice.at, sizeBytes);
    }
    table.count = packed.count;
    table.insertIndex = packed.insertIndex;
    cell.setLarge(table);
    return table;
  }
}

const MAX_DIGESTED_GAP = 65_536;

export const ArrayType = new ValueType<ArrayValue>({
  name: "array",
  createView: (cell) => new ArrayValue(cell),
  codec: arrayCodec,
  eventClass: "a",
  encoding: () => "sliced-array",
  size: (array) => array.count,
  isEmpty: (array) => array.count === 0,
  digestCode: 7,
  digest(array, digest) {
    let next: Index = 0;
    for (let hasMore = array.seek(0, 1); hasMore; hasMore = array.step(1)) {
      const gap = distanceBetween(next, array.index);
      // Redis takes in each empty index, which for a far one would never end.
      if (gap > MAX_DIGESTED_GAP) digest.chain(String(array.index));
      else for (let left = gap; left > 0; left--) digest.chain("(null)");
      digest.chain(array.value);
      next = plus(array.index, 1);
    }
  },
});
