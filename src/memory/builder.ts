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

const FIRST_CAPACITY_BYTES = 1024;
/** Keeps every offset a small integer. */
const MAX_CAPACITY_BYTES = 2 ** 31 - 1;

/** A contiguous buffer that grows as it is written. It owns no memory until the first write. */
export class ByteBuilder {
  block: Block = EMPTY_BLOCK;
  capacity = 0;
  length = 0;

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
    this.block = EMPTY_BLOCK;
    this.capacity = 0;
    this.length = 0;
  }

  private grow(neededBytes: number): void {
    if (neededBytes > MAX_CAPACITY_BYTES) throw new OutOfMemoryError("a buffer cannot exceed 2 GiB");
    const capacity = Math.min(Math.max(neededBytes + 64, this.capacity * 2, FIRST_CAPACITY_BYTES), MAX_CAPACITY_BYTES);
    const block = allocateBlock(capacity);
    copyBytes(block, 0, this.block, 0, this.length);
    this.block = block;
    this.capacity = capacity | 0;
  }
}
