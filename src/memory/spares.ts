import { allocateBlock, type Block } from "./block.ts";

/** Buffers are lent in sizes that are powers of two, up to this. */
const MAX_LENT_BYTES = 16 * 1024 * 1024;
const MAX_KEPT_BYTES = 24 * 1024 * 1024;

/**
 * Large buffers that an engine's clients borrow for as long as they have much to send or to read. Buffers of their
 * own would add up to the largest message of every connection.
 */
export class Spares {
  /** What has been let go of, for its owner to count and reset. */
  droppedBytes = 0;
  keptBytes = 0;
  /** By the bits of their size. */
  private kept: (Block[] | undefined)[] = [];
  private hasLent = false;

  /** At least this large. The contents are unspecified. */
  take(sizeBytes: number): Block {
    if (sizeBytes > MAX_LENT_BYTES) return allocateBlock(sizeBytes);
    const bits = 32 - Math.clz32(sizeBytes - 1);
    const block = this.kept[bits]?.pop();
    this.hasLent = true;
    if (block === undefined) return allocateBlock(1 << bits);
    this.keptBytes -= block.bytes.length;
    return block;
  }

  give(block: Block): void {
    const { length } = block.bytes;
    if (length > MAX_LENT_BYTES || this.keptBytes + length > MAX_KEPT_BYTES) this.droppedBytes += length;
    else {
      const bits = 31 - Math.clz32(length);
      this.kept[bits] ??= [];
      this.kept[bits].push(block);
      this.keptBytes += length;
    }
  }

  /** Lets go of all of them, unless one has been lent since the last call. */
  trim(): void {
    if (!this.hasLent) this.clear();
    this.hasLent = false;
  }

  clear(): void {
    this.droppedBytes += this.keptBytes;
    this.keptBytes = 0;
    this.kept = [];
  }
}
