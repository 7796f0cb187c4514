/*
 * Allocations in the order of their IDs: the index of a stream's entries, and of each pending list.
 *
 *   page:  | lowest ID that belongs here: 16 | the owner's bytes |
 *   row:   | the page's reference: 4 | its size: 4 | milliseconds: 8 | sequence: 8 |
 *
 * A row has its ID's halves, rounded, so that a search need not touch the pages that it passes.
 */
import type { Block } from "../../memory/block.ts";
import { offsetOf, type Ref } from "../../memory/heap.ts";
import { type Mover, relocatorOf, type Space } from "../../memory/space.ts";
import { Rows } from "../../structures/rows.ts";
import { ID_BYTES, type StreamId } from "./id.ts";

export const PAGE_HEADER_BYTES = ID_BYTES;

const SIZE = 4;
const MS = 8;
const SEQUENCE = 16;
const ROW_BYTES = 24;
/** What `guessIn` gives when it has nothing to go by. */
export const NO_GUESS = -1;
/** A search takes this many single steps from a guess, within the cache lines at hand, before it halves the rest. */
const NEARBY_STEPS = 4;
const RELOCATE_STEP_PAGES = 64;

/** Where a search in [low, high) looks after `last`, when it began at `guess`. */
export function nextLook(low: number, high: number, last: number, guess: number): number {
  if (guess === NO_GUESS || Math.abs(last - guess) >= NEARBY_STEPS) return (low + high) >>> 1;
  return last < low ? low : high - 1;
}

/** Relocates pages that may change, or be gone, after each yield. One that it misses only keeps its segment for longer. */
export function* relocatePages(open: () => Pages | undefined): Generator<void, void> {
  for (let from = 0; ; from += RELOCATE_STEP_PAGES) {
    const pages = open();
    pages?.relocate(from, from + RELOCATE_STEP_PAGES);
    const hasMore = pages !== undefined && pages.count > from + RELOCATE_STEP_PAGES;
    yield;
    if (!hasMore) return;
  }
}

export class Pages extends Rows {
  constructor(space: Space) {
    super(space, ROW_BYTES);
  }

  get count(): number {
    return this.length;
  }

  blockOf(index: number): Block {
    return this.space.heap.blockOf(this.refOf(index));
  }

  startOf(index: number): number {
    return offsetOf(this.refOf(index));
  }

  sizeOf(index: number): number {
    return this.block.view.getInt32(this.rowOf(index) + SIZE, true);
  }

  /** The last page that starts at or before `id`, or else the first. It tries the `likely` one first, or the newest. */
  indexFor(id: StreamId, likely = NO_GUESS): number {
    let low = 0;
    let high = this.count - 1;
    if (likely >= 0 && likely < high && this.orderOf(likely + 1, id) > 0) high = likely;
    for (let middle = high; low < high; middle = (low + high + 1) >>> 1) {
      if (this.orderOf(middle, id) <= 0) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Which of a page's `count` records `id` would be, if their IDs were evenly spread. */
  guessIn(index: number, id: StreamId, count: number): number {
    if (index + 1 >= this.count) return NO_GUESS;
    const isSameMs = this.halfOf(index, MS) === this.halfOf(index + 1, MS);
    const half = isSameMs ? SEQUENCE : MS;
    const first = this.halfOf(index, half);
    const share = ((isSameMs ? id.roughSequence : id.roughMs) - first) / (this.halfOf(index + 1, half) - first);
    return Math.max(Math.min(share * count, count - 1), 0) | 0;
  }

  addPage(index: number, id: StreamId, sizeBytes: number): void {
    this.reserve(index);
    const ref = this.space.allocate(sizeBytes);
    this.insert(index);
    this.describe(index, ref, sizeBytes);
    this.block.view.setFloat64(this.rowOf(index) + MS, id.roughMs, true);
    this.block.view.setFloat64(this.rowOf(index) + SEQUENCE, id.roughSequence, true);
    id.write(this.blockOf(index), this.startOf(index));
  }

  /** Keeps the page's leading bytes. */
  resize(index: number, sizeBytes: number): void {
    this.describe(index, this.space.resize(this.refOf(index), this.sizeOf(index), sizeBytes), sizeBytes);
  }

  remove(index: number): void {
    this.space.free(this.refOf(index), this.sizeOf(index));
    this.delete(index, index + 1);
  }

  trace(mover: Mover, from = 0, to = Infinity): void {
    this.traceArray(mover);
    for (let index = from; index < Math.min(to, this.count); index++) {
      this.describe(index, mover.move(this.refOf(index), this.sizeOf(index)), this.sizeOf(index));
    }
  }

  relocate(from: number, to: number): void {
    this.trace(relocatorOf(this.space.heap), from, to);
  }

  private rowOf(index: number): number {
    return this.base + index * ROW_BYTES;
  }

  private refOf(index: number): Ref {
    return this.block.view.getInt32(this.rowOf(index), true) as Ref;
  }

  private halfOf(index: number, half: number): number {
    return this.block.view.getFloat64(this.rowOf(index) + half, true);
  }

  private describe(index: number, ref: Ref, sizeBytes: number): void {
    this.block.view.setInt32(this.rowOf(index), ref, true);
    this.block.view.setInt32(this.rowOf(index) + SIZE, sizeBytes, true);
  }

  private orderOf(index: number, id: StreamId): number {
    const { roughMs } = id;
    const isExact = roughMs <= Number.MAX_SAFE_INTEGER;
    const order = this.halfOf(index, MS) - roughMs || (isExact ? this.halfOf(index, SEQUENCE) - id.roughSequence : 0);
    return order || -id.compareAt(this.blockOf(index), this.startOf(index));
  }
}
