/*
 * What sets and hashes share: records that are found by name. A value grows through three forms, and never goes back.
 *
 *   packed:  records side by side (see counted.ts)
 *   small:   a `SmallTable`, which is in the key's entry too
 *   large:   a `MemberTable`
 *
 * A packed record's name is short, and in a hash it may be a code for a name that many share (see field-names.ts).
 */
import { allocateBlock, type Block, copyBytes } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { MAX_NAME_BYTES, NO_CODE, nameSize, skipName, writeName } from "../../memory/field-names.ts";
import { NO_REF, offsetOf, type Ref } from "../../memory/heap.ts";
import {
  pourPrefixed,
  prefixedSize,
  type RangeSink,
  readPrefixed,
  skipPrefixed,
  writePrefixed,
} from "../../memory/prefixed.ts";
import { isSmallTable, NO_INDEX, SmallTable } from "../../structures/small-table.ts";
import { countOf, endOf, HEADER_BYTES, spliceCounted, usedBytesOf } from "../counted.ts";
import { type Cell, MAX_PACKED_BYTES } from "../value.ts";
import { MemberTable } from "./member-table.ts";
import { findPacked, MAX_PACKED_FIELDS, pourFields, pourMembers } from "./packed.ts";
import { NEVER, type Part, pourRecord, readFieldDeadline, skipPayload, skipRecord } from "./record.ts";

/** Where a record is, until the value next changes: its index in the entry's bytes, or its reference in a large table. */
export type Place = number & { readonly brand: "Place" };
export const NOWHERE = 0 as Place;

/** A few long records stay packed, since finding one is quick and they need no slots. */
const ALWAYS_PACKED_BYTES = 8192;
/** Redis packs, and so keeps the order of, names and values of up to 64 bytes. So many such records stay packed too. */
const SHORT_RECORD_BYTES = 2 * prefixedSize(MAX_NAME_BYTES);
/** The records of a run stay in the cache while it is worked on. */
const RUN_RECORDS = 1024;

const refOf = (place: Place): Ref => place as number as Ref;
const placeOf = (at: Ref | number): Place => at as number as Place;
const skipMember = (block: Block, at: number): number => skipRecord(block, at, false);
const skipField = (block: Block, at: number): number => skipRecord(block, at, true);

/** Records on their way into a small table. */
const staged = allocateBlock(MAX_PACKED_BYTES);

/** It leaves `cell.changed` to its owner. */
export class Members {
  private readonly name = new Bytes();
  private readonly small: SmallTable;

  constructor(
    private readonly cell: Cell,
    private readonly hasValues: boolean,
  ) {
    this.small = new SmallTable(cell, 0, hasValues ? skipField : skipMember);
  }

  get table(): MemberTable | undefined {
    return this.cell.large as MemberTable | undefined;
  }

  get isPacked(): boolean {
    return this.cell.large === undefined && !isSmallTable(this.cell.packed);
  }

  get size(): number {
    const { table } = this;
    if (table !== undefined) return table.members.size;
    const { packed } = this.cell;
    return isSmallTable(packed) ? this.small.size : countOf(packed);
  }

  blockOf(place: Place): Block {
    const { table } = this;
    return table === undefined ? this.cell.packed.block : table.heap.blockOf(refOf(place));
  }

  /** The offset after a record's name, in its block. */
  payloadOf(place: Place): number {
    const { table } = this;
    if (table !== undefined) return skipPrefixed(table.heap.blockOf(refOf(place)), offsetOf(refOf(place)));
    const { packed } = this.cell;
    const at = packed.start + place;
    return isSmallTable(packed) ? skipPrefixed(packed.block, at) : skipName(packed.block, at);
  }

  payloadSize(place: Place): number {
    const at = this.payloadOf(place);
    return skipPayload(this.blockOf(place), at, this.hasValues) - at;
  }

  /** A view that the next call reuses. */
  nameAt(place: Place): Bytes {
    const { cell, table, name } = this;
    if (table !== undefined) return table.members.keyOf(refOf(place), name);
    const { packed } = cell;
    const at = packed.start + place;
    if (this.hasValues && !isSmallTable(packed)) return cell.memory.fieldNames.read(packed.block, at, name);
    return readPrefixed(packed.block, at, name);
  }

