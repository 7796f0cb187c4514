/*
 * The nodes of a `RankTree`.
 *
 *   node:           | count: 4 | base: 8 | shared: 4 | entries |
 *   leaf entry:     | item: 4 | hint: 4 |
 *   branch entry:   | first item below: 4 | its score: 8 | child: 4 | items below: 4 |
 *
 * A hint is the item's score less the leaf's base, in single precision. Rounding keeps the order, so
 * only equal hints send a search to the items themselves, and a leaf is a third smaller than with scores.
 *
 * Where all of a leaf's items have the base as their score, as in a set that is ordered by name, its hints
 * come from the members instead: each is the three bytes after the `shared` ones that all of them begin with.
 */

import { type Block, compareBytes, copyBytes, EMPTY_BLOCK, moveBytes, sharedLength } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { type Heap, NO_REF, offsetOf, type Ref } from "../memory/heap.ts";
import { type Boundary, memberAt, SCORE_BYTES, scoreAt } from "./scored.ts";

const BASE = 4;
const SHARED = 12;
const HEADER_BYTES = 16;
const LEAF_BYTES = 512;
const LEAF_ENTRY_BYTES = 8;
const HINT = 4;
const BRANCH_BYTES = 1024;
const BRANCH_ENTRY_BYTES = 20;
const SCORE = 4;
const CHILD = 12;
const SIZE = 16;
/** About as many entries as a cache line holds. */
const LEAF_LINE_ENTRIES = 8;
const BRANCH_LINE_ENTRIES = 4;
const STRIDE_BITS = 3;
/** In place of a count of shared bytes, for a leaf whose hints come from scores. */
const BY_SCORE = -1;
const MAX_SHARED_BYTES = 256;
/** As many as single precision holds exactly. */
const MEMBER_HINT_BYTES = 3;

export const LEAF_CAPACITY = Math.floor((LEAF_BYTES - HEADER_BYTES) / LEAF_ENTRY_BYTES);
const BRANCH_CAPACITY = Math.floor((BRANCH_BYTES - HEADER_BYTES) / BRANCH_ENTRY_BYTES);

const firstMember = new Bytes();
const otherMember = new Bytes();

function memberHint(member: Bytes, shared: number): number {
  let hint = 0;
  for (let at = shared; at < shared + MEMBER_HINT_BYTES; at++)
    hint = (hint << 8) | (at < member.length ? member.at(at) : 0);
  return hint;
}

/** A reused view of a node, with a position in it. */
export class TreeNode {
  ref = NO_REF;
  index = 0;
  /** Uses what was loaded ahead, so that the compiler keeps the loads. */
  checksum = 0;
  readonly capacity: number;
  readonly sizeBytes: number;
  private readonly entryBytes: number;
  private block: Block = EMPTY_BLOCK;
  private start = 0;

  constructor(readonly isLeaf: boolean) {
    this.capacity = isLeaf ? LEAF_CAPACITY : BRANCH_CAPACITY;
    this.sizeBytes = isLeaf ? LEAF_BYTES : BRANCH_BYTES;
    this.entryBytes = isLeaf ? LEAF_ENTRY_BYTES : BRANCH_ENTRY_BYTES;
  }

  open(heap: Heap, ref: Ref): this {
    this.ref = ref;
    const block = heap.blockOf(ref);
    // Storing a pointer costs a write barrier.
    if (this.block !== block) this.block = block;
    this.start = offsetOf(ref);
    return this;
  }

  create(heap: Heap): this {
    this.open(heap, heap.allocate(this.sizeBytes));
    this.count = 0;
    this.setHinting(0, BY_SCORE);
    return this;
  }

  get count(): number {
    return this.block.view.getInt32(this.start, true);
  }

  set count(count: number) {
    this.block.view.setInt32(this.start, count, true);
  }

  /** The number of items in or below it. */
  get size(): number {
    return this.isLeaf ? this.count : this.sizeBefore(this.count);
  }

  itemAt(index: number): Ref {
    return this.block.view.getInt32(this.offsetAt(index), true) as Ref;
  }

  /** Replaces `removed` entries at `index` by `inserted` unspecified ones. */
  splice(index: number, removed: number, inserted: number): void {
    const { count } = this;
    const tailBytes = (count - index - removed) * this.entryBytes;
    moveBytes(this.block, this.offsetAt(index + inserted), this.offsetAt(index + removed), tailBytes);
    this.count = count + inserted - removed;
  }

  /** Trades entries with the next node until this one has `count`. */
  shareWith(next: TreeNode, count: number, heap: Heap): void {
    const surplus = this.count - count;
    if (surplus > 0) next.take(0, this, count, surplus, heap);
    else this.take(this.count, next, 0, -surplus, heap);
  }

  // Leaves

  /** It keeps the hint, so a different item needs `refreshHints`. */
  setItem(index: number, item: Ref): void {
    this.block.view.setInt32(this.offsetAt(index), item, true);
  }

