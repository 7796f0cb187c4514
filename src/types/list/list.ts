// A list. While small it is packed into its entry. Then it is a `ChunkList`, which the cell's variant bit says.

import { allocateBlock, copyBytes } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { Allocations, Space } from "../../memory/space.ts";
import { CHUNK_LIST_HEADER_BYTES, ChunkList } from "../../structures/chunk-list.ts";
import { framedSize, Run } from "../../structures/run.ts";
import { type Annexed, MAX_ANNEXED_BYTES, moveOut, OwnSpace, openSpace } from "../annexed.ts";
import { type Cell, ValueType, type View } from "../value.ts";
import { listCodec } from "./codec.ts";
import { ListCursor } from "./cursor.ts";
import { appendPacked, beginPacked, LIST_HEADER, packedLength, packedRun, putPacked, savePacked } from "./packed.ts";

export type End = "left" | "right";

const MAX_RUN_BYTES = 8192;
/** Half the limit, so that a list near it does not change form with every command. */
const REPACK_BYTES = MAX_RUN_BYTES / 2;

const given = new Bytes();
/** Holds the elements of a list while it changes form. */
const staged = allocateBlock(REPACK_BYTES);

const annexed: Annexed = {
  headerBytes: CHUNK_LIST_HEADER_BYTES,
  isHeader: ({ length }, variant) => variant && length === CHUNK_LIST_HEADER_BYTES,
  trace: (space, mover) => new ChunkList(space).open().trace(mover),
  relocate: ChunkList.relocate,
};

export interface Elements {
  readonly count: number;
  at(index: number, into: Bytes): Bytes;
}

/** The bytes of a packed list of these elements, or undefined if they are too many for one. */
export function packedSizeOf(elements: Elements): number | undefined {
  let runBytes = 0;
  for (let index = 0; index < elements.count && runBytes <= MAX_RUN_BYTES; index++) {
    runBytes += framedSize(elements.at(index, given).length);
  }
  return runBytes > MAX_RUN_BYTES ? undefined : LIST_HEADER.sizeBytes + runBytes;
}

/** Indexes count from 0 and must be in range. An element that is passed in must not be a view of this list. */
export class ListValue implements View {
  private readonly cursor = new ListCursor();
  private readonly space = new Space();
  private readonly chunkList = new ChunkList(this.space);

  constructor(readonly cell: Cell) {}

  get length(): number {
    if (!this.cell.variant) return packedLength(this.cell.packed);
    openSpace(this.cell, this.space);
    return this.chunkList.length;
  }

  /** This view's one cursor, placed before the element at `index`, or for `length` at the end. */
  seek(index: number): ListCursor {
    const { chunks } = this;
    if (chunks !== undefined) return this.cursor.seekLarge(chunks, index);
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
    const { cell } = this;
    const chunks = this.chunksToGrow(element);
    if (chunks === undefined) {
      const run = this.packedRun();
      if (run.sizeBytes + framedSize(element.length) > MAX_RUN_BYTES) return this.unpack().push(end, element);
      putPacked(cell, run, end === "left" ? run.start : run.end, 0, element);
    } else if (end === "left") chunks.pushFirst(element);
    else chunks.pushLast(element);
    cell.changed();
  }

  /** Fills a new list. It cannot fail in a cell that has their `packedSizeOf` already. */
  fill(elements: Elements, packedBytes: number | undefined): void {
    const { cell } = this;
    if (packedBytes === undefined) {
      this.clear();
      for (let index = 0; index < elements.count; index++) this.push("right", elements.at(index, given));
    } else {
      const run = beginPacked(cell, packedBytes - LIST_HEADER.sizeBytes, this.cursor.run);
      for (let index = 0; index < elements.count; index++) run.append(elements.at(index, given));
      savePacked(cell, run);
    }
    given.release();
    cell.changed();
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
    const chunks = this.chunks;
    if (count === length) this.clear();
    else if (chunks !== undefined) {
      if (end === "left") chunks.dropFirst(count);
      else chunks.dropLast(count);
      if (chunks.contentBytes <= REPACK_BYTES) this.repack(chunks);
    } else {
      const run = this.packedRun();
      if (end === "left") run.start = run.offsetOf(count);
      else run.end = run.offsetOf(length - count);
      run.count -= count;
      savePacked(cell, run);
    }
    cell.changed();
  }

