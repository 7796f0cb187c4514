/*
 * The hash table behind databases and large collections. It maps byte strings to records in a heap:
 *
 *   record:  | owner's header: keyOffset bytes | prefixed key | owner's payload |
 *
 * A key's position is its hash times a per-table odd number. The top bits of the position pick a
 * piece through a directory (extendible hashing), and a full piece splits alone: nothing pauses and
 * memory never doubles. A cursor is just a position, so it stays right across any resize.
 *
 * The multiplier gives each table its own order. With one order for all, copying one table into
 * another would fill the target from one end, in quadratic time.
 */
import { OutOfMemoryError } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import type { Hasher } from "../memory/hasher.ts";
import { type Heap, NO_REF, offsetOf, type Ref } from "../memory/heap.ts";
import type { Marks } from "../memory/marks.ts";
import { prefixedEquals, readPrefixed, writePrefixed } from "../memory/prefixed.ts";
import { MAX_PIECE_SLOTS, Piece, SLOT_BYTES, type Slot } from "./table-piece.ts";

export const POSITION_COUNT = 2 ** 32;

const LIKELY_RUN_BYTES = 31;
const MIN_PIECE_SLOTS = 8;
/** A piece doubles up to here. Beyond, it grows by a third of a doubling, which keeps its slots about 70% full. */
const DOUBLING_SLOTS = 512;
const GROWTH = 2 ** (1 / 3);
const MAX_LOAD = 0.8;
/** Deleting in cursor order leaves a piece lopsided. A run this long grows it, whatever its load. */
const MAX_RUN_SLOTS = 512;
/** Below this many keys, a table of many pieces becomes one piece again. */
const MERGE_BELOW_KEYS = 512;
/** A scan takes enough slots for a piece's load, but a sparse piece may be dense where the cursor is. */
const MAX_SLOTS_PER_WANTED = 2;
const RELOCATE_STEP_KEYS = 256;
const RELOCATE_STEP_BYTES = 256 * 1024;
/** Any cursor but 0, once the evacuation itself knows what is left. */
const UNFINISHED = 1;

const NO_PIECES: Piece[] = [];
const recordKey = new Bytes();

export class Table {
  size = 0;
  /** These two start at other values for the reason that a piece's slots do. */
  private directory = NO_PIECES;
  private depth = -1;
  private readonly hasher: Hasher;

  constructor(
    readonly heap: Heap,
    private readonly keyOffset: number,
    expectedKeys = 0,
    private readonly multiplier = heap.memory.random.int32() | 1,
    directory = [Piece.create(heap, slotsFor(expectedKeys), 0)],
  ) {
    this.depth = 31 - Math.clz32(directory.length);
    this.hasher = heap.memory.hasher;
    this.directory = directory;
  }

  positionOf(key: Bytes): number {
    return Math.imul(this.hasher.hash(key), this.multiplier);
  }

  find(key: Bytes): Ref {
    const position = this.positionOf(key);
    const piece = this.pieceAt(position);
    const { slots } = piece;
    for (let slot = piece.home(position); ; slot = piece.next(slot)) {
      const ref = slots[slot + 1] as Ref;
      if (ref === NO_REF) return ref;
      if (slots[slot] === position && prefixedEquals(this.heap.blockOf(ref), offsetOf(ref) + this.keyOffset, key))
        return ref;
    }
  }

  /** Allocates a record for a key that is absent, and writes the key into it. If that fails, nothing has changed. */
  add(key: Bytes, recordBytes: number): Ref {
    const position = this.positionOf(key);
    let piece = this.pieceAt(position);
    let slot = piece.slotOf(position, NO_REF);
    while (piece.count >= piece.capacity * MAX_LOAD || piece.distance(position, slot) > MAX_RUN_SLOTS) {
      this.grow(piece, position);
      piece = this.pieceAt(position);
      slot = piece.slotOf(position, NO_REF);
    }
    this.heap.own(piece.block);
    const ref = this.heap.allocate(recordBytes);
    writePrefixed(this.heap.blockOf(ref), offsetOf(ref) + this.keyOffset, key);
    piece.fill(slot, position, ref);
    this.size++;
    return ref;
  }

  /** Unlinks and frees the record of `key`. */
  remove(key: Bytes, ref: Ref, recordBytes: number): void {
    const position = this.positionOf(key);
    const piece = this.pieceAt(position);
    this.heap.own(piece.block);
    piece.vacate(piece.slotOf(position, ref));
    this.size--;
    this.heap.free(ref, recordBytes);
    if (piece.count < piece.shrinkBelow || (this.depth > 0 && this.size < MERGE_BELOW_KEYS))
      this.shrinkIfPossible(piece, position);
  }

  /** Changes the size of the record of `key`, keeping its leading bytes. It may move. */
  resize(key: Bytes, ref: Ref, oldBytes: number, newBytes: number): Ref {
    const position = this.positionOf(key);
    const moved = this.heap.resize(ref, oldBytes, newBytes);
    if (moved !== ref) this.repoint(position, ref, moved);
    return moved;
  }

