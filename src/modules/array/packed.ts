/*
 * A small array, inside its key's entry.
 *
 *   | insert index: 8 | count: 2 | slice count: 2 | key: 8 | size: 2 | slice | key: 8 | ...    or nothing, for a new value
 */

import type { Bytes } from "../../memory/bytes.ts";
import { Word64 } from "../../memory/word64.ts";
import type { Cell } from "../../types/value.ts";
import { compareHalves, type Index, joinIndex, splitIndex } from "./indexes.ts";
import { type Direction, EMPTY_SLICE_BYTES, MAX_INLINE_BYTES, type Slice, type SliceStore } from "./slice.ts";

const COUNT = 8;
const SLICE_COUNT = 10;
const HEADER_BYTES = 12;
const SIZE = 8;
const PREFIX_BYTES = 10;
/** Each look-up walks the slices, and each change of size moves those after it. */
const MAX_SLICES = 32;
const MAX_BYTES = 32_768;

export class PackedSlices implements SliceStore {
  /** Where the key that `seek` looked for is, or belongs. */
  private keyIndex = 0;
  private readonly word = new Word64();

  constructor(private readonly cell: Cell) {}

  get count(): number {
    return this.field(COUNT);
  }

  set count(count: number) {
    this.setField(COUNT, count);
  }

  get sliceCount(): number {
    return this.field(SLICE_COUNT);
  }

  get insertIndex(): Index {
    const { block, start, length } = this.cell.packed;
    return length === 0 ? 0 : joinIndex(block.view.getInt32(start + 4, true), block.view.getInt32(start, true));
  }

  set insertIndex(index: Index) {
    const { block, start } = this.header();
    splitIndex(index, this.word).write(block.view, start);
  }

  /** Whether it may take one more value of this length. */
  hasRoom(length: number): boolean {
    return length <= MAX_INLINE_BYTES && this.cell.packed.length + length <= MAX_BYTES && this.sliceCount < MAX_SLICES;
  }

  seek(slice: Slice, direction: Direction | 0): boolean {
    const { block, start, end } = this.cell.packed;
    const { view } = block;
    let previous = -1;
    let at = start + HEADER_BYTES;
    let order = 1;
    for (; at < end; at += PREFIX_BYTES + view.getUint16(at + SIZE, true)) {
      order = compareHalves(slice.key, view.getInt32(at + 4, true), view.getInt32(at, true));
      if (order <= 0) break;
      previous = at;
    }
    this.keyIndex = at - start;
    if (order !== 0 && direction < 0) at = previous;
    if (order !== 0 && (direction === 0 || at < 0 || at >= end)) return false;
    slice.point(block, at + PREFIX_BYTES).key.read(view, at);
    return true;
  }

  add(slice: Slice): void {
    const packed = this.header();
    const at = this.cell.splice(this.keyIndex, 0, PREFIX_BYTES + EMPTY_SLICE_BYTES);
    slice.key.write(packed.block.view, at);
    packed.block.view.setUint16(at + SIZE, EMPTY_SLICE_BYTES, true);
    slice.point(packed.block, at + PREFIX_BYTES).mask = 0;
    this.setField(SLICE_COUNT, this.sliceCount + 1);
  }

  /** A slice that could not shrink keeps its spare bytes. */
  prepareResize(): void {}

  resize(slice: Slice, _sizeBytes: number, newSizeBytes: number): void {
    const { cell } = this;
    const index = slice.at - cell.packed.start;
    const sizeBytes = this.field(index - PREFIX_BYTES + SIZE);
    const keptBytes = Math.min(sizeBytes, newSizeBytes);
    cell.splice(index + keptBytes, sizeBytes - keptBytes, newSizeBytes - keptBytes);
    this.setField(index - PREFIX_BYTES + SIZE, newSizeBytes);
    slice.point(cell.packed.block, cell.packed.start + index);
  }

  remove({ at, count }: Slice): void {
    const index = at - PREFIX_BYTES - this.cell.packed.start;
    this.cell.splice(index, PREFIX_BYTES + this.field(index + SIZE), 0);
    this.count -= count;
    this.setField(SLICE_COUNT, this.sliceCount - 1);
  }

  private header(): Bytes {
    const { packed } = this.cell;
    if (packed.length > 0) return packed;
    this.cell.resize(HEADER_BYTES);
    packed.block.bytes.fill(0, packed.start, packed.end);
    return packed;
  }

  private field(offset: number): number {
    const { block, start, length } = this.cell.packed;
    return length === 0 ? 0 : block.view.getUint16(start + offset, true);
  }

  private setField(offset: number, value: number): void {
    const { block, start } = this.header();
    block.view.setUint16(start + offset, value, true);
  }
}
