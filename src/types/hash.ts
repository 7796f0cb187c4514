/*
 * A hash. While it is packed, its fields keep the order in which they were added.
 * The cell's variant bit says that a field may have a deadline.
 *
 * Reads skip a field that is past its deadline. Changes do not: deleting such a field must be propagated
 * to the AOF and the replicas, so the keyspace does that first (see keyspace/part-expiry.ts).
 */

import { allocateBlock } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import type { Ref } from "../memory/heap.ts";
import { addInt64, type Int64, MAX_INTEGER_CHARS, parseInt64, writeInteger } from "../memory/integers.ts";
import { prefixedSize, type RangeSink, readPrefixed, writePrefixed } from "../memory/prefixed.ts";
import { hashCodec } from "./members/hash-codec.ts";
import { Members, NOWHERE, type Place } from "./members/members.ts";
import { MAX_PACKED_FIELDS } from "./members/packed.ts";
import {
  FIELD_DEADLINE_BYTES,
  NEVER,
  type Part,
  readFieldDeadline,
  skipDeadline,
  skipPayload,
  writeFieldDeadline,
} from "./members/record.ts";
import { type Cell, type ExpiringParts, ValueType, type View } from "./value.ts";

export { NEVER };

const digits = new Bytes().point(allocateBlock(MAX_INTEGER_CHARS), 0, 0);

/** Stands for a field until the hash next changes. */
export type Field = Place;

export class HashValue implements View, ExpiringParts<Place> {
  readonly members: Members;
  private readonly value = new Bytes();

  constructor(readonly cell: Cell) {
    this.members = new Members(cell, true);
  }

  /** It counts expired fields until they are deleted, as Redis does. */
  get size(): number {
    return this.members.size;
  }

  get isPacked(): boolean {
    return this.members.isPacked;
  }

  /** False means that no field has one. */
  get mayHaveDeadlines(): boolean {
    return this.cell.variant;
  }

  /** No field's deadline is before this. */
  get earliestDeadlineMs(): number {
    const { members } = this;
    if (!this.mayHaveDeadlines || members.table !== undefined) return members.table?.deadlines?.earliest ?? NEVER;
    let earliestMs = NEVER;
    members.walk((place) => {
      earliestMs = Math.min(earliestMs, this.deadlineAt(place));
    });
    return earliestMs;
  }

  get mayHaveExpired(): boolean {
    return this.mayHaveDeadlines && this.earliestDeadlineMs < this.cell.expiredBeforeMs;
  }

  /** The place of a field, expired or not. */
  placeOf(field: Bytes): Place {
    return this.members.find(field);
  }

  /** The place of a field that has not expired. */
  find(field: Bytes): Place {
    const place = this.members.find(field);
    return this.isExpiredAt(place) ? NOWHERE : place;
  }

  has(field: Bytes): boolean {
    return this.find(field) !== NOWHERE;
  }

  /** A view that the next call reuses, as with `valueAt`. */
  get(field: Bytes): Bytes | undefined {
    const place = this.find(field);
    return place === NOWHERE ? undefined : this.valueAt(place);
  }

  /** Undefined for a field without one, or a missing field. */
  deadlineOf(field: Bytes): number | undefined {
    const deadlineMs = this.mayHaveDeadlines ? this.deadlineAt(this.find(field)) : NEVER;
    return deadlineMs === NEVER ? undefined : deadlineMs;
  }

  /** This and the next may give expired fields. */
  random(): Field {
    return this.members.random();
  }

  scan(cursor: number, count: number, found: Field[]): number {
    return this.members.scan(cursor, count, found);
  }

  /** The fields that have not expired. */
  list(): Field[] {
    return this.withoutExpired(this.members.list());
  }

  withoutExpired(fields: Field[]): Field[] {
    return this.mayHaveDeadlines ? fields.filter((field) => !this.isExpiredAt(field)) : fields;
  }

  /** Writes the names, the values or both, of these fields or of all. */
  pour(sink: RangeSink, part: Part, chosen?: readonly Field[]): void {
    if (chosen) this.members.pour(chosen, part, sink);
    else this.members.pourAll(part, sink);
  }

  valueAt(place: Place): Bytes {
    const block = this.members.blockOf(place);
    return readPrefixed(block, skipDeadline(block, this.members.payloadOf(place)), this.value);
  }

  /** NEVER for a field without one, and for NOWHERE. */
  deadlineAt(place: Place): number {
    if (place === NOWHERE || !this.mayHaveDeadlines) return NEVER;
    return readFieldDeadline(this.members.blockOf(place), this.members.payloadOf(place));
  }

  isExpiredAt(place: Place): boolean {
    return this.mayHaveDeadlines && this.deadlineAt(place) < this.cell.expiredBeforeMs;
  }

  /** Visits every field, expired or not. `visit` must not change this hash, and its arguments are reused. */
  walk(visit: (field: Bytes, value: Bytes, deadlineMs: number) => unknown): void {
    const { members } = this;
    members.walk((place) => visit(members.nameAt(place), this.valueAt(place), this.deadlineAt(place)));
  }

  /** Sets a field and its deadline, and tells whether the field is new. Neither argument may be a view of this hash. */
  set(field: Bytes, value: Bytes, deadlineMs = NEVER): boolean {
    const place = this.members.find(field);
    this.setAt(place, field, value, deadlineMs);
    return place === NOWHERE;
  }

  /** Sets a field unless it exists, and tells whether it did. */
  add(field: Bytes, value: Bytes): boolean {
    if (this.has(field)) return false;
    this.setAt(NOWHERE, field, value, NEVER);
    return true;
  }