  /** Whether a record that was seen earlier is still there. */
  holds(position: number, ref: Ref): boolean {
    const piece = this.pieceAt(position);
    const { slots } = piece;
    for (let slot = piece.home(position); slots[slot + 1] !== NO_REF; slot = piece.next(slot)) {
      if (slots[slot + 1] === ref) return slots[slot] === position;
    }
    return false;
  }

  keyOf(ref: Ref, into: Bytes): Bytes {
    return readPrefixed(this.heap.blockOf(ref), offsetOf(ref) + this.keyOffset, into);
  }

  /** Appends about `count` records from `cursor` on, and warms them. Returns the next cursor, which is 0 at the end. */
  scan(cursor: number, count: number, found: Ref[]): number {
    const first = found.length;
    const next = this.scanRefs(cursor, count, found);
    this.heap.touchAll(found, first);
    return next;
  }

  /** As `scan`, for a caller that will not read the records now. */
  scanRefs(cursor: number, count: number, found: Ref[]): number {
    const enough = this.size <= count ? Infinity : found.length + count;
    let from = cursor;
    while (from < POSITION_COUNT && found.length < enough) {
      const piece = this.pieceAt(from | 0);
      const slotCount = Math.ceil(
        (enough - found.length) * Math.min(piece.capacity / piece.count, MAX_SLOTS_PER_WANTED),
      );
      const to = Math.min(from + slotCount * piece.positionsPerSlot, this.pieceEnd(from));
      piece.collect(from, to, found);
      from = to;
    }
    return from < POSITION_COUNT ? from : 0;
  }

  /** Appends the records whose positions, taken as unsigned, are in [from, to). */
  collect(from: number, to: number, found: Ref[]): void {
    const first = found.length;
    for (let at = from; at < to; at = this.pieceEnd(at)) {
      this.pieceAt(at | 0).collect(at, Math.min(to, this.pieceEnd(at)), found);
    }
    this.heap.touchAll(found, first);
  }

  /** A record chosen evenly at random. The table must not be empty. */
  random(): Ref {
    const { random } = this.heap.memory;
    let piece = this.pieceAt(random.int32());
    while (piece.count === 0) piece = this.pieceAt(random.int32());
    for (;;) {
      const ref = piece.slots[random.below(piece.capacity) * 2 + 1] as Ref;
      if (ref !== NO_REF) return ref;
    }
  }

  /** A `HeapOwner` step over this table's records. `moved` is for an owner that refers to them elsewhere too. */
  relocateFrom(cursor: number, sizeOf: (ref: Ref) => number, moved?: (from: Ref, to: Ref) => void): number {
    const { heap } = this;
    const { evacuation } = heap;
    const marks = evacuation?.found;
    if (evacuation?.hasFoundAll && marks) return this.relocateMarked(marks, sizeOf, moved) ? UNFINISHED : 0;
    const found: Ref[] = [];
    const next = this.scanRefs(cursor, RELOCATE_STEP_KEYS, found);
    for (const ref of found) {
      if (!heap.isEvacuating(ref)) continue;
      if (marks) marks.add(ref);
      else this.relocate(ref, sizeOf(ref), moved);
    }
    if (next !== 0 || !marks) return next;
    evacuation.hasFoundAll = true;
    return UNFINISHED;
  }

  /** For the warmer: queues the slots where searches start. A run often goes on into the next cache line. */
  prefetchSlots(positions: Int32Array, from: number, to: number): void {
    const { loads } = this.heap.memory;
    for (let at = from; at < to; at++) {
      const piece = this.pieceAt(positions[at]);
      const home = piece.home(positions[at]) << 2;
      loads.add(piece.block.view, home, Math.min(home + LIKELY_RUN_BYTES, piece.capacity * SLOT_BYTES - 1));
    }
  }

  /** For the warmer: finds the records that are almost surely the keys' without reading them, and queues them. */
  guess(positions: Int32Array, from: number, to: number, refs: Int32Array): void {
    for (let at = from; at < to; at++) {
      const position = positions[at];
      const piece = this.pieceAt(position);
      const { slots } = piece;
      let slot: Slot = piece.home(position);
      while (slots[slot] !== position && slots[slot + 1] !== NO_REF) slot = piece.next(slot);
      const ref = slots[slot + 1] as Ref;
      refs[at] = ref;
      if (ref !== NO_REF) this.heap.prefetch(ref);
    }
  }

  /** The same table over `heap`, a clone of this one's. */
  clone(heap: Heap): Table {
    const directory: Piece[] = [];
    this.directory.forEach((piece, index) => {
      directory[index] = piece === this.directory[index - 1] ? directory[index - 1] : piece.clone(heap);
    });
    const copy = new Table(heap, this.keyOffset, 0, this.multiplier, directory);
    copy.size = this.size;
    return copy;
  }

