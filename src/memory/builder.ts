import {
  allocateBlock,
  type Block,
  copyBytes,
  EMPTY_BLOCK,
  moveBytes,
  OutOfMemoryError,
  writeLatin1,
} from "./block.ts";
import type { Bytes } from "./bytes.ts";
import type { Spares } from "./spares.ts";

const FIRST_CAPACITY_BYTES = 1024;
/** A builder that has spares to borrow from keeps no more than this of its own. */
const OWN_CAPACITY_BYTES = 4096;
const MAX_EXPECTED_BYTES = 256 * 1024;
/** Keeps every offset a small integer. */
const MAX_CAPACITY_BYTES = 2 ** 31 - 1;

/** A contiguous buffer that grows as it is written. It owns no memory until the first write. */
export class ByteBuilder {
  block: Block = EMPTY_BLOCK;
  capacity = 0;
  length = 0;
  /** Its own block, while it uses a borrowed one. */
  private own: Block = EMPTY_BLOCK;
  /** What it needed when it last borrowed, which it is likely to need again. */
  private borrowedBytes = 0;

  constructor(private readonly spares?: Spares) {}

  /** Makes room for that many more bytes, and returns where they go. It may replace `block`. */
  reserve(sizeBytes: number): number {
    if (this.length + sizeBytes > this.capacity) this.grow(this.length + sizeBytes);
    return this.length;
  }

  append(source: Block, start: number, length: number): void {
    const at = this.reserve(length);
    copyBytes(this.block, at, source, start, length);
    this.length = at + length;
  }

  appendText(text: string): void {
    const at = this.reserve(text.length);
    writeLatin1(this.block, at, text);
    this.length = at + text.length;
  }

  /** Replaces the contents with a copy of `source`, and points `into` at it. */
  hold(source: Bytes, into: Bytes): Bytes {
    this.length = 0;
    this.append(source.block, source.start, source.length);
    return into.point(this.block, 0, this.length);
  }

  /** Opens a gap of unspecified bytes at `at`. */
  insertGap(at: number, sizeBytes: number): void {
    this.reserve(sizeBytes);
    moveBytes(this.block, at + sizeBytes, at, this.length - at);
    this.length += sizeBytes;
  }

  dropFront(sizeBytes: number): void {
    moveBytes(this.block, 0, sizeBytes, this.length - sizeBytes);
    this.length -= sizeBytes;
  }

  /** Empties the builder and lets go of its memory, which a caller may then keep. */
  release(): void {
    this.block = this.own = EMPTY_BLOCK;
    this.capacity = 0;
    this.length = 0;
  }

  /** Hands a borrowed block back. The builder must be empty, and held `usedBytes` before that. */
  giveBack(usedBytes: number): void {
    if (this.capacity <= OWN_CAPACITY_BYTES || this.spares === undefined) return;
    this.spares.give(this.block);
    this.block = this.own;
    this.capacity = this.own.bytes.length;
    this.borrowedBytes = Math.min(usedBytes, MAX_EXPECTED_BYTES);
  }

  private grow(neededBytes: number): void {
    if (neededBytes > MAX_CAPACITY_BYTES) throw new OutOfMemoryError("a buffer cannot exceed 2 GiB");
    const capacity = Math.min(Math.max(neededBytes + 64, this.capacity * 2, FIRST_CAPACITY_BYTES), MAX_CAPACITY_BYTES);
    const spares = capacity > OWN_CAPACITY_BYTES ? this.spares : undefined;
    const block = spares?.take(Math.max(capacity, this.borrowedBytes)) ?? allocateBlock(capacity);
    copyBytes(block, 0, this.block, 0, this.length);
    if (this.capacity > OWN_CAPACITY_BYTES) spares?.give(this.block);
    else if (spares !== undefined) this.own = this.block;
    this.block = block;
    this.capacity = block.bytes.length | 0;
  }
}
