import { moveBytes } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { capacityOf, type Heap, NO_REF, offsetOf, type Ref } from "../memory/heap.ts";
import { type Int64, toInt64 } from "../memory/integers.ts";
import type { Memory } from "../memory/memory.ts";
import { skipPrefixed } from "../memory/prefixed.ts";
import { Allocations, Space } from "../memory/space.ts";
import { WRONG_TYPE } from "../protocol/errors.ts";
import { SLOT_BYTES } from "../structures/table-piece.ts";
import {
  type Cell,
  type ExpiringParts,
  type LargeValue,
  VALUE_TYPES,
  type ValueType,
  type View,
} from "../types/value.ts";
import type { Database } from "./database.ts";
import type { Keyspace } from "./keyspace.ts";
import {
  CLOCK_SHIFT,
  DEADLINE_BYTES,
  EntryFlag,
  entrySize,
  KEY_OFFSET,
  LARGE,
  LARGE_INDEX_BYTES,
  NO_DEADLINE,
  readDeadline,
  VALUE_LENGTH_OFFSET,
  writeDeadline,
} from "./layout.ts";
import type { Store } from "./store.ts";

/** What has happened to an entry since it was opened. */
export enum Pending {
  created = 1,
  changed = 2,
  announced = 4,
  outgrown = 8,
  /** Its change is part of one that another entry counts. */
  counted = 16,
}

/** Keeps one far deadline from swamping the sum behind `avg_ttl`. */
const MAX_SUMMED_DEADLINE_MS = 2 ** 43;

/** A reused cursor on one key's entry, and the only code that changes an entry's layout. */
export class Entry implements Cell {
  readonly memory: Memory;
  readonly packed = new Bytes();
  large: LargeValue | undefined = undefined;
  /** The caller's view of the key, which outlives the entry's removal. */
  key: Bytes;
  db = undefined as unknown as Database;
  store = undefined as unknown as Store;
  /** NO_REF once the entry has been erased. */
  ref = NO_REF;
  pending = 0;
  private flags = 0;
  private readonly storedKey = new Bytes();
  private readonly views = new Array<View | undefined>(EntryFlag.typeMask + 1).fill(undefined);

  constructor(private readonly keyspace: Keyspace) {
    this.memory = keyspace.memory;
    this.key = this.storedKey;
  }

  get nowMs(): number {
    return this.keyspace.nowMs;
  }

  get expiredBeforeMs(): number {
    return this.keyspace.expiredBeforeMs;
  }

  get type(): ValueType {
    return VALUE_TYPES[this.flags & EntryFlag.typeMask];
  }

  get hasDeadline(): boolean {
    return (this.flags & EntryFlag.deadline) !== 0;
  }

  /** NO_DEADLINE if there is none. Rounded beyond 2^53. */
  get deadlineMs(): number {
    return this.hasDeadline ? readDeadline(this.packed.block, this.packed.start - DEADLINE_BYTES) : NO_DEADLINE;
  }

  get exactDeadlineMs(): Int64 {
    const { deadlineMs, packed } = this;
    if (deadlineMs <= Number.MAX_SAFE_INTEGER) return deadlineMs;
    return toInt64(packed.block.view.getBigInt64(packed.start - DEADLINE_BYTES, true)) as Int64;
  }

  get isExpired(): boolean {
    return this.hasDeadline && this.deadlineMs < this.keyspace.nowMs;
  }

  get clock(): number {
    return this.packed.block.view.getInt32(offsetOf(this.ref), true) >>> CLOCK_SHIFT;
  }

  set clock(value: number) {
    this.packed.block.view.setInt32(offsetOf(this.ref), this.flags | (value << CLOCK_SHIFT), true);
  }

  get variant(): boolean {
    return (this.flags & EntryFlag.variant) !== 0;
  }

  set variant(value: boolean) {
    this.countKind(-1);
    this.writeFlags(value ? this.flags | EntryFlag.variant : this.flags & ~EntryFlag.variant);
    this.countKind(1);
  }

