/*
 * One layer of a Bloom filter: a bit array, and a record that describes it. The record is that of
 * RedisBloom's BF.SCANDUMP, in little-endian order:
 *
 *   | bytes: 8 | bits: 8 | items: 8 | error rate: double | bits per item: double | hashes: 4 | capacity: 8 | log2 of bits: 1 |
 *
 * The last field is 0 unless the size is a power of two by design. An item sets the bits
 * (a + i * b) mod 2^64 mod bits, for its two hashes a and b and each i below `hashes`.
 */
import { EMPTY_BLOCK } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { Murmur64 } from "../../memory/murmur.ts";
import { readUint64, writeUint64 } from "../sketch/fields.ts";
import { MAX_PART_BYTES, type Parts } from "../sketch/parts.ts";

export const RECORD_BYTES = 53;
export enum Offset {
  bytes = 0,
  bits = 8,
  items = 16,
  errorRate = 24,
  bitsPerItem = 32,
  hashes = 40,
  capacity = 44,
  log2Bits = 52,
}

/** What the smallest positive error rate asks for. */
const MAX_BITS_PER_ITEM = 1550;
/** RedisBloom's roundings of ln 2 and its square, on which the sizes depend. */
const LN2 = Number(Math.LN2.toFixed(15));
const LN2_SQUARED = 0.480453013918201;
const SEED_HIGH = 0xc6a4a793 | 0;
const SEED_LOW = 0x5bd1e995;

function bitsPerItemFor(errorRate: number): number {
  return -Math.log(errorRate) / LN2_SQUARED;
}

/** The size of a new layer's bit array, in whole 64-bit words. It is infinite for an error rate of 0. */
export function layerBytesFor(capacity: number, errorRate: number): number {
  return Math.ceil(Math.max(Math.floor(capacity * bitsPerItemFor(errorRate)), 1) / 64) * 8;
}

/** Exact for values below 2^51, and much quicker than `%` on doubles. */
function remainder(value: number, divisor: number): number {
  return value - Math.floor(value / divisor) * divisor;
}

function remainderOf({ high, low }: Murmur64, divisor: number): number {
  return remainder(remainder((high >>> 0) * 0x10000 + (low >>> 16), divisor) * 0x10000 + (low & 0xffff), divisor);
}

/** What an addition of two words carries out. */
function carryOf(a: number, b: number, sum: number): number {
  return ((a & b) | ((a | b) & ~sum)) >>> 31;
}

/** Where the bits of the item in hand are. */
const offsets = new Int32Array(Math.ceil(LN2 * MAX_BITS_PER_ITEM));
const masks = new Uint8Array(offsets.length);

/** The two hashes of an item. */
export class Fingerprint {
  readonly first = new Murmur64();
  private readonly second = new Murmur64();
  /** Until its second hash is needed. */
  private item: Bytes | undefined = undefined;

  of(item: Bytes): this {
    this.first.hash(item, SEED_HIGH, SEED_LOW);
    this.item = item;
    return this;
  }

  get step(): Murmur64 {
    if (this.item !== undefined) this.second.hash(this.item, this.first.high, this.first.low);
    this.item = undefined;
    return this.second;
  }
}

/** A reused view of a layer. */
export class Layer {
  record = EMPTY_BLOCK;
  recordStart = 0;
  readonly bitArray = new Bytes();
  part = 0;
  private wasLastAbsent = false;

  get sizeBytes(): number {
    return this.integer(Offset.bytes);
  }

  get items(): number {
    return this.integer(Offset.items);
  }

  set items(count: number) {
    writeUint64(this.record, this.recordStart + Offset.items, count);
  }

  get capacity(): number {
    return this.integer(Offset.capacity);
  }

  get errorRate(): number {
    return this.record.view.getFloat64(this.recordStart + Offset.errorRate, true);
  }

  get bitsPerItem(): number {
    return this.record.view.getFloat64(this.recordStart + Offset.bitsPerItem, true);
  }

  get hashes(): number {
    return this.record.view.getUint32(this.recordStart + Offset.hashes, true);
  }

