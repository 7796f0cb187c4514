import { allocateBlock, EMPTY_BLOCK } from "../memory/block.ts";
import { DamageError } from "./damage.ts";

/** Positions in the window stay small integers. */
const MAX_WINDOW_BYTES = 2 ** 31 - 1;
const ROOMY_BYTES = 4 << 20;

/**
 * The part of a long input that has arrived and has not been consumed. It grows with the bytes that really come,
 * never with a length that they claim.
 *
 *   block:  [ consumed | unread | free ]
 *                      ^position ^end
 */
export class InputWindow {
  block = EMPTY_BLOCK;
  position = 0;
  end = 0;

  /** @param blockOffset Where in the whole input the block starts. */
  constructor(private blockOffset = 0) {}

  /** Where in the whole input `position` is. */
  get offset(): number {
    return this.blockOffset + this.position;
  }

  /** Drops what has been consumed, and copies the chunk in after the rest. */
  append(chunk: Uint8Array): void {
    const { block, position } = this;
    const unread = this.end - position;
    const needed = unread + chunk.length;
    if (needed > MAX_WINDOW_BYTES) throw new DamageError("a single item of more than 2 GiB", this.offset);
    if (needed > block.bytes.length || block.bytes.length > Math.max(ROOMY_BYTES, needed * 4)) {
      this.block = allocateBlock(Math.min(needed * 2, MAX_WINDOW_BYTES));
    }
    if (position > 0 || this.block !== block) block.bytes.copy(this.block.bytes, 0, position, this.end);
    this.block.bytes.set(chunk, unread);
    this.blockOffset += position;
    this.position = 0;
    this.end = needed;
  }

  /** The bytes between two offsets in the whole input, which must not have been dropped. */
  slice(fromOffset: number, toOffset: number): Buffer {
    return this.block.bytes.subarray(fromOffset - this.blockOffset, toOffset - this.blockOffset);
  }
}
