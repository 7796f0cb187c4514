/*
 * A hash table that is one run of bytes, up to 64 KB, so that it fits in its key's entry and needs no object.
 *
 *   | 0xFFFF | count: 2 | capacity: 2 | dead bytes: 2 | multiplier: 4 | hole: 2 | unused: 2 | slots | order, if it has one | records |
 *
 *   slot:    | record's index: 2 | top half of its position: 2 |        all zeros for an empty slot
 *   hole:    | the previous hole's index: 2 | its own size: 2 | ...
 *   record:  | owner's header: keyOffset bytes | prefixed key | owner's payload |
 *
 * Positions and cursors are as in `Table`, so a scan goes on when the records move to one with the same multiplier.
 * A removed record leaves a hole of dead bytes. A new one takes the latest hole if it fits there, and is appended if not.
 * Enough dead bytes cause a rebuild.
 * The order is the owner's to keep: an array of record indexes, which a rebuild carries over.
 */

import { allocateBlock, type Block, copyBytes, moveBytes, OutOfMemoryError } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import type { Memory } from "../memory/memory.ts";
import { CACHE_LINE_BYTES } from "../memory/prefetcher.ts";
import { prefixedEquals, readPrefixed, writePrefixed } from "../memory/prefixed.ts";

/** Where a small table lives. */
export interface Room {
  readonly memory: Memory;
  readonly packed: Bytes;
  resize(length: number): void;
}

/** Stands for no record. */
export const NO_INDEX = 0;

const MARK = 0xffff;
const COUNT = 2;
const CAPACITY = 4;
const DEAD = 6;
const MULTIPLIER = 8;
const HOLE = 12;
const HEADER_BYTES = 16;
const HOLE_SIZE = 2;
const MIN_HOLE_BYTES = 4;
const SLOT_BYTES = 4;
const ORDER_BYTES = 2;
const TAG_COUNT = 0x10000;
const INDEX_MASK = 0xffff;
const MAX_BYTES = 0xfffe;

const WARMED_BYTES_PER_RECORD = 4 * CACHE_LINE_BYTES;

const MAX_LOAD = 0.8;
/** The load after a rebuild. */
const NEW_LOAD = 0.58;
const MIN_LOAD = 0.25;
const MAX_DEAD_SHARE = 1 / 4;
/** A table that a rebuild would leave fuller than this has outgrown the form. */
const MAX_REBUILT_BYTES = MAX_BYTES * 0.9;

/** Holds the old bytes during a rebuild. Its pages cost nothing until they are touched. */
const old = allocateBlock(MAX_BYTES);
/** The record indexes of one step of a scan. */
const gathered = new Uint16Array(Math.ceil(MAX_BYTES / SLOT_BYTES));

export function isSmallTable({ block, start, length }: Bytes): boolean {
  return length >= HEADER_BYTES && block.view.getUint16(start, true) === MARK;
}

const capacityFor = (count: number): number => Math.ceil((count + 1) / NEW_LOAD);

/** A view of the table in a room. A record's index is its distance from the start of the packed bytes. */
export class SmallTable {
  private readonly key = new Bytes();
  private readonly bytesPerSlot: number;

  constructor(
    private readonly room: Room,
    private readonly keyOffset: number,
    /** Returns the offset after the record at `at`. */
    private readonly skipRecord: (block: Block, at: number) => number,
    private readonly hasOrder = false,
  ) {
    this.bytesPerSlot = SLOT_BYTES + (hasOrder ? ORDER_BYTES : 0);
  }

  get size(): number {
    return this.field(COUNT);
  }

  get multiplier(): number {
    const { block, start } = this.room.packed;
    return block.view.getInt32(start + MULTIPLIER, true);
  }

  /** The offset of the order in the room's block. */
  get orderStart(): number {
    return this.room.packed.start + HEADER_BYTES + this.field(CAPACITY) * SLOT_BYTES;
  }

  /** Whether so many records, of so many bytes in all, may be a small table. */
  fits(count: number, recordBytes: number): boolean {
    return this.recordsIndex(capacityFor(count)) + recordBytes <= MAX_REBUILT_BYTES;
  }

