import { type Block, copyBytes } from "../memory/block.ts";
import type { ByteBuilder } from "../memory/builder.ts";
import { Bytes } from "../memory/bytes.ts";
import type { Memory } from "../memory/memory.ts";
import type { LargeValue } from "./value.ts";

/** What a snapshot writes in one step, and what a change makes it keep. */
const PART_BYTES = 64 * 1024;

/**
 * A string in a page of its own. The bytes past its length are always zero.
 *
 * A snapshot's clone shares the page for as long as it lives. The pool would copy all of it for one changed bit, so
 * the string instead gives its clone each part just before that changes.
 */
export class LargeString implements LargeValue {
  readonly bytes = new Bytes();
  /** Each is the other's, while a snapshot's clone shares the page. */
  private twin: LargeString | undefined = undefined;
  /** Of a snapshot's clone: the parts as they were, by number. */
  private keptParts: Map<number, Block> | undefined = undefined;
  private writtenBytes = 0;

  private constructor(
    private readonly memory: Memory,
    block: Block,
    length: number,
    readonly sizeBytes = block.bytes.length,
  ) {
    this.bytes.point(block, 0, length);
    memory.usedBytes += sizeBytes;
  }

  static of(memory: Memory, contents: Bytes, sizeBytes = contents.length): LargeString {
    const { pool } = memory;
    const block = sizeBytes > contents.length ? pool.takeZeroed(sizeBytes) : pool.take(sizeBytes);
    contents.copyTo(block, 0);
    return new LargeString(memory, block, contents.length);
  }

  clone(memory: Memory): LargeString {
    if (!this.memory.sharesWith(memory)) return LargeString.of(memory, this.bytes);
    const copy = new LargeString(memory, memory.pool.share(this.bytes.block), this.bytes.length);
    copy.keptParts = new Map();
    copy.twin = this;
    this.twin = copy;
    return copy;
  }

  release(): void {
    const { memory, twin } = this;
    memory.usedBytes -= this.sizeBytes;
    memory.pool.give(this.bytes.block);
    for (const part of this.keptParts?.values() ?? []) memory.pool.give(part);
    if (twin !== undefined) twin.twin = undefined;
  }

  /** The bytes in [from, to) are about to change. */
  prepareWrite(from: number, to: number): void {
    this.twin?.keep(from, to);
  }

  /** Whether `bytes` is all of it as it should be saved, and no longer than this. */
  isWhole(maxBytes: number): boolean {
    return this.bytes.length <= maxBytes && !this.keptParts?.size;
  }

  /** Appends the part that starts at `offset`, and returns where the next does. */
  writePart(offset: number, output: ByteBuilder): number {
    const end = Math.min(offset + PART_BYTES, this.bytes.length);
    const kept = this.keptParts?.get(offset / PART_BYTES);
    output.append(kept ?? this.bytes.block, kept ? 0 : offset, end - offset);
    if (kept !== undefined) this.memory.pool.give(kept);
    this.keptParts?.delete(offset / PART_BYTES);
    this.writtenBytes = end;
    return end;
  }

  private keep(from: number, to: number): void {
    const { block, length } = this.bytes;
    const keptParts = this.keptParts as Map<number, Block>;
    const end = Math.min(to, length);
    for (let part = Math.floor(Math.max(from, this.writtenBytes) / PART_BYTES); part * PART_BYTES < end; part++) {
      if (keptParts.has(part)) continue;
      const kept = this.memory.pool.takeForSnapshot(Math.min(PART_BYTES, length - part * PART_BYTES));
      copyBytes(kept, 0, block, part * PART_BYTES, kept.bytes.length);
      keptParts.set(part, kept);
    }
  }
}
