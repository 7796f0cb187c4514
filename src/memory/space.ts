/*
 * Storage for a value that is made of many allocations, and has no object of its own. A header leads to them all.
 *
 *   header:  | bytes allocated: 4 | the structure's own bytes |
 *
 * While the value is small, the header is in its key's entry and the allocations are in a heap that all such values
 * of the database share: its annex. Freeing, copying or moving the value then takes a walk of it, a `Trace`. A large
 * value moves to a heap of its own, where none of that does.
 */
import { type Block, copyBytes, EMPTY_BLOCK } from "./block.ts";
import { capacityOf, type Heap, offsetOf, type Ref } from "./heap.ts";

export const SPACE_HEADER_BYTES = 4;

export interface Mover {
  /** Where the allocations are before they move. */
  readonly from: Heap;
  move(ref: Ref, sizeBytes: number): Ref;
}

/** Passes each of a value's references through the mover, stores the result, and goes on from there in `space.heap`. */
export type Trace = (space: Space, mover: Mover) => void;

export function relocatorOf(heap: Heap): Mover {
  return { from: heap, move: (ref, sizeBytes) => heap.relocate(ref, sizeBytes) };
}

/** A reused view of a header, and the allocator that keeps its count. */
export class Space {
  heap = undefined as unknown as Heap;
  block: Block = EMPTY_BLOCK;
  start = 0;

  /** It wraps round in a heap of the value's own, which has the true count. */
  get sizeBytes(): number {
    return this.block.view.getInt32(this.start, true);
  }

  point(heap: Heap, block: Block, start: number): this {
    // Storing a pointer costs a write barrier.
    if (this.heap !== heap) this.heap = heap;
    if (this.block !== block) this.block = block;
    this.start = start;
    return this;
  }

  allocate(sizeBytes: number): Ref {
    const ref = this.heap.allocate(sizeBytes);
    this.count(capacityOf(sizeBytes));
    return ref;
  }

  free(ref: Ref, sizeBytes: number): void {
    this.heap.free(ref, sizeBytes);
    this.count(-capacityOf(sizeBytes));
  }

  /** Frees all that a part of the value's trace meets. */
  freeAll(tracePart: (mover: Mover) => void): void {
    this.count(-new Allocations(this, (_, mover) => tracePart(mover)).free());
  }

  resize(ref: Ref, oldSizeBytes: number, newSizeBytes: number): Ref {
    const moved = this.heap.resize(ref, oldSizeBytes, newSizeBytes);
    this.count(capacityOf(newSizeBytes) - capacityOf(oldSizeBytes));
    return moved;
  }

  private count(growthBytes: number): void {
    this.block.view.setInt32(this.start, this.sizeBytes + growthBytes, true);
  }
}

/** What a value has allocated at one moment, which can be freed or copied after its header has gone. */
export class Allocations implements Mover {
  readonly from: Heap;
  private readonly refs: Ref[] = [];
  private readonly sizes: number[] = [];

  constructor(
    space: Space,
    private readonly trace: Trace,
  ) {
    this.from = space.heap;
    trace(space, this);
  }

  move(ref: Ref, sizeBytes: number): Ref {
    this.refs.push(ref);
    this.sizes.push(sizeBytes);
    return ref;
  }

  /** Returns the bytes that they took. */
  free(): number {
    const { usedBytes } = this.from;
    for (const [index, ref] of this.refs.entries()) this.from.free(ref, this.sizes[index]);
    return usedBytes - this.from.usedBytes;
  }

  /** `target` has a copy of the header, which then leads to copies. If there is no memory for them, nothing changes. */
  copyTo(target: Space): void {
    const { from, refs, sizes } = this;
    const { heap } = target;
    const copies: Ref[] = [];
    try {
      for (const sizeBytes of sizes) copies.push(heap.allocate(sizeBytes));
    } catch (error) {
      for (const [index, copy] of copies.entries()) heap.free(copy, sizes[index]);
      throw error;
    }
    for (const [index, copy] of copies.entries()) {
      copyBytes(heap.blockOf(copy), offsetOf(copy), from.blockOf(refs[index]), offsetOf(refs[index]), sizes[index]);
    }
    // A trace of the copy takes the same way.
    let next = 0;
    this.trace(target, { from, move: () => copies[next++] });
  }
}