  /** Undefined unless parts of the value may have deadlines. */
  get expiringParts(): ExpiringParts | undefined {
    return this.variant ? this.type.partExpiry?.partsOf(this.view) : undefined;
  }

  /** The view of whatever type it has. */
  get view(): View {
    return this.as(this.type);
  }

  /** Whether it is a collection that has lost its last element. */
  get isEmpty(): boolean {
    return this.type.isEmpty?.(this.view) === true;
  }

  /** All the memory that the key takes. */
  get sizeBytes(): number {
    return SLOT_BYTES + capacityOf(this.recordBytes) + (this.large?.sizeBytes ?? this.annexSpace?.sizeBytes ?? 0);
  }

  get annex(): Heap {
    return this.store.annex;
  }

  /** Undefined unless the value has allocations in the annex. */
  private get annexSpace(): Space | undefined {
    const { large, packed } = this;
    if (large !== undefined || !this.type.annexed?.isHeader(packed, this.variant)) return undefined;
    return new Space().point(this.annex, packed.block, packed.start);
  }

  private get annexed(): Allocations | undefined {
    const { annexed } = this.type;
    const space = annexed && this.annexSpace;
    return space && new Allocations(space, annexed.trace);
  }

  private get recordBytes(): number {
    return this.packed.end - offsetOf(this.ref);
  }

  /** Throws WRONGTYPE if the value is of another type. */
  as<V extends View>(type: ValueType<V>): V {
    if (type.id !== (this.flags & EntryFlag.typeMask)) throw WRONG_TYPE;
    this.views[type.id] ??= type.createView(this);
    return this.views[type.id] as V;
  }

  /** Makes now the views that `as` would make on first use. */
  createViews(): this {
    for (const type of VALUE_TYPES) this.views[type.id] = type.createView(this);
    return this;
  }

  /** Points the cursor at an entry found by its key. */
  attach(store: Store, ref: Ref, key: Bytes): this {
    // Storing a pointer costs a write barrier.
    if (this.store !== store) this.store = store;
    this.key = key;
    this.pending = 0;
    this.load(ref);
    return this;
  }

  /** Points the cursor at an entry found by a walk. `key` then views the entry itself, until that is freed. */
  visit(store: Store, ref: Ref): this {
    return this.attach(store, ref, store.table.keyOf(ref, this.storedKey));
  }

  /** Reads the entry at `ref`. */
  load(ref: Ref): void {
    this.ref = ref;
    if (ref === NO_REF) return;
    const { store } = this;
    const block = store.heap.blockOf(ref);
    const offset = offsetOf(ref);
    const { view } = block;
    const flags = view.getUint8(offset);
    const start = skipPrefixed(block, offset + KEY_OFFSET) + (flags & EntryFlag.deadline ? DEADLINE_BYTES : 0);
    this.flags = flags;
    const length = view.getUint16(offset + VALUE_LENGTH_OFFSET, true);
    this.packed.point(block, start, length === LARGE ? LARGE_INDEX_BYTES : length);
    if (length === LARGE) this.large = store.largeValues[view.getInt32(start, true)];
    else this.large = undefined;
  }

  /** Adds an entry for an absent key, with `length` unspecified bytes as its value. */
  create(store: Store, key: Bytes, type: ValueType, length: number, deadlineMs: Int64): this {
    const hasDeadline = deadlineMs !== NO_DEADLINE;
    const ref = store.add(key, entrySize(key.length, hasDeadline, length));
    this.store = store;
    this.key = key;
    this.pending = Pending.created;
    this.format(ref, type, this.keyspace.access.initial, length, deadlineMs);
    return this;
  }

