/*
 * Where a sketch keeps its bytes: a header, and a few arrays. Each of those is a part.
 *
 *   packed:  | where each part starts, and where the last ends: 2 bytes each | the parts |
 *   large:   a page of the pool for each part
 */
import { copyBytes } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import type { Memory } from "../../memory/memory.ts";
import { type ModuleOutput, Tag, type Writing } from "../../rdb/module-format.ts";
import { LargeString } from "../../types/large-string.ts";
import type { Cell, LargeValue } from "../../types/value.ts";

/** The largest page of the pool. It keeps every offset a small integer. */
export const MAX_PART_BYTES = 2 ** 31 - 64;
const MAX_PACKED_SKETCH_BYTES = 16384;
const BOUND_BYTES = 2;
const NOTHING = new Bytes();

/** Tells how many bytes a sketch may take. It is asked only when one has to grow. */
export type Room = () => number;

/** Whether a sketch with that much room can have parts of these sizes. */
export function fits(sizes: readonly number[], roomBytes: number): boolean {
  return sizes.every((size) => size <= MAX_PART_BYTES) && sizes.reduce((sum, size) => sum + size, 0) <= roomBytes;
}

class LargeParts implements LargeValue {
  readonly pages: LargeString[] = [];

  constructor(
    private readonly memory: Memory,
    private readonly firstArray: number,
  ) {}

  get sizeBytes(): number {
    return this.pages.reduce((sum, page) => sum + page.sizeBytes, 0);
  }

  /** Gives a part a new page, which starts with as much of `contents` as fits. */
  replace(index: number, sizeBytes: number, contents: Bytes): void {
    const page = LargeString.of(this.memory, NOTHING, sizeBytes);
    copyBytes(page.bytes.block, 0, contents.block, contents.start, Math.min(contents.length, sizeBytes));
    page.bytes.length = sizeBytes;
    this.pages[index]?.release();
    this.pages[index] = page;
  }

  /** Runs `add`, and gives back what that took if it fails. */
  fill(add: (parts: LargeParts) => void): this {
    try {
      add(this);
    } catch (error) {
      this.release();
      throw error;
    }
    return this;
  }

  clone(memory: Memory): LargeParts {
    return new LargeParts(memory, this.firstArray).fill(({ pages }) => {
      for (const page of this.pages) {
        pages.push(pages.length < this.firstArray ? LargeString.of(memory, page.bytes) : page.clone(memory));
      }
    });
  }

  release(): void {
    for (const page of this.pages) page.release();
  }
}

export class Parts {
  /**
   * A snapshot copies the parts before `firstArray`, and shares the others. So each change to one of those is
   * announced by `prepareWrite`, and a codec reads them only through `save`.
   */
  constructor(
    private readonly cell: Cell,
    private readonly firstArray: number,
  ) {}

  get count(): number {
    const { large, packed } = this.cell;
    if (large !== undefined) return (large as LargeParts).pages.length;
    return packed.length === 0 ? 0 : packed.block.view.getUint16(packed.start, true) / BOUND_BYTES - 1;
  }

  /** Points `into` at a part, until any part is resized. */
  open(index: number, into: Bytes): Bytes {
    const { large, packed } = this.cell;
    if (large !== undefined) {
      const { block, length } = (large as LargeParts).pages[index].bytes;
      return into.point(block, 0, length);
    }
    const { block, start } = packed;
    const from = block.view.getUint16(start + index * BOUND_BYTES, true);
    return into.point(block, start + from, block.view.getUint16(start + (index + 1) * BOUND_BYTES, true) - from);
  }

  /** The bytes [from, to) of an array are about to change. The offsets are those in its block. */
  prepareWrite(index: number, from: number, to: number): void {
    const { large } = this.cell;
    if (large !== undefined) (large as LargeParts).pages[index].prepareWrite(from, to);
  }

  /** Gives a new value its parts, full of zeros. */
  create(sizes: readonly number[]): void {
    this.layOut(sizes, []);
  }