  get log2Bits(): number {
    return this.record.bytes[this.recordStart + Offset.log2Bits];
  }

  /** Whether a record from outside describes a layer that can be used. */
  get isValid(): boolean {
    const { sizeBytes, errorRate, bitsPerItem, capacity } = this;
    const bits = this.integer(Offset.bits);
    const hasSize =
      sizeBytes > 0 && sizeBytes <= MAX_PART_BYTES && bits === sizeBytes * 8 && 2 ** this.log2Bits <= bits;
    const hasHashes =
      bitsPerItem > 0 && bitsPerItem <= MAX_BITS_PER_ITEM && this.hashes === Math.ceil(LN2 * bitsPerItem);
    const hasCounts = capacity > 0 && capacity <= Number.MAX_SAFE_INTEGER && this.items <= capacity;
    return hasSize && hasHashes && hasCounts && errorRate > 0 && errorRate < 1;
  }

  /** Fills in a zeroed record. */
  describe(capacity: number, errorRate: number): void {
    const { record, recordStart } = this;
    const sizeBytes = layerBytesFor(capacity, errorRate);
    const bitsPerItem = bitsPerItemFor(errorRate);
    writeUint64(record, recordStart + Offset.bytes, sizeBytes);
    writeUint64(record, recordStart + Offset.bits, sizeBytes * 8);
    writeUint64(record, recordStart + Offset.capacity, capacity);
    record.view.setFloat64(recordStart + Offset.errorRate, errorRate, true);
    record.view.setFloat64(recordStart + Offset.bitsPerItem, bitsPerItem, true);
    record.view.setUint32(recordStart + Offset.hashes, Math.ceil(LN2 * bitsPerItem), true);
  }

  /** Tells whether all of the item's bits were set, and sets them if it is given the parts that they are in. */
  probe(fingerprint: Fingerprint, addingTo: Parts | undefined): boolean {
    const {
      block: { bytes },
      start,
    } = this.bitArray;
    const { log2Bits } = this;
    const bits = log2Bits > 0 ? 2 ** log2Bits : this.integer(Offset.bits);
    const firstBit = remainderOf(fingerprint.first, bits);
    // At most about half the bits are set, so the first settles it for most absent items. It would delay the others.
    const triesFirst = this.wasLastAbsent && addingTo === undefined;
    if (triesFirst && (bytes[start + ((firstBit / 8) | 0)] & (1 << (firstBit & 7))) === 0) return false;
    const count = this.hashes | 0;
    this.locate(fingerprint, firstBit, bits, count);
    // Without a branch on what is loaded, the cache misses overlap.
    let missing = 0;
    for (let index = 0; index < count; index++) missing |= masks[index] & ~bytes[offsets[index]];
    this.wasLastAbsent = missing !== 0;
    if (missing === 0 || addingTo === undefined) return missing === 0;
    for (let index = 0; index < count; index++) {
      const at = offsets[index];
      addingTo.prepareWrite(this.part, at, at + 1);
      bytes[at] |= masks[index];
    }
    return false;
  }

  /** Fills `offsets` and `masks`. Each bit is a step on from the last, and less by 2^64 where their sum wraps round. */
  private locate({ first, step }: Fingerprint, firstBit: number, bits: number, count: number): void {
    const { start } = this.bitArray;
    const plainStep = remainderOf(step, bits);
    const wrap = remainder(remainder(2 ** 48, bits) * 0x10000, bits);
    const wrappedStep = remainder(plainStep - wrap, bits);
    let bit = firstBit;
    let { high, low } = first;
    for (let index = 0; index < count; index++) {
      offsets[index] = start + ((bit / 8) | 0);
      masks[index] = 1 << (bit & 7);
      const lowSum = (low + step.low) | 0;
      const highSum = (high + step.high + carryOf(low, step.low, lowSum)) | 0;
      bit += plainStep + carryOf(high, step.high, highSum) * (wrappedStep - plainStep);
      bit -= bits * +(bit >= bits);
      high = highSum;
      low = lowSum;
    }
  }

  private integer(offset: Offset): number {
    return readUint64(this.record, this.recordStart + offset);
  }
}
