/*
 * The samples of a series, as chunks in time order. There is always a chunk, and only an only chunk can be empty.
 * The last one's row is in the header, so that adding a sample reaches just the header and the end of that chunk.
 *
 *   header:  | the other chunks' rows: 16 | size of a new chunk: 4 | is uncompressed: 4 | samples: 8 | last row: 64 |
 */
import { type Block, copyBytes, EMPTY_BLOCK } from "../../../memory/block.ts";
import { NO_REF, offsetOf, type Ref } from "../../../memory/heap.ts";
import type { Mover, Space } from "../../../memory/space.ts";
import { ROWS_HEADER_BYTES, Rows } from "../../../structures/rows.ts";
import type { DuplicatePolicy } from "../names.ts";
import { CHUNK_ROW_BYTES, Chunk, Field } from "./chunk.ts";
import { Draft } from "./draft.ts";
import { appendSample, MAX_SAMPLE_BITS, UNCOMPRESSED_SAMPLE_BYTES } from "./encoding.ts";
import { forgetSummary, SUMMARY_BYTES, summarize } from "./summary.ts";

const CHUNK_BYTES = ROWS_HEADER_BYTES;
const IS_UNCOMPRESSED = CHUNK_BYTES + 4;
const SAMPLE_COUNT = IS_UNCOMPRESSED + 4;
const LAST_ROW = SAMPLE_COUNT + 8;
export const CHUNKS_HEADER_BYTES = LAST_ROW + CHUNK_ROW_BYTES;

const FIRST_CAPACITY_BYTES = 32;
/** These two are Redis's: late samples stretch a chunk by steps, until it is halved. */
const STRETCH_BYTES = 32;
const SPLIT_FACTOR = 1.2;

const draft = new Draft();

/** What a sample becomes when its time is given again, or undefined if that is refused. */
function resolveDuplicate(policy: DuplicatePolicy, stored: number, given: number): number | undefined {
  if (policy === "block") return undefined;
  if (Number.isNaN(stored) !== Number.isNaN(given)) {
    if (policy !== "first" && policy !== "last") return undefined;
    return Number.isNaN(given) ? stored : given;
  }
  if (policy === "sum") return stored + given;
  return policy === "first" || (policy === "min" && stored < given) || (policy === "max" && stored > given)
    ? stored
    : given;
}

/** A view, which is right until another view changes the same chunks. */
export class Chunks {
  /** Its row is always in view, and its samples after `at`. */
  readonly last = new Chunk();
  private readonly other = new Chunk();
  private readonly rows: Rows;
  private header: Block = EMPTY_BLOCK;
  private start = 0;

  constructor(private readonly space: Space) {
    this.rows = new Rows(space, CHUNK_ROW_BYTES + SUMMARY_BYTES);
  }

  open(header: Block, start: number): this {
    if (this.header !== header) this.header = this.last.row = header;
    this.start = start;
    this.last.at = start + LAST_ROW;
    return this;
  }

  get length(): number {
    return this.openRows().length + 1;
  }

  get sampleCount(): number {
    return this.header.view.getFloat64(this.start + SAMPLE_COUNT, true);
  }

  get chunkBytes(): number {
    return this.header.view.getInt32(this.start + CHUNK_BYTES, true);
  }

  set chunkBytes(sizeBytes: number) {
    this.header.view.setInt32(this.start + CHUNK_BYTES, sizeBytes, true);
  }

  get isCompressed(): boolean {
    return this.header.bytes[this.start + IS_UNCOMPRESSED] === 0;
  }

  create(chunkBytes: number, isCompressed: boolean): void {
    this.chunkBytes = chunkBytes;
    this.header.bytes[this.start + IS_UNCOMPRESSED] = isCompressed ? 0 : 1;
    this.last.set(Field.size, chunkBytes);
  }

  /** Valid until the next call. */
  at(index: number): Chunk {
    return this.withData(this.rowAt(index));
  }

  /** The last chunk that starts at or before `timeMs`, or else the first. */
  find(timeMs: number): number {
    let high = this.length - 1;
    if (this.last.firstMs <= timeMs) return high;
    let low = 0;
    while (high - low > 1) {
      const middle = (low + high) >>> 1;
      if (this.rowAt(middle).firstMs <= timeMs) low = middle;
      else high = middle;
    }
    return low;
  }

