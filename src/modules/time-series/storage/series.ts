/*
 * A time series lives in a `Space`. Its header:
 *
 *   | space: 4 | duplicate policy: 4 | retention: 8 | ignored time: 8 | ignored change: 8 |
 *   | labels, source key and rules, each a reference and a length: 8 | chunks (see chunks.ts) |
 *
 * Labels are names and values in turn, each after its 4-byte length. For rules, see rule.ts.
 */
import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { NO_REF, offsetOf, type Ref } from "../../../memory/heap.ts";
import { type Mover, relocatorOf, SPACE_HEADER_BYTES, Space } from "../../../memory/space.ts";
import { type Annexed, MAX_ANNEXED_BYTES, moveOut, OwnSpace, openSpace } from "../../../types/annexed.ts";
import type { Cell, View } from "../../../types/value.ts";
import { DUPLICATE_POLICIES, type DuplicatePolicy } from "../names.ts";
import { type Chunk, Wide } from "./chunk.ts";
import { CHUNKS_HEADER_BYTES, Chunks } from "./chunks.ts";

export type Label = readonly [name: string, value: string];

export interface Options {
  retentionMs: number;
  chunkBytes: number;
  isCompressed: boolean;
  /** Without one, which only a dump can bring about, the server's setting applies. */
  duplicatePolicy: DuplicatePolicy | undefined;
  ignoredMs: number;
  ignoredChange: number;
  labels: readonly Label[];
}

const POLICY = SPACE_HEADER_BYTES;
const RETENTION = 8;
const IGNORED_TIME = 16;
const IGNORED_CHANGE = 24;

/** The parts whose lengths vary. */
export enum Part {
  labels = 32,
  source = 40,
  rules = 48,
}

const CHUNKS = 56;
const HEADER_BYTES = CHUNKS + CHUNKS_HEADER_BYTES;
const RELOCATE_STEP_CHUNKS = 32;

function traceSome(space: Space, mover: Mover, from: number, to: number): boolean {
  const { block, start } = space;
  for (const part of from === 0 ? [Part.labels, Part.source, Part.rules] : []) {
    const ref = block.view.getInt32(start + part, true) as Ref;
    if (ref !== NO_REF)
      block.view.setInt32(start + part, mover.move(ref, block.view.getInt32(start + part + 4, true)), true);
  }
  const chunks = new Chunks(space).open(block, start + CHUNKS);
  chunks.trace(mover, from, to);
  return to < chunks.length;
}

export const annexedSeries: Annexed = {
  headerBytes: HEADER_BYTES,
  isHeader: (packed) => packed.length === HEADER_BYTES,
  trace: (space, mover) => void traceSome(space, mover, 0, Infinity),
  *relocate(open) {
    for (let from = 0; ; from += RELOCATE_STEP_CHUNKS) {
      const space = open();

      if (!traceSome(space, relocatorOf(space.heap), from, from + RELOCATE_STEP_CHUNKS)) return;
      yield;
    }
  },
};

export class Series implements View {
  private readonly space = new Space();
  readonly chunks = new Chunks(this.space);

  constructor(readonly cell: Cell) {}

  /** Comes before any other use in a command. */
  open(): this {
    const { block, start } = openSpace(this.cell, this.space);
    this.chunks.open(block, start + CHUNKS);
    return this;
  }

  /** For a new value. */
  create(options: Options): this {
    const { cell } = this;
    cell.resize(HEADER_BYTES);
    cell.packed.block.bytes.fill(0, cell.packed.start, cell.packed.end);
    this.open().chunks.create(options.chunkBytes, options.isCompressed);
    this.configure(options);
    return this;
  }

  /** Sets all but the encoding. */
  configure(options: Options): void {
    this.writeLabels(options.labels);
    const { block, start } = this.space;
    block.bytes[start + POLICY] = DUPLICATE_POLICIES.indexOf(options.duplicatePolicy as DuplicatePolicy) + 1;
    block.view.setFloat64(start + RETENTION, options.retentionMs, true);
    block.view.setFloat64(start + IGNORED_TIME, options.ignoredMs, true);
    block.view.setFloat64(start + IGNORED_CHANGE, options.ignoredChange, true);
    this.chunks.chunkBytes = options.chunkBytes;
  }

  get options(): Options {
    const { retentionMs, duplicatePolicy, ignoredMs, ignoredChange, labels } = this;
    const { chunkBytes, isCompressed } = this.chunks;
    return { retentionMs, chunkBytes, isCompressed, duplicatePolicy, ignoredMs, ignoredChange, labels };
  }

