import { Bytes } from "../../memory/bytes.ts";
import { formatDouble } from "../../memory/doubles.ts";
import { NO_REF, type Ref } from "../../memory/heap.ts";
import { Boundary, memberAt, type RankRun, scoreAt, scoredSize } from "../../structures/scored.ts";
import type { Table } from "../../structures/table.ts";
import { type Cell, ValueType, type View } from "../value.ts";
import { zsetCodec } from "./codec.ts";
import { LargeZSet } from "./large.ts";
import * as Packed from "./packed.ts";
import { type Item, Walk } from "./walk.ts";

export enum Outcome {
  unchanged,
  added,
  updated,
}

const lowest = new Boundary();
const highest = new Boundary();
const scoreRun: RankRun = { from: 0, to: 0 };

/** Members with scores, ordered by score and then by their bytes. Ranks count from 0. No score is NaN. */
export class ZSetValue implements View {
  private readonly reader = new Walk();
  private readonly member = new Bytes();

  constructor(readonly cell: Cell) {}

  get isPacked(): boolean {
    return this.large === undefined;
  }

  /** The table that finds its members, if it is large. */
  get table(): Table | undefined {
    return this.large?.members;
  }

  get size(): number {
    const { large } = this;
    return large === undefined ? Packed.countOf(this.cell.packed) : large.members.size;
  }

  scoreOf(member: Bytes): number | undefined {
    const { large } = this;
    if (large !== undefined) {
      const item = large.members.find(member);
      return item === NO_REF ? undefined : large.scoreOf(item);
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
    const { packed } = this.cell;
    const at = Packed.find(packed, member);
    return at === Packed.NOT_FOUND ? undefined : Packed.rankOfOffset(packed, at);
  }

  /** Sets `run` to the ranks of the members between two boundaries. */
  locate(lower: Boundary, upper: Boundary, run: RankRun): void {
    const { large } = this;
    if (large === undefined) Packed.locate(this.cell.packed, lower, upper, run);
    else large.order.locate(lower, upper, run);
  }

  /** Reads the `count` members that start at `rank`, which must all exist. The view has one walk at a time. */
  walk(rank = 0, count = this.size, isReversed = false): Walk {
    const { large, reader } = this;
    if (large === undefined) return reader.overPacked(this.cell.packed, rank, count, isReversed);
    return reader.overLarge(large, rank, count, isReversed);
  }

  /** Reads the members whose scores are at least `start` and below `end`. */
  walkScores(start: number, end: number): Walk {
    const { large, reader } = this;
    if (large === undefined) return reader.overPackedScores(this.cell.packed, start, end);
    large.order.locate(lowest.place(start, undefined, false), highest.place(end, undefined, false), scoreRun);
    return reader.overLarge(large, scoreRun.from, scoreRun.to - scoreRun.from, false);
  }

  /** Appends about `count` items from `cursor` on, or all of a packed set. Returns the next cursor, or 0 at the end. */
  scan(cursor: number, count: number, found: Item[]): number {
    const { large } = this;
    if (large !== undefined) return large.members.scan(cursor, count, found as number[] as Ref[]);
    for (const walk = this.walk(); walk.next(); ) found.push(walk.item);
    return 0;
  }

  /** The set must not be empty. */
  randomItem(): Item {
    const { cell, large } = this;
    if (large !== undefined) return large.members.random() as number as Item;
    return Packed.offsetOfRank(cell.packed, cell.memory.random.below(this.size)) as Item;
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
    const outcome = large === undefined ? this.setPacked(member, score) : setLarge(large, member, score);
    if (outcome !== Outcome.unchanged) this.cell.changed();
    return outcome;
  }

  delete(member: Bytes): boolean {
    const { cell, large } = this;
    if (large === undefined) {
      const at = Packed.find(cell.packed, member);
      if (at === Packed.NOT_FOUND) return false;
      Packed.remove(cell, at, 1);
    } else if (!large.delete(member)) return false;
    cell.changed();
    return true;
  }

  /** Deletes the `count` members that start at `rank`, which must all exist. */
  deleteRange(rank: number, count: number): void {
    if (count === 0) return;
    const { cell, large } = this;
    if (count === this.size) cell.resize(0);
    else if (large === undefined) Packed.remove(cell, Packed.offsetOfRank(cell.packed, rank), count);
    else large.deleteRange(rank, count);
    cell.changed();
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
    const count = this.size + 1;
    const sizeBytes = packed.length + scoredSize(member);
    if (Packed.fits(count, sizeBytes)) Packed.add(cell, member, score);
    else {
      const large = LargeZSet.from(cell.memory, this.walk(), count, packed.length);
      cell.setLarge(large);
      large.add(member, score);
    }
    return Outcome.added;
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
  encoding: ({ cell }) => (cell.large === undefined ? "listpack" : "skiplist"),
  codec: zsetCodec,
  eventClass: "z",
  size: (zset) => zset.size,
  digestCode: 3,
  digest(zset, digest) {
    for (const walk = zset.walk(); walk.next(); ) {
      digest.xorPart((part) => part.chain(walk.member).chain(formatDouble(walk.score)));
    }
  },
  isEmpty: (zset) => zset.size === 0,
});
