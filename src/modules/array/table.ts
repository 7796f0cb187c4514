/*
 * A large array: its slices, its long values and a sorted directory of the slices, all in one heap.
 *
 *   directory page:  | key: 8 | reference: 4 | ...      up to 256 times
 */

import { allocateBlock, copyBytes, moveBytes } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { Heap, type HeapOwner } from "../../memory/heap.ts";
import type { Memory } from "../../memory/memory.ts";
import { offsetOf, type Ref } from "../../memory/ref.ts";
import { Word64 } from "../../memory/word64.ts";
import type { LargeValue } from "../../types/value.ts";
import { compareHalves, type Index } from "./indexes.ts";
import { type Direction, EMPTY_SLICE_BYTES, SLICE_LENGTH, Slice, type SliceStore } from "./slice.ts";

const RECORD_BYTES = 12;
const REF = 8;
const MAX_PAGE_RECORDS = 256;
const LONG_BYTES = 8;
/** About what the table's objects, and those of a page, take on V8's heap. */
const OBJECT_BYTES = 768;
const PAGE_OBJECT_BYTES = 64;

interface Page {
  ref: Ref;
  count: number;
  /** No key of this page is lower, and all those of earlier pages are. The first page's is 0. */
  readonly high: number;
  readonly low: number;
}

const descriptor = new Bytes().point(allocateBlock(LONG_BYTES), 0, LONG_BYTES);
const moving = { slice: new Slice(), stored: new Bytes() };

export class SliceTable implements SliceStore, LargeValue, HeapOwner {
  count = 0;
  insertIndex: Index = 0;
  sliceCount = 0;
  private readonly heap: Heap;
  private readonly pages: Page[];
  /** Where the key that `seek` looked for is, or belongs. */
  private pageIndex = 0;
  private recordIndex = 0;

  constructor(memory: Memory, source?: SliceTable) {
    this.heap = source ? source.heap.clone(memory, this) : new Heap(memory, this);
    this.pages = source?.pages.map((page) => ({ ...page })) ?? [];
    if (!source) this.heap.charge(OBJECT_BYTES);
  }

  get sizeBytes(): number {
    return this.heap.usedBytes;
  }

  get pageCount(): number {
    return this.pages.length;
  }

  seek(slice: Slice, direction: Direction | 0): boolean {
    const { heap, pages } = this;
    if (pages.length === 0) return false;
    if (!this.find(slice.key)) {
      if (direction === 0) return false;
      if (direction < 0 && --this.recordIndex < 0) {
        if (--this.pageIndex < 0) return false;
        this.recordIndex = pages[this.pageIndex].count - 1;
      } else if (this.recordIndex === pages[this.pageIndex].count) {
        if (++this.pageIndex === pages.length) return false;
        this.recordIndex = 0;
      }
    }
    const { view } = heap.blockOf(pages[this.pageIndex].ref);
    slice.key.read(view, this.recordAt);
    const ref = view.getInt32(this.recordAt + REF, true) as Ref;
    slice.point(heap.blockOf(ref), offsetOf(ref));
    return true;
  }

  add(slice: Slice): void {
    const { heap } = this;
    const ref = heap.allocate(EMPTY_SLICE_BYTES);
    this.openRecord(slice.key);
    slice.key.write(heap.blockOf(this.pages[this.pageIndex].ref).view, this.recordAt);
    this.setRef(slice, ref).mask = 0;
    this.sliceCount++;
  }

  prepareResize(sizeBytes: number, newSizeBytes: number): void {
    this.heap.prepareResize(sizeBytes, newSizeBytes);
  }

  resize(slice: Slice, sizeBytes: number, newSizeBytes: number): void {
    this.setRef(slice, this.heap.resize(this.ref, sizeBytes, newSizeBytes));
  }

  remove(slice: Slice): void {
    const { heap, pages, recordAt } = this;
    const page = pages[this.pageIndex];
    const pageBytes = page.count * RECORD_BYTES;
    if (page.count > 1) heap.prepareResize(pageBytes, pageBytes - RECORD_BYTES);
    for (let rank = slice.count - 1; rank >= 0; rank--)
      if (slice.isLong(rank)) this.freeLong(slice.stored(rank, moving.stored));
    this.count -= slice.count;
    heap.free(this.ref, slice.sizeBytes);
    this.sliceCount--;
    if (--page.count > 0) {
      moveBytes(
        heap.blockOf(page.ref),
        recordAt,
        recordAt + RECORD_BYTES,
        (page.count - this.recordIndex) * RECORD_BYTES,
      );
      page.ref = heap.resize(page.ref, pageBytes, pageBytes - RECORD_BYTES);
      return;
    }
    heap.free(page.ref, pageBytes);
    heap.charge(-PAGE_OBJECT_BYTES);
    pages.splice(this.pageIndex, 1);
    if (pages.length > 0) pages[0] = { ...pages[0], high: 0, low: 0 };
  }

  /** Stores a long value, and returns what stands for it in a slice, which is valid until the next call. */
  keepLong(value: Bytes): Bytes {
    const ref = this.heap.allocate(value.length);
    value.copyTo(this.heap.blockOf(ref), offsetOf(ref));
    descriptor.block.view.setInt32(0, ref, true);
    descriptor.block.view.setInt32(4, value.length, true);
    return descriptor;
  }

  /** Points what a slice holds for a long value at the value itself. */
  followLong(stored: Bytes): Bytes {
    const { view } = stored.block;
    const ref = view.getInt32(stored.start, true) as Ref;
    return stored.point(this.heap.blockOf(ref), offsetOf(ref), view.getInt32(stored.start + 4, true));
  }

