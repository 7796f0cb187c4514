import { type Block, EMPTY_BLOCK } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { type FieldNames, fingerprintOf } from "../memory/field-names.ts";
import type { Int64 } from "../memory/integers.ts";

/** Within the limits of every type. */
export const MAX_PACKING_BYTES = 8000;
const FINGERPRINT_BITS = 11;

/** What comes before the elements in a type's packed form. */
export interface PackedHeader {
  readonly sizeBytes: number;
  write(packed: Bytes, count: number): void;
}

/**
 * A small collection that is built in one pass, where adding elements to an entry would search and move it for each.
 * It knows no layout: each type has a `pack...` function beside its own, which declines an element that is not plainly
 * next. The type's ordinary code can then take over from the bytes built so far.
 */
export class Packing {
  block = EMPTY_BLOCK;
  private start = 0;
  end = 0;
  count = 0;
  /** The cell's variant bit. */
  variant = false;
  /** Where the latest element starts, and its value if it is an integer, for the types that keep an order. */
  lastAt = 0;
  lastInteger: Int64 = 0;
  private header = undefined as unknown as PackedHeader;
  private readonly view = new Bytes();
  /** A table of the names' fingerprints. A slot is in use if it bears the current stamp. */
  private readonly fingerprints = new Int32Array(1 << FINGERPRINT_BITS);
  private readonly stamps = new Int32Array(1 << FINGERPRINT_BITS);
  private stamp = 0;

  constructor(readonly fieldNames: FieldNames) {}

  get bytes(): Bytes {
    const packed = this.view.point(this.block, this.start, this.count === 0 ? 0 : this.end - this.start);
    this.header.write(packed, this.count);
    return packed;
  }

  /** The block must have MAX_PACKING_BYTES to spare from `start` on. */
  begin(header: PackedHeader, block: Block, start: number): void {
    this.header = header;
    this.block = block;
    this.start = start;
    this.end = start + header.sizeBytes;
    this.count = 0;
    this.variant = false;
    this.stamp = (this.stamp + 1) | 0;
  }

  hasRoom(sizeBytes: number, maxCount = MAX_PACKING_BYTES): boolean {
    return this.count < maxCount && this.end - this.start + sizeBytes <= MAX_PACKING_BYTES;
  }

  /** Counts an element that has been written up to `end`. */
  took(end: number): true {
    this.lastAt = this.end;
    this.end = end;
    this.count++;
    return true;
  }

  isSurelyNew(name: Bytes, fingerprint = fingerprintOf(name)): boolean {
    const { fingerprints, stamps, stamp } = this;
    let slot = fingerprint >>> (32 - FINGERPRINT_BITS);
    for (; stamps[slot] === stamp; slot = (slot + 1) & (stamps.length - 1)) {
      if (fingerprints[slot] === fingerprint) return false;
    }
    stamps[slot] = stamp;
    fingerprints[slot] = fingerprint;
    return true;
  }
}
