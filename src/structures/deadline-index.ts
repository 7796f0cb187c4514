/*
 * Finds the records of a table whose deadlines have passed, without a list of them. The table's
 * positions are cut into groups of a few dozen keys, and each group keeps a lower bound on its
 * deadlines. A bound that is too low only costs a look at that group, so deletes do no work here.
 */
import type { Heap, Ref } from "../memory/heap.ts";
import { POSITION_COUNT, type Table } from "./table.ts";

const MAX_KEYS_PER_GROUP = 64;
const MIN_KEYS_PER_GROUP = 8;
const SECTION_BITS = 6;

export class DeadlineIndex {
  /** No deadline is before this. */
  earliest = Infinity;
  private groups = Float64Array.of(Infinity);
  /** The lowest bound in each run of 64 groups. */
  private sections = Float64Array.of(Infinity);
  private groupBits = 0;
  private sectionCursor = 0;

  constructor(private readonly table: Table) {}

  note(position: number, deadlineMs: number): void {
    // A group that is split later passes its bound to both halves, so it is split before it gets one.
    if (this.table.size > MAX_KEYS_PER_GROUP * this.groups.length) this.regroup(this.fittingBits(), this.table.heap);
    const group = (position >>> 1) >>> (31 - this.groupBits);
    if (deadlineMs >= this.groups[group]) return;
    this.groups[group] = deadlineMs;
    if (deadlineMs < this.sections[group >>> SECTION_BITS]) this.sections[group >>> SECTION_BITS] = deadlineMs;
    if (deadlineMs < this.earliest) this.earliest = deadlineMs;
  }

  /**
   * Appends the records of one group that may hold a deadline before `nowMs`, and forgets that
   * group's bound: the caller must `note` every deadline that remains, at the returned position.
   * Returns -1 when a pass over all the groups has ended.
   */
  takeDue(nowMs: number, found: Ref[]): number {
    this.fit();
    const { groups, sections } = this;
    for (; this.earliest < nowMs && this.sectionCursor < sections.length; this.sectionCursor++) {
      if (sections[this.sectionCursor] >= nowMs) continue;
      const first = this.sectionCursor << SECTION_BITS;
      const end = Math.min(first + (1 << SECTION_BITS), groups.length);
      for (let group = first; group < end; group++) {
        if (groups[group] < nowMs) return this.take(group, found);
      }
      sections[this.sectionCursor] = lowest(groups, first, end);
    }
    if (this.earliest < nowMs) this.earliest = lowest(sections, 0, sections.length);
    this.sectionCursor = 0;
    return -1;
  }

  /**
   * As `takeDue`, for the next group from `cursor` on that may hold any deadline. The caller must `note` each
   * deadline at its own position. Returns the cursor after the group, which is 0 at the end.
   */
  takeNext(cursor: number, found: Ref[]): number {
    this.fit();
    const { groups, sections } = this;
    const span = POSITION_COUNT / groups.length;
    for (let group = Math.floor(cursor / span); group < groups.length; ) {
      const section = group >>> SECTION_BITS;
      const end = Math.min((section + 1) << SECTION_BITS, groups.length);
      if (sections[section] !== Infinity) {
        for (; group < end; group++) {
          if (groups[group] !== Infinity) return (this.take(group, found) + span) % POSITION_COUNT;
        }
        sections[section] = lowest(groups, section << SECTION_BITS, end);
      }
      group = end;
    }
    return 0;
  }

  /** The same index over `table`, a clone of this one's. */
  clone(table: Table): DeadlineIndex {
    const copy = new DeadlineIndex(table);
    copy.earliest = this.earliest;
    copy.groups = this.groups.slice();
    copy.sections = this.sections.slice();
    copy.groupBits = this.groupBits;
    return copy;
  }

  private take(group: number, found: Ref[]): number {
    const span = POSITION_COUNT / this.groups.length;
    this.groups[group] = Infinity;
    this.table.collect(group * span, (group + 1) * span, found);
    return group * span;
  }

  /** Keeps the number of groups in step with the table. */
  private fit(): void {
    const bits = this.fittingBits();
    if (bits !== this.groupBits && this.earliest !== Infinity) this.regroup(bits, this.table.heap);
  }

  private fittingBits(): number {
    const { size } = this.table;
    let bits = this.groupBits;
    while (size > MAX_KEYS_PER_GROUP * 2 ** bits) bits++;
    while (bits > 0 && size < MIN_KEYS_PER_GROUP * 2 ** bits) bits--;
    return bits;
  }

  private regroup(bits: number, heap: Heap): void {
    const groups = resample(this.groups, 1 << bits);
    heap.charge(groups.byteLength - Float64Array.BYTES_PER_ELEMENT);
    heap.refund(this.groups.byteLength - Float64Array.BYTES_PER_ELEMENT);
    this.groups = groups;
    this.sections = resample(this.sections, Math.max(groups.length >>> SECTION_BITS, 1));
    this.groupBits = bits;
    this.sectionCursor = 0;
  }
}

function lowest(bounds: Float64Array, from: number, to: number): number {
  let result = Infinity;
  for (let at = from; at < to; at++) if (bounds[at] < result) result = bounds[at];
  return result;
}

function resample(bounds: Float64Array, length: number): Float64Array<ArrayBuffer> {
  const result = new Float64Array(length);
  const scale = Math.clz32(bounds.length) - Math.clz32(length);
  for (let at = 0; at < length; at++) {
    result[at] = scale >= 0 ? bounds[at >>> scale] : lowest(bounds, at << -scale, (at + 1) << -scale);
  }
  return result;
}