  find(name: Bytes): Place {
    const { table } = this;
    if (table !== undefined) return placeOf(table.members.find(name));
    const { memory, packed } = this.cell;
    if (isSmallTable(packed)) return placeOf(this.small.find(name));
    return placeOf(findPacked(packed, name, this.hasValues ? memory.fieldNames : undefined));
  }

  /**
   * Adds a record for an absent name, with `payloadBytes` unspecified bytes after the name.
   * While there are at most `maxPackedCount`, it is packed before `next`, or last.
   */
  add(name: Bytes, payloadBytes: number, maxPackedCount: number, next = NOWHERE): Place {
    const recordBytes = prefixedSize(name.length) + payloadBytes;
    if (this.isPacked) {
      const count = this.size + 1;
      const fits = count <= maxPackedCount && name.length <= MAX_NAME_BYTES && this.fitsPacked(count, recordBytes);
      if (fits) return this.addPacked(name, payloadBytes, next);
    }
    const table = this.makeRoom(recordBytes);
    return placeOf(table === undefined ? this.small.add(name, recordBytes) : table.members.add(name, recordBytes));
  }

  /** Replaces `removed` bytes at the start of a record's payload by `inserted` unspecified ones. Returns its new place. */
  splice(found: Place, name: Bytes, removed: number, inserted: number): Place {
    if (inserted === removed) return found;
    const { cell } = this;
    if (this.isPacked && (inserted < removed || this.fitsPacked(this.size, inserted - removed))) {
      spliceCounted(cell, this.payloadOf(found) - cell.packed.start, removed, inserted, 0);
      return found;
    }
    const nameBytes = prefixedSize(name.length);
    let place = found;
    if (inserted > removed && this.table === undefined) {
      this.makeRoom(nameBytes + this.payloadSize(found) + inserted - removed);
      place = this.find(name);
    }
    const { table } = this;
    if (table === undefined) return placeOf(this.small.splice(place, name, nameBytes, removed, inserted));
    return placeOf(table.splice(refOf(place), name, nameBytes, removed, inserted));
  }

  /** Passing the name that found the record saves hashing it again. */
  remove(place: Place, name: Bytes): void {
    this.removeInPlace(place, name);
    this.shrink();
  }

  removeAll(places: readonly Place[]): void {
    // A packed record's place depends only on those before it.
    for (const place of this.isPacked ? places.toSorted((a, b) => b - a) : places) {
      this.removeInPlace(place, this.nameAt(place));
    }
    this.shrink();
  }

  /** Only a large table has an index of deadlines, so many fields must be in one. Tells whether the records have moved. */
  prepareDeadlines(): boolean {
    if (this.table !== undefined || this.size <= MAX_PACKED_FIELDS) return false;
    this.enlarge();
    return true;
  }

  /** Visits the records until `visit` returns true. It must not change this value. */
  walk(visit: (place: Place) => unknown): void {
    this.walkRuns((places) => {
      for (const place of places) if (visit(place) === true) return true;
      return false;
    });
  }

  /** As `walk`, with many records at a time. A packed value is one run. Short first runs suit a walk that may end early. */
  walkRuns(visit: (places: Place[]) => unknown, firstCount = RUN_RECORDS): void {
    let cursor = 0;
    let count = Math.min(firstCount, RUN_RECORDS);
    this.warmFor(count);
    do {
      const found: Place[] = [];
      cursor = this.scan(cursor, count, found);
      count = Math.min(count * 2, RUN_RECORDS);
      if (visit(found) === true) return;
    } while (cursor !== 0);
  }

  /** Before reading so many records. A small table's order is not that of its bytes, so it would miss the cache on each. */
  warmFor(recordCount: number): void {
    if (this.table === undefined && isSmallTable(this.cell.packed)) this.small.warmFor(recordCount);
  }

  /** Appends about `count` records from `cursor` on, or all of a packed value. Returns the next cursor, or 0 at the end. */
  scan(cursor: number, count: number, found: Place[]): number {
    const { table } = this;
    if (table !== undefined) return table.members.scan(cursor, count, found as number[] as Ref[]);
    if (!this.isPacked) return this.small.scan(cursor, count, found);
    const { packed } = this.cell;
    const { block, start } = packed;
    for (let at = start + HEADER_BYTES, end = endOf(packed); at < end; at = this.skipPacked(block, at))
      found.push(placeOf(at - start));
    return 0;
  }

