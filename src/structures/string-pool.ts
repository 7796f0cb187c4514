import { ByteBuilder } from "../memory/builder.ts";
import type { Bytes } from "../memory/bytes.ts";

const KEPT_BYTES = 256 * 1024;
const END_BYTES = 4;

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
