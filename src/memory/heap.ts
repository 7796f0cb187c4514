/*
 * The allocator. Each database and each large collection has a heap of its own, so dropping,
 * copying or measuring one never visits its members.
 *
 *   Ref:  | segment: 15 bits | offset in 8-byte units: 17 bits |      0 is no allocation
 *
 * Sizes are rounded up to a class. A request takes a freed chunk of its class, or else the next
 * bytes of the newest segment. Chunks have no header: the owner passes the size back to `free`.
 *
 * Random deletes leave no segment empty, so a heap with much waste is compacted: its sparse
 * segments stop taking allocations, the owner passes every reference it holds through `relocate`,
 * and each of those segments is dropped as its last chunk leaves.
 */
import { allocateBlock, type Block, copyBytes, EMPTY_BLOCK, OutOfMemoryError } from "./block.ts";
import type { Marks } from "./marks.ts";
import type { Memory } from "./memory.ts";
import { type Slab, Slabs } from "./slabs.ts";

export type Ref = number & { readonly brand: "Ref" };
export const NO_REF = 0 as Ref;

export const OFFSET_BITS = 17;
const OFFSET_MASK = (1 << OFFSET_BITS) - 1;
const MAX_SEGMENTS = 1 << (32 - OFFSET_BITS);
const MIN_SEGMENT_BYTES = 2048;
const MAX_SEGMENT_BYTES = 8 << OFFSET_BITS;
/** Anything larger gets a segment to itself. */
const MAX_SHARED_BYTES = MAX_SEGMENT_BYTES / 8;
const SLABS_FROM_BYTES = 16 * MAX_SEGMENT_BYTES;
/** Classes are 8 bytes apart up to here, and an eighth of a doubling apart beyond. */
const FINE_BYTES = 512;
const CLASS_COUNT = 129;

/** A record's end is often on the next cache line. */
const SECOND_LOAD_BYTES = 32;

const COMPACT_BELOW_FILL = 0.75;
const EVACUATE_BELOW_FILL = 0.8;
const TOLERATED_WASTE_BYTES = 8192;

export function offsetOf(ref: Ref): number {
  return (ref & OFFSET_MASK) << 3;
}

/** The bytes that a request really takes. */
export function capacityOf(sizeBytes: number): number {
  const stepMask = sizeBytes <= FINE_BYTES ? 7 : (1 << (28 - Math.clz32(sizeBytes - 1))) - 1;
  return (sizeBytes + stepMask) & ~stepMask;
}

function classOf(capacity: number): number {
  if (capacity <= FINE_BYTES) return capacity >>> 3;
  const stepBits = 28 - Math.clz32(capacity - 1);
  return 8 + (stepBits << 3) + (capacity >>> stepBits);
}

export interface HeapOwner {
  /** An owner whose allocations are dear to move may let more waste build up than COMPACT_BELOW_FILL does. */
  readonly compactBelowFill?: number;
  /**
   * Passes a bounded number of its references through `Heap.relocate`, starting at `cursor`.
   * Returns the cursor to go on from, or 0 when all have been seen. Commands run between steps.
   */
  relocateFrom(cursor: number): number;
}

export class Heap {
  /** Live chunks and `charge`d bytes. */
  usedBytes = 0;
  /** Allocations that someone has yet to visit. A mark moves with its allocation, and goes when that is freed. */
  marks: Marks | undefined = undefined;
  private reservedBytes = 0;
  private segments: Block[] = [EMPTY_BLOCK];
  private liveBytes: number[] = [0];
  private vacantSegments: number[] = [];
  /** The first free chunk of each class; each free chunk starts with the next one's reference. */
  private freeLists: Ref[] | undefined = undefined;
  private slabs: Slabs | undefined = undefined;
  private newest = 0;
  private newestTop = 0;
  private newestEnd = 0;
  private compactBelowBytes = 0;
  /** Which segments are being emptied, while a compaction runs. */
  private evacuating: Uint8Array | undefined = undefined;
  private compactionCursor = Number.NaN;

