/*
 * The k items with the highest counts, as a binary heap with the lowest first. Ties fall as in RedisBloom, since they
 * decide which item is expelled.
 *
 *   heap:   | bytes of `names` in use: 4 | for each place: fingerprint: 4, count: 4, where its name starts: 4, length: 4 |
 *   names:  the items' bytes in any order, among those of expelled items, which go when the room runs out
 *
 * A place that no item has taken yet is all zeros. The empty item's fingerprint is not zero.
 */
import { OutOfMemoryError } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { setUint32At, uint32At } from "../sketch/fields.ts";
import { MAX_PART_BYTES, type Parts } from "../sketch/parts.ts";
import { Scratch } from "../sketch/scratch.ts";

export enum Part {
  header,
  heap,
  names,
  buckets,
}

enum Offset {
  fingerprint = 0,
  count = 4,
  nameStart = 8,
  nameLength = 12,
}

export const NO_PLACE = -1;
const USED_BYTES_OFFSET = 0;
const FIRST_PLACE_OFFSET = 4;
const PLACE_BYTES = 16;
const RANK_BYTES = 8;

const scratch = new Scratch();

export function heapBytesFor(k: number): number {
  return FIRST_PLACE_OFFSET + k * PLACE_BYTES;
}

/** A reused cursor. */
export class Leaders {
  size = 0;
  private readonly heap = new Bytes();
  private readonly name = new Bytes();

  constructor(private readonly parts: Parts) {}

  open(): this {
    this.size = ((this.parts.open(Part.heap, this.heap).length - FIRST_PLACE_OFFSET) / PLACE_BYTES) | 0;
    return this;
  }

  countAt(place: number): number {
    return this.field(place, Offset.count);
  }

  fingerprintAt(place: number): number {
    return this.field(place, Offset.fingerprint) | 0;
  }

  isVacant(place: number): boolean {
    return this.fingerprintAt(place) === 0 && this.field(place, Offset.nameLength) === 0;
  }

  /** Valid until the next call. */
  nameAt(place: number): Bytes {
    const { block, start } = this.parts.open(Part.names, this.name);
    const offset = this.field(place, Offset.nameStart) | 0;
    return this.name.point(block, start + offset, this.field(place, Offset.nameLength) | 0);
  }

  find(item: Bytes, fingerprint: number): number {
    const { view } = this.heap.block;
    const first = this.heap.start + FIRST_PLACE_OFFSET + Offset.fingerprint;
    for (let place = this.size - 1; place >= 0; place--) {
      if (view.getInt32(first + place * PLACE_BYTES, true) !== fingerprint) continue;
      if (this.nameAt(place).equals(item)) return place;
    }
    return NO_PLACE;
  }

  /** Gives a place to an item, and leaves the order alone. */
  put(place: number, item: Bytes, fingerprint: number, count: number): void {
    if (item.length > this.field(place, Offset.nameLength)) {
      const start = this.claim(item.length);
      this.setField(place, Offset.nameStart, start);
    }
    this.setField(place, Offset.nameLength, item.length);
    this.setField(place, Offset.fingerprint, fingerprint);
    this.setField(place, Offset.count, count);
    const { block, start } = this.nameAt(place);
    item.copyTo(block, start);
  }

  /** Gives the item at a place its new count, and lets it sink below those with lower ones. */
  recount(from: number, count: number): void {
    const { size } = this;
    this.setField(from, Offset.count, count);
    for (let place = from, child = 2 * from + 1; child < size; place = child, child = 2 * child + 1) {
      if (child + 1 < size && this.countAt(child + 1) < this.countAt(child)) child++;
      const childCount = this.countAt(child);
      // It passes an equal on the first step only.
      if (childCount > count || (childCount === count && place !== from)) return;
      this.swap(place, child);
    }
  }

  /** Visits the places whose counts are not zero, the highest first. */
  forEachByRank(visit: (place: number) => void): void {
    const { buffer, view } = scratch.take(this.size * RANK_BYTES);
    let end = 0;
    for (let place = 0; place < this.size; place++) {
      if (this.countAt(place) === 0) continue;
      view.setInt32(end, place, true);
      view.setInt32(end + 4, ~this.countAt(place), true);
      end += RANK_BYTES;
    }
    new BigUint64Array(buffer, 0, end / RANK_BYTES).sort();
    for (let at = 0; at < end; at += RANK_BYTES) visit(view.getInt32(at, true));
  }

  /** Returns where a name of that length may start. */
  private claim(length: number): number {
    const roomBytes = this.parts.open(Part.names, this.name).length;
    if (uint32At(this.heap, USED_BYTES_OFFSET) + length > roomBytes) this.repack(length);
    const start = uint32At(this.heap, USED_BYTES_OFFSET);
    setUint32At(this.heap, USED_BYTES_OFFSET, start + length);
    return start;
  }

  /** Drops the names of expelled items. The room that it leaves makes up for the time that it takes. */
  private repack(wantedBytes: number): void {
    let liveBytes = 0;
    for (let place = 0; place < this.size; place++) liveBytes += this.field(place, Offset.nameLength);
    const neededBytes = liveBytes + wantedBytes;
    if (neededBytes > MAX_PART_BYTES) throw new OutOfMemoryError("the items of a Top-K sketch would pass 2 GiB");
    const live = new Bytes().point(scratch.take(liveBytes), 0, liveBytes | 0);
    for (let place = 0, at = 0; place < this.size; at += this.field(place++, Offset.nameLength) | 0) {
      this.nameAt(place).copyTo(live.block, at);
    }
    this.parts.resize(Part.names, Math.min(Math.ceil(neededBytes * 1.5) + 2 * this.size, MAX_PART_BYTES));
    this.open();
    for (let place = 0, at = 0; place < this.size; at += this.field(place++, Offset.nameLength)) {
      this.setField(place, Offset.nameStart, at);
    }
    const { block, start } = this.parts.open(Part.names, this.name);
    live.copyTo(block, start);
    setUint32At(this.heap, USED_BYTES_OFFSET, liveBytes);
  }

  private swap(place: number, other: number): void {
    for (let offset = 0; offset < PLACE_BYTES; offset += 4) {
      const held = this.field(place, offset);
      this.setField(place, offset, this.field(other, offset));
      this.setField(other, offset, held);
    }
  }

  private field(place: number, offset: Offset): number {
    return uint32At(this.heap, FIRST_PLACE_OFFSET + place * PLACE_BYTES + offset);
  }

  private setField(place: number, offset: Offset, value: number): void {
    setUint32At(this.heap, FIRST_PLACE_OFFSET + place * PLACE_BYTES + offset, value);
  }
}
