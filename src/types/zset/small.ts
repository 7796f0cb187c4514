// A sorted set of up to 64 KB, inside its key's entry: a `SmallTable` of scored items, with their order as an array.
import { allocateBlock, moveBytes } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import {
  Boundary,
  type RankRun,
  SCORE_BYTES,
  type ScoredSource,
  scoreAt,
  scoredSize,
  skipScored,
  writeScore,
  writeScored,
} from "../../structures/scored.ts";
import { NO_INDEX, SmallTable } from "../../structures/small-table.ts";
import { type Cell, MAX_PACKED_BYTES } from "../value.ts";

const RANK_BYTES = 2;
/** Many ranges are no longer, so the end of one is first looked for this near its start. */
const SHORT_RANGE_ITEMS = 7;

/** Items on their way in. */
const staged = allocateBlock(MAX_PACKED_BYTES);
const place = new Boundary();

/** An item is known by its index in the packed bytes. */
export class SmallZSet {
  readonly members: SmallTable;
  private readonly member = new Bytes();

  constructor(private readonly cell: Cell) {
    this.members = new SmallTable(cell, SCORE_BYTES, skipScored, true);
  }

  /** Replaces the cell's value by these items, which must fit. */
  build(source: ScoredSource): void {
    let [sizeBytes, count] = [0, 0];
    for (; source.next(); count++) sizeBytes = writeScored(staged, sizeBytes, source.member, source.score);
    this.members.build(staged, sizeBytes, count);
  }

  scoreOf(index: number): number {
    const { block, start } = this.cell.packed;
    return scoreAt(block, start + index);
  }

  indexAt(rank: number): number {
    return this.cell.packed.block.view.getUint16(this.members.orderStart + rank * RANK_BYTES, true);
  }

  /** Puts the offsets of `count` items, from `rank` on by `step`, in `run`. Loading them all now overlaps their cache misses. */
  readRun(rank: number, count: number, step: number, run: Int32Array): void {
    const { memory, packed } = this.cell;
    const { bytes, view } = packed.block;
    const { orderStart } = this.members;
    let checksum = 0;
    for (let at = 0; at < count; at++) {
      const offset = packed.start + view.getUint16(orderStart + (rank + at * step) * RANK_BYTES, true);
      run[at] = offset;
      checksum ^= bytes[offset + SCORE_BYTES];
    }
    memory.loads.checksum = checksum;
  }

  rankOf(index: number): number {
    return this.countBefore(place.place(this.scoreOf(index), this.members.keyAt(index, this.member), false));
  }

  locate(lower: Boundary, upper: Boundary, run: RankRun): void {
    const { size } = this.members;
    const from = lower.isFirst ? 0 : this.countBefore(lower);
    run.from = from;
    if (upper.isLast) run.to = size;
    else {
      const near = Math.min(from + SHORT_RANGE_ITEMS, size);
      const isShort = near === size || this.countBefore(upper, near, near + 1) === near;
      run.to = isShort ? this.countBefore(upper, from, near) : this.countBefore(upper, near + 1);
    }
  }

  /** The rank of the first item from `from` on that is not before `boundary`. */
  private countBefore(boundary: Boundary, from = 0, to = this.members.size): number {
    const { block, start } = this.cell.packed;
    const { orderStart } = this.members;
    let [low, high] = [from, to];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (boundary.isAfter(block, start + block.view.getUint16(orderStart + middle * RANK_BYTES, true)))
        low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** The member must be absent. False if the set has outgrown this form. */
  add(member: Bytes, score: number): boolean {
    const { members } = this;
    if (!members.prepare(scoredSize(member))) return false;
    const { size } = members;
    const rank = this.countBefore(place.place(score, member, false));
    this.put(members.add(member, scoredSize(member)), score, size, rank);
    return true;
  }

  rescore(index: number, member: Bytes, score: number): void {
    const from = this.rankOf(index);
    const before = this.countBefore(place.place(score, member, false));
    this.put(index, score, from, before > from ? before - 1 : before);
  }

  delete(member: Bytes): boolean {
    const index = this.members.find(member);
    if (index !== NO_INDEX) this.deleteRange(this.rankOf(index), 1, member);
    return index !== NO_INDEX;
  }

  /** A caller that has the only member spares hashing it again. */
  deleteRange(rank: number, count: number, member?: Bytes): void {
    const { members } = this;
    const tailCount = members.size - rank - count;
    for (let at = rank; at < rank + count; at++) members.remove(this.indexAt(at), member);
    this.slide(rank, rank + count, tailCount);
    members.shrink();
  }

  /** Gives an item its score, and moves it from one rank to another. */
  private put(index: number, score: number, from: number, to: number): void {
    const { block, start } = this.cell.packed;
    writeScore(block, start + index, score);
    if (to < from) this.slide(to + 1, to, from - to);
    else this.slide(from, from + 1, to - from);
    block.view.setUint16(this.members.orderStart + to * RANK_BYTES, index, true);
  }

  private slide(to: number, from: number, count: number): void {
    const { orderStart } = this.members;
    moveBytes(this.cell.packed.block, orderStart + to * RANK_BYTES, orderStart + from * RANK_BYTES, count * RANK_BYTES);
  }
}
