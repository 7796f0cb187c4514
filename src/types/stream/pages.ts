/*
 * Allocations in the order of their IDs: the index of a stream's entries, and of each pending list.
 *
 *   page:  | lowest ID that belongs here: 16 | size: 4 | the owner's bytes |
 */
import type { Block } from "../../memory/block.ts";
import { type Heap, offsetOf, type Ref } from "../../memory/heap.ts";
import { ID_BYTES, StreamId } from "./id.ts";

const SIZE_OFFSET = ID_BYTES;
export const PAGE_HEADER_BYTES = SIZE_OFFSET + 4;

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
  private refs: Ref[] = [];
  /** The two halves of each page's ID, rounded, so that a search need not touch the pages that it passes. */
  private halves: number[] = [];
  /** Pages mostly leave from the front, so the arrays are cut only now and then. */
  private head = 0;

  constructor(private readonly heap: Heap) {}

  blockOf(index: number): Block {
    return this.heap.blockOf(this.refs[this.head + index]);
  }

  startOf(index: number): number {
    return offsetOf(this.refs[this.head + index]);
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
    const { halves } = this;
    const at = (this.head + index) * 2;
    const share =
      halves[at] === halves[at + 2]
        ? (id.roughSequence - halves[at + 1]) / (halves[at + 3] - halves[at + 1])
        : (id.roughMs - halves[at]) / (halves[at + 2] - halves[at]);
    return Math.max(Math.min(share * count, count - 1), 0) | 0;
  }

  /** For look-ahead: reads the objects that lead to the first page. */
  touch(): number {
    return this.count > 0 ? this.blockOf(0).bytes.length : 0;
  }

  /** For look-ahead: queues the loads of a page's header. */
  prefetch(index: number): void {
    if (this.count > 0) this.heap.prefetch(this.refs[this.head + index]);
  }

  insert(index: number, id: StreamId, sizeBytes: number): void {
    const ref = this.heap.allocate(sizeBytes);
    if (this.refs.length === 0) {
      // Growing an array makes room for 16 more, and most lists have one page.
      this.refs = [ref];
      this.halves = [id.roughMs, id.roughSequence];
    } else if (index === this.count) {
      this.refs[this.head + index] = ref;
      this.halves[(this.head + index) * 2] = id.roughMs;
      this.halves[(this.head + index) * 2 + 1] = id.roughSequence;
    } else {
      this.refs.length = this.head + this.count;
      this.halves.length = this.refs.length * 2;
      this.refs.splice(this.head + index, 0, ref);
      this.halves.splice((this.head + index) * 2, 0, id.roughMs, id.roughSequence);
    }
    this.count++;
    id.write(this.blockOf(index), this.startOf(index));
    this.blockOf(index).view.setInt32(this.startOf(index) + SIZE_OFFSET, sizeBytes, true);
  }

  /** Keeps the page's leading bytes. */
  resize(index: number, sizeBytes: number): void {
    this.refs[this.head + index] = this.heap.resize(this.refs[this.head + index], this.sizeOf(index), sizeBytes);
    this.blockOf(index).view.setInt32(this.startOf(index) + SIZE_OFFSET, sizeBytes, true);
  }

  remove(index: number): void {
    const { refs, halves, head } = this;
    this.heap.free(refs[head + index], this.sizeOf(index));
    this.count--;
    // The last page's places are left for the next, as a list that is drained often gets one again at once.
    if (index === this.count && index < MIN_CUT_PAGES) return;
    if (index * 2 >= this.count) {
      refs.splice(head + index, 1);
      halves.splice((head + index) * 2, 2);
    } else {
      for (let at = head + index; at > head; at--) {
        refs[at] = refs[at - 1];
        halves[at * 2] = halves[at * 2 - 2];
        halves[at * 2 + 1] = halves[at * 2 - 1];
      }
      this.head++;
    }
    if (this.head > this.count + MIN_CUT_PAGES) this.copyFrom(this);
  }

  relocate(index: number): void {
    this.refs[this.head + index] = this.heap.relocate(this.refs[this.head + index], this.sizeOf(index));
  }

  /** Takes over the index of pages that are in this heap, or in the one that it is a clone of. */
  copyFrom(source: Pages): void {
    this.refs = source.refs.slice(source.head, source.head + source.count);
    this.halves = source.halves.slice(source.head * 2, (source.head + source.count) * 2);
    this.head = 0;
    this.count = source.count;
  }

  private orderOf(index: number, id: StreamId): number {
    const at = (this.head + index) * 2;
    const { roughMs } = id;
    const order =
      this.halves[at] - roughMs || (roughMs <= Number.MAX_SAFE_INTEGER ? this.halves[at + 1] - id.roughSequence : 0);
    return order || probe.read(this.blockOf(index), this.startOf(index)).compare(id);
  }
}