  pour(places: readonly Place[], part: Part, sink: RangeSink): void {
    const { cell, table } = this;
    const { block, start } = cell.packed;
    if (table !== undefined) {
      for (const place of places) pourRecord(table.heap.blockOf(refOf(place)), offsetOf(refOf(place)), part, sink);
    } else if (!this.hasValues) for (const place of places) pourPrefixed(block, start + place, sink);
    else if (this.isPacked) {
      const { fieldNames } = cell.memory;
      for (const place of places) pourFields(block, start + place, start + place + 1, part, fieldNames, sink);
    } else for (const place of places) pourRecord(block, start + place, part, sink);
  }

  pourAll(part: Part, sink: RangeSink): void {
    if (!this.isPacked) return this.pourTable(part, sink);
    const { memory, packed } = this.cell;
    const { block, start } = packed;
    const end = endOf(packed);
    if (this.hasValues) pourFields(block, start + HEADER_BYTES, end, part, memory.fieldNames, sink);
    else pourMembers(block, start + HEADER_BYTES, end, sink);
  }

  /** Fills an empty set with members of another, in room that is made once. */
  fill(source: Members, places: readonly Place[], maxPackedCount: number): void {
    const count = places.length;
    const isShort = (place: Place): boolean => source.nameAt(place).length <= MAX_NAME_BYTES;
    if (count <= maxPackedCount && (source.isPacked || places.every(isShort))) return this.append(source, places);
    const sizeBytes = source.plainSizeOf(places);
    if (this.small.fits(count, sizeBytes)) this.small.build(source.writePlain(places, staged, 0), sizeBytes, count);
    else this.cell.setLarge(source.tableOf(places, sizeBytes));
  }

  /** Adds members of another set to a packed one, which lacks them and may stay packed with them. */
  append(source: Members, places: readonly Place[]): void {
    const { cell } = this;
    const at = spliceCounted(cell, usedBytesOf(cell.packed), 0, source.plainSizeOf(places), places.length);
    source.writePlain(places, cell.packed.block, at);
  }

  /**
   * Fills an empty value with the first `count` of its `finalCount` records, which are too many to pack. They have their
   * names spelt out, and no deadlines. Returns a name that is there twice, if any is.
   */
  load(records: Block, sizeBytes: number, count: number, finalCount: number): Bytes | undefined {
    const { cell, small, hasValues, name } = this;
    if (count === finalCount && small.fits(count, sizeBytes)) {
      const repeat = small.build(records, sizeBytes, count);
      return repeat === NO_INDEX ? undefined : small.keyAt(repeat, name);
    }
    const room = { count: finalCount + 1, sizeBytes: sizeBytes + count * 4, multiplier: undefined };
    const table = new MemberTable(cell.memory, hasValues, room);
    try {
      cell.setLarge(table);
    } catch (error) {
      table.release();
      throw error;
    }
    for (let at = 0; at < sizeBytes; ) {
      const payloadAt = readPrefixed(records, at, name).end;
      const end = skipPayload(records, payloadAt, hasValues);
      if (table.members.find(name) !== NO_REF) return name;
      const ref = table.members.add(name, end - at);
      copyBytes(table.heap.blockOf(ref), offsetOf(ref) + payloadAt - at, records, payloadAt, end - payloadAt);
      at = end;
    }
    return undefined;
  }

  list(): Place[] {
    const found: Place[] = [];
    this.scan(0, Infinity, found);
    return found;
  }

  /** The value must not be empty. */
  random(): Place {
    const { cell, table } = this;
    if (table !== undefined) return placeOf(table.members.random());
    if (!this.isPacked) return placeOf(this.small.random());
    const { block, start } = cell.packed;
    let at = start + HEADER_BYTES;
    for (let left = cell.memory.random.below(this.size); left > 0; left--) at = this.skipPacked(block, at);
    return placeOf(at - start);
  }

  private pourTable(part: Part, sink: RangeSink): void {
    this.walkRuns((places) => this.pour(places, part, sink));
  }