  /**
   * Makes the room a table of these records, in this order. They must fit, and be in other memory.
   * Returns NO_INDEX, or a record that repeats an earlier one's key, which leaves the table unfit for use.
   */
  build(records: Block, recordBytes: number, count: number): number {
    const { room } = this;
    const capacity = capacityFor(count);
    const first = this.recordsIndex(capacity);
    this.format(capacity, first + recordBytes, room.memory.random.int32() | 1);
    const { block, start, end } = room.packed;
    copyBytes(block, start + first, records, 0, recordBytes);
    this.setField(COUNT, count);
    for (let at = start + first, rank = 0; at < end; at = this.skipRecord(block, at), rank++) {
      const key = this.keyAt(at - start, this.key);
      const tag = this.tagOf(key);
      const slotAt = this.search(key, tag);
      if (block.view.getInt32(slotAt, true) !== 0) return at - start;
      block.view.setInt32(slotAt, (tag << 16) | (at - start), true);
      if (this.hasOrder) block.view.setUint16(this.orderStart + rank * ORDER_BYTES, at - start, true);
    }
    return NO_INDEX;
  }

  keyAt(index: number, into: Bytes): Bytes {
    const { block, start } = this.room.packed;
    return readPrefixed(block, start + index + this.keyOffset, into);
  }

  find(key: Bytes): number {
    return this.room.packed.block.view.getUint16(this.search(key, this.tagOf(key)), true);
  }

  /** Loads all its bytes in order, if that is quicker than missing the cache on so many records. */
  warmFor(recordCount: number): void {
    const { memory, packed } = this.room;
    if (recordCount * WARMED_BYTES_PER_RECORD < packed.length) return;
    const { bytes } = packed.block;
    let checksum = 0;
    for (let at = packed.start, { end } = packed; at < end; at += CACHE_LINE_BYTES) checksum ^= bytes[at];
    memory.loads.checksum = checksum;
  }

  /** Makes sure that one more record of this size can be appended. False if it has outgrown the form. Records may move. */
  prepare(recordBytes: number): boolean {
    const count = this.size + 1;
    const { length } = this.room.packed;
    const hasSlot = count <= this.field(CAPACITY) * MAX_LOAD;
    if (hasSlot && length + recordBytes <= MAX_BYTES && this.field(DEAD) <= length * MAX_DEAD_SHARE) return true;
    if (!this.fits(count, this.liveBytes + recordBytes)) return false;
    this.rebuild(capacityFor(count));
    return true;
  }

  /** After `prepare`: adds a record for a key that is absent, and writes the key into it. */
  add(key: Bytes, recordBytes: number): number {
    const { packed } = this.room;
    let index = this.field(HOLE);
    if (index !== NO_INDEX && this.field(index + HOLE_SIZE) >= recordBytes) {
      this.setField(HOLE, this.field(index));
      this.setField(DEAD, this.field(DEAD) - recordBytes);
    } else {
      index = packed.length;
      this.room.resize(index + recordBytes);
    }
    writePrefixed(packed.block, packed.start + index + this.keyOffset, key);
    this.link(this.tagOf(key), index);
    this.setField(COUNT, this.size + 1);
    return index;
  }

  /** Replaces `removed` bytes at `at` in a record by `inserted` unspecified ones. To grow, it needs `prepare` first. */
  splice(index: number, key: Bytes, at: number, removed: number, inserted: number): number {
    const { packed } = this.room;
    const oldBytes = this.sizeAt(index);
    const target = inserted > removed ? packed.length : index;
    if (target !== index) this.room.resize(target + oldBytes + inserted - removed);
    const { block, start } = packed;
    moveBytes(block, start + target + at + inserted, start + index + at + removed, oldBytes - at - removed);
    this.setField(DEAD, this.field(DEAD) + (target === index ? removed - inserted : oldBytes));
    if (target === index) return index;
    copyBytes(block, start + target, block, start + index, at);
    block.view.setUint16(this.offsetOfSlot(this.slotOf(key, index)), target, true);
    return target;
  }

