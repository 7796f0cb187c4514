/*
 * Which keys of a table belong to each cluster slot, in about five bytes a key. It holds their positions, which stay
 * the same when a record moves. A table for each slot would make every look-up miss the cache several more times;
 * this costs look-ups nothing.
 *
 *   leaf:   | chain of added positions | chain of removed positions |
 *   chunk:  | next, older chunk 4 | 15 positions of 4 |                 only the first of a chain is partly filled
 *
 * Adding and removing only append. Once the removals are many, the two chains cancel out. Each slot starts as one
 * leaf, and one that outgrows MAX_LEAF_KEYS splits by the next bit of the positions, so nothing pauses.
 */
import { allocateBuffer, OutOfMemoryError } from "../memory/block.ts";
import { Heap, type HeapOwner, NO_REF, offsetOf, type Ref } from "../memory/heap.ts";
import type { Memory } from "../memory/memory.ts";
import { SLOT_COUNT } from "./key-slot.ts";

const WORD_BYTES = 4;
const CHUNK_POSITIONS = 15;
const CHUNK_BYTES = (1 + CHUNK_POSITIONS) * WORD_BYTES;
const MAX_LEAF_KEYS = 2048;
const MAX_DEPTH = 24;
/** A leaf is settled when more than one in this many of its added positions have been removed. */
const SETTLE_RATIO = 3;
/** Fewer removals are not worth a walk of the leaf. They take at most 2 MB in all. */
const MIN_SETTLED = 2 * CHUNK_POSITIONS;
const JOURNAL_WORDS = 256;
const RELOCATE_STEP_CELLS = 32;

/** A cell is a leaf or a branch: four words of `cells`. The first SLOT_COUNT are the slots' own. */
const CELL_WORDS = 4;
/** A leaf's two chains, each as its first chunk and its length. A branch has its pair of cells and its keys as ADDED. */
const ADDED = 0;
const REMOVED = 2;
const LENGTH = 1;
/** A branch has this in place of a chunk of removals. */
const BRANCH = -1;

/** The positions of the chain that was last unloaded. */
let unloaded = new Int32Array(0);
/** The removals of the leaf that is being settled, as a hash table: | position | 1 + times left |. */
let pending = new Int32Array(0);

