/*
 * One table of a cuckoo filter: a power of two of buckets, each a few slots of one byte. A slot holds a fingerprint
 * from 1 to 255, or is vacant. An item's place is its hash, and its other place is that XOR a multiple of its
 * fingerprint. So a fingerprint can be moved between its two buckets, and to a smaller table, without its item.
 */
import { Bytes } from "../../memory/bytes.ts";
import type { Parts } from "../sketch/parts.ts";

export const VACANT = 0;
export const NO_SLOT = -1;
const SPREAD = 0x5bd1e995;

export function otherPlace(place: number, fingerprint: number): number {
  return place ^ Math.imul(fingerprint, SPREAD);
}

/** A reused cursor on a table. A slot is an offset in its block. */
export class Table {
  readonly slots = new Bytes();
  private part = 0;
  private bucketSize = 1;
  private mask = 0;

  constructor(private readonly parts: Parts) {}

  open(index: number, bucketSize: number): this {
    this.part = index + 1;
    this.bucketSize = bucketSize;
    this.mask = ((this.parts.open(this.part, this.slots).length / bucketSize) | 0) - 1;
    return this;
  }

  /** The first slot of the fingerprint's two buckets that holds `wanted`. */
  find(place: number, fingerprint: number, wanted: number): number {
    const slot = this.findInBucket(place, wanted);
    return slot !== NO_SLOT ? slot : this.findInBucket(otherPlace(place, fingerprint), wanted);
  }

  countInBucket(place: number, fingerprint: number): number {
    const { bytes } = this.slots.block;
    const first = this.firstSlot(place);
    let count = 0;
    for (let slot = first; slot < first + this.bucketSize; slot++) if (bytes[slot] === fingerprint) count++;
    return count;
  }

  /** Returns what the slot held. */
  exchange(slot: number, fingerprint: number): number {
    const { bytes } = this.slots.block;
    const held = bytes[slot];
    this.parts.prepareWrite(this.part, slot, slot + 1);
    bytes[slot] = fingerprint;
    return held;
  }

  /** Pushes fingerprints on to their other buckets until one finds room. If none does, the table is left as it was. */
  displace(firstPlace: number, fingerprint: number, maxMoves: number): boolean {
    const { bucketSize } = this;
    let place = firstPlace;
    let homeless = fingerprint;
    for (let move = 0; move < maxMoves; move++) {
      homeless = this.exchange(this.firstSlot(place) + (move % bucketSize), homeless);
      place = otherPlace(place, homeless);
      const slot = this.findInBucket(place, VACANT);
      if (slot === NO_SLOT) continue;
      this.exchange(slot, homeless);
      return true;
    }
    for (let move = maxMoves - 1; move >= 0; move--) {
      place = otherPlace(place, homeless);
      homeless = this.exchange(this.firstSlot(place) + (move % bucketSize), homeless);
    }
    return false;
  }

  private firstSlot(place: number): number {
    return this.slots.start + Math.imul(place & this.mask, this.bucketSize);
  }

  private findInBucket(place: number, wanted: number): number {
    const { bytes } = this.slots.block;
    const first = this.firstSlot(place);
    const end = first + this.bucketSize;
    for (let slot = first; slot < end; slot++) if (bytes[slot] === wanted) return slot;
    return NO_SLOT;
  }
}
