/*
 * A long sequence of byte strings: runs in chunks of a `Space`, put in order by a directory.
 *
 *   header:  | the space's | length: 4 | content bytes: 8 | the directory's |
 *
 *   first chunk              middle chunks       last chunk
 *   | free ... | run |  ...  | run |  ...        | run | ... free |
 *
 * The chunks at the ends have room on their outer sides, so pushes and pops move nothing.
 * An index is found by a binary search of the directory and a walk of at most half a chunk.
 * No chunk is empty, and an element too big to share one has its own.
 */
import { copyBytes, moveBytes } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import { capacityOf, offsetOf, type Ref } from "../memory/heap.ts";
import { type Mover, relocatorOf, SPACE_HEADER_BYTES, type Space } from "../memory/space.ts";
import { ChunkDirectory, Field } from "./chunk-directory.ts";
import { ROWS_HEADER_BYTES } from "./rows.ts";
import { framedSize, Run, writeFramed } from "./run.ts";

const CHUNK_BYTES = 2048;
/** In a list of fewer chunks, the room at an end would be a large share, so it is added this much at a time. */
const FEW_CHUNKS = 32;
const ROOM_STEP_BYTES = CHUNK_BYTES / 4;
/** Edits in the middle grow a chunk up to this, and then split it. */
const MAX_CHUNK_BYTES = 2 * CHUNK_BYTES;
/** A chunk that stops being an end is cut to size if it is emptier than this. */
const SEALED_FILL = 7 / 8;
const EDITED_FILL = 1 / 2;
const RELOCATE_STEP_CHUNKS = 64;

const LENGTH = SPACE_HEADER_BYTES;
const CONTENT_BYTES = LENGTH + 4;
const DIRECTORY = CONTENT_BYTES + 8;
export const CHUNK_LIST_HEADER_BYTES = DIRECTORY + ROWS_HEADER_BYTES;

/** A reused view of the list in a space. */
export class ChunkList {
  private readonly chunks: ChunkDirectory;
  private readonly run = new Run();

  constructor(private readonly space: Space) {
    this.chunks = new ChunkDirectory(space);
  }

  /** Call it when the space has been pointed at a list, or another view may have changed that. */
  open(): this {
    this.chunks.open(this.space.block, this.space.start + DIRECTORY);
    return this;
  }

  get length(): number {
    return this.space.block.view.getInt32(this.space.start + LENGTH, true);
  }

  /** What the elements would take as one run. */
  get contentBytes(): number {
    return this.space.block.view.getFloat64(this.space.start + CONTENT_BYTES, true);
  }

  get chunkCount(): number {
    return this.chunks.length;
  }

  chunkOf(index: number): number {
    return this.chunks.find(index);
  }

  firstIndexOf(chunk: number): number {
    return this.chunks.firstIndexOf(chunk);
  }

  runOf(chunk: number, into: Run): Run {
    return this.chunks.runOf(chunk, into);
  }

  pushFirst(element: Bytes): void {
    const { chunks } = this;
    const size = framedSize(element.length);
    if (chunks.length === 0 || !chunks.hasRoom(0, Field.start, size, CHUNK_BYTES)) this.makeRoom(true, size);
    this.fill(0, chunks.extend(0, Field.start, 1, size), element, size);
  }

  pushLast(element: Bytes): void {
    const { chunks } = this;
    const size = framedSize(element.length);
    if (chunks.length === 0 || !chunks.hasRoom(chunks.length - 1, Field.end, size, CHUNK_BYTES)) {
      this.makeRoom(false, size);
    }
    const last = chunks.length - 1;
    this.fill(last, chunks.extend(last, Field.end, 1, size) - size, element, size);
  }

  /** `count` must leave at least one element, as in `dropLast`. */
  dropFirst(count: number): void {
    const { chunks, run } = this;
    let rest = count;
    while (rest >= chunks.runOf(0, run).count) rest -= this.dropChunk(0);
    const sizeBytes = run.offsetOf(rest) - run.start;
    chunks.extend(0, Field.start, -rest, -sizeBytes);
    this.addToTotals(-rest, -sizeBytes);
  }

  dropLast(count: number): void {
    const { chunks, run } = this;
    let rest = count;
    while (rest >= chunks.runOf(chunks.length - 1, run).count) rest -= this.dropChunk(chunks.length - 1);
    const sizeBytes = run.end - run.offsetOf(run.count - rest);
    chunks.extend(chunks.length - 1, Field.end, -rest, -sizeBytes);
    this.addToTotals(-rest, -sizeBytes);
  }

