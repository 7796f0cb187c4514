import { ByteBuilder } from "../../memory/builder.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { INT64_MAX, type Int64, parseInt64 } from "../../memory/integers.ts";
import { Opcode, Prefix } from "./format.ts";
import { lzfCompress } from "./lzf.ts";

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
export class RdbOutput extends ByteBuilder {
  compresses = true;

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
    const { length } = value;
    if (length <= MAX_INT32_CHARS) {
      if (length > 0 && value.at(0) <= NINE && this.tryInteger(value)) return this;
    } else if (length >= MIN_COMPRESSED_BYTES && this.tryCompressed(value)) return this;
    this.count(length).append(value.block, value.start, length);
    return this;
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

  private tryInteger(text: Bytes): boolean {
    const value = parseInt64(text);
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

  private tryCompressed(value: Bytes): boolean {
    if (!this.compresses || value.length > MAX_COMPRESSED_BYTES) return false;
    // The lengths come first, so the data is compressed past the most room that they can take and then moved back.
    const headerBytes = 1 + MAX_LENGTH_BYTES * 2;
    const start = this.reserve(headerBytes + value.length) + headerBytes;
    const { bytes } = this.block;
    const limit = start + value.length - MIN_SAVING_BYTES;
    const end = lzfCompress(value.block.bytes, value.start, value.end, bytes, start, limit);
    if (end < 0) return false;
    this.byte(Prefix.lzf).count(end - start);
    this.count(value.length);
    bytes.copyWithin(this.claim(end - start), start, end);
    return true;
  }
}