  /** `firstSegmentBytes` spares a collection of known size a series of tiny segments. */
  constructor(
    readonly memory: Memory,
    private readonly owner: HeapOwner,
    private readonly firstSegmentBytes = MIN_SEGMENT_BYTES,
  ) {}

  blockOf(ref: Ref): Block {
    return this.segments[ref >>> OFFSET_BITS];
  }

  /** Queues the start of an allocation for `memory.loads.run()`. */
  prefetch(ref: Ref): void {
    const { view, bytes } = this.blockOf(ref);
    const offset = offsetOf(ref);
    this.memory.loads.add(view, offset, Math.min(offset + SECOND_LOAD_BYTES, bytes.length - 1));
  }

  /** Loads the starts of many allocations now, in a loop so short that their cache misses overlap. */
  touchAll(refs: readonly Ref[], first: number): void {
    const { segments } = this;
    let checksum = 0;
    for (let at = first; at < refs.length; at++) {
      if (refs[at] === NO_REF) continue;
      const { bytes } = segments[refs[at] >>> OFFSET_BITS];
      const offset = offsetOf(refs[at]);
      checksum ^= bytes[offset] ^ bytes[Math.min(offset + SECOND_LOAD_BYTES, bytes.length - 1)];
    }
    this.memory.loads.checksum = checksum;
  }

  /** The contents are unspecified. Nothing else moves. */
  allocate(sizeBytes: number): Ref {
    const capacity = capacityOf(sizeBytes);
    const ref = capacity > MAX_SHARED_BYTES ? this.takeSegment(capacity) : this.takeChunk(capacity);
    this.liveBytes[ref >>> OFFSET_BITS] += capacity;
    this.usedBytes += capacity;
    this.memory.usedBytes += capacity;
    return ref;
  }

  free(ref: Ref, sizeBytes: number): void {
    const capacity = capacityOf(sizeBytes);
    const segment = ref >>> OFFSET_BITS;
    this.marks?.delete(ref);
    this.liveBytes[segment] -= capacity;
    this.usedBytes -= capacity;
    this.memory.usedBytes -= capacity;
    if (capacity > MAX_SHARED_BYTES || this.isEvacuating(ref)) {
      if (this.liveBytes[segment] === 0) this.dropSegment(segment);
      return;
    }
    this.freeLists ??= new Array<Ref>(CLASS_COUNT).fill(NO_REF);
    const sizeClass = classOf(capacity);
    this.segments[segment].view.setInt32(offsetOf(ref), this.freeLists[sizeClass], true);
    this.freeLists[sizeClass] = ref;
    if (this.usedBytes < this.compactBelowBytes) this.requestCompaction();
  }

  /** Keeps the leading bytes. The result is `ref` itself while the size stays in its class. */
  resize(ref: Ref, oldSizeBytes: number, newSizeBytes: number): Ref {
    return capacityOf(oldSizeBytes) === capacityOf(newSizeBytes) ? ref : this.move(ref, oldSizeBytes, newSizeBytes);
  }

  /** Fails now if that `resize` would, for an owner that has to rearrange the bytes before it. */
  prepareResize(oldSizeBytes: number, newSizeBytes: number): void {
    const capacity = capacityOf(newSizeBytes);
    if (capacity === capacityOf(oldSizeBytes) || capacity > MAX_SHARED_BYTES) return;
    const hasFreeChunk = (this.freeLists?.[classOf(capacity)] ?? NO_REF) !== NO_REF;
    if (!hasFreeChunk && this.newestTop + capacity > this.newestEnd) this.startSegment(capacity);
  }

  /** Whether the running compaction wants this allocation moved. */
  isEvacuating(ref: Ref): boolean {
    return this.evacuating !== undefined && this.evacuating[ref >>> OFFSET_BITS] === 1;
  }