  /** Adds a sample after the last. False if that needs a `grow` first. */
  tryAppend(timeMs: number, value: number): boolean {
    const chunk = this.withData(this.last);
    const limitBytes = Math.min(chunk.get(Field.capacity), chunk.get(Field.size));
    if (!appendSample(chunk, timeMs, value, limitBytes * 8)) return false;
    this.countSamples(1);
    return true;
  }

  /** Gives the last chunk more of its room. If it has all, starts another and drops those that end before `oldestMs`. */
  grow(oldestMs: number): void {
    const { last, chunkBytes } = this;
    const capacity = last.get(Field.capacity);
    if (capacity < last.get(Field.size)) {
      const wantedBytes = Math.max(capacity * 2, capacity + (MAX_SAMPLE_BITS >>> 3), FIRST_CAPACITY_BYTES);
      return this.setCapacity(last, Math.min((wantedBytes + 7) & ~7, last.get(Field.size)));
    }
    if (last.count === 0) return last.set(Field.size, last.get(Field.size) + UNCOMPRESSED_SAMPLE_BYTES);
    this.insert(this.length, chunkBytes).set(Field.size, chunkBytes);
    let expired = 0;
    while (expired < this.length - 1 && this.rowAt(expired).lastMs < oldestMs) expired++;
    this.remove(0, expired);
  }

  /** Adds a copy of a chunk whose samples all come after the last. */
  appendChunk(source: Chunk): void {
    const chunk = this.last.count === 0 ? this.last : this.insert(this.length, source.usedBytes);
    this.store(chunk, source, source.get(Field.size));
  }

  /** Adds a sample anywhere, or changes the one at that time. False if the policy refuses. */
  upsert(timeMs: number, value: number, policy: DuplicatePolicy): boolean {
    let index = this.find(timeMs);
    const stored = this.cutAt(index, timeMs);
    const result = stored === undefined ? value : resolveDuplicate(policy, stored, value);
    if (result === undefined) return false;
    if (this.rowAt(index).get(Field.size) > this.chunkBytes * SPLIT_FACTOR && this.rowAt(index).count > 1) {
      this.split(index);
      index = this.find(timeMs);
      this.cutAt(index, timeMs);
    }
    draft.add(timeMs, result);
    draft.addRest();
    this.rewrite(index);
    return true;
  }

  /** Returns how many samples there were from `fromMs` to `toMs`. */
  delete(fromMs: number, toMs: number): number {
    const { sampleCount } = this;
    if (sampleCount === 0 || fromMs > toMs) return 0;
    let first = this.find(fromMs);
    let last = this.find(toMs);
    if (this.rowAt(last).lastMs > toMs) this.deleteWithin(last--, fromMs, toMs);
    if (first <= last && this.rowAt(first).firstMs < fromMs) this.deleteWithin(first++, fromMs, toMs);
    this.remove(first, last + 1);
    return sampleCount - this.sampleCount;
  }

  /** The part of a `Trace` for the chunks in [from, to). */
  trace(mover: Mover, from: number, to: number): void {
    if (from === 0) this.openRows().traceArray(mover);
    for (let index = from; index < Math.min(to, this.length); index++) {
      const chunk = this.rowAt(index);
      const ref = chunk.get(Field.ref) as Ref;
      if (ref !== NO_REF) chunk.set(Field.ref, mover.move(ref, chunk.get(Field.capacity)));
    }
  }

  private openRows(): Rows {
    return this.rows.open(this.header, this.start);
  }

  private rowAt(index: number): Chunk {
    const rows = this.openRows();
    if (index === rows.length) return this.last;
    this.other.row = rows.block;
    this.other.at = rows.offsetOf(index);
    return this.other;
  }

  private withData(chunk: Chunk): Chunk {
    const ref = chunk.get(Field.ref) as Ref;
    const block = this.space.heap.blockOf(ref);
    if (chunk.data !== block) chunk.data = block;
    chunk.start = offsetOf(ref);
    chunk.isCompressed = this.isCompressed;
    return chunk;
  }

  private countSamples(change: number): void {
    this.header.view.setFloat64(this.start + SAMPLE_COUNT, this.sampleCount + change, true);
  }

  private setCapacity(chunk: Chunk, capacity: number): void {
    const ref = chunk.get(Field.ref) as Ref;
    const { space } = this;
    chunk.set(
      Field.ref,
      ref === NO_REF ? space.allocate(capacity) : space.resize(ref, chunk.get(Field.capacity), capacity),
    );
    chunk.set(Field.capacity, capacity);
  }

