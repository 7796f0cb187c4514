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

const probe = new StreamId();

export class Pages {
  count = 0;
  private refs: Ref[] = [];
  /** The rounded milliseconds of each page, so that a search need not touch the pages that it passes. */
  private times: number[] = [];
  /** Pages mostly leave from the front, so the array is cut only now and then. */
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
    const { roughMs } = id;
    let low = 0;
    let high = this.count - 1;
    // The newest page is the likeliest, so it is tried first.
    for (let middle = high; low < high; middle = (low + high + 1) >>> 1) {
      const time = this.times[this.head + middle];
      const order = time - roughMs || probe.read(this.blockOf(middle), this.startOf(middle)).compare(id);
      if (order <= 0) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  insert(index: number, id: StreamId, sizeBytes: number): void {
    const ref = this.heap.allocate(sizeBytes);
    if (index === this.count) {
      this.refs.push(ref);
      this.times.push(id.roughMs);
    } else {
      this.refs.splice(this.head + index, 0, ref);
      this.times.splice(this.head + index, 0, id.roughMs);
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
    const { refs, times, head } = this;
    this.heap.free(refs[head + index], this.sizeOf(index));
    this.count--;
    if (index * 2 >= this.count) {
      refs.splice(head + index, 1);
      times.splice(head + index, 1);
    } else {
      for (let at = head + index; at > head; at--) {
        refs[at] = refs[at - 1];
        times[at] = times[at - 1];
      }
      this.head++;
    }
    if (this.head > this.count) this.copyFrom(this);
  }

  relocate(index: number): void {
    this.refs[this.head + index] = this.heap.relocate(this.refs[this.head + index], this.sizeOf(index));
  }

  /** Takes over the index of pages that are in this heap, or in the one that it is a clone of. */
  copyFrom(source: Pages): void {
    this.refs = source.refs.slice(source.head);
    this.times = source.times.slice(source.head);
    this.head = 0;
    this.count = source.count;
  }
}