  /** Gives an existing key another value, of `length` unspecified bytes, and another deadline. */
  reset(type: ValueType, length: number, deadlineMs: Int64): void {
    if (this.keyspace.observers.length > 0) this.reportReplacement(type);
    const isPlain = (this.flags & ~EntryFlag.epoch) === type.id && deadlineMs === NO_DEADLINE;
    if (isPlain && length === this.packed.length && this.large === undefined && type.annexed === undefined) return;
    const { ref, large, clock, annexed } = this;
    const oldDeadlineMs = this.deadlineMs;
    const largeIndex = this.largeIndex;
    const moved = this.resizeRecord(entrySize(this.key.length, deadlineMs !== NO_DEADLINE, length));
    this.dropLarge(large, largeIndex);
    annexed?.free();
    this.countDeadline(oldDeadlineMs, -1);
    this.countKind(-1);
    this.format(moved, type, clock, length, deadlineMs);
    this.keyspace.entries.follow(this, ref);
  }

  erase(): void {
    const { ref } = this;
    this.eraseAlone();
    this.keyspace.entries.follow(this, ref);
  }

  /** For an entry that no other cursor has open, which spares a search of the open ones. */
  eraseAlone(): void {
    const { ref, store } = this;
    this.dropLarge(this.large, this.largeIndex);
    this.annexed?.free();
    this.countDeadline(this.deadlineMs, -1);
    this.countKind(-1);
    store.remove(this.key, ref, this.recordBytes);
    this.ref = NO_REF;
  }

  /** Whether a running snapshot has no more need of the entry. */
  get isPreserved(): boolean {
    return (this.flags & EntryFlag.epoch) === this.store.epoch;
  }

  /** Makes this a cell for reading the large value of `source`, which stays right whatever becomes of that entry. */
  viewLarge(source: Entry): this {
    this.flags = source.flags;
    this.large = source.large;
    this.key = source.key.copy();
    return this;
  }

  /** The first step of any change: a running snapshot saves the entry if it has not yet. */
  preserve(): void {
    this.memory.isChanging = true;
    if (this.isPreserved) return;
    this.store.snapshot?.save(this);
    this.writeFlags(this.flags ^ EntryFlag.epoch);
  }

  changed(): void {
    this.pending |= Pending.changed;
  }

  outgrow(): void {
    this.pending |= Pending.outgrown;
  }

  /** Gives it a copy of a value that is not large. It must have that value's type and length. */
  copyPacked(source: Entry): void {
    const { block, start, end } = this.packed;
    source.packed.copyTo(block, start);
    try {
      source.annexed?.copyTo(new Space().point(this.annex, block, start));
    } catch (error) {
      block.bytes.fill(0, start, end);
      throw error;
    }
  }

  partChanged(name: Bytes): void {
    this.changed();
    const { observers } = this.keyspace;
    for (let index = 0; index < observers.length; index++) observers[index].partChanged?.(this.db, name);
  }

  private reportReplacement(type: ValueType): void {
    for (const observer of this.keyspace.observers) observer.valueReplaced?.(this.db, this.key, type !== this.type);
  }

  /** NO_DEADLINE removes it. */
  setDeadline(deadlineMs: Int64): void {
    const oldDeadlineMs = this.deadlineMs;
    if (this.hasDeadline !== (deadlineMs !== NO_DEADLINE)) {
      const growth = this.hasDeadline ? -DEADLINE_BYTES : DEADLINE_BYTES;
      this.reshape(this.flags ^ EntryFlag.deadline, this.large ? LARGE : this.packed.length, 0, growth, growth);
    }
    this.countDeadline(oldDeadlineMs, -1);
    this.storeDeadline(deadlineMs);
    this.changed();
  }

  noteDeadline(deadlineMs: number): void {
    this.store.deadlines.note(this.store.table.positionOf(this.key), deadlineMs);
  }

  resize(length: number): void {
    const { large } = this;
    if (large === undefined && length === this.packed.length) return;
    const { largeIndex } = this;
    this.reshape(this.flags, length, this.packed.length, 0, length - this.packed.length);
    this.dropLarge(large, largeIndex);
  }

  splice(index: number, removed: number, inserted: number): number {
    const growth = inserted - removed;
    if (growth !== 0) this.reshape(this.flags, this.packed.length + growth, index + removed, growth, growth);
    return this.packed.start + index;
  }

  setLarge(value: LargeValue): void {
    this.resize(LARGE_INDEX_BYTES);
    this.packed.block.view.setInt32(this.packed.start, this.store.addLarge(value), true);
    this.writeLength(LARGE);
  }