  /** No other record moves, until `shrink`. */
  remove(index: number, key = this.keyAt(index, this.key)): void {
    const { view } = this.room.packed.block;
    const capacity = this.field(CAPACITY);
    const slots = this.offsetOfSlot(0);
    let gap = this.slotOf(key, index);
    // Later entries of the run move back into the gap, so there are no tombstones.
    for (let slot = nextOf(gap, capacity); ; slot = nextOf(slot, capacity)) {
      const word = view.getInt32(slots + slot * SLOT_BYTES, true);
      if (word === 0) break;
      if (between(homeOf(word >>> 16, capacity), slot, capacity) < between(gap, slot, capacity)) continue;
      view.setInt32(slots + gap * SLOT_BYTES, word, true);
      gap = slot;
    }
    view.setInt32(slots + gap * SLOT_BYTES, 0, true);
    this.setField(COUNT, this.size - 1);
    const sizeBytes = this.sizeAt(index);
    this.setField(DEAD, this.field(DEAD) + sizeBytes);
    if (sizeBytes < MIN_HOLE_BYTES) return;
    this.setField(index, this.field(HOLE));
    this.setField(index + HOLE_SIZE, sizeBytes);
    this.setField(HOLE, index);
  }

  /** After removals: gives memory back if much is unused. The table is right at its old size too, so it never fails. */
  shrink(): void {
    const { size } = this;
    const isSparse = size + 1 < this.field(CAPACITY) * MIN_LOAD;
    if (size === 0 || (!isSparse && this.field(DEAD) <= this.room.packed.length * MAX_DEAD_SHARE)) return;
    try {
      this.rebuild(Math.min(capacityFor(size), this.field(CAPACITY)));
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
    }
  }

  /** Appends about `count` records from `cursor` on. Returns the next cursor, which is 0 at the end. */
  scan(cursor: number, count: number, found: number[]): number {
    const enough = found.length + count;
    let from = cursor >>> 16;
    while (from < TAG_COUNT && found.length < enough) {
      const to = Math.min(from + Math.ceil(((enough - found.length) * TAG_COUNT) / this.size), TAG_COUNT);
      this.collect(from, to, found);
      from = to;
    }
    return (from % TAG_COUNT) * TAG_COUNT;
  }

  /** The table must not be empty. */
  random(): number {
    const { memory, packed } = this.room;
    for (;;) {
      const index = packed.block.view.getUint16(this.offsetOfSlot(memory.random.below(this.field(CAPACITY))), true);
      if (index !== NO_INDEX) return index;
    }
  }

  private get liveBytes(): number {
    return this.room.packed.length - this.recordsIndex(this.field(CAPACITY)) - this.field(DEAD);
  }

  private field(at: number): number {
    const { block, start } = this.room.packed;
    return block.view.getUint16(start + at, true);
  }

  private setField(at: number, value: number): void {
    const { block, start } = this.room.packed;
    block.view.setUint16(start + at, value, true);
  }

  private recordsIndex(capacity: number): number {
    return HEADER_BYTES + capacity * this.bytesPerSlot;
  }

  private offsetOfSlot(slot: number): number {
    return this.room.packed.start + HEADER_BYTES + slot * SLOT_BYTES;
  }

  private sizeAt(index: number): number {
    const { block, start } = this.room.packed;
    return this.skipRecord(block, start + index) - start - index;
  }

  private tagOf(key: Bytes): number {
    return Math.imul(this.room.memory.hasher.hash(key), this.multiplier) >>> 16;
  }

  /** The offset of the slot that has the key, or else of the empty one that would. */
  private search(key: Bytes, tag: number): number {
    const { block, start } = this.room.packed;
    const capacity = block.view.getUint16(start + CAPACITY, true);
    for (let slot = homeOf(tag, capacity); ; slot = nextOf(slot, capacity)) {
      const at = start + HEADER_BYTES + slot * SLOT_BYTES;
      const word = block.view.getInt32(at, true);
      if (word === 0) return at;
      if (word >>> 16 === tag && prefixedEquals(block, start + (word & INDEX_MASK) + this.keyOffset, key)) return at;
    }
  }