  refreshHints(from: number, to: number, heap: Heap): void {
    const { base, shared } = this;
    // Only new items at the ends can lack what the others have in common.
    const mayDiffer = shared !== BY_SCORE && (from === 0 || to === this.count);
    if (mayDiffer && this.countShared(base, heap) < shared) return this.rebase(heap);
    for (let index = from; index < to; index++) {
      const hint =
        shared === BY_SCORE
          ? this.scoreOf(index, heap) - base
          : memberHint(this.memberOf(index, heap, otherMember), shared);
      this.block.view.setFloat32(this.offsetAt(index) + HINT, hint, true);
    }
  }

  /** Chooses the finest hints for the items that it has now. */
  rebase(heap: Heap): void {
    const middle = this.scoreOf(this.count >>> 1, heap);
    const shared = this.countShared(middle, heap);
    this.setHinting(shared !== BY_SCORE || Number.isFinite(middle) ? middle : 0, shared);
    this.refreshHints(0, this.count, heap);
  }

  /** The item must be here, and have this score. */
  indexOf(item: Ref, score: number): number {
    const { view } = this.block;
    const first = this.start + HEADER_BYTES;
    let index = this.shared === BY_SCORE ? this.skipLowerLines(Math.fround(score - this.base), 0, this.count) : 0;
    while (view.getInt32(first + index * LEAF_ENTRY_BYTES, true) !== item) index++;
    return index;
  }

  /** The index of the first item from `from` on that is not before `boundary`, or else the count. */
  indexAfter(boundary: Boundary, from: number, heap: Heap): number {
    const { count } = this;
    if (from === count) return count;
    const { view } = this.block;
    const hints = this.start + HEADER_BYTES + HINT;
    const hint =
      this.shared === BY_SCORE ? Math.fround(boundary.score - this.base) : this.hintAmongEquals(boundary, heap);
    let low = this.skipLowerLines(hint, from, count);
    while (low < count && view.getFloat32(hints + low * LEAF_ENTRY_BYTES, true) < hint) low++;
    let high = Number.isNaN(hint) ? count : low;
    while (high < count && view.getFloat32(hints + high * LEAF_ENTRY_BYTES, true) === hint) high++;
    return low === high ? low : this.indexAmongTies(boundary, low, high, NO_REF, heap);
  }

  // Branches

  childAt(index: number): Ref {
    return this.block.view.getInt32(this.offsetAt(index) + CHILD, true) as Ref;
  }

  setChild(index: number, child: Ref): void {
    this.block.view.setInt32(this.offsetAt(index) + CHILD, child, true);
  }

  setFirst(index: number, item: Ref, heap: Heap): void {
    const at = this.offsetAt(index);
    this.block.view.setInt32(at, item, true);
    this.block.view.setFloat64(at + SCORE, scoreAt(heap.blockOf(item), offsetOf(item)), true);
  }

  /** Fills an entry in from its child, which is not empty. */
  describe(index: number, child: TreeNode, heap: Heap): void {
    this.setChild(index, child.ref);
    this.setFirst(index, child.itemAt(0), heap);
    this.block.view.setInt32(this.offsetAt(index) + SIZE, child.size, true);
  }

  addToSize(growth: number): void {
    const { view } = this.block;
    const at = this.offsetAt(this.index) + SIZE;
    view.setInt32(at, view.getInt32(at, true) + growth, true);
  }

  sizeAt(index: number): number {
    return this.block.view.getInt32(this.offsetAt(index) + SIZE, true);
  }

  sizeBefore(index: number): number {
    const { view } = this.block;
    const first = this.start + HEADER_BYTES + SIZE;
    const end = first + index * BRANCH_ENTRY_BYTES;
    let size = 0;
    for (let at = first; at < end; at += BRANCH_ENTRY_BYTES) size = (size + view.getInt32(at, true)) | 0;
    return size;
  }

  /** Moves to the child that holds `rank` of the `size` items below, and returns the rank within that child. */
  seekRank(rank: number, size: number): number {
    const { view } = this.block;
    const sizes = this.start + HEADER_BYTES + SIZE;
    let index = 0;
    let rest = rank | 0;
    if (rank > size >>> 1) {
      index = this.count;
      for (rest = (rank - size) | 0; rest < 0; )
        rest = (rest + view.getInt32(sizes + --index * BRANCH_ENTRY_BYTES, true)) | 0;
    } else {
      for (let skipped = view.getInt32(sizes, true); rest >= skipped; ) {
        rest = (rest - skipped) | 0;
        skipped = view.getInt32(sizes + ++index * BRANCH_ENTRY_BYTES, true);
      }
    }
    this.index = index;
    return rest;
  }

