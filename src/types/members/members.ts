/*
 * What sets and hashes share: records that are found by name.
 *
 *   packed:  | count: 2 | record | record | ...        or nothing at all, for a new value
 *
 * Past its limits a value moves to a `MemberTable`, and it never moves back.
 */

import { type Block, copyBytes, equalBytes } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { offsetOf, type Ref } from "../../memory/heap.ts";
import { prefixedSize, type RangeSink, readPrefixed, skipPrefixed, writePrefixed } from "../../memory/prefixed.ts";
import type { PackedHeader } from "../packing.ts";
import { type Cell, MAX_PACKED_BYTES } from "../value.ts";
import { MemberTable } from "./member-table.ts";
import { NEVER, type Part, pourRecord, readFieldDeadline, skipPayload, skipRecord } from "./record.ts";

/** Where a record is, until the value next changes: its index in the packed bytes, or its reference in the table. */
export type Place = number & { readonly brand: "Place" };
export const NOWHERE = 0 as Place;

export const MAX_PACKED_FIELDS = 512;
export const MAX_PACKED_MEMBERS = 128;
export const MAX_PACKED_INTEGERS = 512;

export const HEADER_BYTES = 2;
/** A table's objects cost about 1 KB, so a few long records stay packed. */
const ALWAYS_PACKED_BYTES = 8192;
/** Redis packs, and so keeps the order of, names and values of up to 64 bytes. So many such records stay packed too. */
const SHORT_RECORD_BYTES = 2 * prefixedSize(64);
/** The records of a run stay in the cache while it is worked on. */
const RUN_RECORDS = 1024;

export const MEMBERS_HEADER: PackedHeader = {
  sizeBytes: HEADER_BYTES,
  write: ({ block, start }, count) => block.view.setUint16(start, count, true),
};

const refOf = (place: Place): Ref => place as number as Ref;
const placeOf = (ref: Ref): Place => ref as number as Place;

/** It leaves `cell.changed` to its owner. */
export class Members {
  private readonly name = new Bytes();

  constructor(
    private readonly cell: Cell,
    private readonly hasValues: boolean,
  ) {}

  get table(): MemberTable | undefined {
    return this.cell.large as MemberTable | undefined;
  }

  get isPacked(): boolean {
    return this.cell.large === undefined;
  }

  get size(): number {
    const { table } = this;
    if (table !== undefined) return table.members.size;
    const { block, start, length } = this.cell.packed;
    return length === 0 ? 0 : block.view.getUint16(start, true);
  }

  blockOf(place: Place): Block {
    const { table } = this;
    return table === undefined ? this.cell.packed.block : table.heap.blockOf(refOf(place));
  }

  offsetOf(place: Place): number {
    return this.isPacked ? this.cell.packed.start + place : offsetOf(refOf(place));
  }

  sizeAt(place: Place): number {
    const at = this.offsetOf(place);
    return skipRecord(this.blockOf(place), at, this.hasValues) - at;
  }

  /** A view that the next call reuses. */
  nameAt(place: Place): Bytes {
    return readPrefixed(this.blockOf(place), this.offsetOf(place), this.name);
  }

  find(name: Bytes): Place {
    const { table } = this;
    return table === undefined ? this.findPacked(name) : placeOf(table.members.find(name));
  }

  /**
   * Adds a record for an absent name, with `payloadBytes` unspecified bytes after the name.
   * While there are at most `maxPackedCount`, it is packed before `next`, or last.
   */
  add(name: Bytes, payloadBytes: number, maxPackedCount: number, next = NOWHERE): Place {
    const { cell } = this;
    const recordBytes = prefixedSize(name.length) + payloadBytes;
    const count = this.size + 1;
    if (!this.isPacked || count > maxPackedCount || !this.fitsPacked(count, recordBytes)) {
      return placeOf((this.table ?? this.unpack()).members.add(name, recordBytes));
    }
    const { packed } = cell;
    const place = next || (Math.max(packed.length, HEADER_BYTES) as Place);
    if (packed.length === 0) cell.resize(HEADER_BYTES + recordBytes);
    else cell.splice(place, 0, recordBytes);
    writePrefixed(packed.block, packed.start + place, name);
    packed.block.view.setUint16(packed.start, count, true);
    return place;
  }

  /** Replaces `removed` bytes at `index` of a record by `inserted` unspecified ones. Returns the record's new place. */
  splice(place: Place, name: Bytes, index: number, removed: number, inserted: number): Place {
    if (inserted === removed) return place;
    const { table } = this;
    if (table !== undefined) return placeOf(table.splice(refOf(place), name, index, removed, inserted));
    if (inserted > removed && !this.fitsPacked(this.size, inserted - removed)) {
      this.unpack();
      return this.splice(this.find(name), name, index, removed, inserted);
    }
    this.cell.splice(place + index, removed, inserted);
    return place;
  }