  /** Leading bytes stay, and new ones are zero. The index after the last adds a part. */
  resize(index: number, sizeBytes: number): void {
    const large = this.cell.large as LargeParts | undefined;
    if (large !== undefined) return large.replace(index, sizeBytes | 0, large.pages[index]?.bytes ?? NOTHING);
    if (index === this.count - 1 && this.resizeLastPacked(index, sizeBytes)) return;
    const contents = this.copyPacked();
    const sizes = contents.map(({ length }) => length);
    sizes[index] = sizeBytes;
    this.layOut(sizes, contents);
  }

  dropLast(): void {
    const large = this.cell.large as LargeParts | undefined;
    if (large !== undefined) return large.pages.pop()?.release();
    const contents = this.copyPacked();
    this.layOut(
      contents.slice(0, -1).map(({ length }) => length),
      contents,
    );
  }

  /**
   * Points `into` at the bytes from `offset` to the end of their array, counting through all arrays, and returns that
   * array's index. Past the last, `into` is empty.
   */
  seek(offset: number, into: Bytes): number {
    let index = this.firstArray;
    for (let rest = offset; index < this.count && rest >= 0; index++) {
      const { block, start, length } = this.open(index, into);
      if (rest < length) {
        into.point(block, (start + rest) | 0, (length - rest) | 0);
        return index;
      }
      rest -= length;
    }
    into.release();
    return index;
  }

  /** Overwrites the arrays from `offset` on, as `seek` counts it. The data must end within one array. */
  write(offset: number, data: Bytes): void {
    const target = new Bytes();
    this.prepareWrite(this.seek(offset, target), target.start, target.start + data.length);
    data.copyTo(target.block, target.start);
    this.cell.changed();
  }

  /** Writes an array as a module's string. */
  *save(index: number, output: ModuleOutput): Writing {
    const array = this.open(index, new Bytes());
    const { length } = array;
    if (this.cell.large === undefined) return void output.string(array);
    output.rdb.byte(Tag.string).count(length);
    for (let offset = 0; offset < length; yield) {
      offset = (this.cell.large as LargeParts).pages[index].writePart(offset, output.rdb);
    }
  }

  /** Adds a part that holds `contents`. */
  append(contents: Bytes): void {
    const index = this.count;
    this.resize(index, contents.length);
    const { block, start } = this.open(index, new Bytes());
    contents.copyTo(block, start);
  }

  /** It moves no other part. Returns false if the value would be too large to stay packed. */
  private resizeLastPacked(index: number, sizeBytes: number): boolean {
    const { cell } = this;
    const { packed } = cell;
    const oldLength = packed.length;
    const length = packed.block.view.getUint16(packed.start + index * BOUND_BYTES, true) + sizeBytes;
    if (length > MAX_PACKED_SKETCH_BYTES) return false;
    cell.resize(length | 0);
    if (length > oldLength) packed.block.bytes.fill(0, packed.start + oldLength, packed.end);
    packed.block.view.setUint16(packed.start + (index + 1) * BOUND_BYTES, length, true);
    return true;
  }

  private copyPacked(): Bytes[] {
    const { packed } = this.cell;
    if (packed.length === 0) return [];
    const { block } = packed.copy();
    return Array.from({ length: this.count }, (_, index) => {
      const part = this.open(index, new Bytes());
      return part.point(block, part.start - packed.start, part.length);
    });
  }

  private layOut(sizes: readonly number[], contents: readonly Bytes[]): void {
    const { cell } = this;
    let offset = (sizes.length + 1) * BOUND_BYTES;
    const totalBytes = sizes.reduce((sum, size) => sum + size, offset);
    if (totalBytes > MAX_PACKED_SKETCH_BYTES) {
      new LargeParts(cell.memory, this.firstArray).fill((large) => {
        for (const [index, size] of sizes.entries()) large.replace(index, size | 0, contents[index] ?? NOTHING);
        cell.setLarge(large);
      });
      return;
    }
    cell.resize(totalBytes | 0);
    const { block, start, end } = cell.packed;
    block.bytes.fill(0, start, end);
    block.view.setUint16(start, offset, true);
    for (let index = 0; index < sizes.length; index++) {
      const kept = contents[index] ?? NOTHING;
      copyBytes(block, start + offset, kept.block, kept.start, Math.min(kept.length, sizes[index] | 0));
      offset += sizes[index] | 0;
      block.view.setUint16(start + (index + 1) * BOUND_BYTES, offset, true);
    }
  }
}