  /** Puts `element` before the one at `index`, or in its place. */
  put(index: number, element: Bytes, replaces: boolean): void {
    const { chunks, run } = this;
    const chunk = chunks.find(index);
    const from = this.runOf(chunk, run).offsetOf(index - chunks.firstIndexOf(chunk));
    const leadingBytes = from - run.start;
    const size = framedSize(element.length);
    const oldSize = replaces ? run.after(from) - from : 0;
    const growth = size - oldSize;
    if (growth === 0) return writeFramed(run.block, from, element);

    if (growth > this.roomAfter(chunk)) this.reallocate(chunk, run.sizeBytes + growth);
    const at = this.runOf(chunk, run).start + leadingBytes;
    moveBytes(run.block, at + size, at + oldSize, run.end - at - oldSize);
    writeFramed(run.block, at, element);
    chunks.add(chunk, Field.end, growth);
    this.account(chunk, replaces ? 0 : 1, growth);
    if (!replaces) chunks.renumber(chunk, chunk + 1);
    this.settle(chunk);
  }

  /** Removes at most `limit` copies of `element` from `index` on, and tells how many there were. */
  remove(element: Bytes, index: number, limit: number): number {
    const { chunks, run } = this;
    const first = chunks.find(index);
    let skipped = index - chunks.firstIndexOf(first);
    let removed = 0;
    let chunk = first;
    let kept = first;
    for (; chunk < chunks.length && removed < limit; chunk++, skipped = 0) {
      const count = this.runOf(chunk, run).remove(element, skipped, limit - removed);
      const sizeBytes = count * framedSize(element.length);
      removed += count;
      chunks.add(chunk, Field.end, -sizeBytes);
      this.account(chunk, -count, -sizeBytes);
      if (run.count === 0) this.freeChunk(chunk);
      else chunks.move(chunk, chunk + 1, kept++ - chunk);
    }
    if (removed === 0) return 0;
    chunks.delete(kept, chunk);
    chunks.renumber(first, kept);
    for (chunk = first; chunk < kept; chunk++) this.fit(chunk, EDITED_FILL);
    return removed;
  }

  trace(mover: Mover, from = 0, to = Infinity): void {
    const { chunks } = this;
    chunks.traceArray(mover);
    for (let chunk = from; chunk < Math.min(to, chunks.length); chunk++) {
      chunks.set(chunk, Field.ref, mover.move(this.refOf(chunk), chunks.get(chunk, Field.capacity)));
    }
  }

  static *relocate(open: () => Space): Generator<void, void> {
    for (let from = 0; ; from += RELOCATE_STEP_CHUNKS) {
      const space = open();
      const list = new ChunkList(space).open();
      list.trace(relocatorOf(space.heap), from, from + RELOCATE_STEP_CHUNKS);
      if (from + RELOCATE_STEP_CHUNKS >= list.chunkCount) return;
      yield;
    }
  }

  private refOf(chunk: number): Ref {
    return this.chunks.get(chunk, Field.ref) as Ref;
  }

  private usedBytes(chunk: number): number {
    return this.chunks.get(chunk, Field.end) - this.chunks.get(chunk, Field.start);
  }

  private roomAfter(chunk: number): number {
    return this.chunks.get(chunk, Field.capacity) - this.chunks.get(chunk, Field.end);
  }

  private account(chunk: number, count: number, sizeBytes: number): void {
    this.chunks.add(chunk, Field.count, count);
    this.addToTotals(count, sizeBytes);
  }

  private addToTotals(count: number, sizeBytes: number): void {
    const { start } = this.space;
    const { view } = this.space.block;
    view.setInt32(start + LENGTH, view.getInt32(start + LENGTH, true) + count, true);
    view.setFloat64(start + CONTENT_BYTES, view.getFloat64(start + CONTENT_BYTES, true) + sizeBytes, true);
  }

  private fill(chunk: number, offset: number, element: Bytes, size: number): void {
    const ref = this.refOf(chunk);
    writeFramed(this.space.heap.blockOf(ref), offsetOf(ref) + offset, element);
    this.addToTotals(1, size);
  }

  private makeRoom(isFirst: boolean, elementBytes: number): void {
    const { length } = this.chunks;
    if (length === 0 || length >= FEW_CHUNKS) return this.addEndChunk(isFirst, elementBytes, CHUNK_BYTES);
    const end = isFirst ? 0 : length - 1;
    const sizeBytes = Math.ceil((this.usedBytes(end) + elementBytes) / ROOM_STEP_BYTES) * ROOM_STEP_BYTES;
    const grows = sizeBytes <= CHUNK_BYTES && sizeBytes > this.chunks.get(end, Field.capacity);
    if (grows) this.reallocate(end, sizeBytes, isFirst);
    else this.addEndChunk(isFirst, elementBytes, ROOM_STEP_BYTES);
  }