  /** Hands the large value over without releasing it. The entry must be erased next. */
  takeLarge(): LargeValue | undefined {
    const { large } = this;
    if (large === undefined) return undefined;
    this.store.forgetLarge(this.largeIndex);
    this.writeLength(LARGE_INDEX_BYTES);
    return large;
  }

  private get largeIndex(): number {
    return this.large === undefined ? 0 : this.packed.block.view.getInt32(this.packed.start, true);
  }

  private dropLarge(large: LargeValue | undefined, index: number): void {
    if (large === undefined) return;
    this.store.forgetLarge(index);
    large.release();
  }

  /** Grows the record by `growth`, and shifts the value's bytes from `tailIndex` on by `shift`. */
  private reshape(flags: number, length: number, tailIndex: number, shift: number, growth: number): void {
    const { ref, packed } = this;
    const tailOffset = packed.start - offsetOf(ref) + tailIndex;
    const tailBytes = packed.length - tailIndex;
    if (shift < 0) {
      this.store.heap.prepareResize(this.recordBytes, this.recordBytes + growth);
      moveBytes(packed.block, packed.start + tailIndex + shift, packed.start + tailIndex, tailBytes);
    }
    const moved = this.resizeRecord(this.recordBytes + growth);
    const block = this.store.heap.blockOf(moved);
    const offset = offsetOf(moved);
    if (shift > 0) moveBytes(block, offset + tailOffset + shift, offset + tailOffset, tailBytes);
    block.view.setUint8(offset, flags);
    block.view.setUint16(offset + VALUE_LENGTH_OFFSET, length, true);
    this.load(moved);
    this.keyspace.entries.follow(this, ref);
  }

  private resizeRecord(sizeBytes: number): Ref {
    const { recordBytes, ref, key, store } = this;
    if (sizeBytes === recordBytes) return ref;
    const moved = store.table.resize(key, ref, recordBytes, sizeBytes);
    if (key === this.storedKey) store.table.keyOf(moved, key);
    return moved;
  }

  private format(ref: Ref, type: ValueType, clock: number, length: number, deadlineMs: Int64): void {
    const { store } = this;
    const { view } = store.heap.blockOf(ref);
    const flags = type.id | store.epoch | (deadlineMs === NO_DEADLINE ? 0 : EntryFlag.deadline);
    view.setInt32(offsetOf(ref), flags | (clock << CLOCK_SHIFT), true);
    view.setUint16(offsetOf(ref) + VALUE_LENGTH_OFFSET, length, true);
    this.load(ref);
    this.countKind(1);
    this.storeDeadline(deadlineMs);
  }

  private storeDeadline(deadlineMs: Int64): void {
    if (deadlineMs === NO_DEADLINE) return;
    writeDeadline(this.packed.block, this.packed.start - DEADLINE_BYTES, deadlineMs);
    const roundedMs = this.deadlineMs;
    this.countDeadline(roundedMs, 1);
    this.noteDeadline(roundedMs);
  }

  private countDeadline(deadlineMs: number, sign: 1 | -1): void {
    if (deadlineMs === NO_DEADLINE) return;
    const { store } = this;
    store.deadlineCount += sign;
    store.deadlineSumMs =
      store.deadlineCount === 0 ? 0 : store.deadlineSumMs + sign * Math.min(deadlineMs, MAX_SUMMED_DEADLINE_MS);
  }

  private countKind(sign: 1 | -1): void {
    this.store.kindCounts[this.flags & EntryFlag.kindMask] += sign;
  }

  private writeLength(length: number): void {
    this.packed.block.view.setUint16(offsetOf(this.ref) + VALUE_LENGTH_OFFSET, length, true);
    this.load(this.ref);
    this.keyspace.entries.follow(this, this.ref);
  }

  private writeFlags(flags: number): void {
    if (flags === this.flags) return;
    this.flags = flags;
    this.packed.block.view.setUint8(offsetOf(this.ref), flags);
    this.keyspace.entries.follow(this, this.ref);
  }
}
