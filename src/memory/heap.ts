/*
 * The allocator. Each database and each large value has a heap of its own, whose segments are pages of the pool. So
 * dropping, copying or measuring one never visits its members, and the pool can move it without its knowing.
 *
 *   Ref:  | segment: 15 bits | offset in 8-byte units: 17 bits |      0 is no allocation
 *
 * Sizes are rounded up to a class. A request takes a freed chunk of its class, or else the next
 * bytes of the newest segment. Chunks have no header: the owner passes the size back to `free`.
 *
 * Random deletes leave no segment empty, so a heap with much waste is compacted: its sparse
 * segments stop taking allocations, the owner passes every reference it holds through `relocate`,
 * and each of those segments is dropped as its last chunk leaves.
 *
 * A snapshot's clone shares the segments. Nothing tells a write from a read, so a command that has opened a key for a
 * change gets each segment to itself as it first asks for the block.
 */
import { type Block, copyBytes, EMPTY_BLOCK, OutOfMemoryError } from "./block.ts";
import { Evacuation, type Segment } from "./evacuation.ts";
import { Marks } from "./marks.ts";
import type { Memory } from "./memory.ts";
import { NO_REF, OFFSET_BITS, offsetOf, type Ref } from "./ref.ts";

export { NO_REF, offsetOf, type Ref };

const MAX_SEGMENTS = 1 << (32 - OFFSET_BITS);
const MIN_SEGMENT_BYTES = 2048;
const MAX_SEGMENT_BYTES = 8 << OFFSET_BITS;
/** Anything larger gets a segment to itself. */
export const MAX_CHUNK_BYTES = MAX_SEGMENT_BYTES / 8;
/** A new segment is this share of the heap, which bounds the room that is never used. */
const GROWTH = 1 / 16;
/** Classes are 8 bytes apart up to here, and a sixteenth of a doubling apart beyond. */
const FINE_BYTES = 512;
const CLASS_COUNT = 193;

/** A record's end is often on the next cache line. */
const SECOND_LOAD_BYTES = 56;

const COMPACT_BELOW_FILL = 0.8;
/** Near a memory limit. */
const TIGHTEN_BELOW_FILL = 0.97;
const TOLERATED_WASTE_BYTES = 4096;
/** What moves is there twice until its segment is empty. */
const MIN_MOVED_BYTES = 4 * MAX_SEGMENT_BYTES;
const MOVED_SHARE = 1 / 32;
const SWEEP_STEP_CHUNKS = 1024;

/** The bytes that a request really takes. */
export function capacityOf(sizeBytes: number): number {
  const stepMask = sizeBytes <= FINE_BYTES ? 7 : (1 << (27 - Math.clz32(sizeBytes - 1))) - 1;
  return (sizeBytes + stepMask) & ~stepMask;
}

function classOf(capacity: number): number {
  if (capacity <= FINE_BYTES) return capacity >>> 3;
  const stepBits = 27 - Math.clz32(capacity - 1);
  return (stepBits << 4) + (capacity >>> stepBits) - 32;
}

export interface HeapOwner {
  /** An owner whose allocations are dear to move may let more waste build up than COMPACT_BELOW_FILL does. */
  readonly compactBelowFill?: number;
  /** All its allocations are one table's. That empties one segment after another, so a compaction needs no room. */
  readonly relocatesInOrder?: boolean;
  /**
   * Passes a bounded number of its references through `Heap.relocate`, starting at `cursor`.
   * Returns the cursor to go on from, or 0 when all have been seen. Commands run between steps.
   */
  relocateFrom(cursor: number): number;
}