  setKeepingDeadline(field: Bytes, value: Bytes): void {
    const place = this.members.find(field);
    this.setAt(place, field, value, this.deadlineAt(place));
  }

  /** Adds to the integer in a field, which keeps its deadline. Returns the sum, or why there is none. */
  increment(field: Bytes, amount: Int64): Int64 | "not an integer" | "overflow" {
    const place = this.members.find(field);
    const current = place === NOWHERE ? 0 : parseInt64(this.valueAt(place));
    if (current === undefined) return "not an integer";
    const sum = addInt64(current, amount);
    if (sum === undefined) return "overflow";
    this.setAt(place, field, digits.point(digits.block, 0, writeInteger(digits.block, 0, sum)), this.deadlineAt(place));
    return sum;
  }

  /** As `set`, for a field that has been looked up. */
  setAt(found: Place, field: Bytes, value: Bytes, deadlineMs: number): void {
    const { members } = this;
    const old = this.placeForDeadline(found, field, deadlineMs);
    const payloadBytes = deadlineBytes(deadlineMs) + prefixedSize(value.length);
    let place = old === NOWHERE ? members.add(field, payloadBytes, MAX_PACKED_FIELDS) : old;
    let block = members.blockOf(place);
    let at = members.payloadOf(place);
    const oldBytes = old === NOWHERE ? payloadBytes : skipPayload(block, at, true) - at;
    if (oldBytes !== payloadBytes) {
      place = members.splice(place, field, oldBytes, payloadBytes);
      block = members.blockOf(place);
      at = members.payloadOf(place);
    }
    writePrefixed(block, at + deadlineBytes(deadlineMs), value);
    if (deadlineMs !== NEVER) this.storeDeadline(place, field, deadlineMs);
    this.cell.partChanged(field);
  }

  /** NEVER removes the deadline. `field` must not be a view of this hash. */
  setDeadlineAt(found: Place, field: Bytes, deadlineMs: number): void {
    const old = this.placeForDeadline(found, field, deadlineMs);
    const place = this.members.splice(old, field, deadlineBytes(this.deadlineAt(old)), deadlineBytes(deadlineMs));
    if (deadlineMs !== NEVER) this.storeDeadline(place, field, deadlineMs);
    this.cell.partChanged(field);
  }

  /** Tells whether the field was there. */
  delete(field: Bytes): boolean {
    const place = this.members.find(field);
    if (place !== NOWHERE) this.deleteAt(place, field);
    return place !== NOWHERE;
  }

  deleteAt(place: Place, field: Bytes): void {
    this.members.remove(place, field);
    this.cell.partChanged(field);
  }

  nameAt(place: Place): Bytes {
    return this.members.nameAt(place);
  }

  removeAll(places: readonly Place[]): void {
    this.members.removeAll(places);
  }

  /**
   * Appends the fields with deadlines before `nowMs`, which the caller must delete. In a large hash it stops
   * after looking at about `limit` fields. Returns how many it looked at.
   */
  takeExpired(nowMs: number, limit: number, expired: Place[]): number {
    const deadlines = this.members.table?.deadlines;
    if (deadlines === undefined) {
      if (this.members.table !== undefined) return 0;
      this.members.walk((place) => this.deadlineAt(place) < nowMs && expired.push(place));
      return this.size;
    }
    let seen = 0;
    while (seen < limit && deadlines.earliest < nowMs) {
      const group: Place[] = [];
      const position = deadlines.takeDue(nowMs, group as number[] as Ref[]);
      for (const place of group) {
        const deadlineMs = this.deadlineAt(place);
        if (deadlineMs < nowMs) expired.push(place);
        else deadlines.note(position, deadlineMs);
      }
      seen += group.length + 1;
    }
    return seen;
  }

  /** Has active expiry come back for the next field, if any still has a deadline. */
  noteEarliestDeadline(): void {
    const { cell, earliestDeadlineMs } = this;
    if (earliestDeadlineMs === NEVER) cell.variant = false;
    else cell.noteDeadline(earliestDeadlineMs);
  }

  private placeForDeadline(found: Place, field: Bytes, deadlineMs: number): Place {
    return deadlineMs !== NEVER && this.members.prepareDeadlines() ? this.members.find(field) : found;
  }

  private storeDeadline(place: Place, field: Bytes, deadlineMs: number): void {
    const { cell, members } = this;
    writeFieldDeadline(members.blockOf(place), this.members.payloadOf(place), deadlineMs);
    members.table?.noteDeadline(field, deadlineMs);
    if (!cell.variant) cell.variant = true;
    cell.noteDeadline(deadlineMs);
  }
}

function deadlineBytes(deadlineMs: number): number {
  return deadlineMs === NEVER ? 0 : FIELD_DEADLINE_BYTES;
}

export const Hash = new ValueType<HashValue>({
  name: "hash",
  createView: (cell) => new HashValue(cell),
  encoding: (hash) => (!hash.members.isPacked ? "hashtable" : hash.mayHaveDeadlines ? "listpackex" : "listpack"),
  codec: hashCodec,
  eventClass: "h",
  size: (hash) => hash.size,
  digestCode: 4,
  digest(hash, digest) {
    hash.walk((field, value, deadlineMs) => {
      if (deadlineMs < hash.cell.expiredBeforeMs) return;
      digest.xorPart((part) => {
        part.chain(field).chain(value);
        if (deadlineMs !== NEVER) part.xor("!!hexpire!!");
      });
    });
  },
  partExpiry: { command: "HDEL", event: "hexpired", partsOf: (hash) => hash },
  isEmpty: (hash) => hash.size === 0,
});
