import { allocateBlock, type Block, EMPTY_BLOCK } from "../../memory/block.ts";

const MAX_KEPT_BYTES = 256 * 1024;

/** Working memory for one command. It is aligned for any typed array, and a large one is not kept. */
export class Scratch {
  private kept = EMPTY_BLOCK;

  /** The contents are unspecified. */
  take(sizeBytes: number): Block {
    if (sizeBytes > MAX_KEPT_BYTES) return allocateBlock(sizeBytes);
    if (sizeBytes > this.kept.bytes.length) this.kept = allocateBlock(2 * sizeBytes);
    return this.kept;
  }
}