  /** Opens an empty chunk at an index above 0. If there is no memory for it, nothing changes. */
  private insert(index: number, wantedBytes: number): Chunk {
    const rows = this.openRows();
    const row = Math.min(index, rows.length);
    const capacity = Math.max(wantedBytes, 8);
    rows.reserve(row);
    const ref = this.space.allocate(capacity);
    rows.insert(row);
    if (row < index) {
      copyBytes(rows.block, rows.offsetOf(row), this.header, this.last.at, CHUNK_ROW_BYTES);
      summarize(this.at(row));
    }
    const chunk = this.rowAt(index);
    chunk.set(Field.ref, ref);
    chunk.set(Field.capacity, capacity);
    chunk.empty();
    return chunk;
  }

  /** Drops the chunks in [from, to). */
  private remove(from: number, to: number): void {
    if (from >= to) return;
    for (let index = from; index < to; index++) {
      const chunk = this.rowAt(index);
      this.countSamples(-chunk.count);
      if (chunk.get(Field.ref) !== NO_REF) this.space.free(chunk.get(Field.ref) as Ref, chunk.get(Field.capacity));
    }
    const { last, header } = this;
    const rows = this.openRows();
    if (to <= rows.length) return rows.delete(from, to);
    if (from > 0) copyBytes(header, last.at, rows.block, rows.offsetOf(from - 1), CHUNK_ROW_BYTES);
    else {
      header.bytes.fill(0, last.at, last.at + CHUNK_ROW_BYTES);
      last.set(Field.size, this.chunkBytes);
    }
    if (rows.length > 0) rows.delete(Math.max(from - 1, 0), rows.length);
  }

  private store(chunk: Chunk, source: Chunk, sizeBytes: number): void {
    const { usedBytes } = source;
    if (usedBytes > chunk.get(Field.capacity)) this.setCapacity(chunk, usedBytes);
    this.countSamples(source.count - chunk.count);
    copyBytes(chunk.row, chunk.at + Field.count, source.row, source.at + Field.count, CHUNK_ROW_BYTES - Field.count);
    chunk.set(Field.size, sizeBytes);
    copyBytes(this.withData(chunk).data, chunk.start, source.data, source.start, usedBytes);
    if (chunk !== this.last) forgetSummary(chunk);
  }

  /** Cuts a chunk into the draft at `timeMs`, and takes out the value just there, if there is one. */
  private cutAt(index: number, timeMs: number): number | undefined {
    draft.cut(this.at(index), timeMs);
    const { length, values } = draft.drop(timeMs);
    return length === 0 ? undefined : values[0];
  }

  /** Puts the draft in the place of a chunk. */
  private rewrite(index: number): void {
    const chunk = this.rowAt(index);
    const stepBytes = this.isCompressed ? STRETCH_BYTES : UNCOMPRESSED_SAMPLE_BYTES;
    const lackingBytes = Math.max(draft.chunk.usedBytes - chunk.get(Field.size), 0);
    this.store(chunk, draft.chunk, chunk.get(Field.size) + Math.ceil(lackingBytes / stepBytes) * stepBytes);
  }

  private deleteWithin(index: number, fromMs: number, toMs: number): void {
    const chunk = this.at(index);
    if (chunk.lastMs < fromMs || chunk.firstMs > toMs) return;
    draft.cut(chunk, fromMs);
    draft.drop(toMs);
    draft.addRest();
    this.rewrite(index);
  }

  private split(index: number): void {
    const keptCount = (this.rowAt(index).count + 1) >>> 1;
    const fittedBytes = (): number =>
      this.isCompressed ? (((draft.chunk.get(Field.bits) + 7) >>> 3) + 9) & ~7 : draft.chunk.usedBytes;
    draft.cut(this.at(index), Infinity, keptCount);
    draft.chunk.empty();
    draft.addRest();
    this.store(this.insert(index + 1, draft.chunk.usedBytes), draft.chunk, fittedBytes());
    draft.cut(this.at(index), Infinity, keptCount);
    const chunk = this.rowAt(index);
    this.store(chunk, draft.chunk, fittedBytes());
    this.setCapacity(chunk, fittedBytes());
  }
}