  /** Moves to the last child that starts before `boundary` or with `known`, an item that is not read. */
  seekBoundary(boundary: Boundary, known: Ref, heap: Heap): void {
    const { view } = this.block;
    const scores = this.start + HEADER_BYTES + SCORE;
    const { score } = boundary;
    const { count } = this;
    let low = 1 + BRANCH_LINE_ENTRIES;
    while (low < count && view.getFloat64(scores + low * BRANCH_ENTRY_BYTES, true) < score) low += BRANCH_LINE_ENTRIES;
    low -= BRANCH_LINE_ENTRIES;
    while (low < count && view.getFloat64(scores + low * BRANCH_ENTRY_BYTES, true) < score) low++;
    let high = Number.isNaN(score) ? count : low;
    while (high < count && view.getFloat64(scores + high * BRANCH_ENTRY_BYTES, true) === score) high++;
    this.index = (low === high ? low : this.indexAmongTies(boundary, low, high, known, heap)) - 1;
  }

  /** Lets go of the memory in view. */
  close(): void {
    this.block = EMPTY_BLOCK;
    firstMember.release();
    otherMember.release();
  }

  /** A node is seldom in the cache. Going through it a cache line at a time lets the processor load them all at once. */
  private skipLowerLines(hint: number, from: number, to: number): number {
    const { view } = this.block;
    const hints = this.start + HEADER_BYTES + HINT;
    let next = from + LEAF_LINE_ENTRIES;
    while (next < to && view.getFloat32(hints + next * LEAF_ENTRY_BYTES, true) < hint) next += LEAF_LINE_ENTRIES;
    return next - LEAF_LINE_ENTRIES;
  }

  private get base(): number {
    return this.block.view.getFloat64(this.start + BASE, true);
  }

  private get shared(): number {
    return this.block.view.getInt32(this.start + SHARED, true);
  }

  private setHinting(base: number, shared: number): void {
    this.block.view.setFloat64(this.start + BASE, base, true);
    this.block.view.setInt32(this.start + SHARED, shared, true);
  }

  private scoreOf(index: number, heap: Heap): number {
    const item = this.itemAt(index);
    return scoreAt(heap.blockOf(item), offsetOf(item));
  }

  private memberOf(index: number, heap: Heap, into: Bytes): Bytes {
    const item = this.itemAt(index);
    return memberAt(heap.blockOf(item), offsetOf(item), into);
  }

  /** How many bytes all the members begin with, or BY_SCORE unless all have this score. */
  private countShared(score: number, heap: Heap): number {
    const lastIndex = this.count - 1;
    if (this.scoreOf(0, heap) !== score || this.scoreOf(lastIndex, heap) !== score) return BY_SCORE;
    const first = this.memberOf(0, heap, firstMember);
    const last = this.memberOf(lastIndex, heap, otherMember);
    const limit = Math.min(first.length, last.length, MAX_SHARED_BYTES);
    return sharedLength(first.block, first.start, last.block, last.start, limit);
  }

  /** The hint of a boundary in a leaf whose hints come from members. */
  private hintAmongEquals({ score, member, isAfterTies }: Boundary, heap: Heap): number {
    const { base, shared } = this;
    if (score < base || score > base) return score < base ? -Infinity : Infinity;
    if (member === undefined) return isAfterTies ? Infinity : -Infinity;
    const first = this.memberOf(0, heap, firstMember);
    const order = compareBytes(
      member.block,
      member.start,
      Math.min(member.length, shared),
      first.block,
      first.start,
      shared,
    );
    return order === 0 ? memberHint(member, shared) : order * Infinity;
  }

  /**
   * Searches entries that only their items tell apart. Each item is a cache miss, so it takes two rounds whose
   * misses overlap: among every eighth entry, and then among those between.
   */
  private indexAmongTies(boundary: Boundary, from: number, to: number, known: Ref, heap: Heap): number {
    let start = from;
    let end = to;
    for (let shift = to - from > 1 << STRIDE_BITS ? STRIDE_BITS : 0; start < end; shift = 0) {
      const stride = 1 << shift;
      const first = start + stride - 1;
      this.touchItems(first, end, stride, known, heap);
      let low = 0;
      let high = (end - start) >>> shift;
      while (low < high) {
        const middle = (low + high) >>> 1;
        const item = this.itemAt(first + middle * stride);
        if (item === known || boundary.isAfter(heap.blockOf(item), offsetOf(item))) low = middle + 1;
        else high = middle;
      }
      start += low * stride;
      end = Math.min(end, start + stride - 1);
    }
    return start;
  }

  private touchItems(from: number, to: number, stride: number, known: Ref, heap: Heap): void {
    let checksum = 0;
    for (let index = from; index < to; index += stride) {
      const item = this.itemAt(index);
      if (item !== known) checksum ^= heap.blockOf(item).bytes[offsetOf(item) + SCORE_BYTES];
    }
    this.checksum = checksum;
  }

  private offsetAt(index: number): number {
    return this.start + HEADER_BYTES + index * this.entryBytes;
  }

  private take(index: number, source: TreeNode, from: number, count: number, heap: Heap): void {
    this.splice(index, 0, count);
    copyBytes(this.block, this.offsetAt(index), source.block, source.offsetAt(from), count * this.entryBytes);
    source.splice(from, count, 0);
    if (!this.isLeaf || count === 0) return;
    if (count === this.count) this.rebase(heap);
    else this.refreshHints(index, index + count, heap);
  }
}
