import { Bytes } from "../../memory/bytes.ts";
import { formatShortest } from "../../memory/doubles.ts";
import { NO_REF, type Ref } from "../../memory/heap.ts";
import {
  Boundary,
  memberAt,
  type RankRun,
  type ScoredSource,
  scoreAt,
  scoredSize,
  skipScored,
} from "../../structures/scored.ts";
import { isSmallTable, NO_INDEX } from "../../structures/small-table.ts";
import type { Table } from "../../structures/table.ts";
import { countOf, endOf, usedBytesOf } from "../counted.ts";
import { type Cell, ValueType, type View } from "../value.ts";
import { zsetCodec } from "./codec.ts";
import { LargeZSet } from "./large.ts";
import * as Packed from "./packed.ts";
import { SmallZSet } from "./small.ts";
import { type Item, Walk } from "./walk.ts";

export enum Outcome {
  unchanged,
  added,
  updated,
}

const lowest = new Boundary();
const highest = new Boundary();
const scoreRun: RankRun = { from: 0, to: 0 };

/**
 * Members with scores, ordered by score and then by their bytes. Ranks count from 0. No score is NaN.
 * A set is packed at first, then a `SmallZSet`, and then a `LargeZSet`.
 */
export class ZSetValue implements View {
  private readonly reader = new Walk();
  private readonly member = new Bytes();
  private readonly small: SmallZSet;

  constructor(readonly cell: Cell) {
    this.small = new SmallZSet(cell);
  }

  get isPacked(): boolean {
    return this.large === undefined && !this.isSmall;
  }

  /** The table that finds its members, if it is large. */
  get table(): Table | undefined {
    return this.large?.members;
  }

  get size(): number {
    const { large } = this;
    if (large !== undefined) return large.members.size;
    return this.isSmall ? this.small.members.size : countOf(this.cell.packed);
  }

  /** For `call.noteWork`. The members of a large set may be of any length. */
  get workSize(): number {
    return this.large === undefined ? this.size : Infinity;
  }

  scoreOf(member: Bytes): number | undefined {
    const { large } = this;
    if (large !== undefined) {
      const item = large.members.find(member);
      return item === NO_REF ? undefined : large.scoreOf(item);
    }
    if (this.isSmall) {
      const index = this.small.members.find(member);
      return index === NO_INDEX ? undefined : this.small.scoreOf(index);
    }
    const { packed } = this.cell;
    const at = Packed.find(packed, member);
    return at === Packed.NOT_FOUND ? undefined : scoreAt(packed.block, at);
  }

  rankOf(member: Bytes): number | undefined {
    const { large } = this;
    if (large !== undefined) {
      const item = large.members.find(member);
      return item === NO_REF ? undefined : large.order.rankOf(item);
    }
    if (this.isSmall) {
      const index = this.small.members.find(member);
      return index === NO_INDEX ? undefined : this.small.rankOf(index);
    }
    const { packed } = this.cell;
    const at = Packed.find(packed, member);
    return at === Packed.NOT_FOUND ? undefined : Packed.rankOfOffset(packed, at);
  }

  /** Sets `run` to the ranks of the members between two boundaries. */
  locate(lower: Boundary, upper: Boundary, run: RankRun): void {
    const { large } = this;
    if (large !== undefined) large.order.locate(lower, upper, run);
    else if (this.isSmall) this.small.locate(lower, upper, run);
    else Packed.locate(this.cell.packed, lower, upper, run);
  }

  /** Reads the `count` members that start at `rank`, which must all exist. The view has one walk at a time. */
  walk(rank = 0, count = this.size, isReversed = false): Walk {
    const { large, reader } = this;
    if (large !== undefined) return reader.overLarge(large, rank, count, isReversed);
    if (this.isSmall) return reader.overSmall(this.small, this.cell.packed, rank, count, isReversed);
    return reader.overPacked(this.cell.packed, rank, count, isReversed);
  }

  /** Reads the members whose scores are at least `start` and below `end`. */
  walkScores(start: number, end: number): Walk {
    if (this.isPacked) return this.reader.overPackedScores(this.cell.packed, start, end);
    this.locate(lowest.place(start, undefined, false), highest.place(end, undefined, false), scoreRun);
    return this.walk(scoreRun.from, scoreRun.to - scoreRun.from);
  }

  /** Appends about `count` items from `cursor` on, or all of a packed set. Returns the next cursor, or 0 at the end. */
  scan(cursor: number, count: number, found: Item[]): number {
    const { large } = this;
    if (large !== undefined) return large.members.scan(cursor, count, found as number[] as Ref[]);
    if (this.isSmall) {
      const indexes: number[] = [];
      const next = this.small.members.scan(cursor, count, indexes);
      for (const index of indexes) found.push((this.cell.packed.start + index) as Item);
      return next;
    }
    const { packed } = this.cell;
    const { block } = packed;
    const end = endOf(packed);
    for (let at = Packed.offsetOfRank(packed, 0); at < end; at = skipScored(block, at)) found.push(at as Item);
    return 0;
  }