  private skipPacked(block: Block, at: number): number {
    return skipPayload(block, skipName(block, at), this.hasValues);
  }

  private addPacked(name: Bytes, payloadBytes: number, next: Place): Place {
    const { cell } = this;
    const { packed } = cell;
    const code = this.hasValues ? cell.memory.fieldNames.codeFor(name) : NO_CODE;
    const recordBytes = nameSize(name, code) + payloadBytes;
    const place = next || placeOf(usedBytesOf(packed));
    const at = spliceCounted(cell, place, 0, recordBytes, 1);
    writeName(packed.block, at, name, code);
    return place;
  }

  private fitsPacked(count: number, growthBytes: number): boolean {
    const sizeBytes = usedBytesOf(this.cell.packed) + growthBytes;
    return sizeBytes <= Math.min(ALWAYS_PACKED_BYTES + count * SHORT_RECORD_BYTES, MAX_PACKED_BYTES);
  }

  private removeInPlace(place: Place, name: Bytes): void {
    const { cell, table } = this;
    if (table !== undefined) return table.remove(refOf(place), name);
    if (!this.isPacked) return this.small.remove(place, name);
    const { packed } = cell;
    const at = packed.start + place;
    spliceCounted(cell, place, this.skipPacked(packed.block, at) - at, 0, -1);
  }

  private shrink(): void {
    if (this.table === undefined && !this.isPacked) this.small.shrink();
  }

  /** Makes the value a table that can take one more record of this size. Returns it if it is a large one. */
  private makeRoom(recordBytes: number): MemberTable | undefined {
    const { cell, small, table } = this;
    if (table !== undefined) return table;
    if (this.hasValues && cell.variant && this.size >= MAX_PACKED_FIELDS) return this.enlarge();
    if (this.isPacked) {
      const places = this.list();
      const sizeBytes = this.plainSizeOf(places);
      if (!small.fits(places.length + 1, sizeBytes + recordBytes)) return this.enlarge();
      small.build(this.writePlain(places, staged, 0), sizeBytes, places.length);
    }
    return small.prepare(recordBytes) ? undefined : this.enlarge();
  }

  private enlarge(): MemberTable {
    const places = this.list();
    const table = this.tableOf(places, this.plainSizeOf(places), this.isPacked ? undefined : this.small.multiplier);
    this.cell.setLarge(table);
    return table;
  }

  /** What these records take with their names spelt out. */
  private plainSizeOf(places: readonly Place[]): number {
    let sum = 0;
    for (const place of places)
      sum += prefixedSize(this.nameAt(place).length) + (this.hasValues ? this.payloadSize(place) : 0);
    return sum;
  }

  private writePlain(places: readonly Place[], target: Block, start: number): Block {
    let at = start;
    for (const place of places) at = this.copyPayload(place, target, writePrefixed(target, at, this.nameAt(place)));
    return target;
  }

  /** Returns the offset after it. */
  private copyPayload(place: Place, target: Block, at: number): number {
    if (!this.hasValues) return at;
    const sizeBytes = this.payloadSize(place);
    copyBytes(target, at, this.blockOf(place), this.payloadOf(place), sizeBytes);
    return at + sizeBytes;
  }

  /** Copies records, of `sizeBytes` in all, to a new large table. */
  private tableOf(places: readonly Place[], sizeBytes: number, multiplier?: number): MemberTable {
    const { hasValues } = this;
    const count = places.length + 1;
    const table = new MemberTable(this.cell.memory, hasValues, { count, sizeBytes: sizeBytes + count * 4, multiplier });
    try {
      for (const place of places) {
        const name = this.nameAt(place);
        const nameBytes = prefixedSize(name.length);
        const ref = table.members.add(name, nameBytes + (hasValues ? this.payloadSize(place) : 0));
        this.copyPayload(place, table.heap.blockOf(ref), offsetOf(ref) + nameBytes);
        const deadlineMs = hasValues ? readFieldDeadline(this.blockOf(place), this.payloadOf(place)) : NEVER;
        if (deadlineMs !== NEVER) table.noteDeadline(name, deadlineMs);
      }
      return table;
    } catch (error) {
      table.release();
      throw error;
    }
  }
}
