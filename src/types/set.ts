/*
 * A set. While it is packed and has only ever held integers, they are kept in numeric order, as
 * in Redis. The cell's variant bit says that it has held something else.
 */

import { compareBytes } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import { MAX_INTEGER_CHARS, parseInt64 } from "../memory/integers.ts";
import { prefixedSize, type RangeSink } from "../memory/prefixed.ts";
import { warmer } from "../structures/warmer.ts";
import {
  HEADER_BYTES,
  MAX_PACKED_INTEGERS,
  MAX_PACKED_MEMBERS,
  Members,
  NOWHERE,
  type Place,
} from "./members/members.ts";
import { Part } from "./members/record.ts";
import { setCodec } from "./members/set-codec.ts";
import { type Cell, ValueType, type View } from "./value.ts";

/** A larger table does not stay in the cache, so warming it for many look-ups pays. */
const MAX_CACHED_MEMBERS = 32_768;
const MINUS = 0x2d;
/** In two sorted sets, the next common member is mostly this near the last. */
const NEARBY_INTEGERS = 4;

/** Stands for a member until the set next changes. */
export type Member = Place;

export class SetValue implements View {
  readonly members: Members;

  constructor(readonly cell: Cell) {
    this.members = new Members(cell, false);
  }

  get size(): number {
    return this.members.size;
  }

  get isSorted(): boolean {
    return this.cell.large === undefined && !this.cell.variant;
  }

  /** Whether no set that has all its members can be sorted. False may also mean that it would take a walk to tell. */
  get isUnsortable(): boolean {
    return !this.isSorted && this.isInPlainestForm;
  }

  get isPacked(): boolean {
    return this.members.isPacked;
  }

  nameAt(member: Member): Bytes {
    return this.members.nameAt(member);
  }

  random(): Member {
    return this.members.random();
  }

  list(): Member[] {
    return this.members.list();
  }

  scan(cursor: number, count: number, found: Member[]): number {
    return this.members.scan(cursor, count, found);
  }

  walkRuns(visit: (run: Member[]) => unknown, firstCount?: number): void {
    this.members.walkRuns(visit, firstCount);
  }

  /** Writes these members, or all. */
  pour(sink: RangeSink, chosen?: readonly Member[]): void {
    if (chosen) this.members.pour(chosen, Part.name, sink);
    else this.members.pourAll(Part.name, sink);
  }

  find(member: Bytes): Place {
    if (!this.isSorted) return this.members.find(member);
    return Math.max(searchIntegers(this.cell.packed, member, HEADER_BYTES, 0), NOWHERE) as Place;
  }

  has(member: Bytes): boolean {
    return this.find(member) !== NOWHERE;
  }

  /** Tells whether the member is new. It must not be a view of this set. */
  add(member: Bytes): boolean {
    const { cell, members } = this;
    if (this.isSorted && parseInt64(member) !== undefined) {
      const found = searchIntegers(cell.packed, member, HEADER_BYTES, 0);
      if (found > 0) return false;
      members.add(member, 0, MAX_PACKED_INTEGERS, -found as Place);
      if (!members.isPacked) cell.variant = true;
    } else {
      if (this.has(member)) return false;
      members.add(member, 0, MAX_PACKED_MEMBERS);
      cell.variant = true;
    }
    cell.changed();
    return true;
  }

  /** `source` must be another set. */
  addAll(source: SetValue): void {
    if (this.size > 0 || !source.isInPlainestForm) return source.walk((member) => void this.add(member));
    const { cell } = this;
    const { large, packed, variant } = source.cell;
    if (large) cell.setLarge(large.clone(cell.memory));
    else {
      cell.resize(packed.length);
      packed.copyTo(cell.packed.block, cell.packed.start);
    }
    cell.variant = variant;
    cell.changed();
  }

  /** Adds the members at these places of another set, which must be in the order of a walk. */
  addSome(source: SetValue, places: readonly Place[]): void {
    const { cell, members } = this;
    if (places.length === 0) return;
    const needsSorting = !source.isSorted && places.length <= MAX_PACKED_INTEGERS && source.areIntegers(places);
    if (this.size > 0 || needsSorting) {
      for (const place of places) this.add(source.members.nameAt(place));
      return;
    }
    members.fill(source.members, places, source.isSorted ? MAX_PACKED_INTEGERS : MAX_PACKED_MEMBERS);
    cell.variant = !source.isSorted || !members.isPacked;
    cell.changed();
  }

