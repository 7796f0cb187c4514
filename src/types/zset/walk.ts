import { type Block, EMPTY_BLOCK } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { offsetOf, type Ref } from "../../memory/heap.ts";
import { LEAF_CAPACITY } from "../../structures/rank-tree-node.ts";
import { memberAt, type ScoredSource, scoreAt, skipScored } from "../../structures/scored.ts";
import type { Table } from "../../structures/table.ts";
import { warmer } from "../../structures/warmer.ts";
import { endOf } from "../counted.ts";
import type { LargeZSet } from "./large.ts";
import { MAX_PACKED_MEMBERS, offsetOfRank } from "./packed.ts";
import type { SmallZSet } from "./small.ts";

/** Where a member is, until its set next changes: its offset if the set is in its entry, and otherwise its reference. */
export type Item = number & { readonly brand: "Item" };

/** Reads members in order. The set must not change meanwhile. */
export class Walk implements ScoredSource {
  readonly member = new Bytes();
  score = Number.NaN;
  /** The items at hand: all that are wanted of a packed set, or those of one leaf. */
  private readonly run = new Int32Array(MAX_PACKED_MEMBERS);
  private runLength = 0;
  private index = 0;
  private block: Block = EMPTY_BLOCK;
  private large: LargeZSet | undefined = undefined;
  private small: SmallZSet | undefined = undefined;
  private nextRank = 0;
  private unread = 0;
  private step: 1 | -1 = 1;
  private probed: Table | undefined = undefined;
  /** The hashes of the members in `run`, while there is a `probed` table. */
  private readonly hashes = new Int32Array(LEAF_CAPACITY);
  private hasherId = 0;

  get item(): Item {
    return this.run[this.index - 1] as Item;
  }

  overPacked(packed: Bytes, rank: number, count: number, isReversed: boolean): this {
    const { block } = packed;
    for (let index = 0, at = offsetOfRank(packed, rank); index < count; index++, at = skipScored(block, at)) {
      this.run[isReversed ? count - 1 - index : index] = at;
    }
    return this.overRun(block, count);
  }

  overPackedScores(packed: Bytes, start: number, end: number): this {
    const { block } = packed;
    let count = 0;
    for (let at = offsetOfRank(packed, 0), last = endOf(packed); at < last; at = skipScored(block, at)) {
      const score = scoreAt(block, at);
      if (score >= end) break;
      if (score >= start) this.run[count++] = at;
    }
    return this.overRun(block, count);
  }

  overLarge(large: LargeZSet, rank: number, count: number, isReversed: boolean): this {
    this.large = large;
    return this.overRanks(rank, count, isReversed);
  }

  overSmall(small: SmallZSet, { block }: Bytes, rank: number, count: number, isReversed: boolean): this {
    this.large = undefined;
    this.small = small;
    this.block = block;
    return this.overRanks(rank, count, isReversed);
  }

  private overRanks(rank: number, count: number, isReversed: boolean): this {
    this.probed = undefined;
    this.nextRank = isReversed ? rank + count - 1 : rank;
    this.step = isReversed ? -1 : 1;
    this.unread = count;
    this.index = this.runLength = 0;
    return this;
  }

  /** Says that each member will be looked up in `table`, so that the cache misses of many can overlap. */
  probing(table: Table | undefined): this {
    if (this.large !== undefined) this.probed = table;
    return this;
  }

  next(): boolean {
    if (this.index === this.runLength) {
      if (this.unread === 0) return false;
      if (this.large === undefined) this.readSmallRun(this.small as SmallZSet);
      else this.readRun(this.large);
    }
    const { large } = this;
    const item = this.run[this.index++] as Ref;
    const block = large === undefined ? this.block : large.heap.blockOf(item);
    const at = large === undefined ? item : offsetOf(item);
    this.score = scoreAt(block, at);
    memberAt(block, at, this.member);
    if (this.probed !== undefined) {
      this.member.hash = this.hashes[this.index - 1];
      this.member.hasherId = this.hasherId;
    }
    return true;
  }

  private overRun(block: Block, count: number): this {
    if (this.block !== block) this.block = block;
    this.large = this.probed = undefined;
    this.runLength = count;
    this.index = this.unread = 0;
    return this;
  }

  private readSmallRun(small: SmallZSet): void {
    const count = Math.min(this.unread, this.run.length);
    small.readRun(this.nextRank, count, this.step, this.run);
    this.took(count);
  }

  private took(count: number): void {
    this.nextRank += count * this.step;
    this.unread -= count;
    this.runLength = count;
    this.index = 0;
  }

  private readRun({ order, heap, members }: LargeZSet): void {
    const { run } = this;
    const count = order.readRun(this.nextRank, this.unread, this.step, run);
    this.took(count);
    // Neighbours in order are far apart in memory. Touching them all first overlaps the cache misses.
    heap.touchAll(run, 0, count);
    if (this.probed !== undefined) this.warm(members, this.probed);
  }

  private warm(members: Table, probed: Table): void {
    const { run, runLength, hashes, member } = this;
    for (let at = 0; at < runLength; at++) {
      warmer.add(probed, members.keyOf(run[at] as Ref, member));
      hashes[at] = member.hash;
    }
    this.hasherId = member.hasherId;
    warmer.run();
  }
}
