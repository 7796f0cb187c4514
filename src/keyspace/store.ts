import { Bytes } from "../memory/bytes.ts";
import { Heap, type HeapOwner, offsetOf, type Ref } from "../memory/heap.ts";
import type { Memory } from "../memory/memory.ts";
import { CACHE_LINE_BYTES } from "../memory/prefetcher.ts";
import { PORTABLE_VERSION } from "../rdb/format.ts";
import { DeadlineIndex } from "../structures/deadline-index.ts";
import { slotOfKey } from "../structures/key-slot.ts";
import { SlotIndex } from "../structures/slot-index.ts";
import { Table } from "../structures/table.ts";
import { type LargeValue, VALUE_TYPES, type ValueType } from "../types/value.ts";
import { Annex } from "./annex.ts";
import type { Entry } from "./entry.ts";
import { EntryFlag, KEY_OFFSET, LARGE, LARGE_INDEX_BYTES, storedEntrySize, VALUE_LENGTH_OFFSET } from "./layout.ts";

const MAX_PREFETCHED_BYTES = 512;

/** A snapshot that is walking a store. */
export interface SnapshotWriter {
  /** Saves an entry as it is now. Called at most once for each entry, and never for one made since the start. */
  save(entry: Entry): void;
}

/** The contents of a database. SWAPDB and a flush replace stores whole, and a snapshot may keep a replaced one. */
export class Store implements HeapOwner {
  readonly relocatesInOrder = true;
  heap: Heap;
  table: Table;
  deadlines: DeadlineIndex;
  /** Only in a cluster. */
  slots: SlotIndex | undefined;
  size = 0;
  deadlineCount = 0;
  /** Starts as a double, as V8 would discard all code that uses a store once it became one. */
  deadlineSumMs = Number.NaN;
  /** How many entries there are of each type and variant. */
  readonly kindCounts = new Array<number>(EntryFlag.kindMask + 1).fill(0);
  /** An entry whose epoch bit differs from this has yet to be saved by `snapshot`. */
  epoch = 0;
  snapshot: SnapshotWriter | undefined = undefined;
  largeValues: (LargeValue | undefined)[] = [];
  private openAnnex: Annex | undefined = undefined;
  private vacantLargeIndexes: number[] = [];
  /** Its size when it was released, while a snapshot keeps it. */
  private keptBytes: number | undefined = undefined;

  constructor(
    readonly memory: Memory,
    readonly isSharded: boolean,
  ) {
    this.deadlineSumMs = 0;
    this.heap = new Heap(memory, this);
    this.table = new Table(this.heap, KEY_OFFSET);
    this.deadlines = new DeadlineIndex(this.table);
    this.slots = isSharded ? new SlotIndex(memory) : undefined;
  }

  get annex(): Heap {
    this.openAnnex ??= new Annex(this.memory, this.table);
    return this.openAnnex.heap;
  }

  /** The keys whose values may have parts with deadlines. */
  get expiringPartsCount(): number {
    return VALUE_TYPES.reduce((sum, type) => sum + (type.partExpiry ? this.countOf(type, true) : 0), 0);
  }

  /** An RDB version that is sure to hold all the values. */
  get newestRdbVersion(): number {
    const needed = VALUE_TYPES.flatMap(
      (type) => type.codec.versions?.filter((_, variant) => this.countOf(type, variant === 1) > 0) ?? [],
    );
    return Math.max(PORTABLE_VERSION, ...needed);
  }

  countOf(type: ValueType, variant: boolean): number {
    return this.kindCounts[type.id | (variant ? EntryFlag.variant : 0)];
  }

  /** Allocates the record of an absent key. If that fails, nothing has changed. */
  add(key: Bytes, recordBytes: number): Ref {
    const { table, slots } = this;
    const ref = table.add(key, recordBytes);
    slots?.add(slotOfKey(key), table.positionOf(key));
    this.size++;
    return ref;
  }

  remove(key: Bytes, ref: Ref, recordBytes: number): void {
    this.slots?.remove(slotOfKey(key), this.table.positionOf(key));
    this.table.remove(key, ref, recordBytes);
    this.size--;
  }

  /** Like `keysInSlot`, it counts keys that are past their deadlines: a slot is not empty until they have gone. */
  countKeysInSlot(slot: number): number {
    return this.slots?.count(slot) ?? 0;
  }

