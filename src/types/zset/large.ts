import { Bytes } from "../../memory/bytes.ts";
import { Heap, type HeapOwner, NO_REF, offsetOf, type Ref } from "../../memory/heap.ts";
import type { Memory } from "../../memory/memory.ts";
import { RankTree } from "../../structures/rank-tree.ts";
import { LEAF_CAPACITY } from "../../structures/rank-tree-node.ts";
import {
  SCORE_BYTES,
  type ScoredSource,
  scoreAt,
  scoredSize,
  skipScored,
  writeScore,
} from "../../structures/scored.ts";
import { POSITION_COUNT, Table } from "../../structures/table.ts";
import { warmer } from "../../structures/warmer.ts";
import type { LargeValue } from "../value.ts";

/** A member's share of the tree, and the rounding of its item. */
const MEMBER_OVERHEAD_BYTES = 16;

/** How many of the next members a pop warms, once those that were warmed are gone. */
const WARMED_POPS = 24;

const removedItems = new Int32Array(LEAF_CAPACITY);

/** A table finds each scored item by its member, and a tree keeps the same items in order. */
export class LargeZSet implements LargeValue, HeapOwner {
  /** Moving an item takes a descent of the tree. At a half, draining a set moves each item once on average. */
  readonly compactBelowFill = 0.5;
  readonly heap: Heap;
  readonly members: Table;
  readonly order: RankTree;
  private readonly member = new Bytes();
  private warmedPops = 0;

  /** Empty and with room for so many members of so many bytes in all, or else a copy of `original`. */
  constructor(memory: Memory, count: number, itemBytes = 0, original?: LargeZSet, multiplier?: number) {
    this.heap = original?.heap.clone(memory, this) ?? new Heap(memory, this, itemBytes + count * MEMBER_OVERHEAD_BYTES);
    this.members = original?.members.clone(this.heap) ?? new Table(this.heap, SCORE_BYTES, count, multiplier);
    this.order = new RankTree(this.heap, original?.order);
  }

  static from(memory: Memory, source: ScoredSource, count: number, itemBytes: number, multiplier?: number): LargeZSet {
    const large = new LargeZSet(memory, count, itemBytes, undefined, multiplier);
    try {
      large.order.fill(() => (source.next() ? large.store(source.member, source.score) : NO_REF));
      return large;
    } catch (error) {
      large.release();
      throw error;
    }
  }

  get sizeBytes(): number {
    return this.heap.usedBytes;
  }

  clone(memory: Memory): LargeZSet {
    return new LargeZSet(memory, 0, 0, this);
  }

  release(): void {
    this.order.release();
    this.heap.release();
  }

  scoreOf(item: Ref): number {
    return scoreAt(this.heap.blockOf(item), offsetOf(item));
  }

  /** The member must be absent. Like `rescore`, this changes nothing if it runs out of memory. */
  add(member: Bytes, score: number): void {
    const item = this.store(member, score);
    try {
      this.order.insert(item);
    } catch (error) {
      this.forget(item);
      throw error;
    }
  }

  rescore(item: Ref, score: number): void {
    const oldScore = this.scoreOf(item);
    this.order.remove(item);
    this.setScore(item, score);
    try {
      this.order.insert(item);
    } catch (error) {
      this.setScore(item, oldScore);
      this.order.putBack(item);
      throw error;
    }
  }

  delete(member: Bytes): boolean {
    const item = this.members.find(member);
    if (item === NO_REF) return false;
    this.order.remove(item);
    this.members.remove(member, item, scoredSize(member));
    return true;
  }

  deleteRange(rank: number, count: number): void {
    if (count === 1 && (rank === 0 || rank === this.order.size - 1) && --this.warmedPops < 0) {
      this.warmedPops = this.order.readRun(rank, WARMED_POPS, rank === 0 ? 1 : -1, removedItems) - 1;
      this.warm(removedItems, this.warmedPops + 1);
    }
    for (let left = count; left > 0; ) {
      const removed = this.order.removeRun(rank, left, removedItems);
      if (removed > 1) this.warm(removedItems, removed);
      for (let at = 0; at < removed; at++) this.forget(removedItems[at] as Ref);
      left -= removed;
    }
  }

  /** Cursors go through the table's positions, and then on through the tree's ranks. */
  relocateFrom(cursor: number): number {
    if (cursor >= POSITION_COUNT) {
      const rank = this.order.relocateFrom(cursor - POSITION_COUNT);
      return rank === 0 ? 0 : POSITION_COUNT + rank;
    }
    const sizeOf = (item: Ref): number => skipScored(this.heap.blockOf(item), offsetOf(item)) - offsetOf(item);
    return this.members.relocateFrom(cursor, sizeOf, (from, to) => this.order.replace(from, to)) || POSITION_COUNT;
  }

  private store(member: Bytes, score: number): Ref {
    const item = this.members.add(member, scoredSize(member));
    this.setScore(item, score);
    return item;
  }

  private setScore(item: Ref, score: number): void {
    writeScore(this.heap.blockOf(item), offsetOf(item), score);
  }

  /** Loads what `forget` will read. Neighbours in order are far apart in the heap and in the table. */
  private warm(items: Int32Array, count: number): void {
    const { heap, members } = this;
    heap.touchAll(items, 0, count);
    for (let at = 0; at < count; at++) warmer.add(members, members.keyOf(items[at] as Ref, this.member));
    warmer.run();
  }

  private forget(item: Ref): void {
    const member = this.members.keyOf(item, this.member);
    this.members.remove(member, item, scoredSize(member));
  }
}
