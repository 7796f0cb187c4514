import { type Block, copyBytes } from "../memory/block.ts";
import { ByteBuilder } from "../memory/builder.ts";
import { Bytes } from "../memory/bytes.ts";
import { INT64_MAX, type Int64, parseInt64 } from "../memory/integers.ts";
import type { RangeSink } from "../memory/prefixed.ts";
import { Opcode, Prefix } from "./format.ts";
import { lzfCompress } from "./lzf.ts";

/** How much of a plain run of bytes one step of a snapshot copies. */
export const STEP_COPY_BYTES = 256 * 1024;

const MAX_INT32_CHARS = 11;
const NINE = 0x39;
const MAX_LENGTH_BYTES = 5;
/** Shorter strings gain too little, and longer ones would keep clients waiting. */
const MIN_COMPRESSED_BYTES = 64;
const MAX_COMPRESSED_BYTES = 256 * 1024;
const MIN_SAVING_BYTES = 8;

/** The greatest 64-bit integer rounds up as a double, and would wrap. */
const clampedToInt64 = (value: number): bigint => (value >= 2 ** 63 ? INT64_MAX : BigInt(value));

/** Writes RDB's numbers and strings. */
export class RdbOutput extends ByteBuilder implements RangeSink {
  compresses = true;
  /** For DUMP, whose value may be restored under any name: what ties it to other keys is left out. */
  omitsLinks = false;

  byte(value: number): this {
    const at = this.reserve(1);
    this.block.bytes[at] = value;
    this.length = at + 1;
    return this;
  }

  /** RDB's variable-length form of a length, or of any other whole number. */
  count(value: number): this {
    if (value < 0 || value >= 2 ** 32) return this.bigCount(clampedToInt64(value));
    if (value < Prefix.length14) return this.byte(value);
    if (value < 2 ** 14) return this.byte(Prefix.length14 | (value >>> 8)).byte(value);
    const at = this.byte(Prefix.length32).claim(4);
    this.block.view.setUint32(at, value);
    return this;
  }

  /** A negative value is written in two's complement. */
  bigCount(value: bigint): this {
    if (value >= 0n && value < 2n ** 32n) return this.count(Number(value));
    return this.byte(Prefix.length64).uint64(value, false);
  }

  uint64(value: bigint, littleEndian: boolean): this {
    const at = this.claim(8);
    this.block.view.setBigUint64(at, value, littleEndian);
    return this;
  }

  int64(value: Int64): this {
    if (typeof value === "bigint") return this.uint64(value, true);
    if (value > Number.MAX_SAFE_INTEGER) return this.uint64(clampedToInt64(value), true);
    const at = this.claim(8);
    this.block.view.setInt32(at, value | 0, true);
    this.block.view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
    return this;
  }

  double(value: number): this {
    const at = this.claim(8);
    this.block.view.setFloat64(at, value, true);
    return this;
  }

  raw(bytes: Uint8Array): this {
    const at = this.claim(bytes.length);
    this.block.bytes.set(bytes, at);
    return this;
  }

  string(value: Bytes): this {
    this.bulkRange(value.block, value.start, value.length);
    return this;
  }

  /** As `string`. */
  bulkRange(source: Block, start: number, length: number): void {
    if (length <= MAX_INT32_CHARS) {
      if (length > 0 && source.bytes[start] <= NINE && this.tryInteger(source, start, length)) return;
    } else if (length >= MIN_COMPRESSED_BYTES && this.tryCompressed(source, start, length)) return;
    // A short length is its own byte.
    const at = length < Prefix.length14 ? this.claim(1 + length) + 1 : this.count(length).claim(length);
    if (length < Prefix.length14) this.block.bytes[at - 1] = length;
    copyBytes(this.block, at, source, start, length);
  }

  /** A string whose characters are bytes. */
  text(text: string): this {
    this.count(text.length).appendText(text);
    return this;
  }

  aux(name: string, value: string): this {
    return this.byte(Opcode.aux).text(name).text(value);
  }

  /** Adds that many unspecified bytes and returns where they are. It may replace `block`. */
  claim(sizeBytes: number): number {
    const at = this.reserve(sizeBytes);
    this.length = at + sizeBytes;
    return at;
  }

  private tryInteger(source: Block, start: number, length: number): boolean {
    const value = parseInt64(new Bytes().point(source, start, length));
    if (typeof value !== "number" || value !== (value | 0)) return false;
    if (value === (value << 24) >> 24) this.byte(Prefix.int8).byte(value);
    else if (value === (value << 16) >> 16) {
      this.byte(Prefix.int16).byte(value);
      this.byte(value >> 8);
    } else {
      const at = this.byte(Prefix.int32).claim(4);
      this.block.view.setInt32(at, value, true);
    }
    return true;
  }

  private tryCompressed(source: Block, from: number, length: number): boolean {
    if (!this.compresses || length > MAX_COMPRESSED_BYTES) return false;
    // The lengths come first, so the data is compressed past the most room that they can take and then moved back.
    const headerBytes = 1 + MAX_LENGTH_BYTES * 2;
    const start = this.reserve(headerBytes + length) + headerBytes;
    const { bytes } = this.block;
    const limit = start + length - MIN_SAVING_BYTES;
    const end = lzfCompress(source.bytes, from, from + length, bytes, start, limit);
    if (end < 0) return false;
    this.byte(Prefix.lzf).count(end - start);
    this.count(length);
    bytes.copyWithin(this.claim(end - start), start, end);
    return true;
  }
}
