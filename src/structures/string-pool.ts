import { compareBytes } from "../memory/block.ts";
import { ByteBuilder } from "../memory/builder.ts";
import type { Bytes } from "../memory/bytes.ts";

const KEPT_BYTES = 256 * 1024;
const END_BYTES = 4;
/** As many bytes as a double holds exactly. */
const PREFIX_BYTES = 6;

/** Numbered copies of byte strings, off the V8 heap. */
export class StringPool {
  count = 0;
  private readonly contents = new ByteBuilder();
  private readonly ends = new ByteBuilder();

  add(string: Bytes): void {
    const { contents, ends } = this;
    contents.append(string.block, string.start, string.length);
    const at = ends.reserve(END_BYTES);
    ends.block.view.setInt32(at, contents.length, true);
    ends.length += END_BYTES;
    this.count++;
  }

  /** The view is valid until the next `add`. */
  at(index: number, into: Bytes): Bytes {
    const start = this.startOf(index);
    return into.point(this.contents.block, start, this.startOf(index + 1) - start);
  }

  lengthAt(index: number): number {
    return this.startOf(index + 1) - this.startOf(index);
  }

  compare(a: number, b: number): number {
    const { block } = this.contents;
    const aStart = this.startOf(a);
    const bStart = this.startOf(b);
    return compareBytes(block, aStart, this.startOf(a + 1) - aStart, block, bStart, this.startOf(b + 1) - bStart);
  }

  /** How many bytes all the strings but the empty ones begin with. */
  sharedBytes(): number {
    const { bytes } = this.contents.block;
    let shared = this.contents.length;
    for (let index = 0; index < this.count && shared > 0; index++) {
      const start = this.startOf(index);
      const length = this.startOf(index + 1) - start;
      if (length === 0) continue;
      let same = 0;
      while (same < shared && same < length && bytes[start + same] === bytes[same]) same++;
      shared = same;
    }
    return shared;
  }

  /** A number that never orders two strings otherwise than `compare`, though it may tie them. */
  prefixOf(index: number, sharedBytes: number): number {
    const { bytes } = this.contents.block;
    const start = this.startOf(index) + sharedBytes;
    const end = this.startOf(index + 1);
    let prefix = 0;
    for (let at = start; at < start + PREFIX_BYTES; at++) prefix = prefix * 256 + (at < end ? bytes[at] : 0);
    return prefix;
  }

  /** Empties the pool, and keeps its memory only if that is little. */
  clear(): void {
    this.count = 0;
    empty(this.contents);
    empty(this.ends);
  }

  private startOf(index: number): number {
    return index === 0 ? 0 : this.ends.block.view.getInt32((index - 1) * END_BYTES, true);
  }
}

function empty(builder: ByteBuilder): void {
  if (builder.capacity > KEPT_BYTES) builder.release();
  else builder.length = 0;
}