export class SlotIndex implements HeapOwner {
  /** Only keeps the loads that warm the cache alive. */
  warmth = 0;
  private heap: Heap;
  private cells = new Int32Array(SLOT_COUNT * CELL_WORDS);
  private usedWords = SLOT_COUNT * CELL_WORDS;
  private vacantPairs: number[] = [];
  /** Changes are applied in batches, so that their cache misses overlap: | slot, or its complement to remove | position |. */
  private readonly journal: number[] = [];
  private journalStart = 0;
  private journalEnd = 0;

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
      if (this.sizeOf(cell) === 0) continue;
      if (this.isBranch(cell)) unvisited.push(this.childOf(cell, 0), this.childOf(cell, -1));
      else positions.push(...this.positionsOf(cell).subarray(0, limit - positions.length));
    }
    return positions;
  }

  relocateFrom(cursor: number): number {
    const end = Math.min(cursor + RELOCATE_STEP_CELLS * CELL_WORDS, this.usedWords);
    for (let cell = cursor; cell < end; cell += CELL_WORDS) {
      if (this.isBranch(cell)) continue;
      this.relocate(cell + ADDED);
      this.relocate(cell + REMOVED);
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
      this.apply(journal[this.journalStart], journal[this.journalStart + 1]);
    }
    this.journalStart = this.journalEnd = 0;
  }

  /** Loads the cells that the journal names, and then the chunks that it will write to. */
  private warm(): void {
    const { journal, journalStart, journalEnd, cells, heap } = this;
    const { loads } = heap.memory;
    let warmth = 0;
    for (let at = journalStart; at < journalEnd; at += 2) warmth |= cells[rootOf(journal[at])];
    for (let at = journalStart; at < journalEnd; at += 2) {
      const cell = rootOf(journal[at]);
      const chunk = cells[cell + (journal[at] < 0 ? REMOVED : ADDED)] as Ref;
      if (chunk === NO_REF || this.isBranch(cell)) continue;
      // A chunk mostly lies on two cache lines.
      loads.add(heap.blockOf(chunk).view, offsetOf(chunk), offsetOf(chunk) + CHUNK_BYTES - 1);
    }
    loads.run();
    this.warmth = warmth;
  }

  /** If it fails, the change has not been made. */
  private apply(change: number, position: number): void {
    const root = rootOf(change);
    const isRemoval = change < 0;
    if (isRemoval && this.sizeOf(root) === 1) return this.clear(root);
    let leaf = root;
    for (let depth = 0; this.isBranch(leaf) || (!isRemoval && this.splitIfFull(leaf, depth)); depth++) {
      leaf = this.childOf(leaf, position << depth);
    }
    this.append(leaf + (isRemoval ? REMOVED : ADDED), position);
    const { cells } = this;
    for (let cell = root, path = position; cell !== leaf; cell = this.childOf(cell, path), path <<= 1) {
      cells[cell + ADDED + LENGTH] += isRemoval ? -1 : 1;
    }
    const removed = cells[leaf + REMOVED + LENGTH];
    if (removed >= MIN_SETTLED && removed * SETTLE_RATIO > cells[leaf + ADDED + LENGTH]) this.settle(leaf);
  }

  private isBranch(cell: number): boolean {
    return this.cells[cell + REMOVED] === BRANCH;
  }

  private sizeOf(cell: number): number {
    return this.cells[cell + ADDED + LENGTH] - this.cells[cell + REMOVED + LENGTH];
  }

  /** The top bit of `path` chooses. */
  private childOf(branch: number, path: number): number {
    return this.cells[branch + ADDED] + (path >>> 31) * CELL_WORDS;
  }

  private append(chain: number, position: number): void {
    const { cells, heap } = this;
    const place = cells[chain + LENGTH] % CHUNK_POSITIONS;
    const chunk = place === 0 ? heap.allocate(CHUNK_BYTES) : (cells[chain] as Ref);
    const { view } = heap.blockOf(chunk);
    if (place === 0) view.setInt32(offsetOf(chunk), cells[chain], true);
    view.setInt32(offsetOf(chunk) + (1 + place) * WORD_BYTES, position, true);
    cells[chain] = chunk;
    cells[chain + LENGTH]++;
  }

  private nextOf(chunk: Ref): Ref {
    return this.heap.blockOf(chunk).view.getInt32(offsetOf(chunk), true) as Ref;
  }

  /** Copies a chain into `unloaded`, or with `isWriting` from it. Gives its length. */
  private transfer(chain: number, isWriting: boolean): number {
    const length = this.cells[chain + LENGTH];
    if (unloaded.length < length) unloaded = new Int32Array(length * 2);
    const positions = unloaded;
    let chunk = this.cells[chain] as Ref;
    for (let left = length; left > 0; chunk = this.nextOf(chunk)) {
      const { view } = this.heap.blockOf(chunk);
      const start = offsetOf(chunk);
      for (let at = start + (((left - 1) % CHUNK_POSITIONS) + 1) * WORD_BYTES; at > start; at -= WORD_BYTES) {
        if (isWriting) view.setInt32(at, positions[--left], true);
        else positions[--left] = view.getInt32(at, true);
      }
    }
    return length;
  }

  private truncate(chain: number, length: number): void {
    const { cells } = this;
    for (let spare = chunksFor(cells[chain + LENGTH]) - chunksFor(length); spare > 0; spare--) {
      const chunk = cells[chain] as Ref;
      cells[chain] = this.nextOf(chunk);
      this.heap.free(chunk, CHUNK_BYTES);
    }
    cells[chain + LENGTH] = length;
  }

  private relocate(chain: number): void {
    const { cells, heap } = this;
    if (cells[chain] === NO_REF) return;
    let chunk = heap.relocate(cells[chain] as Ref, CHUNK_BYTES);
    cells[chain] = chunk;
    while (this.nextOf(chunk) !== NO_REF) {
      const next = heap.relocate(this.nextOf(chunk), CHUNK_BYTES);
      heap.blockOf(chunk).view.setInt32(offsetOf(chunk), next, true);
      chunk = next;
    }
  }

  /** A view of `unloaded`. */
  private positionsOf(leaf: number): Int32Array {
    if (this.cells[leaf + REMOVED + LENGTH] > 0) this.settle(leaf);
    const length = this.transfer(leaf + ADDED, false);
    return unloaded.subarray(0, length);
  }

  /** Cancels each removed position against one added one. */
  private settle(leaf: number): void {
    const removed = this.transfer(leaf + REMOVED, false);
    const shift = Math.clz32(removed) - 3;
    const words = 2 << (32 - shift);
    if (pending.length < words) pending = new Int32Array(words);
    const table = pending.fill(0, 0, words);
    for (let index = 0; index < removed; index++) {
      const place = placeOf(table, unloaded[index], shift);
      table[place] = unloaded[index];
      table[place + 1] = (table[place + 1] || 1) + 1;
    }
    const added = this.transfer(leaf + ADDED, false);
    const positions = unloaded;
    let kept = 0;
    for (let index = 0; index < added; index++) {
      const place = placeOf(table, positions[index], shift);
      if (table[place + 1] > 1) table[place + 1]--;
      else positions[kept++] = positions[index];
    }
    this.truncate(leaf + REMOVED, 0);
    this.truncate(leaf + ADDED, kept);
    this.transfer(leaf + ADDED, true);
  }

  private splitIfFull(leaf: number, depth: number): boolean {
    if (this.sizeOf(leaf) < MAX_LEAF_KEYS || depth === MAX_DEPTH) return false;
    const positions = this.positionsOf(leaf);
    const pair = this.takePair();
    try {
      for (const position of positions) this.append(pair + ((position << depth) >>> 31) * CELL_WORDS + ADDED, position);
    } catch (error) {
      this.vacate(pair);
      throw error;
    }
    this.clear(leaf);
    this.cells.set([pair, positions.length, BRANCH, 0], leaf);
    return true;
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
    if (this.isBranch(cell)) {
      this.vacate(this.cells[cell + ADDED]);
      this.cells.fill(0, cell, cell + CELL_WORDS);
    } else {
      this.truncate(cell + ADDED, 0);
      this.truncate(cell + REMOVED, 0);
    }
  }
}

/** The cell of the slot that a journal entry names. */
const rootOf = (change: number): number => (change ^ (change >> 31)) * CELL_WORDS;

const chunksFor = (length: number): number => Math.ceil(length / CHUNK_POSITIONS);

/** Where a position is in `pending`, or would go. Its top bits are the same throughout a deep leaf, so it is mixed. */
function placeOf(table: Int32Array, position: number, shift: number): number {
  const mask = (2 << (32 - shift)) - 1;
  let place = (Math.imul(position, 0x9e3779b1) >>> shift) << 1;
  while (table[place + 1] !== 0 && table[place] !== position) place = (place + 2) & mask;
  return place;
}
