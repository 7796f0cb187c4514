/*
 * Which keys of a table belong to each cluster slot, in about five bytes a key. It holds their positions, which stay
 * the same when a record moves. A table for each slot would make every look-up miss the cache several more times;
 * this costs look-ups nothing.
 *
 *   leaf:  | added positions → |  free, at least one word  | ← removed positions |
 *
 * Adding and removing only append. When the two ends meet, they cancel out and the leaf is resized. Each slot starts
 * as one leaf, and one that outgrows MAX_LEAF_WORDS splits by the next bit of the positions, so nothing pauses.
 */
import { allocateBuffer, copyBytes, OutOfMemoryError } from "../memory/block.ts";
import { capacityOf, Heap, type HeapOwner, NO_REF, offsetOf, type Ref } from "../memory/heap.ts";
import type { Memory } from "../memory/memory.ts";
import { SLOT_COUNT } from "./key-slot.ts";

const WORD_BYTES = 4;
const MAX_LEAF_WORDS = 2048;
const MAX_DEPTH = 24;
const MIN_SPARE_WORDS = 8;
const JOURNAL_WORDS = 256;
const RELOCATE_STEP_CELLS = 256;

/** A cell is a leaf or a branch: four words of `cells`. The first SLOT_COUNT are the slots' own. */
const CELL_WORDS = 4;
/** Of a leaf, its memory. Of a branch, the first of its two cells. */
const TARGET = 0;
const CAPACITY = 1;
/** A branch counts the keys under it here. */
const ADDED = 2;
const REMOVED = 3;
/** In place of a capacity. */
const BRANCH = -1;

/** The removed positions of the leaf that is being settled, as a hash table: | position | 1 + times left |. */
let pending = new Int32Array(0);

export class SlotIndex implements HeapOwner {
  readonly compactBelowFill = 0.9;
  private heap: Heap;
  private cells = new Int32Array(SLOT_COUNT * CELL_WORDS);
  private usedWords = SLOT_COUNT * CELL_WORDS;
  private vacantPairs: number[] = [];
  /** Changes are applied in batches, so that their cache misses overlap: | slot, or its complement to remove | position |. */
  private readonly journal: number[] = [];
  private journalStart = 0;
  private journalEnd = 0;
  /** Only keeps the loads that warm the cache alive. */
  warmth = 0;

  constructor(memory: Memory) {
    this.heap = new Heap(memory, this);
  }

  add(slot: number, position: number): void {
    this.note(slot, position);
  }

  remove(slot: number, position: number): void {
    this.note(~slot, position);
  }

  count(slot: number): number {
    this.catchUp();
    return this.sizeOf(slot * CELL_WORDS);
  }

  /** The positions of up to `limit` keys of a slot. */
  list(slot: number, limit: number): number[] {
    this.catchUp();
    const positions: number[] = [];
    const unvisited = [slot * CELL_WORDS];
    while (unvisited.length > 0 && positions.length < limit) {
      const cell = unvisited.pop() as number;
      const target = this.cells[cell + TARGET];
      if (this.sizeOf(cell) === 0) continue;
      if (this.cells[cell + CAPACITY] === BRANCH) unvisited.push(target, target + CELL_WORDS);
      else positions.push(...this.read(cell, limit - positions.length));
    }
    return positions;
  }

  relocateFrom(cursor: number): number {
    const { cells, heap } = this;
    const end = Math.min(cursor + RELOCATE_STEP_CELLS * CELL_WORDS, this.usedWords);
    for (let cell = cursor; cell < end; cell += CELL_WORDS) {
      const capacity = cells[cell + CAPACITY];
      if (capacity > 0) cells[cell + TARGET] = heap.relocate(cells[cell + TARGET] as Ref, capacity * WORD_BYTES);
    }
    return end === this.usedWords ? 0 : end;
  }

  release(): void {
    this.heap.release();
  }

  clone(memory: Memory): SlotIndex {
    this.catchUp();
    const copy = new SlotIndex(memory);
    copy.heap = this.heap.clone(memory, copy);
    copy.cells = this.cells.slice();
    copy.usedWords = this.usedWords;
    copy.vacantPairs = this.vacantPairs.slice();
    return copy;
  }

  private note(change: number, position: number): void {
    const { journal } = this;
    journal[this.journalEnd++] = change;
    journal[this.journalEnd++] = position;
    if (this.journalEnd % JOURNAL_WORDS !== 0) return;
    try {
      this.catchUp();
    } catch (error) {
      // The changes wait in the journal until there is memory for them.
      if (!(error instanceof OutOfMemoryError)) throw error;
    }
  }

