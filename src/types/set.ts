/*
 * A set. While it is packed and has only ever held integers, they are kept in numeric order, as
 * in Redis. The cell's variant bit says that it has held something else.
 */

import { type Block, compareBytes } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import { MAX_INTEGER_CHARS, parseInt64 } from "../memory/integers.ts";
import { prefixedSize, type RangeSink } from "../memory/prefixed.ts";
import { warmer } from "../structures/warmer.ts";
import { endOf, HEADER_BYTES } from "./counted.ts";
import { Members, NOWHERE, type Place } from "./members/members.ts";
import { hasIndexed, indexMembers, MAX_PACKED_INTEGERS, MAX_PACKED_MEMBERS } from "./members/packed.ts";
import { Part } from "./members/record.ts";
import { setCodec } from "./members/set-codec.ts";
import { type Cell, ValueType, type View } from "./value.ts";

/** A larger table does not stay in the cache, so warming it for many look-ups pays. */
const MAX_CACHED_MEMBERS = 32_768;
/** For so many searches, a packed set is worth indexing. */
const MIN_INDEXED_SEARCHES = 8;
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

  /** For `call.noteWork`. The members of a large set may be of any length. */
  get workSize(): number {
    return this.cell.large === undefined ? this.size : Infinity;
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
    return Math.max(this.searchSorted(member), NOWHERE) as Place;
  }

  has(member: Bytes): boolean {
    return this.find(member) !== NOWHERE;
  }

  /** Tells whether the member is new. It must not be a view of this set. */
  add(member: Bytes): boolean {
    const { cell, members } = this;
    if (this.isSorted && parseInt64(member) !== undefined) {
      const found = this.searchSorted(member);
      if (found > 0) return false;
      members.add(member, 0, MAX_PACKED_INTEGERS, -found as Place);
      if (!members.isPacked) cell.variant = true;
    } else {
      if (this.has(member)) return false;
      members.add(member, 0, MAX_PACKED_MEMBERS);
      if (!cell.variant) cell.variant = true;
    }
    cell.changed();
    return true;
  }

  /** `source` must be another set. */
  addAll(source: SetValue): void {
    const { cell, size } = this;
    if (size > 0 && !this.isSorted && this.isPacked && source.isPacked && size + source.size <= MAX_PACKED_MEMBERS) {
      const lacking = source.retain(source.list(), this, false);
      if (lacking.length === 0) return;
      this.members.append(source.members, lacking);
      return cell.changed();
    }
    if (size > 0 || !source.isInPlainestForm) return source.walk((member) => void this.add(member));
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

  /** Those of these places, in the order of a walk, whose members `other` has, or else lacks. It spoils `places`. */
  retain(places: Place[], other: SetValue, wantsShared: boolean): Place[] {
    let count: number;
    if (this.isSorted && other.isSorted) count = this.retainSorted(places, other.cell.packed, wantsShared);
    else if (other.isPacked && places.length >= MIN_INDEXED_SEARCHES) {
      count = this.retainIndexed(places, other.cell.packed, wantsShared);
    } else count = this.retainFound(places, other, wantsShared);
    return count === places.length ? places : places.slice(0, count);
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

  /** Like the next two, it moves the places that stay to the front, and counts them. */
  private retainSorted(places: Place[], other: Bytes, wantsShared: boolean): number {
    const { block, start } = this.cell.packed;
    let count = 0;
    let from = HEADER_BYTES;
    for (const place of places) {
      const length = block.bytes[start + place];
      const found = searchIntegers(other, block, start + place + 1, length, from, NEARBY_INTEGERS);
      from = found > 0 ? found + prefixedSize(length) : -found;
      if (found > 0 === wantsShared) places[count++] = place;
    }
    return count;
  }

  private retainIndexed(places: Place[], other: Bytes, wantsShared: boolean): number {
    const { members } = this;
    const index = indexMembers(other);
    let count = 0;
    for (const place of places)
      if (hasIndexed(other, index, members.nameAt(place)) === wantsShared) places[count++] = place;
    return count;
  }

  private retainFound(places: Place[], other: SetValue, wantsShared: boolean): number {
    const { members } = this;
    const table = other.members.table?.members;
    if (table === undefined) other.members.warmFor(places.length);
    else if (table.size > MAX_CACHED_MEMBERS) {
      for (const place of places) warmer.add(table, members.nameAt(place));
      warmer.run();
    }
    let count = 0;
    for (const place of places) if (other.has(members.nameAt(place)) === wantsShared) places[count++] = place;
    return count;
  }

  private searchSorted({ block, start, length }: Bytes): number {
    return searchIntegers(this.cell.packed, block, start, length, HEADER_BYTES, 0);
  }

  private areIntegers(places: readonly Place[]): boolean {
    return places.every((place) => parseInt64(this.members.nameAt(place)) !== undefined);
  }
}

/**
 * Returns the place of a member among sorted integers, or minus the place where it belongs.
 * It starts at the place `from`, and takes `singleSteps` before it halves what is left.
 * Digits and the sign are larger bytes than any integer's length, so a record's start is found from anywhere inside it.
 */
function searchIntegers(
  packed: Bytes,
  member: Block,
  memberAt: number,
  memberLength: number,
  from: number,
  singleSteps: number,
): number {
  const { block, start } = packed;
  const { bytes } = block;
  const isNegative = memberLength > 0 && member.bytes[memberAt] === MINUS;
  let low = start + from;
  let high = endOf(packed);
  for (let step = 0; low < high; step++) {
    let at = step < singleSteps ? low : (low + high) >>> 1;
    while (bytes[at] > MAX_INTEGER_CHARS) at--;
    const length = bytes[at];
    // Positive when the stored integer lies beyond the member, on the same side of zero.
    const excess =
      (bytes[at + 1] === MINUS) !== isNegative
        ? -1
        : length - memberLength || compareBytes(block, at + 1, length, member, memberAt, length);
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
