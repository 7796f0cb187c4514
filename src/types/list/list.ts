/*
 * A list. While small it is packed into its entry, and when large it is a `ChunkList`.
 *
 *   packed:  | count: 2 bytes | run of elements |        a new list has no bytes at all
 */
import { copyBytes } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { ChunkList } from "../../structures/chunk-list.ts";
import { framedSize, type Run, writeFramed } from "../../structures/run.ts";
import { type Cell, TypeId, ValueType, type View } from "../value.ts";
import { ListCursor } from "./cursor.ts";

export type End = "left" | "right";

const COUNT_BYTES = 2;
const MAX_RUN_BYTES = 8192;
/** Half the limit, so that a list near it does not change form with every command. */
const REPACK_BYTES = MAX_RUN_BYTES / 2;

/** Indexes count from 0 and must be in range. An element that is passed in must not be a view of this list. */
export class ListValue implements View {
  private readonly cursor = new ListCursor();

  constructor(readonly cell: Cell) {}

  get length(): number {
    const { large, packed } = this.cell;
    if (large !== undefined) return (large as ChunkList).length;
    return packed.length === 0 ? 0 : packed.block.view.getUint16(packed.start, true);
  }

  /** This view's one cursor, placed before the element at `index`, or for `length` at the end. */
  seek(index: number): ListCursor {
    const { large } = this.cell;
    if (large !== undefined) return this.cursor.seekLarge(large as ChunkList, index);
    this.packedRun();
    return this.cursor.seekPacked(index);
  }

  /** The cursor at one end, from where `step(end === "left")` leads inwards. */
  seekEnd(end: End): ListCursor {
    return this.seek(end === "left" ? 0 : this.length);
  }

  /** Gives each element in order. Each view is valid until the next. */
  forEach(visit: (element: Bytes) => void): void {
    const cursor = this.seek(0);
    for (let left = this.length; left > 0; left--) visit(cursor.next());
  }

  push(end: End, element: Bytes): void {
    const chunks = this.chunksFor(element);
    if (chunks === undefined) this.putPacked(end === "left" ? 0 : this.length, element, false);
    else if (end === "left") chunks.pushFirst(element);
    else chunks.pushLast(element);
    this.cell.changed();
  }

  /** Puts `element` before the one at `index`, or for `length` at the end. */
  insert(index: number, element: Bytes): void {
    if (index === this.length) this.push("right", element);
    else this.put(index, element, false);
  }

  set(index: number, element: Bytes): void {
    this.put(index, element, true);
  }

  /** Removes `count` elements, which is at most all of them, from one end. */
  drop(end: End, count: number): void {
    if (count === 0) return;
    const { cell, length } = this;
    const chunks = cell.large as ChunkList | undefined;
    if (count === length) cell.resize(0);
    else if (chunks !== undefined) {
      if (end === "left") chunks.dropFirst(count);
      else chunks.dropLast(count);
      this.repackIfSmall(chunks);
    } else {
      const run = this.packedRun();
      if (end === "left") cell.splice(COUNT_BYTES, run.offsetOf(count) - run.start, 0);
      else cell.resize(COUNT_BYTES + run.offsetOf(length - count) - run.start);
      this.setPackedLength(length - count);
    }
    cell.changed();
  }

  /** Removes the `limit` copies of `element` that are nearest to one end, and tells how many there were. */
  remove(end: End, element: Bytes, limit: number): number {
    const { cell } = this;
    const from = end === "left" ? 0 : this.farthestMatchFromRight(element, limit);
    if (from === this.length) return 0;
    const chunks = cell.large as ChunkList | undefined;
    const removed = (chunks ?? this.packedRun()).remove(element, from, limit);
    if (removed === 0) return 0;
    if (chunks !== undefined) this.repackIfSmall(chunks);
    else {
      const { run } = this.cursor;
      cell.resize(COUNT_BYTES + run.sizeBytes);
      this.setPackedLength(run.count);
    }
    cell.changed();
    return removed;
  }

  private farthestMatchFromRight(element: Bytes, limit: number): number {
    const cursor = this.seekEnd("right");
    let index = this.length;
    for (let found = 0; found < limit; found++) {
      const passed = cursor.passUntil(element, false, index);
      if (passed === 0) break;
      index -= passed;
    }
    return index;
  }

  private put(index: number, element: Bytes, replaces: boolean): void {
    const chunks = this.chunksFor(element, replaces ? index : undefined);
    if (chunks === undefined) this.putPacked(index, element, replaces);
    else {
      chunks.put(index, element, replaces);
      this.repackIfSmall(chunks);
    }
    this.cell.changed();
  }

  private putPacked(index: number, element: Bytes, replaces: boolean): void {
    const { cell } = this;
    const size = framedSize(element.length);
    if (cell.packed.length === 0) {
      cell.resize(COUNT_BYTES + size);
      writeFramed(cell.packed.block, cell.packed.start + COUNT_BYTES, element);
      return this.setPackedLength(1);
    }
    const run = this.packedRun();
    const from = run.offsetOf(index);
    const at = cell.splice(from - cell.packed.start, replaces ? run.after(from) - from : 0, size);
    writeFramed(cell.packed.block, at, element);
    if (!replaces) this.setPackedLength(run.count + 1);
  }

  private packedRun(): Run {
    const { block, start, end } = this.cell.packed;
    return this.cursor.run.point(block, Math.min(start + COUNT_BYTES, end), end, this.length);
  }

  private setPackedLength(length: number): void {
    const { block, start } = this.cell.packed;
    block.view.setUint16(start, length, true);
  }

  /** The large form, if the list has it or needs it to take `element`. */
  private chunksFor(element: Bytes, replacedIndex?: number): ChunkList | undefined {
    const { cell } = this;
    if (cell.large !== undefined) return cell.large as ChunkList;
    const excessBytes = cell.packed.length + framedSize(element.length) - MAX_RUN_BYTES;
    if (excessBytes <= 0) return undefined;
    if (replacedIndex !== undefined && excessBytes <= framedSize(this.seek(replacedIndex).next().length)) {
      return undefined;
    }
    return this.unpack();
  }

  private unpack(): ChunkList {
    const chunks = new ChunkList(this.cell.memory);
    this.forEach((element) => {
      chunks.pushLast(element);
    });
    this.cell.setLarge(chunks);
    return chunks;
  }

  private repackIfSmall(chunks: ChunkList): void {
    if (chunks.contentBytes > REPACK_BYTES) return;
    const { cell } = this;
    cell.resize(COUNT_BYTES + chunks.contentBytes);
    this.setPackedLength(chunks.length);
    for (let chunk = 0, at = cell.packed.start + COUNT_BYTES; chunk < chunks.chunkCount; chunk++) {
      const run = chunks.runOf(chunk, this.cursor.run);
      copyBytes(cell.packed.block, at, run.block, run.start, run.sizeBytes);
      at += run.sizeBytes;
    }
  }
}

export const List = new ValueType<ListValue>({
  id: TypeId.list,
  name: "list",
  createView: (cell) => new ListValue(cell),
  encoding: ({ cell }) => (cell.large === undefined ? "listpack" : "quicklist"),
  isEmpty: (list) => list.length === 0,
});