  /** Goes in the order of memory, so that each segment is dropped as soon as it can be. Tells whether more remain. */
  private relocateMarked(marks: Marks, sizeOf: (ref: Ref) => number, moved?: (from: Ref, to: Ref) => void): boolean {
    for (let keys = 0, bytes = 0; marks.count > 0 && keys < RELOCATE_STEP_KEYS && bytes < RELOCATE_STEP_BYTES; keys++) {
      const ref = marks.peek();
      if (ref === undefined) continue;
      bytes += sizeOf(ref);
      this.relocate(ref, sizeOf(ref), moved);
    }
    return marks.count > 0;
  }

  private relocate(ref: Ref, sizeBytes: number, moved?: (from: Ref, to: Ref) => void): void {
    const position = this.positionOf(this.keyOf(ref, recordKey));
    const target = this.heap.relocate(ref, sizeBytes);
    this.repoint(position, ref, target);
    moved?.(ref, target);
  }

  private pieceAt(position: number): Piece {
    // Two shifts, since a shift by 32 is a shift by 0.
    return this.directory[(position >>> 1) >>> (31 - this.depth)];
  }

  private pieceEnd(position: number): number {
    const span = POSITION_COUNT / (1 << this.pieceAt(position | 0).depth);
    return (Math.floor(position / span) + 1) * span;
  }

  private repoint(position: number, from: Ref, to: Ref): void {
    const piece = this.pieceAt(position);
    this.heap.own(piece.block);
    piece.slots[piece.slotOf(position, from) + 1] = to;
  }

  private grow(piece: Piece, position: number): void {
    if (piece.capacity === MAX_PIECE_SLOTS) this.split(piece, position);
    else this.rebuild(piece, position, grown(piece.capacity), Infinity);
  }

  private split(piece: Piece, position: number): void {
    const { heap } = this;
    const depth = piece.depth + 1;
    // A piece that is not full is lopsided, and its halves need all the room that they can get.
    const isFull = piece.count >= piece.capacity * MAX_LOAD;
    const upperCount = piece.countUpper();
    const capacity = isFull ? slotsFor(Math.max(upperCount, piece.count - upperCount) * 1.1) : MAX_PIECE_SLOTS;
    const lower = Piece.create(heap, capacity, depth);
    try {
      const upper = Piece.create(heap, capacity, depth);
      piece.splitInto(lower, upper);
      if (depth > this.depth) {
        // `flatMap` would give an array that V8 takes to have holes, and so a second shape.
        const doubled: Piece[] = [];
        for (const each of this.directory) doubled.push(each, each);
        this.directory = doubled;
        this.depth++;
      }
      this.install(lower, position & ~(1 << (32 - depth)));
      this.install(upper, position | (1 << (32 - depth)));
    } catch (error) {
      heap.dropIndex(lower.block);
      throw error;
    }
    heap.dropIndex(piece.block);
  }

  /** A removal must not fail, and the table is right at its old size too. */
  private shrinkIfPossible(piece: Piece, position: number): void {
    try {
      this.shrink(piece, position);
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
    }
  }

  private shrink(piece: Piece, position: number): void {
    if (this.depth > 0 && this.size < MERGE_BELOW_KEYS) return this.mergeAll();
    const capacity = slotsFor(piece.count * 1.5);
    // A lopsided piece would be crowded in fewer slots, so it waits until it has halved again.
    const shrunk = capacity < piece.capacity && this.rebuild(piece, position, capacity, piece.count * 8 + 4096);
    if (!shrunk) piece.shrinkBelow = piece.count >>> 1;
  }

  private rebuild(piece: Piece, position: number, capacity: number, maxProbes: number): boolean {
    const rebuilt = Piece.create(this.heap, capacity, piece.depth);
    const isRebuilt = rebuilt.absorb(piece, maxProbes);
    this.heap.dropIndex(isRebuilt ? piece.block : rebuilt.block);
    if (isRebuilt) this.install(rebuilt, position);
    return isRebuilt;
  }

  private mergeAll(): void {
    const merged = Piece.create(this.heap, slotsFor(this.size), 0);
    for (const piece of new Set(this.directory)) {
      merged.absorb(piece, Infinity);
      this.heap.dropIndex(piece.block);
    }
    this.directory = [merged];
    this.depth = 0;
  }

  private install(piece: Piece, position: number): void {
    const entries = 1 << (this.depth - piece.depth);
    const first = ((position >>> 1) >>> (31 - this.depth)) & -entries;
    this.directory.fill(piece, first, first + entries);
  }
}

function grown(slots: number): number {
  const next = slots < DOUBLING_SLOTS ? slots * 2 : Math.round((slots * GROWTH) / MIN_PIECE_SLOTS) * MIN_PIECE_SLOTS;
  return next * Math.sqrt(GROWTH) > MAX_PIECE_SLOTS ? MAX_PIECE_SLOTS : next;
}

function slotsFor(keys: number): number {
  let slots = MIN_PIECE_SLOTS;
  while (slots < MAX_PIECE_SLOTS && keys >= slots * MAX_LOAD) slots = grown(slots);
  return slots;
}