  get duplicatePolicy(): DuplicatePolicy | undefined {
    const code = this.space.block.bytes[this.space.start + POLICY];
    return code === 0 ? undefined : DUPLICATE_POLICIES[code - 1];
  }

  get retentionMs(): number {
    return this.numberAt(RETENTION);
  }

  get ignoredMs(): number {
    return this.numberAt(IGNORED_TIME);
  }

  get ignoredChange(): number {
    return this.numberAt(IGNORED_CHANGE);
  }

  get isEmpty(): boolean {
    return this.chunks.last.count === 0;
  }

  /** Like the next, 0 without samples. */
  get lastMs(): number {
    return this.chunks.last.lastMs;
  }

  get lastValue(): number {
    return this.chunks.last.getWide(Wide.lastValue);
  }

  /** Earlier samples are past the retention. They are hidden until their whole chunk can go. */
  get oldestMs(): number {
    const { retentionMs } = this;
    return retentionMs === 0 ? 0 : Math.max(this.lastMs - retentionMs, 0);
  }

  get labels(): Label[] {
    const { block, start, end } = this.read(Part.labels, new Bytes());
    const labels: Label[] = [];
    let at = start;
    const next = (): string => {
      const from = at + 4;
      at = from + block.view.getInt32(at, true);
      return block.bytes.toString("latin1", from, at);
    };
    while (at < end) labels.push([next(), next()]);
    return labels;
  }

  /** The key whose rule writes to this series, or did so. */
  get sourceKey(): Bytes | undefined {
    if (!this.has(Part.source)) return undefined;
    const marked = this.read(Part.source, new Bytes());
    return marked.point(marked.block, marked.start + 1, marked.length - 1);
  }

  /** A byte before the name tells the empty name from none. */
  set sourceKey(key: Bytes | undefined) {
    this.write(Part.source, Bytes.from(key === undefined ? "" : `>${key}`));
  }

  has(part: Part): boolean {
    return this.space.block.view.getInt32(this.space.start + part, true) !== NO_REF;
  }

  read(part: Part, into: Bytes): Bytes {
    const { block, start, heap } = this.space;
    const ref = block.view.getInt32(start + part, true) as Ref;
    return into.point(heap.blockOf(ref), offsetOf(ref), block.view.getInt32(start + part + 4, true));
  }

  write(part: Part, contents: Bytes): void {
    const { space } = this;
    const { view } = space.block;
    const at = space.start + part;
    const ref = contents.length === 0 ? NO_REF : space.allocate(contents.length);
    contents.copyTo(space.heap.blockOf(ref), offsetOf(ref));
    if (this.has(part)) space.free(view.getInt32(at, true) as Ref, view.getInt32(at + 4, true));
    view.setInt32(at, ref, true);
    view.setInt32(at + 4, contents.length, true);
  }

  /** Adds a sample at any time. False if the policy refuses it. */
  put(timeMs: number, value: number, policy: DuplicatePolicy): boolean {
    if (timeMs <= this.lastMs && !this.isEmpty) return this.withRoom().upsert(timeMs, value, policy);
    while (!this.chunks.tryAppend(timeMs, value)) this.withRoom().grow(this.oldestMs);
    return true;
  }

  appendChunk(chunk: Chunk): void {
    this.withRoom().appendChunk(chunk);
  }

  /** Before a change that may allocate: a series that has outgrown the annex gets a heap of its own. */
  private withRoom(): Chunks {
    const { cell, space } = this;
    if (cell.large === undefined && space.sizeBytes > MAX_ANNEXED_BYTES) {
      moveOut(cell, annexedSeries, (source) => new OwnSpace(cell.memory, annexedSeries, source));
      this.open();
    }
    return this.chunks;
  }

  private numberAt(offset: number): number {
    return this.space.block.view.getFloat64(this.space.start + offset, true);
  }

  private writeLabels(labels: readonly Label[]): void {
    if (labels.length === 0 && !this.has(Part.labels)) return;
    for (const label of labels) {
      for (const text of label) {
        const at = labelBytes.reserve(4);
        labelBytes.block.view.setInt32(at, text.length, true);
        labelBytes.length += 4;
        labelBytes.appendText(text);
      }
    }
    const contents = new Bytes().point(labelBytes.block, 0, labelBytes.length);
    labelBytes.length = 0;
    if (labelBytes.capacity > MAX_ANNEXED_BYTES) labelBytes.release();
    this.write(Part.labels, contents);
  }
}

const labelBytes = new ByteBuilder();
