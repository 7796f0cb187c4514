import type { Bytes } from "../memory/bytes.ts";
import { Heap, type HeapOwner, offsetOf, type Ref } from "../memory/heap.ts";
import type { Memory } from "../memory/memory.ts";
import { DeadlineIndex } from "../structures/deadline-index.ts";
import { SLOT_COUNT, slotOfKey } from "../structures/key-slot.ts";
import { POSITION_COUNT, Table } from "../structures/table.ts";
import type { LargeValue } from "../types/value.ts";
import type { Entry } from "./entry.ts";
import { EntryFlag, KEY_OFFSET, LARGE_INDEX_BYTES, storedEntrySize } from "./layout.ts";

/** One table of a store: the only one, or a cluster slot's. */
export class Shard {
  constructor(
    readonly store: Store,
    readonly table = new Table(store.heap, KEY_OFFSET),
    readonly deadlines = new DeadlineIndex(table),
  ) {}
}

/** A snapshot that is walking a store. */
export interface SnapshotWriter {
  /** Saves an entry as it is now. Called at most once for each entry, and never for one made since the start. */
  save(entry: Entry): void;
}

/** The contents of a database. SWAPDB and a flush replace stores whole, and a snapshot may keep a replaced one. */
export class Store implements HeapOwner {
  heap: Heap;
  /** In a cluster there is one for each slot, made on first use. */
  shards: (Shard | undefined)[];
  size = 0;
  deadlineCount = 0;
  deadlineSumMs = 0;
  /** Hashes whose fields may have deadlines. Without any, a snapshot knows from its start that Redis 7.0 can read it. */
  timedHashCount = 0;
  /** An entry whose epoch bit differs from this has yet to be saved by `snapshot`. */
  epoch = 0;
  snapshot: SnapshotWriter | undefined = undefined;
  largeValues: (LargeValue | undefined)[] = [];
  private vacantLargeIndexes: number[] = [];

  constructor(
    readonly memory: Memory,
    readonly isSharded: boolean,
  ) {
    this.heap = new Heap(memory, this);
    this.shards = isSharded ? new Array<Shard | undefined>(SLOT_COUNT).fill(undefined) : [new Shard(this)];
  }

  shardOf(key: Bytes): Shard {
    const index = this.isSharded ? slotOfKey(key) : 0;
    return this.shards[index] ?? this.addShard(index);
  }

  private addShard(index: number): Shard {
    const shard = new Shard(this);
    this.shards[index] = shard;
    return shard;
  }

  /** From here on, every existing entry goes to `writer` before it changes. The walk must `preserve` all the others. */
  beginSnapshot(writer: SnapshotWriter): void {
    this.snapshot = writer;
    this.epoch ^= EntryFlag.epoch;
  }

  /** Applies `step` to the first table at or after `cursor`. A cursor is a shard's index times 2^32, plus a position. */
  walk(cursor: number, step: (shard: Shard, position: number) => number): number {
    let index = Math.floor(cursor / POSITION_COUNT);
    const shard = this.shards[index];
    const next = shard ? step(shard, cursor % POSITION_COUNT) : 0;
    if (next !== 0) return index * POSITION_COUNT + next;
    for (index++; index < this.shards.length; index++)
      if (this.shards[index]?.table.size) return index * POSITION_COUNT;
    return 0;
  }

  /** A shard with keys, at random. The store must not be empty. */
  randomShard(): Shard {
    for (let index = this.memory.random.below(this.shards.length); ; index = (index + 1) % this.shards.length) {
      const shard = this.shards[index];
      if (shard?.table.size) return shard;
    }
  }

  addLarge(value: LargeValue): number {
    const index = this.vacantLargeIndexes.pop() ?? this.largeValues.length;
    this.largeValues[index] = value;
    return index;
  }

  /** The large value of an entry, if it has one, without opening the entry. */
  peekLarge(ref: Ref): LargeValue | undefined {
    const block = this.heap.blockOf(ref);
    const offset = offsetOf(ref);
    if ((block.bytes[offset] & EntryFlag.large) === 0) return undefined;
    return this.largeValues[block.view.getInt32(offset + storedEntrySize(block, offset) - LARGE_INDEX_BYTES, true)];
  }

  forgetLarge(index: number): void {
    this.largeValues[index] = undefined;
    this.vacantLargeIndexes.push(index);
  }

  relocateFrom(cursor: number): number {
    const sizeOf = (ref: Ref): number => storedEntrySize(this.heap.blockOf(ref), offsetOf(ref));
    return this.walk(cursor, ({ table }, position) => table.relocateFrom(position, sizeOf));
  }

  /** Takes the store off the engine's books. It stays readable. */
  release(): void {
    this.heap.release();
    for (const value of this.largeValues) value?.release();
  }

  /** A copy in `memory`, which must hash as this store's does. No snapshot may be running. */
  clone(memory: Memory): Store {
    const copy = new Store(memory, this.isSharded);
    copy.heap.release();
    copy.heap = this.heap.clone(memory, copy);
    copy.shards = this.shards.map((shard) => {
      if (!shard) return undefined;
      const table = shard.table.clone(copy.heap);
      return new Shard(copy, table, shard.deadlines.clone(table));
    });
    copy.largeValues = this.largeValues.map((value) => value?.clone(memory));
    copy.vacantLargeIndexes = this.vacantLargeIndexes.slice();
    copy.size = this.size;
    copy.deadlineCount = this.deadlineCount;
    copy.deadlineSumMs = this.deadlineSumMs;
    copy.timedHashCount = this.timedHashCount;
    copy.epoch = this.epoch;
    return copy;
  }
}