  freeLong({ block: { view }, start }: Bytes): void {
    this.heap.free(view.getInt32(start, true) as Ref, view.getInt32(start + 4, true));
  }

  clone(memory: Memory): SliceTable {
    const copy = new SliceTable(memory, this);
    copy.count = this.count;
    copy.insertIndex = this.insertIndex;
    copy.sliceCount = this.sliceCount;
    return copy;
  }

  release(): void {
    this.heap.release();
  }

  /** The cursor counts pages. */
  relocateFrom(cursor: number): number {
    const { heap, pages } = this;
    if (cursor >= pages.length) return 0;
    const { slice, stored } = moving;
    const page = pages[cursor];
    page.ref = heap.relocate(page.ref, page.count * RECORD_BYTES);
    this.pageIndex = cursor;
    for (this.recordIndex = 0; this.recordIndex < page.count; this.recordIndex++) {
      const { ref } = this;
      this.setRef(slice, heap.relocate(ref, slice.point(heap.blockOf(ref), offsetOf(ref)).sizeBytes));
      for (let rank = slice.count - 1; rank >= 0; rank--) {
        if (!slice.isLong(rank)) continue;
        const {
          block: { view },
          start,
        } = slice.stored(rank, stored);
        view.setInt32(start, heap.relocate(view.getInt32(start, true) as Ref, view.getInt32(start + 4, true)), true);
      }
    }
    return cursor + 1 < pages.length ? cursor + 1 : 0;
  }

  private get recordAt(): number {
    return offsetOf(this.pages[this.pageIndex].ref) + this.recordIndex * RECORD_BYTES;
  }

  private get ref(): Ref {
    return this.heap.blockOf(this.pages[this.pageIndex].ref).view.getInt32(this.recordAt + REF, true) as Ref;
  }

  private setRef(slice: Slice, ref: Ref): Slice {
    this.heap.blockOf(this.pages[this.pageIndex].ref).view.setInt32(this.recordAt + REF, ref, true);
    return slice.point(this.heap.blockOf(ref), offsetOf(ref));
  }

  /** In an array without gaps, each first guess is right. */
  private find(key: Word64): boolean {
    const { pages } = this;
    const sliceNumber = (key.low >>> 0) / SLICE_LENGTH;
    let [low, high] = [0, pages.length - 1];
    for (let guess = Math.min((sliceNumber / MAX_PAGE_RECORDS) | 0, high); low < high; guess = (low + high + 1) >>> 1) {
      if (compareHalves(key, pages[guess].high, pages[guess].low) < 0) high = guess - 1;
      else if (guess < high && compareHalves(key, pages[guess + 1].high, pages[guess + 1].low) >= 0) low = guess + 1;
      else low = high = guess;
    }
    this.pageIndex = low;
    const page = pages[low];
    const { view } = this.heap.blockOf(page.ref);
    const start = offsetOf(page.ref);
    [low, high] = [0, page.count];
    for (
      let guess = Math.min(((key.low - page.low) >>> 0) / SLICE_LENGTH, high - 1) | 0;
      low < high;
      guess = (low + high) >>> 1
    ) {
      const at = start + guess * RECORD_BYTES;
      const order = compareHalves(key, view.getInt32(at + 4, true), view.getInt32(at, true));
      this.recordIndex = guess;
      if (order === 0) return true;
      if (order < 0) high = guess;
      else low = guess + 1;
    }
    this.recordIndex = low;
    return false;
  }

  /** Makes room for a record where the key that `find` missed belongs. */
  private openRecord(key: Word64): void {
    const { heap, pages } = this;
    const isFull = pages[this.pageIndex]?.count === MAX_PAGE_RECORDS;
    // Appending to the last page leaves it full.
    if (
      pages.length === 0 ||
      (isFull && this.recordIndex === MAX_PAGE_RECORDS && this.pageIndex === pages.length - 1)
    ) {
      this.addPage(pages.length, heap.allocate(RECORD_BYTES), 1, pages.length === 0 ? new Word64() : key);
      this.pageIndex = pages.length - 1;
      this.recordIndex = 0;
      return;
    }
    if (isFull) {
      this.split(pages[this.pageIndex]);
      this.find(key);
    }
    const page = pages[this.pageIndex];
    page.ref = heap.resize(page.ref, page.count * RECORD_BYTES, (page.count + 1) * RECORD_BYTES);
    const laterBytes = (page.count++ - this.recordIndex) * RECORD_BYTES;
    moveBytes(heap.blockOf(page.ref), this.recordAt + RECORD_BYTES, this.recordAt, laterBytes);
  }

  private split(page: Page): void {
    const { heap } = this;
    const halfBytes = (MAX_PAGE_RECORDS / 2) * RECORD_BYTES;
    const ref = heap.allocate(halfBytes);
    copyBytes(heap.blockOf(ref), offsetOf(ref), heap.blockOf(page.ref), offsetOf(page.ref) + halfBytes, halfBytes);
    page.ref = heap.resize(page.ref, halfBytes * 2, halfBytes);
    page.count /= 2;
    this.addPage(this.pageIndex + 1, ref, page.count, new Word64().read(heap.blockOf(ref).view, offsetOf(ref)));
  }

  private addPage(index: number, ref: Ref, count: number, { high, low }: Word64): void {
    this.pages.splice(index, 0, { ref, count, high, low });
    this.heap.charge(PAGE_OBJECT_BYTES);
  }
}