  /** Those of these places, in the order of a walk, whose members `other` has, or else those that it lacks. */
  select(places: readonly Place[], other: SetValue, wantsShared: boolean): Place[] {
    const { members } = this;
    const table = other.members.table?.members;
    if (table !== undefined && table.size > MAX_CACHED_MEMBERS) {
      for (const place of places) warmer.add(table, members.nameAt(place));
      warmer.run();
    }
    const areSorted = this.isSorted && other.isSorted;
    const selected: Place[] = [];
    let from = HEADER_BYTES;
    for (let at = 0; at < places.length; at++) {
      const member = members.nameAt(places[at]);
      const found = areSorted ? searchIntegers(other.cell.packed, member, from, NEARBY_INTEGERS) : other.find(member);
      const isShared = areSorted ? found > 0 : found !== NOWHERE;
      if (areSorted) from = isShared ? found + prefixedSize(member.length) : -found;
      if (isShared === wantsShared) selected.push(places[at]);
    }
    return selected;
  }

  /** Tells whether the member was there. */
  delete(member: Bytes): boolean {
    const place = this.find(member);
    if (place !== NOWHERE) this.deleteAt(place, member);
    return place !== NOWHERE;
  }

  deleteAt(place: Place, member: Bytes): void {
    this.members.remove(place, member);
    this.cell.changed();
  }

  deleteAll(places: readonly Place[]): void {
    this.members.removeAll(places);
    if (places.length > 0) this.cell.changed();
  }

  /** Visits the members until `visit` returns true. It must not change this set, and its argument is reused. */
  walk(visit: (member: Bytes) => unknown): void {
    const { members } = this;
    members.walk((place) => visit(members.nameAt(place)));
  }

  /** Whether adding its members one by one would give the same form. Deletes leave a set in the form it had. */
  private get isInPlainestForm(): boolean {
    const { members } = this;
    if (!members.isPacked) return this.size > MAX_PACKED_INTEGERS;
    return this.isSorted || (this.size > 0 && parseInt64(members.nameAt(HEADER_BYTES as Place)) === undefined);
  }

  private areIntegers(places: readonly Place[]): boolean {
    return places.every((place) => parseInt64(this.members.nameAt(place)) !== undefined);
  }
}

/**
 * Returns the place of `member` among sorted integers, or minus the place where it belongs.
 * It starts at the place `from`, and takes `singleSteps` before it halves what is left.
 * Digits and the sign are larger bytes than any integer's length, so a record's start is found from anywhere inside it.
 */
function searchIntegers({ block, start, end }: Bytes, member: Bytes, from: number, singleSteps: number): number {
  const { bytes } = block;
  const isNegative = member.length > 0 && member.at(0) === MINUS;
  let low = start + from;
  let high = end;
  for (let step = 0; low < high; step++) {
    let at = step < singleSteps ? low : (low + high) >>> 1;
    while (bytes[at] > MAX_INTEGER_CHARS) at--;
    const length = bytes[at];
    // Positive when the stored integer lies beyond the member, on the same side of zero.
    const excess =
      (bytes[at + 1] === MINUS) !== isNegative
        ? -1
        : length - member.length || compareBytes(block, at + 1, length, member.block, member.start, length);
    if (excess === 0) return at - start;
    if (excess > 0 === isNegative) low = at + 1 + length;
    else high = at;
  }
  return start - low;
}

export const SetType = new ValueType<SetValue>({
  name: "set",
  createView: (cell) => new SetValue(cell),
  encoding: (set) => (set.isSorted ? "intset" : set.members.isPacked ? "listpack" : "hashtable"),
  codec: setCodec,
  eventClass: "s",
  size: (set) => set.size,
  digestCode: 2,
  digest: ({ members }, digest) => members.walk((place) => digest.xor(members.nameAt(place))),
  isEmpty: (set) => set.size === 0,
});