  /** Passing the name that found the record saves hashing it again. */
  remove(place: Place, name = this.nameAt(place)): void {
    const { cell, table } = this;
    if (table !== undefined) return table.remove(refOf(place), name);
    const { packed } = cell;
    const at = packed.start + place;
    cell.splice(place, skipRecord(packed.block, at, this.hasValues) - at, 0);
    packed.block.view.setUint16(packed.start, this.size - 1, true);
  }

  removeAll(places: readonly Place[]): void {
    // A packed record's place depends only on those before it.
    for (const place of this.isPacked ? places.toSorted((a, b) => b - a) : places) this.remove(place);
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
    do {
      const found: Place[] = [];
      cursor = this.scan(cursor, count, found);
      count = Math.min(count * 2, RUN_RECORDS);
      if (visit(found) === true) return;
    } while (cursor !== 0);
  }

  /** Appends about `count` records from `cursor` on, or all of a packed value. Returns the next cursor, or 0 at the end. */
  scan(cursor: number, count: number, found: Place[]): number {
    const { table, hasValues } = this;
    if (table !== undefined) return table.members.scan(cursor, count, found as number[] as Ref[]);
    const { block, start, end } = this.cell.packed;
    for (let at = start + HEADER_BYTES; at < end; at = skipRecord(block, at, hasValues))
      found.push((at - start) as Place);
    return 0;
  }

  pour(places: readonly Place[], part: Part, sink: RangeSink): void {
    for (let at = 0; at < places.length; at++)
      pourRecord(this.blockOf(places[at]), this.offsetOf(places[at]), part, sink);
  }

  pourAll(part: Part, sink: RangeSink): void {
    if (!this.isPacked) return this.walkRuns((places) => this.pour(places, part, sink));
    const { block, start, end } = this.cell.packed;
    for (let at = start + HEADER_BYTES; at < end; at = skipRecord(block, at, this.hasValues))
      pourRecord(block, at, part, sink);
  }

  /** Fills an empty value with records of another, in room that is made once. */
  fill(source: Members, places: readonly Place[], maxPackedCount: number): void {
    const { cell } = this;
    const count = places.length;
    let sizeBytes = HEADER_BYTES;
    for (const place of places) sizeBytes += source.sizeAt(place);
    if (count > maxPackedCount || !this.fitsPacked(count, sizeBytes)) {
      return cell.setLarge(source.tableOf(places, sizeBytes));
    }
    cell.resize(sizeBytes);
    const { block, start } = cell.packed;
    MEMBERS_HEADER.write(cell.packed, count);
    let at = start + HEADER_BYTES;
    for (const place of places) {
      const recordBytes = source.sizeAt(place);
      copyBytes(block, at, source.blockOf(place), source.offsetOf(place), recordBytes);
      at += recordBytes;
    }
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
    const { block, start } = cell.packed;
    let at = start + HEADER_BYTES;
    for (let left = cell.memory.random.below(this.size); left > 0; left--) at = skipRecord(block, at, this.hasValues);
    return (at - start) as Place;
  }

  private findPacked(name: Bytes): Place {
    const { block, start, end } = this.cell.packed;
    const { length } = name;
    const nameBytes = prefixedSize(length);
    // Names tend to differ at their ends. An empty one ends with its prefix, which is 0.
    const lastByte = length === 0 ? 0 : name.at(length - 1);
    const { hasValues } = this;
    for (let at = start + HEADER_BYTES; at < end; ) {
      const nameEnd = skipPrefixed(block, at);
      const isLikely = nameEnd - at === nameBytes && block.bytes[nameEnd - 1] === lastByte;
      if (isLikely && equalBytes(block, nameEnd - length, name.block, name.start, length)) return (at - start) as Place;
      at = skipPayload(block, nameEnd, hasValues);
    }
    return NOWHERE;
  }

  private fitsPacked(count: number, growthBytes: number): boolean {
    const sizeBytes = this.cell.packed.length + growthBytes;
    return sizeBytes <= Math.min(ALWAYS_PACKED_BYTES + count * SHORT_RECORD_BYTES, MAX_PACKED_BYTES);
  }

  private unpack(): MemberTable {
    const table = this.tableOf(this.list(), this.cell.packed.length);
    this.cell.setLarge(table);
    return table;
  }

  /** Copies records, of `sizeBytes` in all, to a new table. */
  private tableOf(places: readonly Place[], sizeBytes: number): MemberTable {
    const { hasValues } = this;
    const count = places.length + 1;
    const table = new MemberTable(this.cell.memory, hasValues, { count, sizeBytes: sizeBytes + count * 4 });
    for (const place of places) {
      const name = this.nameAt(place);
      const recordBytes = this.sizeAt(place);
      const ref = table.members.add(name, recordBytes);
      if (!hasValues) continue;
      copyBytes(table.heap.blockOf(ref), offsetOf(ref), name.block, this.offsetOf(place), recordBytes);
      const deadlineMs = readFieldDeadline(name.block, name.end);
      if (deadlineMs !== NEVER) table.noteDeadline(name, deadlineMs);
    }
    return table;
  }
}