export class Heap {
  /** Live chunks, indexes and `charge`d bytes. */
  usedBytes = 0;
  /** Allocations that someone has yet to visit. A mark moves with its allocation, and goes when that is freed. */
  marks: Marks | undefined = undefined;
  /** While a compaction runs. */
  evacuation: Evacuation | undefined = undefined;
  private segments: Block[] = [EMPTY_BLOCK];
  /** Whether a snapshot's clone may share pages with it. */
  private isShared = true;
  /** Of a snapshot's clone. */
  private original: Heap | undefined = undefined;
  private isReleased = false;
  private liveBytes: number[] = [0];
  private vacantSegments: number[] = [];
  private indexes: Set<Block> | undefined = undefined;
  private chargedBytes = 0;
  /** The first free chunk of each class; each free chunk starts with the next one's reference. */
  private freeLists: Ref[] | undefined = undefined;
  private newest = 0;
  private newestTop = 0;
  private newestEnd = 0;
  /** What its segments have besides live chunks and the newest one's room. */
  private wasteBytes = 0;
  /** Waste that compaction has failed to remove, and does not try again for. */
  private stubbornBytes = 0;
  private nextWasteCheckBytes = TOLERATED_WASTE_BYTES;

  /** `firstSegmentBytes` spares a collection of known size a series of tiny segments. */
  constructor(
    readonly memory: Memory,
    private readonly owner: HeapOwner,
    private readonly firstSegmentBytes = MIN_SEGMENT_BYTES,
  ) {
    // V8 takes a field that has never changed for a constant, and the first snapshot would discard all code that uses it.
    this.isShared = false;
  }

  hasSegmentOf(ref: Ref): boolean {
    return ref >>> OFFSET_BITS < this.segments.length;
  }

  /** Ask again in each command. One read beyond the segments would slow it for every caller. */
  blockOf(ref: Ref): Block {
    const block = this.segments[ref >>> OFFSET_BITS];
    if (this.isShared) this.reach(block);
    return block;
  }

  /** Queues the start of an allocation for `memory.loads.run()`. */
  prefetch(ref: Ref): void {
    const { view, bytes } = this.segments[ref >>> OFFSET_BITS];
    const offset = offsetOf(ref);
    this.memory.loads.add(view, offset, Math.min(offset + SECOND_LOAD_BYTES, bytes.length - 1));
  }

  /** Loads the starts of many allocations now, so that their cache misses overlap. */
  touchAll(refs: ArrayLike<number>, first: number, end = refs.length): void {
    for (let at = first; at < end; at++) this.prefetch(refs[at] as Ref);
    this.memory.loads.run();
  }

  /** The contents are unspecified. Nothing else moves. */
  allocate(sizeBytes: number): Ref {
    const capacity = capacityOf(sizeBytes);
    const ref = capacity > MAX_CHUNK_BYTES ? this.takeSegment(capacity) : this.takeChunk(capacity);
    this.liveBytes[ref >>> OFFSET_BITS] += capacity;
    this.count(capacity);
    return ref;
  }

  free(ref: Ref, sizeBytes: number): void {
    const capacity = capacityOf(sizeBytes);
    const segment = ref >>> OFFSET_BITS;
    this.marks?.delete(ref);
    this.liveBytes[segment] -= capacity;
    this.count(-capacity);
    this.wasteBytes += capacity;
    if (capacity > MAX_CHUNK_BYTES) this.dropSegment(segment);
    else if (this.isEvacuating(ref)) this.leave(ref, this.evacuation as Evacuation);
    else {
      this.enlist(ref, classOf(capacity));
      if (this.wasteBytes > this.nextWasteCheckBytes) this.checkWaste();
    }
  }

  /** Keeps the leading bytes. The result is `ref` itself while the size stays in its class. */
  resize(ref: Ref, oldSizeBytes: number, newSizeBytes: number): Ref {
    return capacityOf(oldSizeBytes) === capacityOf(newSizeBytes) ? ref : this.move(ref, oldSizeBytes, newSizeBytes);
  }

