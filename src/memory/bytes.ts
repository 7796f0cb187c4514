import { allocateBlock, Block, compareBytes, copyBytes, EMPTY_BLOCK, equalBytes } from "./block.ts";

export const UNKNOWN_SLOT = -1;

const POOLED_COPY_BYTES = 4096;

/**
 * A view of a byte string: a key, a value, an argument. Views are reused and own nothing,
 * so whatever must outlive the command takes a `copy()`.
 */
export class Bytes {
  block: Block = EMPTY_BLOCK;
  start = 0;
  length = 0;
  /** A cache for `Hasher`, valid while `hasherId` is that hasher's. */
  hash = 0;
  hasherId = 0;
  /** A cache for `slotOfKey`. */
  slot = UNKNOWN_SLOT;

  /** A view of a buffer, or of a string whose characters are bytes. */
  static from(source: Buffer | string): Bytes {
    const buffer = typeof source === "string" ? Buffer.from(source, "latin1") : source;
    return new Bytes().point(new Block(buffer), 0, buffer.length);
  }

  point(block: Block, start: number, length: number): this {
    // Storing a pointer costs a write barrier, and a reused view mostly stays on one block.
    if (this.block !== block) this.block = block;
    this.start = start;
    this.length = length;
    this.hasherId = 0;
    this.slot = UNKNOWN_SLOT;
    return this;
  }

  /** Lets go of the memory in view, so that a pooled view does not keep a large buffer alive. */
  release(): void {
    this.point(EMPTY_BLOCK, 0, 0);
  }

  get end(): number {
    return this.start + this.length;
  }

  at(index: number): number {
    return this.block.bytes[this.start + index];
  }

  equals(other: Bytes): boolean {
    return this.length === other.length && equalBytes(this.block, this.start, other.block, other.start, this.length);
  }

  compare(other: Bytes): number {
    return compareBytes(this.block, this.start, this.length, other.block, other.start, other.length);
  }

  /** Whether these bytes spell `keyword`, which is in lower case, in any letter case. */
  is(keyword: string): boolean {
    if (this.length !== keyword.length) return false;
    const { bytes } = this.block;
    for (let at = 0; at < keyword.length; at++) {
      if (lowerCase(bytes[this.start + at]) !== keyword.charCodeAt(at)) return false;
    }
    return true;
  }

  copyTo(target: Block, offset: number): void {
    copyBytes(target, offset, this.block, this.start, this.length);
  }

  /** The same bytes in memory of their own. */
  copy(): Bytes {
    return new Bytes().point(this.block, this.start, this.length).detach();
  }

  /** Moves this view onto a private copy of its bytes. */
  detach(): this {
    const { length } = this;
    const block = length < POOLED_COPY_BYTES ? new Block(Buffer.allocUnsafe(length)) : allocateBlock(length);
    this.copyTo(block, 0);
    return this.point(block, 0, length);
  }

  /** A buffer over the same memory. */
  asBuffer(): Buffer {
    return this.block.bytes.subarray(this.start, this.end);
  }

  /** One character for each byte. */
  toString(): string {
    return this.block.bytes.toString("latin1", this.start, this.end);
  }
}

export function lowerCase(byte: number): number {
  return (byte - 0x41) >>> 0 < 26 ? byte | 0x20 : byte;
}
