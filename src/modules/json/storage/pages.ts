/*
 * The numbered allocations of one large document. Pages refer to each other by number, so one can grow or be moved by
 * compaction without a change to any other. A table has a row for each:
 *
 *   | ref | size | capacity | parent | height |      a free row has no ref, and its parent is the next free row
 */
import { type Block, moveBytes, OutOfMemoryError } from "../../../memory/block.ts";
import type { Bytes } from "../../../memory/bytes.ts";
import { capacityOf, type Heap, NO_REF, offsetOf, type Ref } from "../../../memory/heap.ts";
import { Words } from "./words.ts";

export type Page = number & { readonly brand: "Page" };
export const NO_PAGE = 0 as Page;

enum Column {
  ref,
  size,
  capacity,
  parent,
  height,
  count,
}

const RELOCATE_STEP_PAGES = 256;
const MIN_BRANCH_BYTES = 32;

export class Pages {
  private lastPage = NO_PAGE;
  private firstFree = NO_PAGE;

  constructor(
    private readonly heap: Heap,
    private readonly table = new Words(heap),
  ) {}

  reserve(pageCount: number): this {
    this.table.reserve(pageCount * Column.count);
    return this;
  }

  /** A page of `sizeBytes` unspecified bytes. */
  allocate(sizeBytes: number, height = 0): Page {
    const isNew = this.firstFree === NO_PAGE;
    if (isNew) this.table.reserve((this.lastPage + 2) * Column.count);
    const capacity = capacityFor(sizeBytes, height);
    const ref = this.heap.allocate(capacity);
    const page = isNew ? (++this.lastPage as Page) : this.firstFree;
    if (!isNew) this.firstFree = this.parentOf(page);
    this.set(page, Column.ref, ref);
    this.set(page, Column.size, sizeBytes);
    this.set(page, Column.capacity, capacity);
    this.setParent(page, NO_PAGE);
    this.setHeight(page, height);
    return page;
  }

  /** A page with a copy of `contents`. */
  store(contents: Bytes, height = 0): Page {
    const page = this.allocate(contents.length, height);
    contents.copyTo(this.blockOf(page), this.startOf(page));
    return page;
  }

  free(page: Page): void {
    this.heap.free(this.refOf(page), this.get(page, Column.capacity));
    this.set(page, Column.ref, NO_REF);
    this.setParent(page, this.firstFree);
    this.firstFree = page;
  }

  blockOf(page: Page): Block {
    return this.heap.blockOf(this.refOf(page));
  }

  startOf(page: Page): number {
    return offsetOf(this.refOf(page));
  }

  sizeOf(page: Page): number {
    return this.get(page, Column.size);
  }

  endOf(page: Page): number {
    return this.startOf(page) + this.sizeOf(page);
  }

  contentsOf(page: Page, into: Bytes): Bytes {
    const ref = this.refOf(page);
    return into.point(this.heap.blockOf(ref), offsetOf(ref), this.sizeOf(page));
  }

  parentOf(page: Page): Page {
    return this.get(page, Column.parent) as Page;
  }

  setParent(page: Page, parent: Page): void {
    this.set(page, Column.parent, parent);
  }

  heightOf(page: Page): number {
    return this.get(page, Column.height);
  }

  setHeight(page: Page, height: number): void {
    this.set(page, Column.height, height);
  }

  /** Replaces `removed` bytes at `index` by `inserted` unspecified ones. The page may move. Only growth can fail. */
  splice(page: Page, index: number, removed: number, inserted: number): void {
    const sizeBytes = this.sizeOf(page);
    const newBytes = sizeBytes + inserted - removed;
    if (inserted > removed) this.ensureRoom(page, inserted - removed);
    const at = this.startOf(page) + index;
    moveBytes(this.blockOf(page), at + inserted, at + removed, sizeBytes - index - removed);
    this.set(page, Column.size, newBytes);
    if (inserted < removed) ifMemoryAllows(() => this.reallocate(page, newBytes));
  }

  /** After this, the page can grow by that much without failing. */
  ensureRoom(page: Page, addedBytes: number): void {
    const neededBytes = this.sizeOf(page) + addedBytes;
    if (neededBytes > this.get(page, Column.capacity)) this.reallocate(page, neededBytes);
  }

  relocateFrom(cursor: number): number {
    if (cursor === 0) this.table.relocate();
    const last = Math.min(cursor + RELOCATE_STEP_PAGES, this.lastPage);
    for (let page = (cursor + 1) as Page; page <= last; page++) {
      const ref = this.refOf(page);
      if (ref !== NO_REF) this.set(page, Column.ref, this.heap.relocate(ref, this.get(page, Column.capacity)));
    }
    return last === this.lastPage ? 0 : last;
  }

  /** The same pages in a clone of the heap. */
  cloneIn(heap: Heap): Pages {
    const copy = new Pages(heap, this.table.cloneIn(heap));
    copy.lastPage = this.lastPage;
    copy.firstFree = this.firstFree;
    return copy;
  }

  private reallocate(page: Page, sizeBytes: number): void {
    const capacity = capacityFor(sizeBytes, this.heightOf(page));
    this.set(page, Column.ref, this.heap.resize(this.refOf(page), this.get(page, Column.capacity), capacity));
    this.set(page, Column.capacity, capacity);
  }

  private refOf(page: Page): Ref {
    return this.get(page, Column.ref) as Ref;
  }

  private get(page: Page, column: Column): number {
    return this.table.get(page * Column.count + column);
  }

  private set(page: Page, column: Column, value: number): void {
    this.table.set(page * Column.count + column, value);
  }
}

/** A heap has no empty allocations. A page above the leaves grows often, and would leave a hole of each size behind. */
function capacityFor(sizeBytes: number, height: number): number {
  return height === 0
    ? capacityOf(Math.max(sizeBytes, 1))
    : 1 << (32 - Math.clz32(Math.max(sizeBytes, MIN_BRANCH_BYTES) - 1));
}

/** For upkeep that an edit is complete without. `work` must change nothing before its allocations. */
export function ifMemoryAllows(work: () => void): void {
  try {
    work();
  } catch (error) {
    if (!(error instanceof OutOfMemoryError)) throw error;
  }
}