  /** Fails now if that `resize` would, for an owner that has to rearrange the bytes before it. */
  prepareResize(oldSizeBytes: number, newSizeBytes: number): void {
    const capacity = capacityOf(newSizeBytes);
    if (capacity === capacityOf(oldSizeBytes) || capacity > MAX_CHUNK_BYTES) return;
    const hasFreeChunk = (this.freeLists?.[classOf(capacity)] ?? NO_REF) !== NO_REF;
    if (!hasFreeChunk && this.newestTop + capacity > this.newestEnd) this.startSegment(capacity);
  }

  /** Whether the running compaction wants this allocation moved. */
  isEvacuating(ref: Ref): boolean {
    return this.evacuation?.empties(ref >>> OFFSET_BITS) === true;
  }

  /** Moves an allocation out of a segment that is being emptied, and returns its reference either way. */
  relocate(ref: Ref, sizeBytes: number): Ref {
    return this.isEvacuating(ref) ? this.move(ref, sizeBytes, sizeBytes) : ref;
  }

  /** A zeroed page outside the segments, which needs no reference to reach. Its holder calls `own` before a change. */
  addIndex(sizeBytes: number): Block {
    const block = this.keepIndex(this.memory.pool.takeZeroed(sizeBytes));
    this.count(sizeBytes);
    return block;
  }

  /** For a clone: its own of an index of the heap that it was made from. */
  cloneIndex(block: Block): Block {
    const { pool } = this.memory;
    return this.keepIndex(this.original === undefined ? pool.takeCopy(block) : pool.share(block));
  }

  dropIndex(block: Block): void {
    this.indexes?.delete(block);
    this.count(-block.bytes.length);
    this.memory.pool.give(block);
  }

  own(block: Block): void {
    if (this.isShared) this.memory.pool.separate(block);
  }

  /** Counts memory that the owner holds outside the pool. */
  charge(sizeBytes: number): void {
    this.usedBytes += sizeBytes;
    this.chargedBytes += sizeBytes;
    this.memory.charge(sizeBytes);
  }

  refund(sizeBytes: number): void {
    // Negating 0 would give -0, which turns the counts into doubles and has V8 discard all code that uses them.
    this.charge(0 - sizeBytes);
    this.memory.abandon(sizeBytes);
  }

  /** Gives all its pages back. They stay readable until the running command ends. */
  release(): void {
    const { memory, original } = this;
    memory.usedBytes -= this.usedBytes;
    memory.chargedBytes -= this.chargedBytes;
    memory.abandon(this.chargedBytes);
    this.usedBytes = this.chargedBytes = this.wasteBytes = 0;
    this.isReleased = true;
    this.withdraw();
    for (const block of this.segments) if (block !== EMPTY_BLOCK) memory.pool.give(block);
    for (const block of this.indexes ?? []) memory.pool.give(block);
    if (original === undefined) return;
    original.isShared = false;
    original.checkWaste();
  }

  /** A copy in which every reference means the same. It counts what was `charge`d, and the indexes, as its own. */
  clone(memory: Memory, owner: HeapOwner): Heap {
    const copy = new Heap(memory, owner);
    const shares = this.memory.sharesWith(memory);
    try {
      for (const [index, block] of this.segments.entries()) {
        if (block === EMPTY_BLOCK) copy.segments[index] = block;
        else if (shares) copy.segments[index] = memory.pool.share(block);
        else copy.segments[index] = memory.pool.takeCopy(block, index === this.newest ? this.newestTop : undefined);
      }
    } catch (error) {
      copy.release();
      throw error;
    }
    copy.liveBytes = this.liveBytes.slice();
    copy.vacantSegments = this.vacantSegments.slice();
    copy.freeLists = this.freeLists?.slice();
    copy.newest = this.newest;
    copy.newestTop = this.newestTop;
    copy.newestEnd = this.newestEnd;
    copy.wasteBytes = this.wasteBytes;
    copy.charge(this.chargedBytes);
    copy.count(this.usedBytes - this.chargedBytes);
    if (shares) {
      copy.original = this;
      this.isShared = true;
    }
    return copy;
  }