  private catchUp(): void {
    const { journal, journalEnd } = this;
    this.warm();
    for (; this.journalStart < journalEnd; this.journalStart += 2) {
      const change = journal[this.journalStart];
      if (change >= 0) this.applyAddition(change, journal[this.journalStart + 1]);
      else this.applyRemoval(~change, journal[this.journalStart + 1]);
    }
    this.journalStart = this.journalEnd = 0;
  }

  /** Loads the cells that the journal names, and then the ends of their leaves. */
  private warm(): void {
    const { journal, journalStart, journalEnd, cells, heap } = this;
    let warmth = 0;
    for (let at = journalStart; at < journalEnd; at += 2) warmth |= cells[slotOf(journal[at]) * CELL_WORDS];
    for (let at = journalStart; at < journalEnd; at += 2) {
      const cell = slotOf(journal[at]) * CELL_WORDS;
      const capacity = cells[cell + CAPACITY];
      if (capacity <= 0) continue;
      const ref = cells[cell + TARGET] as Ref;
      const word = journal[at] >= 0 ? cells[cell + ADDED] : capacity - 1 - cells[cell + REMOVED];
      warmth |= heap.blockOf(ref).bytes[offsetOf(ref) + word * WORD_BYTES];
    }
    this.warmth = warmth;
  }

  /** If it fails, nothing has changed. */
  private applyAddition(slot: number, position: number): void {
    let cell = slot * CELL_WORDS;
    let depth = 0;
    while (this.cells[cell + CAPACITY] === BRANCH) cell = this.childOf(cell, position << depth++);
    if (this.freeWords(cell) < 2) {
      this.settle(cell);
      if (this.sizeOf(cell) < MAX_LEAF_WORDS || depth === MAX_DEPTH) this.refit(cell);
      else this.split(cell, depth);
    }
    this.append(this.descend(slot, position, 1), position);
  }

  /** It never fails. */
  private applyRemoval(slot: number, position: number): void {
    const { cells, heap } = this;
    if (this.sizeOf(slot * CELL_WORDS) === 1) return this.clear(slot * CELL_WORDS);
    const cell = this.descend(slot, position, -1);
    const ref = cells[cell + TARGET] as Ref;
    const word = cells[cell + CAPACITY] - ++cells[cell + REMOVED];
    heap.blockOf(ref).view.setInt32(offsetOf(ref) + word * WORD_BYTES, position, true);
    if (word > cells[cell + ADDED] && cells[cell + REMOVED] < cells[cell + ADDED]) return;
    this.settle(cell);
    try {
      this.refit(cell);
    } catch (error) {
      // Settling has made room, so the leaf can stay as it is.
      if (!(error instanceof OutOfMemoryError)) throw error;
    }
  }

  private sizeOf(cell: number): number {
    return this.cells[cell + ADDED] - this.cells[cell + REMOVED];
  }

  private freeWords(cell: number): number {
    return this.cells[cell + CAPACITY] - this.cells[cell + ADDED] - this.cells[cell + REMOVED];
  }

  /** The top bit of `path` chooses. */
  private childOf(branch: number, path: number): number {
    return this.cells[branch + TARGET] + (path >>> 31) * CELL_WORDS;
  }

  /** Finds a position's leaf, and adds `change` to the counts on the way. */
  private descend(slot: number, position: number, change: number): number {
    let cell = slot * CELL_WORDS;
    for (let path = position; this.cells[cell + CAPACITY] === BRANCH; path <<= 1) {
      this.cells[cell + ADDED] += change;
      cell = this.childOf(cell, path);
    }
    return cell;
  }

  private append(leaf: number, position: number): void {
    const ref = this.cells[leaf + TARGET] as Ref;
    this.heap.blockOf(ref).view.setInt32(offsetOf(ref) + this.cells[leaf + ADDED]++ * WORD_BYTES, position, true);
  }

  private read(leaf: number, limit: number): number[] {
    this.settle(leaf);
    const ref = this.cells[leaf + TARGET] as Ref;
    const { view } = this.heap.blockOf(ref);
    const length = Math.min(this.sizeOf(leaf), limit);
    return Array.from({ length }, (_, index) => view.getInt32(offsetOf(ref) + index * WORD_BYTES, true));
  }