  /** Where the keys of a slot are in the table, in order. Two keys may share a position, also with other slots' keys. */
  positionsInSlot(slot: number): Uint32Array {
    return new Uint32Array(this.slots?.list(slot, Infinity) ?? []).sort();
  }

  /** Copies of up to `limit` keys. */
  keysInSlot(slot: number, limit: number): Bytes[] {
    const found: Ref[] = [];
    for (const position of new Set(this.slots?.list(slot, limit))) {
      this.table.collect(position >>> 0, (position >>> 0) + 1, found);
    }
    // Keys of other slots may have the same positions.
    const keys = found.map((ref) => this.table.keyOf(ref, new Bytes()).detach());
    return keys.filter((key) => slotOfKey(key) === slot).slice(0, limit);
  }

  /** From here on, every existing entry goes to `writer` before it changes. The walk must `preserve` all the others. */
  beginSnapshot(writer: SnapshotWriter): void {
    this.snapshot = writer;
    this.epoch ^= EntryFlag.epoch;
  }

  endSnapshot(): void {
    this.snapshot = this.heap.marks = undefined;
    if (this.keptBytes === undefined) return;
    this.leaveToSnapshot(-this.keptBytes);
    this.release();
  }

  addLarge(value: LargeValue): number {
    const index = this.vacantLargeIndexes.pop() ?? this.largeValues.length;
    this.largeValues[index] = value;
    return index;
  }

  /** For look-ahead: queues the rest of a short entry, or what a large value asks for. Returns the table of its members. */
  prefetchValue(ref: Ref): Table | undefined {
    const { loads } = this.memory;
    const block = this.heap.blockOf(ref);
    const offset = offsetOf(ref);
    const end = offset + storedEntrySize(block, offset);
    if (block.view.getUint16(offset + VALUE_LENGTH_OFFSET, true) === LARGE) {
      const large = this.largeValues[block.view.getInt32(end - LARGE_INDEX_BYTES, true)] as LargeValue;
      large.prefetch?.(loads);
      return large.members;
    }
    // A command reads too little of a long entry.
    if (end - offset > MAX_PREFETCHED_BYTES) return undefined;
    for (let at = end - 1; at >= offset + CACHE_LINE_BYTES; at -= 2 * CACHE_LINE_BYTES) {
      loads.add(block.view, at, at - CACHE_LINE_BYTES);
    }
    return undefined;
  }

  forgetLarge(index: number): void {
    this.largeValues[index] = undefined;
    this.vacantLargeIndexes.push(index);
  }

  relocateFrom(cursor: number): number {
    const sizeOf = (ref: Ref): number => storedEntrySize(this.heap.blockOf(ref), offsetOf(ref));
    return this.table.relocateFrom(cursor, sizeOf);
  }

  /** Gives its memory back. If a snapshot is walking it, it leaves the engine's books now and the pool later. */
  release(): void {
    if (this.snapshot !== undefined) {
      const ownBytes = this.heap.usedBytes + (this.openAnnex?.heap.usedBytes ?? 0);
      this.keptBytes = this.largeValues.reduce((sum, value) => sum + (value?.sizeBytes ?? 0), ownBytes);
      return this.leaveToSnapshot(this.keptBytes);
    }
    this.heap.release();
    this.openAnnex?.heap.release();
    this.slots?.release();
    for (const value of this.largeValues) value?.release();
  }

  /** A copy in `memory`, which must be new and hash as this store's does. No snapshot may be running. */
  clone(memory: Memory): Store {
    memory.fieldNames = this.memory.fieldNames;
    const copy = new Store(memory, this.isSharded);
    copy.heap.release();
    copy.heap = this.heap.clone(memory, copy);
    copy.table = this.table.clone(copy.heap);
    copy.deadlines = this.deadlines.clone(copy.table);
    copy.openAnnex = this.openAnnex && new Annex(memory, copy.table, this.openAnnex);
    copy.slots = this.slots?.clone(memory);
    copy.largeValues = this.largeValues.map((value) => value?.clone(memory));
    copy.vacantLargeIndexes = this.vacantLargeIndexes.slice();
    copy.size = this.size;
    copy.deadlineCount = this.deadlineCount;
    copy.deadlineSumMs = this.deadlineSumMs;
    copy.kindCounts.splice(0, this.kindCounts.length, ...this.kindCounts);
    copy.epoch = this.epoch;
    return copy;
  }

  private leaveToSnapshot(sizeBytes: number): void {
    this.memory.usedBytes -= sizeBytes;
    this.memory.pool.snapshotBytes += sizeBytes;
  }
}