  /** Tells whether more steps are needed. */
  compactStep(): boolean {
    // Moving its chunks would copy every page. It asks again when the snapshot lets go.
    if (this.isShared) return this.withdraw();
    const evacuation = this.evacuation ?? this.beginEvacuation();
    if (evacuation.unswept.length > 0) return this.sweep(evacuation);
    evacuation.cursor = this.owner.relocateFrom(evacuation.cursor);
    if (evacuation.cursor !== 0) return true;
    this.evacuation = undefined;
    this.memory.garbageBytes += evacuation.found?.sizeBytes ?? 0;
    this.stubbornBytes = evacuation.hasPaid ? 0 : this.wasteBytes;
    this.withdraw();
    this.checkWaste();
    return false;
  }

  private count(sizeBytes: number): void {
    this.usedBytes += sizeBytes;
    this.memory.usedBytes += sizeBytes;
  }

  private reach(block: Block): void {
    if (this.memory.isChanging) this.memory.pool.separate(block);
  }

  private keepIndex(block: Block): Block {
    this.indexes ??= new Set();
    this.indexes.add(block);
    return block;
  }

  /** Asks for compaction if it is due, and notes how much waste is worth another look. */
  private checkWaste(): void {
    if (this.isReleased) return;
    const { memory, evacuation } = this;
    const wasteBytes = this.wasteBytes + this.excessRoomBytes;
    const fill = this.owner.compactBelowFill ?? COMPACT_BELOW_FILL;
    if (wasteBytes > this.wasteAt(fill) || (evacuation !== undefined && wasteBytes > 0)) memory.fragmented.add(this);
    if (wasteBytes > this.wasteAt(TIGHTEN_BELOW_FILL)) memory.loose.add(this);
    // A fraction would change the shape of every heap, and V8 would compile every command again.
    this.nextWasteCheckBytes = this.wasteBytes + Math.floor(this.usedBytes / 256) + TOLERATED_WASTE_BYTES / 4;
  }

  /** The newest segment's room beyond what a heap of this size would be given, after it has shrunk. */
  private get excessRoomBytes(): number {
    const excessBytes = this.newestEnd - this.newestTop - this.usedBytes * GROWTH - MAX_CHUNK_BYTES;
    return Math.max(Math.floor(excessBytes), 0);
  }

  private wasteAt(fill: number): number {
    return this.usedBytes / fill - this.usedBytes + this.stubbornBytes + TOLERATED_WASTE_BYTES;
  }

  private withdraw(): false {
    this.memory.fragmented.delete(this);
    this.memory.loose.delete(this);
    return false;
  }

  private beginEvacuation(): Evacuation {
    const { segments, liveBytes, usedBytes, wasteBytes } = this;
    const candidates: Segment[] = [];
    for (const [index, { bytes }] of segments.entries()) {
      const filledBytes = index === this.newest ? this.newestTop + this.excessRoomBytes : bytes.length;
      candidates.push({ index, liveBytes: liveBytes[index], wasteBytes: filledBytes - liveBytes[index] });
    }
    const isInOrder = this.owner.relocatesInOrder === true && usedBytes > MIN_MOVED_BYTES;
    const evacuation = new Evacuation(candidates, isInOrder ? Infinity : MIN_MOVED_BYTES + usedBytes * MOVED_SHARE);
    if (isInOrder) evacuation.found = new Marks();
    if (evacuation.empties(this.newest)) this.closeNewest();
    this.evacuation = evacuation;
    this.memory.fragmented.add(this);
    // Free lists thread through every segment. Where few holes are left in the others, they wait for a later pass.
    if (evacuation.wasteBytes < wasteBytes * 0.9) evacuation.unswept = this.freeLists ?? [];
    this.freeLists = undefined;
    if (evacuation.unswept.length === 0) this.dropEmptied(evacuation);
    return evacuation;
  }