  private addEndChunk(isFirst: boolean, elementBytes: number, chunkBytes: number): void {
    const { chunks } = this;
    const chunk = isFirst ? 0 : chunks.length;
    if (chunks.length > 0) this.fit(isFirst ? 0 : chunk - 1, SEALED_FILL);
    const capacity = this.insertChunk(chunk, Math.max(elementBytes, chunkBytes));
    this.setBounds(chunk, isFirst ? capacity : 0, 0);
    chunks.renumber(chunk, chunk + 1);
  }

  /** Adds a chunk with no elements, and returns its capacity. */
  private insertChunk(chunk: number, sizeBytes: number): number {
    const { chunks } = this;
    const capacity = capacityOf(sizeBytes);
    chunks.reserve(chunk);
    const ref = this.space.allocate(capacity);
    chunks.insert(chunk);
    chunks.set(chunk, Field.ref, ref);
    chunks.set(chunk, Field.capacity, capacity);
    chunks.set(chunk, Field.count, 0);
    return capacity;
  }

  private setBounds(chunk: number, start: number, sizeBytes: number): void {
    this.chunks.set(chunk, Field.start, start);
    this.chunks.set(chunk, Field.end, start + sizeBytes);
  }

  /** Drops a chunk at either end, and tells how many elements it held. */
  private dropChunk(chunk: number): number {
    const count = this.chunks.get(chunk, Field.count);
    this.account(chunk, -count, -this.usedBytes(chunk));
    this.freeChunk(chunk);
    this.chunks.delete(chunk, chunk + 1);
    return count;
  }

  private freeChunk(chunk: number): void {
    this.space.free(this.refOf(chunk), this.chunks.get(chunk, Field.capacity));
  }

  private fit(chunk: number, minFill: number): void {
    const usedBytes = this.usedBytes(chunk);
    if (capacityOf(usedBytes) < this.chunks.get(chunk, Field.capacity) * minFill) this.reallocate(chunk, usedBytes);
  }

  private reallocate(chunk: number, sizeBytes: number, hasRoomFirst = false): void {
    const { chunks, space } = this;
    const { heap } = space;
    const ref = space.allocate(sizeBytes);
    const run = this.runOf(chunk, this.run);
    const start = hasRoomFirst ? capacityOf(sizeBytes) - run.sizeBytes : 0;
    copyBytes(heap.blockOf(ref), offsetOf(ref) + start, run.block, run.start, run.sizeBytes);
    this.freeChunk(chunk);
    chunks.set(chunk, Field.ref, ref);
    chunks.set(chunk, Field.capacity, capacityOf(sizeBytes));
    this.setBounds(chunk, start, run.sizeBytes);
  }

  /** Brings an edited chunk back to size. A split copies the smaller half, so a huge element stays where it is. */
  private settle(chunk: number): void {
    const { chunks } = this;
    const { heap } = this.space;
    const { block, start, end, count, sizeBytes } = this.runOf(chunk, this.run);
    if (sizeBytes <= MAX_CHUNK_BYTES || count === 1) return this.fit(chunk, EDITED_FILL);
    const frontCount = count >>> 1;
    const middle = this.run.offsetOf(frontCount);
    const movesFront = middle - start < end - middle;
    const [added, kept] = movesFront ? [chunk, chunk + 1] : [chunk + 1, chunk];
    const movedBytes = movesFront ? middle - start : end - middle;
    const ordinal = chunks.get(chunk, Field.ordinal);

    this.insertChunk(added, movedBytes);
    const ref = this.refOf(added);
    copyBytes(heap.blockOf(ref), offsetOf(ref), block, movesFront ? start : middle, movedBytes);
    this.setBounds(added, 0, movedBytes);
    this.setBounds(kept, chunks.get(kept, Field.start) + (movesFront ? movedBytes : 0), sizeBytes - movedBytes);
    chunks.set(chunk, Field.count, frontCount);
    chunks.set(chunk, Field.ordinal, ordinal);
    chunks.set(chunk + 1, Field.count, count - frontCount);
    chunks.set(chunk + 1, Field.ordinal, ordinal + frontCount);
    this.settle(chunk + 1);
    this.settle(chunk);
  }
}