  /** Moves an allocation out of a segment that is being emptied, and returns its reference either way. */
  relocate(ref: Ref, sizeBytes: number): Ref {
    return this.isEvacuating(ref) ? this.move(ref, sizeBytes, sizeBytes) : ref;
  }

  /** Counts memory that the owner holds outside the segments, such as an index. */
  charge(sizeBytes: number): void {
    this.usedBytes += sizeBytes;
    this.reservedBytes += sizeBytes;
    this.memory.charge(sizeBytes);
  }

  refund(sizeBytes: number): void {
    this.usedBytes -= sizeBytes;
    this.reservedBytes -= sizeBytes;
    this.memory.refund(sizeBytes);
    this.setCompactionTrigger();
  }

  /** Takes the whole heap off the engine's books. Its bytes stay readable, for a snapshot that still holds it. */
  release(): void {
    const { memory } = this;
    memory.usedBytes -= this.usedBytes;
    memory.reservedBytes -= this.reservedBytes;
    memory.garbageBytes += this.reservedBytes;
    memory.fragmented.delete(this);
  }

  /** A copy in which every reference means the same. It carries over what was `charge`d. */
  clone(memory: Memory, owner: HeapOwner): Heap {
    const copy = new Heap(memory, owner);
    copy.segments = this.segments.map((segment, index) => {
      if (segment === EMPTY_BLOCK) return segment;
      const block = allocateBlock(segment.bytes.length);
      copyBytes(block, 0, segment, 0, index === this.newest ? this.newestTop : segment.bytes.length);
      return block;
    });
    copy.liveBytes = this.liveBytes.slice();
    copy.vacantSegments = this.vacantSegments.slice();
    copy.freeLists = this.freeLists?.slice();
    copy.newest = this.newest;
    copy.newestTop = this.newestTop;
    copy.newestEnd = this.newestEnd;
    copy.usedBytes = this.usedBytes;
    copy.reservedBytes = this.reservedBytes - (this.slabs?.strandedBytes(this.segments) ?? 0);
    copy.setCompactionTrigger();
    memory.usedBytes += this.usedBytes;
    memory.reservedBytes += copy.reservedBytes;
    return copy;
  }

  /** Tells whether more steps are needed. */
  compactStep(): boolean {
    if (this.evacuating === undefined) this.beginCompaction();
    this.compactionCursor = this.owner.relocateFrom(this.compactionCursor);
    if (this.compactionCursor !== 0) return true;
    this.evacuating = undefined;
    this.setCompactionTrigger();
    return false;
  }

  private requestCompaction(): void {
    this.compactBelowBytes = 0;
    this.memory.fragmented.add(this);
  }

  private beginCompaction(): void {
    // Free lists thread through every segment. The holes in dense ones wait for a later compaction.
    this.freeLists = undefined;
    this.compactionCursor = 0;
    this.evacuating = new Uint8Array(this.segments.length);
    for (const segment of this.sparseSegments()) {
      this.evacuating[segment] = 1;
      this.slabs?.retire(this.segments[segment]);
      if (segment === this.newest) this.newest = this.newestTop = this.newestEnd = 0;
      if (this.liveBytes[segment] === 0) this.dropSegment(segment);
    }
  }

  /** The segments of a slab are judged together, since they go back to the system together. */
  private sparseSegments(): number[] {
    const groups = new Map<Slab | Block, { segments: number[]; liveBytes: number; filledBytes: number }>();
    for (const [segment, block] of this.segments.entries()) {
      if (block === EMPTY_BLOCK) continue;
      const slab = this.slabs?.of(block);
      const group = groups.get(slab ?? block) ?? {
        segments: [],
        liveBytes: 0,
        filledBytes: slab?.carvedBytes ?? block.bytes.length,
      };
      groups.set(slab ?? block, group);
      group.segments.push(segment);
      group.liveBytes += this.liveBytes[segment];
      if (segment === this.newest) group.filledBytes -= this.newestEnd - this.newestTop;
    }
    return [...groups.values()].flatMap((group) =>
      group.liveBytes < group.filledBytes * EVACUATE_BELOW_FILL ? group.segments : [],
    );
  }

