/*
 * A cuckoo filter with RedisBloom's hashing and sizes. Its parts are a header and its tables, oldest first. It gets
 * another table when an item finds no room, and loses its newest when deletions let that one's items move to the others.
 */
import type { Bytes } from "../../memory/bytes.ts";
import { Murmur64 } from "../../memory/murmur.ts";
import { type Cell, ValueType, type View } from "../../types/value.ts";
import { fits, Parts, type Room } from "../sketch/parts.ts";
import { cuckooCodec } from "./codec.ts";
import { HEADER_BYTES, Header, MAX_TABLES } from "./header.ts";
import { NO_SLOT, otherPlace, Table, VACANT } from "./table.ts";

export type Addition = "added" | "present" | "full" | "tooLarge";

/** Deletions, as a share of the items, from which a filter is compacted. */
const COMPACTION_SHARE = 0.1;

const murmur = new Murmur64();

/** Hashes an item, whose place is then `murmur.low`: no table has more than 2^31 buckets. */
function fingerprintOf(item: Bytes): number {
  const { high, low } = murmur.hash(item, 0, 0);
  // 2^16 leaves 1 when divided by 255, so the sum of a number's quarters leaves what the number does.
  return (((high >>> 16) + (high & 0xffff) + (low >>> 16) + (low & 0xffff)) % 255) + 1;
}

export class CuckooValue implements View {
  readonly parts: Parts;
  private readonly front = new Header();
  private readonly table: Table;

  constructor(readonly cell: Cell) {
    this.parts = new Parts(cell, 1);
    this.table = new Table(this.parts);
  }

  get header(): Header {
    this.parts.open(0, this.front.bytes);
    return this.front;
  }

  /** Makes a new value the filter that a valid header describes, with every slot vacant. */
  create(header: Header): void {
    this.parts.create([HEADER_BYTES, ...header.tableSizes]);
    const { block, start } = this.header.bytes;
    header.bytes.copyTo(block, start);
    this.cell.changed();
  }

  has(item: Bytes): boolean {
    const fingerprint = fingerprintOf(item);
    return this.findNewest(murmur.low, fingerprint, fingerprint) !== NO_SLOT;
  }

  count(item: Bytes): number {
    const fingerprint = fingerprintOf(item);
    const { tables, bucketSize } = this.header;
    let count = 0;
    for (let index = 0; index < tables; index++) {
      const table = this.table.open(index, bucketSize);
      count += table.countInBucket(murmur.low, fingerprint);
      count += table.countInBucket(otherPlace(murmur.low, fingerprint), fingerprint);
    }
    return count;
  }

  /** It grows to no more than its room. */
  add(item: Bytes, isOnlyIfNew: boolean, room: Room): Addition {
    const fingerprint = fingerprintOf(item);
    const place = murmur.low;
    if (isOnlyIfNew && this.findNewest(place, fingerprint, fingerprint) !== NO_SLOT) return "present";
    const slot = this.findNewest(place, fingerprint, VACANT);
    if (slot !== NO_SLOT) this.table.exchange(slot, fingerprint);
    else {
      const { tables, bucketSize, maxIterations, expansion } = this.front;
      if (!this.table.open(tables - 1, bucketSize).displace(place, fingerprint, maxIterations)) {
        if (expansion === 0) return "full";
        if (!this.grow(room)) return "tooLarge";
        this.table.exchange(this.findNewest(place, fingerprint, VACANT), fingerprint);
      }
    }
    this.front.items++;
    this.cell.changed();
    return "added";
  }

  delete(item: Bytes): boolean {
    const fingerprint = fingerprintOf(item);
    const slot = this.findNewest(murmur.low, fingerprint, fingerprint);
    if (slot === NO_SLOT) return false;
    this.table.exchange(slot, VACANT);
    const { front: header } = this;
    // Chunks may have brought more fingerprints than their header counted.
    header.items = Math.max(header.items - 1, 0);
    header.deletions++;
    this.cell.changed();
    if (header.tables > 1 && header.deletions > header.items * COMPACTION_SHARE) this.compact(false);
    return true;
  }

  /** Moves fingerprints to older tables. Unless `isThorough`, it stops at the first table that cannot be emptied. */
  compact(isThorough: boolean): void {
    for (let index = this.header.tables - 1; index > 0; index--) {
      const isEmpty = this.drain(index);
      if (isEmpty && index === this.header.tables - 1) {
        this.parts.dropLast();
        this.header.tables = index;
      } else if (!isThorough) break;
    }
    this.header.deletions = 0;
    this.cell.changed();
  }

  /** Leaves `front` on the header, and `table` on the table of the slot. */
  private findNewest(place: number, fingerprint: number, wanted: number): number {
    const { tables, bucketSize } = this.header;
    for (let index = tables - 1; index >= 0; index--) {
      const slot = this.table.open(index, bucketSize).find(place, fingerprint, wanted);
      if (slot !== NO_SLOT) return slot;
    }
    return NO_SLOT;
  }

  private grow(room: Room): boolean {
    const { header } = this;
    const { tables } = header;
    const sizeBytes = header.bucketsOf(tables) * header.bucketSize;
    if (tables === MAX_TABLES || !fits([...header.tableSizes, sizeBytes], room())) return false;
    this.parts.resize(tables + 1, sizeBytes);
    this.header.tables = tables + 1;
    return true;
  }

  /** Moves what it can of a table to the oldest that have room. Tells whether that was all. */
  private drain(index: number): boolean {
    const { bucketSize } = this.header;
    const source = new Table(this.parts).open(index, bucketSize);
    const { block, start, end } = source.slots;
    let isEmpty = true;
    for (let from = start; from < end; from++) {
      const fingerprint = block.bytes[from];
      if (fingerprint === VACANT) continue;
      const place = ((from - start) / bucketSize) | 0;
      let slot = NO_SLOT;
      for (let older = 0; older < index && slot === NO_SLOT; older++) {
        slot = this.table.open(older, bucketSize).find(place, fingerprint, VACANT);
      }
      if (slot === NO_SLOT) isEmpty = false;
      else this.table.exchange(slot, source.exchange(from, VACANT));
    }
    return isEmpty;
  }
}

export const Cuckoo = new ValueType<CuckooValue>({
  name: "MBbloomCF",
  createView: (cell) => new CuckooValue(cell),
  codec: cuckooCodec,
});