  /** Cancels each removed position against one added one. */
  private settle(leaf: number): void {
    const { cells } = this;
    const removed = cells[leaf + REMOVED];
    if (removed === 0) return;
    const ref = cells[leaf + TARGET] as Ref;
    const { view } = this.heap.blockOf(ref);
    const start = offsetOf(ref);
    const end = start + cells[leaf + CAPACITY] * WORD_BYTES;
    const shift = Math.clz32(removed) - 2;
    const words = 2 << (32 - shift);
    if (pending.length < words) pending = new Int32Array(words);
    const table = pending.fill(0, 0, words);
    for (let at = end - removed * WORD_BYTES; at < end; at += WORD_BYTES) {
      const position = view.getInt32(at, true);
      const place = placeOf(table, position, shift);
      table[place] = position;
      table[place + 1] = (table[place + 1] || 1) + 1;
    }
    let kept = start;
    for (let at = start; at < start + cells[leaf + ADDED] * WORD_BYTES; at += WORD_BYTES) {
      const position = view.getInt32(at, true);
      const place = placeOf(table, position, shift);
      if (table[place + 1] > 1) table[place + 1]--;
      else {
        view.setInt32(kept, position, true);
        kept += WORD_BYTES;
      }
    }
    cells[leaf + ADDED] = (kept - start) / WORD_BYTES;
    cells[leaf + REMOVED] = 0;
  }

  /** Gives a settled leaf the room that suits its size. */
  private refit(leaf: number): void {
    const { cells, heap } = this;
    const size = this.sizeOf(leaf);
    const wanted = capacityFor(size);
    const capacity = cells[leaf + CAPACITY];
    if (capacity >= wanted && capacity <= wanted + (wanted >>> 2)) return;
    const old = cells[leaf + TARGET] as Ref;
    const ref = heap.allocate(wanted * WORD_BYTES);
    if (old !== NO_REF) {
      copyBytes(heap.blockOf(ref), offsetOf(ref), heap.blockOf(old), offsetOf(old), size * WORD_BYTES);
      heap.free(old, capacity * WORD_BYTES);
    }
    cells[leaf + TARGET] = ref;
    cells[leaf + CAPACITY] = wanted;
  }

  private split(leaf: number, depth: number): void {
    const positions = this.read(leaf, Infinity);
    const upperSize = positions.filter((position) => position << depth < 0).length;
    const pair = this.takePair();
    const { cells, heap } = this;
    try {
      for (const [side, size] of [positions.length - upperSize, upperSize].entries()) {
        cells[pair + side * CELL_WORDS + TARGET] = heap.allocate(capacityFor(size) * WORD_BYTES);
        cells[pair + side * CELL_WORDS + CAPACITY] = capacityFor(size);
      }
    } catch (error) {
      this.vacate(pair);
      throw error;
    }
    heap.free(cells[leaf + TARGET] as Ref, cells[leaf + CAPACITY] * WORD_BYTES);
    cells[leaf + TARGET] = pair;
    cells[leaf + CAPACITY] = BRANCH;
    for (const position of positions) this.append(this.childOf(leaf, position << depth), position);
  }

  private takePair(): number {
    const vacant = this.vacantPairs.pop();
    if (vacant !== undefined) return vacant;
    if (this.usedWords === this.cells.length) {
      const cells = new Int32Array(allocateBuffer(this.cells.byteLength * 2));
      cells.set(this.cells);
      this.cells = cells;
    }
    this.usedWords += 2 * CELL_WORDS;
    return this.usedWords - 2 * CELL_WORDS;
  }

  private vacate(pair: number): void {
    this.clear(pair);
    this.clear(pair + CELL_WORDS);
    this.vacantPairs.push(pair);
  }

  private clear(cell: number): void {
    const { cells } = this;
    const capacity = cells[cell + CAPACITY];
    if (capacity === BRANCH) this.vacate(cells[cell + TARGET]);
    else if (capacity > 0) this.heap.free(cells[cell + TARGET] as Ref, capacity * WORD_BYTES);
    cells[cell + TARGET] = cells[cell + CAPACITY] = cells[cell + ADDED] = cells[cell + REMOVED] = 0;
  }
}

const slotOf = (change: number): number => change ^ (change >> 31);

/** Settling takes time for the whole leaf, so the room for appends grows with it. */
function capacityFor(size: number): number {
  return capacityOf((size + Math.max(size >>> 2, MIN_SPARE_WORDS)) * WORD_BYTES) / WORD_BYTES;
}

/** Where a position is in `pending`, or would go. Its top bits are the same throughout a deep leaf, so it is mixed. */
function placeOf(table: Int32Array, position: number, shift: number): number {
  const mask = (2 << (32 - shift)) - 1;
  let place = (Math.imul(position, 0x9e3779b1) >>> shift) << 1;
  while (table[place + 1] !== 0 && table[place] !== position) place = (place + 2) & mask;
  return place;
}