  private setCompactionTrigger(): void {
    const fill = this.owner.compactBelowFill ?? COMPACT_BELOW_FILL;
    // A fraction would change the shape of every heap, and V8 would compile every command again.
    this.compactBelowBytes = Math.floor((this.reservedBytes - this.newestEnd) * fill) - TOLERATED_WASTE_BYTES;
  }

  private move(ref: Ref, oldSizeBytes: number, newSizeBytes: number): Ref {
    const moved = this.allocate(newSizeBytes);
    const keptBytes = Math.min(oldSizeBytes, newSizeBytes);
    copyBytes(this.blockOf(moved), offsetOf(moved), this.blockOf(ref), offsetOf(ref), keptBytes);
    if (this.marks?.delete(ref)) this.marks.add(moved);
    this.free(ref, oldSizeBytes);
    return moved;
  }

  private takeChunk(capacity: number): Ref {
    const { freeLists } = this;
    if (freeLists !== undefined) {
      const sizeClass = classOf(capacity);
      const ref = freeLists[sizeClass];
      if (ref !== NO_REF) {
        freeLists[sizeClass] = this.blockOf(ref).view.getInt32(offsetOf(ref), true) as Ref;
        return ref;
      }
    }
    if (this.newestTop + capacity > this.newestEnd) this.startSegment(capacity);
    const ref = (this.newest << OFFSET_BITS) | (this.newestTop >>> 3);
    this.newestTop += capacity;
    return ref as Ref;
  }

  /** Segments grow with the heap, so that a small one stays small. Each holds a whole number of the chunk in demand. */
  private startSegment(capacity: number): void {
    const wantedBytes = this.segments.length === 1 ? this.firstSegmentBytes : this.usedBytes / 4;
    const limitedBytes = Math.min(Math.max(wantedBytes, MIN_SEGMENT_BYTES, capacity), MAX_SEGMENT_BYTES);
    const sizeBytes = (Math.floor(limitedBytes / capacity) * capacity) | 0;
    const isLarge = this.usedBytes >= SLABS_FROM_BYTES;
    if (isLarge) this.slabs ??= new Slabs();
    this.newest = this.takeSegment(sizeBytes, isLarge ? this.slabs : undefined) >>> OFFSET_BITS;
    this.newestTop = 0;
    this.newestEnd = sizeBytes;
    this.setCompactionTrigger();
  }

  private takeSegment(sizeBytes: number, slabs?: Slabs): Ref {
    if (this.vacantSegments.length === 0 && this.segments.length === MAX_SEGMENTS) {
      throw new OutOfMemoryError("a heap cannot have more segments");
    }
    const block = slabs?.carve(sizeBytes) ?? allocateBlock(sizeBytes);
    const segment = this.vacantSegments.pop() ?? this.segments.length;
    this.segments[segment] = block;
    this.liveBytes[segment] = 0;
    this.reservedBytes += sizeBytes;
    this.memory.reservedBytes += sizeBytes;
    return (segment << OFFSET_BITS) as Ref;
  }

  private dropSegment(segment: number): void {
    const sizeBytes = this.slabs?.drop(this.segments[segment]) ?? this.segments[segment].bytes.length;
    this.segments[segment] = EMPTY_BLOCK;
    this.vacantSegments.push(segment);
    if (this.evacuating !== undefined) this.evacuating[segment] = 0;
    this.reservedBytes -= sizeBytes;
    this.memory.reservedBytes -= sizeBytes;
    this.memory.garbageBytes += sizeBytes;
    this.setCompactionTrigger();
  }
}
