import { allocateBuffer, type Block } from "../../../memory/block.ts";
import { Heap, type HeapOwner, offsetOf, type Ref } from "../../../memory/heap.ts";
import type { Memory } from "../../../memory/memory.ts";
import { SLAB_BYTES } from "../../../memory/pool.ts";

/** A larger array is the start of a slab of its own. It can grow there, and leaves no gap in the C allocator. */
const OWN_SLAB_BYTES = 1024 * 1024;

export type Numbers = Int32Array | Float64Array | Float32Array | Uint8Array;

export interface NumbersKind<Items extends Numbers> {
  new (buffer: ArrayBuffer, byteOffset: number, length: number): Items;
  readonly BYTES_PER_ELEMENT: number;
}

/** All the memory of one index. It is counted with the engine's, and dropped at once. */
export class Arena implements HeapOwner {
  readonly heap: Heap;
  private readonly owners: HeapOwner[] = [];
  private relocatingOwner = 0;
  private relocatingCursor = 0;

  constructor(memory: Memory) {
    this.heap = new Heap(memory, this);
  }

  get usedBytes(): number {
    return this.heap.usedBytes;
  }

  /** Whatever holds references registers here, to take part in compaction. */
  register(owner: HeapOwner): void {
    this.owners.push(owner);
  }

  allocate(sizeBytes: number): Ref {
    return this.heap.allocate(sizeBytes);
  }

  resize(ref: Ref, oldSizeBytes: number, newSizeBytes: number): Ref {
    return this.heap.resize(ref, oldSizeBytes, newSizeBytes);
  }

  free(ref: Ref, sizeBytes: number): void {
    this.heap.free(ref, sizeBytes);
  }

  relocate(ref: Ref, sizeBytes: number): Ref {
    return this.heap.relocate(ref, sizeBytes);
  }

  blockOf(ref: Ref): Block {
    return this.heap.blockOf(ref);
  }

  offsetOf(ref: Ref): number {
    return offsetOf(ref);
  }

  /** An array of zeros. */
  numbers<Items extends Numbers>(kind: NumbersKind<Items>, length: number): Items {
    const sizeBytes = length * kind.BYTES_PER_ELEMENT;
    const items = new kind(
      allocateBuffer(sizeBytes > OWN_SLAB_BYTES ? Math.max(sizeBytes, SLAB_BYTES) : sizeBytes),
      0,
      length,
    );
    this.heap.charge(items.byteLength);
    return items;
  }

  /** The same items at another length, which take the place of `items`. */
  resized<Items extends Numbers>(items: Items, length: number): Items {
    const kind = items.constructor as NumbersKind<Items>;
    if (length >= items.length && length * kind.BYTES_PER_ELEMENT <= items.buffer.byteLength) {
      this.heap.charge((length - items.length) * kind.BYTES_PER_ELEMENT);
      return new kind(items.buffer as ArrayBuffer, 0, length);
    }
    const copy = this.numbers(kind, length);
    copy.set(length < items.length ? items.subarray(0, length) : items);
    this.discard(items);
    return copy;
  }

  discard(items: Numbers): void {
    this.heap.refund(items.byteLength);
  }

  relocateFrom(): number {
    this.relocatingCursor = this.owners[this.relocatingOwner].relocateFrom(this.relocatingCursor);
    if (this.relocatingCursor === 0) this.relocatingOwner = (this.relocatingOwner + 1) % this.owners.length;
    return this.relocatingCursor === 0 && this.relocatingOwner === 0 ? 0 : 1;
  }

  release(): void {
    this.heap.release();
  }
}
