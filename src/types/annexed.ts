// For a type whose values live in a `Space`: in their database's annex at first, and then in heaps of their own.
import { copyBytes } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import { Heap, type HeapOwner, offsetOf, type Ref } from "../memory/heap.ts";
import type { Memory } from "../memory/memory.ts";
import { Allocations, Space, type Trace } from "../memory/space.ts";
import type { Cell, LargeValue } from "./value.ts";

/** A larger value is worth a heap's objects, and too slow to free by a walk. */
export const MAX_ANNEXED_BYTES = 64 * 1024;

export interface Annexed {
  /** A header of zeros must be an empty value. */
  readonly headerBytes: number;
  /** Whether these packed bytes are such a header. */
  isHeader(packed: Bytes, variant: boolean): boolean;
  readonly trace: Trace;
  /** Passes a large value's references through `Heap.relocate`. It yields after bounded work, and then opens it anew. */
  relocate(open: () => Space): Generator<void, void>;
  /** Moves a value that has called `cell.outgrow` to a heap of its own. */
  moveOut?(cell: Cell): void;
}

/** Points `into` at the value's header, wherever that is. */
export function openSpace(cell: Cell, into: Space): Space {
  const { large, packed } = cell;
  return large === undefined ? into.point(cell.annex, packed.block, packed.start) : (large as OwnSpace).open(into);
}

/** Gives the cell's value a heap of its own. If there is no memory for that, nothing changes. */
export function moveOut<Own extends OwnSpace>(cell: Cell, kind: Annexed, create: (source: Space) => Own): Own {
  const source = openSpace(cell, new Space());
  const allocations = new Allocations(source, kind.trace);
  const large = create(source);
  try {
    allocations.copyTo(large.open(new Space()));
    cell.setLarge(large);
  } catch (error) {
    large.release();
    throw error;
  }
  allocations.free();
  return large;
}

export class OwnSpace implements LargeValue, HeapOwner {
  readonly heap: Heap;
  private header: Ref;
  private relocation: Generator<void, void> | undefined = undefined;

  /** A clone of another, or else a copy of a header whose allocations have yet to be copied. */
  constructor(
    memory: Memory,
    private readonly kind: Annexed,
    source: OwnSpace | Space,
  ) {
    if (source instanceof OwnSpace) {
      this.heap = source.heap.clone(memory, this);
      this.header = source.header;
    } else {
      this.heap = new Heap(memory, this, source.sizeBytes + 2 * kind.headerBytes);
      this.header = this.heap.allocate(kind.headerBytes);
      copyBytes(this.heap.blockOf(this.header), offsetOf(this.header), source.block, source.start, kind.headerBytes);
    }
  }

  get sizeBytes(): number {
    return this.heap.usedBytes;
  }

  open(into: Space): Space {
    const { heap, header } = this;
    return into.point(heap, heap.blockOf(header), offsetOf(header));
  }

  clone(memory: Memory): OwnSpace {
    return new OwnSpace(memory, this.kind, this);
  }

  release(): void {
    this.heap.release();
  }

  relocateFrom(cursor: number): number {
    if (cursor === 0 || this.relocation === undefined) {
      this.header = this.heap.relocate(this.header, this.kind.headerBytes);
      this.relocation = this.kind.relocate(() => this.open(new Space()));
    }
    if (!this.relocation.next().done) return cursor + 1;
    this.relocation = undefined;
    return 0;
  }
}