  /** The set must not be empty. */
  randomItem(): Item {
    const { cell, large } = this;
    if (large !== undefined) return large.members.random() as number as Item;
    const rank = cell.memory.random.below(this.size);
    return (
      this.isSmall ? cell.packed.start + this.small.indexAt(rank) : Packed.offsetOfRank(cell.packed, rank)
    ) as Item;
  }

  /** A view that the next call reuses. */
  nameAt(item: Item): Bytes {
    const { cell, large, member } = this;
    if (large !== undefined) return large.members.keyOf(item as number as Ref, member);
    return memberAt(cell.packed.block, item, member);
  }

  scoreAt(item: Item): number {
    const { cell, large } = this;
    return large === undefined ? scoreAt(cell.packed.block, item) : large.scoreOf(item as number as Ref);
  }

  /** `member` must not be a view of this set. */
  set(member: Bytes, score: number): Outcome {
    const { large } = this;
    let outcome: Outcome;
    if (large !== undefined) outcome = setLarge(large, member, score);
    else outcome = this.isSmall ? this.setSmall(member, score) : this.setPacked(member, score);
    if (outcome !== Outcome.unchanged) this.cell.changed();
    return outcome;
  }

  delete(member: Bytes): boolean {
    const { cell, large } = this;
    if (this.isPacked) {
      const at = Packed.find(cell.packed, member);
      if (at === Packed.NOT_FOUND) return false;
      Packed.remove(cell, at, 1);
    } else if (!(large ?? this.small).delete(member)) return false;
    cell.changed();
    return true;
  }

  /** Deletes the `count` members that start at `rank`, which must all exist. */
  deleteRange(rank: number, count: number): void {
    if (count === 0) return;
    const { cell, large } = this;
    if (count === this.size) cell.resize(0);
    else if (this.isPacked) Packed.remove(cell, Packed.offsetOfRank(cell.packed, rank), count);
    else (large ?? this.small).deleteRange(rank, count);
    cell.changed();
  }

  /** Replaces the members by those of `source`, which has too many to be packed, and `itemBytes` in all. */
  fill(source: ScoredSource, count: number, itemBytes: number): void {
    const { cell, small } = this;
    if (small.members.fits(count, itemBytes)) small.build(source);
    else cell.setLarge(LargeZSet.from(cell.memory, source, count, itemBytes));
    cell.changed();
  }

  private get isSmall(): boolean {
    return isSmallTable(this.cell.packed);
  }

  private get large(): LargeZSet | undefined {
    return this.cell.large as LargeZSet | undefined;
  }

  private setPacked(member: Bytes, score: number): Outcome {
    const { cell } = this;
    const { packed } = cell;
    const at = Packed.find(packed, member);
    if (at !== Packed.NOT_FOUND) {
      if (scoreAt(packed.block, at) === score) return Outcome.unchanged;
      Packed.rescore(packed, at, member, score);
      return Outcome.updated;
    }
    if (Packed.fits(this.size + 1, usedBytesOf(packed) + scoredSize(member))) {
      Packed.add(cell, member, score);
      return Outcome.added;
    }
    this.small.build(this.walk());
    return this.setSmall(member, score);
  }

  private setSmall(member: Bytes, score: number): Outcome {
    const { cell, small } = this;
    const index = small.members.find(member);
    if (index !== NO_INDEX) {
      if (small.scoreOf(index) === score) return Outcome.unchanged;
      small.rescore(index, member, score);
      return Outcome.updated;
    }
    if (small.add(member, score)) return Outcome.added;
    const large = LargeZSet.from(cell.memory, this.walk(), this.size + 1, cell.packed.length, small.members.multiplier);
    cell.setLarge(large);
    return setLarge(large, member, score);
  }
}

function setLarge(large: LargeZSet, member: Bytes, score: number): Outcome {
  const item = large.members.find(member);
  if (item === NO_REF) {
    large.add(member, score);
    return Outcome.added;
  }
  if (large.scoreOf(item) === score) return Outcome.unchanged;
  large.rescore(item, score);
  return Outcome.updated;
}

export const ZSet = new ValueType<ZSetValue>({
  name: "zset",
  createView: (cell) => new ZSetValue(cell),
  encoding: (zset) => (zset.isPacked ? "listpack" : "skiplist"),
  codec: zsetCodec,
  eventClass: "z",
  size: (zset) => zset.size,
  digestCode: 3,
  digest(zset, digest) {
    for (const walk = zset.walk(); walk.next(); ) {
      digest.xorPart((part) => part.chain(walk.member).chain(formatShortest(walk.score)));
    }
  },
  isEmpty: (zset) => zset.size === 0,
});