  private slotOf(key: Bytes, index: number): number {
    return this.probe(this.tagOf(key), index);
  }

  /** The slot that holds `index`, or with NO_INDEX the first empty one. */
  private probe(tag: number, index: number): number {
    const { view } = this.room.packed.block;
    const capacity = this.field(CAPACITY);
    const slots = this.offsetOfSlot(0);
    let slot = homeOf(tag, capacity);
    while (view.getUint16(slots + slot * SLOT_BYTES, true) !== index) slot = nextOf(slot, capacity);
    return slot;
  }

  private link(tag: number, index: number): void {
    this.room.packed.block.view.setInt32(this.offsetOfSlot(this.probe(tag, NO_INDEX)), (tag << 16) | index, true);
  }

  /** Appends the records whose tags are in [from, to). */
  private collect(from: number, to: number, found: number[]): void {
    const { view } = this.room.packed.block;
    const capacity = this.field(CAPACITY);
    const slots = this.offsetOfSlot(0);
    let slot = homeOf(from, capacity);
    const homeCount = homeOf(to - 1, capacity) - slot + 1;
    let count = 0;
    // Whether a slot is in use cannot be predicted, so each is copied, and only counting decides which stay.
    for (let seen = 1; seen <= capacity; seen++, slot = nextOf(slot, capacity)) {
      const word = view.getInt32(slots + slot * SLOT_BYTES, true);
      if (seen >= homeCount && word === 0) break;
      gathered[count] = word;
      count += +(word !== 0) & +((((word >>> 16) - from) & INDEX_MASK) < to - from);
    }
    for (let at = 0; at < count; at++) found.push(gathered[at]);
  }

  private format(capacity: number, length: number, multiplier: number): void {
    this.room.resize(length);
    const { block, start } = this.room.packed;
    block.bytes.fill(0, start, start + HEADER_BYTES + capacity * SLOT_BYTES);
    block.view.setUint16(start, MARK, true);
    block.view.setInt32(start + MULTIPLIER, multiplier, true);
    this.setField(CAPACITY, capacity);
  }

  /** Drops the dead bytes. If there is no memory for that, nothing has changed. */
  private rebuild(capacity: number): void {
    const { size, liveBytes, multiplier, hasOrder } = this;
    const { packed } = this.room;
    const oldCapacity = this.field(CAPACITY);
    const isDense = this.field(DEAD) === 0;
    const [oldFirst, first] = [this.recordsIndex(oldCapacity), this.recordsIndex(capacity)];
    packed.copyTo(old, 0);
    this.format(capacity, first + liveBytes, multiplier);
    const { block, start } = packed;
    if (isDense) copyBytes(block, start + first, old, oldFirst, liveBytes);
    for (let slot = 0, top = first; slot < oldCapacity; slot++) {
      const word = old.view.getInt32(HEADER_BYTES + slot * SLOT_BYTES, true);
      const oldIndex = word & INDEX_MASK;
      if (word === 0) continue;
      const index = isDense ? oldIndex - oldFirst + first : top;
      if (!isDense) {
        top += this.skipRecord(old, oldIndex) - oldIndex;
        copyBytes(block, start + index, old, oldIndex, top - index);
      }
      this.link(word >>> 16, index);
      // The old record now tells the order where it went.
      if (hasOrder) old.view.setUint16(oldIndex, index, true);
    }
    const { orderStart } = this;
    for (let rank = 0; hasOrder && rank < size; rank++) {
      const oldIndex = old.view.getUint16(HEADER_BYTES + oldCapacity * SLOT_BYTES + rank * ORDER_BYTES, true);
      block.view.setUint16(orderStart + rank * ORDER_BYTES, old.view.getUint16(oldIndex, true), true);
    }
    this.setField(COUNT, size);
  }
}

const homeOf = (tag: number, capacity: number): number => (tag * capacity) >>> 16;
const nextOf = (slot: number, capacity: number): number => (slot + 1 === capacity ? 0 : slot + 1);
const between = (from: number, to: number, capacity: number): number => to - from + (to < from ? capacity : 0);
