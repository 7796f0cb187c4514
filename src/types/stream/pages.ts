/*
 * Allocations in the order of their IDs: the index of a stream's entries, and of each pending list.
 *
 *   page:  | lowest ID that belongs here: 16 | size: 4 | the owner's bytes |
 *   row:   | the page's reference | milliseconds | sequence |
 */
import type { Block } from "../../memory/block.ts";
import { type Heap, offsetOf, type Ref } from "../../memory/heap.ts";
import { ID_BYTES, StreamId } from "./id.ts";

const SIZE_OFFSET = ID_BYTES;
export const PAGE_HEADER_BYTES = SIZE_OFFSET + 4;

const MS = 1;
const SEQUENCE = 2;
const ROW_LENGTH = 3;
/** Never written to. V8 would learn to make each list's own empty array in the old generation. */
const NO_ROWS: number[] = [];
const MIN_CUT_PAGES = 8;
/** What `guessIn` gives when it has nothing to go by. */
export const NO_GUESS = -1;
/** A search takes this many single steps from a guess, within the cache lines at hand, before it halves the rest. */
const NEARBY_STEPS = 4;

const probe = new StreamId();

/** Where a search in [low, high) looks after `last`, when it began at `guess`. */
export function nextLook(low: number, high: number, last: number, guess: number): number {
  if (guess === NO_GUESS || Math.abs(last - guess) >= NEARBY_STEPS) return (low + high) >>> 1;
  return last < low ? low : high - 1;
}

export class Pages {
  count = 0;
  /** A row for each page. Its ID's halves are there, rounded, so that a search need not touch the pages that it passes. */
  private rows = NO_ROWS;
  /** Pages mostly leave from the front, so the array is cut only now and then. */
  private head = 0;

  constructor(private readonly heap: Heap) {}

  blockOf(index: number): Block {
    return this.heap.blockOf(this.refOf(index));
  }

  startOf(index: number): number {
    return offsetOf(this.refOf(index));
  }

  sizeOf(index: number): number {
    return this.blockOf(index).view.getInt32(this.startOf(index) + SIZE_OFFSET, true);
  }

  /** The last page that starts at or before `id`, or else the first. */
  indexFor(id: StreamId): number {
    let low = 0;
    let high = this.count - 1;
    // The newest page is the likeliest, so it is tried first.
    for (let middle = high; low < high; middle = (low + high + 1) >>> 1) {
      if (this.orderOf(middle, id) <= 0) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Which of a page's `count` records `id` would be, if their IDs were evenly spread. */
  guessIn(index: number, id: StreamId, count: number): number {
    if (index + 1 >= this.count) return NO_GUESS;
    const { rows } = this;
    const row = this.rowOf(index);
    const isSameMs = rows[row + MS] === rows[row + ROW_LENGTH + MS];
    const at = row + (isSameMs ? SEQUENCE : MS);
    const share = ((isSameMs ? id.roughSequence : id.roughMs) - rows[at]) / (rows[at + ROW_LENGTH] - rows[at]);
    return Math.max(Math.min(share * count, count - 1), 0) | 0;
  }

  /** For look-ahead: reads the objects that lead to the first page. */
  touch(): number {
    return this.count > 0 ? this.blockOf(0).bytes.length : 0;
  }

  /** For look-ahead: queues the loads of a page's header. */
  prefetch(index: number): void {
    if (this.count > 0) this.heap.prefetch(this.refOf(index));
  }

  insert(index: number, id: StreamId, sizeBytes: number): void {
    const { rows } = this;
    const ref = this.heap.allocate(sizeBytes);
    const row = this.rowOf(index);
    // Growing an array makes room for 16 more, and most lists have one page.
    if (rows.length === 0) this.rows = [ref, id.roughMs, id.roughSequence];
    else if (index === this.count) {
      rows[row] = ref;
      rows[row + MS] = id.roughMs;
      rows[row + SEQUENCE] = id.roughSequence;
    } else {
      rows.length = this.rowOf(this.count);
      rows.splice(row, 0, ref, id.roughMs, id.roughSequence);
    }
    this.count++;
    id.write(this.blockOf(index), this.startOf(index));
    this.blockOf(index).view.setInt32(this.startOf(index) + SIZE_OFFSET, sizeBytes, true);
  }

  /** Keeps the page's leading bytes. */
  resize(index: number, sizeBytes: number): void {
    this.rows[this.rowOf(index)] = this.heap.resize(this.refOf(index), this.sizeOf(index), sizeBytes);
    this.blockOf(index).view.setInt32(this.startOf(index) + SIZE_OFFSET, sizeBytes, true);
  }

  remove(index: number): void {
    const { rows } = this;
    this.heap.free(this.refOf(index), this.sizeOf(index));
    this.count--;
    // The last row is left for the next page, as a list that is drained often gets one again at once.
    if (index === this.count && index < MIN_CUT_PAGES) return;
    if (index * 2 >= this.count) rows.splice(this.rowOf(index), ROW_LENGTH);
    else {
      for (let at = this.rowOf(index) - 1; at >= this.rowOf(0); at--) rows[at + ROW_LENGTH] = rows[at];
      this.head++;
    }
    if (this.head > this.count + MIN_CUT_PAGES) this.copyFrom(this);
  }

  relocate(index: number): void {
    this.rows[this.rowOf(index)] = this.heap.relocate(this.refOf(index), this.sizeOf(index));
  }

  /** Takes over the index of pages that are in this heap, or in the one that it is a clone of. */
  copyFrom(source: Pages): void {
    this.rows = source.rows.slice(source.rowOf(0), source.rowOf(source.count));
    this.head = 0;
    this.count = source.count;
  }

  private rowOf(index: number): number {
    return (this.head + index) * ROW_LENGTH;
  }

  private refOf(index: number): Ref {
    return (this.rows[this.rowOf(index)] | 0) as Ref;
  }

  private orderOf(index: number, id: StreamId): number {
    const row = this.rowOf(index);
    const { roughMs } = id;
    const isExact = roughMs <= Number.MAX_SAFE_INTEGER;
    const order = this.rows[row + MS] - roughMs || (isExact ? this.rows[row + SEQUENCE] - id.roughSequence : 0);
    return order || probe.read(this.blockOf(index), this.startOf(index)).compare(id);
  }
}
