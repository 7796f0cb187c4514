// A list. While small it is packed into its entry, and when large it is a `ChunkList`.

import { Bytes } from "../../memory/bytes.ts";
import { ChunkList } from "../../structures/chunk-list.ts";
import { framedSize, Run } from "../../structures/run.ts";
import { type Cell, ValueType, type View } from "../value.ts";
import { listCodec } from "./codec.ts";
import { ListCursor } from "./cursor.ts";
import { appendPacked, beginPacked, LIST_HEADER, packedLength, packedRun, putPacked, savePacked } from "./packed.ts";

export type End = "left" | "right";

const MAX_RUN_BYTES = 8192;
/** Half the limit, so that a list near it does not change form with every command. */
const REPACK_BYTES = MAX_RUN_BYTES / 2;

const given = new Bytes();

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

  constructor(readonly cell: Cell) {}

  get length(): number {
    const { large, packed } = this.cell;
    return large === undefined ? packedLength(packed) : (large as ChunkList).length;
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
    const { cell } = this;
    const chunks = cell.large as ChunkList | undefined;
    if (chunks === undefined) {
      const run = this.packedRun();
      if (run.sizeBytes + framedSize(element.length) > MAX_RUN_BYTES) return this.unpack().push(end, element);
      putPacked(cell, run, end === "left" ? run.start : run.end, 0, element);
    } else if (end === "left") chunks.pushFirst(element);
    else chunks.pushLast(element);
    cell.changed();
  }

  /** Replaces the elements. It cannot fail in a cell that has their `packedSizeOf` already. */
  fill(elements: Elements, packedBytes: number | undefined): void {
    const { cell } = this;
    if (packedBytes === undefined) {
      const chunks = new ChunkList(cell.memory);
      cell.setLarge(chunks);
      for (let index = 0; index < elements.count; index++) chunks.pushLast(elements.at(index, given));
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
    const chunks = cell.large as ChunkList | undefined;
    if (count === length) cell.resize(0);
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
    const chunks = cell.large as ChunkList | undefined;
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
    const chunks = cell.large as ChunkList | undefined;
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

  private unpack(): this {
    const chunks = new ChunkList(this.cell.memory);
    this.forEach((element) => {
      chunks.pushLast(element);
    });
    this.cell.setLarge(chunks);
    return this;
  }

  private repack(chunks: ChunkList): void {
    const run = beginPacked(this.cell, chunks.contentBytes, this.cursor.run);
    const source = new Run();
    for (let chunk = 0; chunk < chunks.chunkCount; chunk++) appendPacked(run, chunks.runOf(chunk, source));
    savePacked(this.cell, run);
  }
}

export const List = new ValueType<ListValue>({
  name: "list",
  createView: (cell) => new ListValue(cell),
  encoding: ({ cell }) => (cell.large === undefined ? "listpack" : "quicklist"),
  codec: listCodec,
  eventClass: "l",
  size: (list) => list.length,
  digestCode: 1,
  digest(list, digest) {
    const cursor = list.seek(0);
    for (let left = list.length; left > 0; left--) digest.chain(cursor.next());
  },
  isEmpty: (list) => list.length === 0,
});