  /** Removes the `limit` copies of `element` that are nearest to one end, and tells how many there were. */
  remove(end: End, element: Bytes, limit: number): number {
    const { cell } = this;
    const from = end === "left" ? 0 : this.farthestMatchFromRight(element, limit);
    if (from === this.length) return 0;
    const chunks = this.chunks;
    const removed = (chunks ?? this.packedRun()).remove(element, from, limit);
    if (removed === 0) return 0;
    if (chunks === undefined) savePacked(cell, this.cursor.run);
    else if (chunks.contentBytes <= REPACK_BYTES) this.repack(chunks);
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
    const { cell } = this;
    const chunks = this.chunksToGrow(element);
    if (chunks === undefined) {
      const run = this.packedRun();
      const at = run.offsetOf(index);
      const oldBytes = replaces ? run.after(at) - at : 0;
      const newRunBytes = run.sizeBytes - oldBytes + framedSize(element.length);
      if (newRunBytes > MAX_RUN_BYTES) return this.unpack().put(index, element, replaces);
      putPacked(cell, run, at, oldBytes, element);
    } else {
      chunks.put(index, element, replaces);
      if (chunks.contentBytes <= REPACK_BYTES) this.repack(chunks);
    }
    cell.changed();
  }

  private packedRun(): Run {
    return packedRun(this.cell.packed, this.cursor.run);
  }

  /** Undefined for a packed list. */
  private get chunks(): ChunkList | undefined {
    if (!this.cell.variant) return undefined;
    openSpace(this.cell, this.space);
    return this.chunkList.open();
  }

  private chunksToGrow(element: Bytes): ChunkList | undefined {
    const { cell, chunks } = this;
    if (chunks === undefined || cell.large !== undefined) return chunks;
    if (this.space.sizeBytes + element.length <= MAX_ANNEXED_BYTES) return chunks;
    moveOut(cell, annexed, (source) => new OwnSpace(cell.memory, annexed, source));
    return this.chunks;
  }

  /** What is in the annex, to free once the entry no longer leads to it. */
  private get allocations(): Allocations | undefined {
    const { cell } = this;
    return cell.variant && !cell.large ? new Allocations(openSpace(cell, this.space), annexed.trace) : undefined;
  }

  private clear(): void {
    const { cell, allocations } = this;
    cell.resize(0);
    cell.variant = false;
    allocations?.free();
  }

  /** The chunks are built under a header outside the entry, so that a lack of memory changes nothing. */
  private unpack(): this {
    const { cell } = this;
    staged.bytes.fill(0, 0, CHUNK_LIST_HEADER_BYTES);
    const space = new Space().point(cell.annex, staged, 0);
    const chunks = new ChunkList(space).open();
    try {
      this.forEach((element) => {
        chunks.pushLast(element);
      });
      cell.resize(CHUNK_LIST_HEADER_BYTES);
    } catch (error) {
      new Allocations(space, annexed.trace).free();
      throw error;
    }
    copyBytes(cell.packed.block, cell.packed.start, staged, 0, CHUNK_LIST_HEADER_BYTES);
    cell.variant = true;
    return this;
  }

  private repack(chunks: ChunkList): void {
    const { cell, allocations } = this;
    const [whole, source] = [new Run().point(staged, 0, 0, 0), new Run()];
    for (let chunk = 0; chunk < chunks.chunkCount; chunk++) appendPacked(whole, chunks.runOf(chunk, source));
    const run = beginPacked(cell, whole.sizeBytes, this.cursor.run);
    cell.variant = false;
    allocations?.free();
    appendPacked(run, whole);
    savePacked(cell, run);
  }
}

export const List = new ValueType<ListValue>({
  name: "list",
  createView: (cell) => new ListValue(cell),
  encoding: ({ cell }) => (cell.variant ? "quicklist" : "listpack"),
  codec: listCodec,
  annexed,
  eventClass: "l",
  size: (list) => list.length,
  digestCode: 1,
  digest(list, digest) {
    const cursor = list.seek(0);
    for (let left = list.length; left > 0; left--) digest.chain(cursor.next());
  },
  isEmpty: (list) => list.length === 0,
});