  /** Puts some of the old free chunks back on the lists. */
  private sweep(evacuation: Evacuation): true {
    const { unswept } = evacuation;
    for (let left = SWEEP_STEP_CHUNKS; left > 0 && unswept.length > 0; left--) {
      const sizeClass = unswept.length - 1;
      const ref = unswept[sizeClass];
      if (ref === NO_REF) unswept.pop();
      else {
        unswept[sizeClass] = this.nextFree(ref);
        if (!this.isEvacuating(ref)) this.enlist(ref, sizeClass);
      }
    }
    if (unswept.length === 0) this.dropEmptied(evacuation);
    return true;
  }

  private dropEmptied(evacuation: Evacuation): void {
    for (const [segment, liveBytes] of this.liveBytes.entries()) {
      if (liveBytes === 0 && evacuation.empties(segment)) this.dropSegment(segment);
    }
  }

  /** A chunk has gone from a segment that is being emptied. */
  private leave(ref: Ref, evacuation: Evacuation): void {
    const segment = ref >>> OFFSET_BITS;
    evacuation.found?.delete(ref);
    if (this.liveBytes[segment] === 0 && evacuation.unswept.length === 0) this.dropSegment(segment);
  }

  private enlist(ref: Ref, sizeClass: number): void {
    this.freeLists ??= new Array<Ref>(CLASS_COUNT).fill(NO_REF);
    this.blockOf(ref).view.setInt32(offsetOf(ref), this.freeLists[sizeClass], true);
    this.freeLists[sizeClass] = ref;
  }

  private nextFree(ref: Ref): Ref {
    return this.blockOf(ref).view.getInt32(offsetOf(ref), true) as Ref;
  }

  private move(ref: Ref, oldSizeBytes: number, newSizeBytes: number): Ref {
    const moved = this.allocate(newSizeBytes);
    const keptBytes = Math.min(oldSizeBytes, newSizeBytes);
    copyBytes(this.blockOf(moved), offsetOf(moved), this.segments[ref >>> OFFSET_BITS], offsetOf(ref), keptBytes);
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
        freeLists[sizeClass] = this.nextFree(ref);
        this.wasteBytes -= capacity;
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
    const wantedBytes = this.segments.length === 1 ? this.firstSegmentBytes : this.usedBytes * GROWTH;
    const limitedBytes = Math.min(Math.max(wantedBytes, MIN_SEGMENT_BYTES, capacity), MAX_SEGMENT_BYTES);
    const sizeBytes = (Math.floor(limitedBytes / capacity) * capacity) | 0;
    const segment = this.takeSegment(sizeBytes) >>> OFFSET_BITS;
    this.closeNewest();
    this.newest = segment;
    this.newestEnd = sizeBytes;
    this.checkWaste();
  }

  private closeNewest(): void {
    this.wasteBytes += this.newestEnd - this.newestTop;
    if (this.evacuation !== undefined) this.evacuation.lostBytes += this.newestEnd - this.newestTop;
    this.newest = this.newestTop = this.newestEnd = 0;
  }

  private takeSegment(sizeBytes: number): Ref {
    if (this.vacantSegments.length === 0 && this.segments.length === MAX_SEGMENTS) {
      throw new OutOfMemoryError("a heap cannot have more segments");
    }
    const block = this.memory.pool.take(sizeBytes);
    const segment = this.vacantSegments.pop() ?? this.segments.length;
    this.segments[segment] = block;
    this.liveBytes[segment] = 0;
    return (segment << OFFSET_BITS) as Ref;
  }

  private dropSegment(segment: number): void {
    this.wasteBytes -= this.segments[segment].bytes.length;
    this.memory.pool.give(this.segments[segment]);
    this.segments[segment] = EMPTY_BLOCK;
    this.vacantSegments.push(segment);
    this.evacuation?.forget(segment);
    this.nextWasteCheckBytes = Math.min(this.nextWasteCheckBytes, this.wasteBytes + TOLERATED_WASTE_BYTES);
  }
}
