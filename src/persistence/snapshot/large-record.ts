import { Entry } from "../../keyspace/entry.ts";
import type { Keyspace } from "../../keyspace/keyspace.ts";
import type { Block } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { MAX_CHUNK_BYTES } from "../../memory/heap.ts";
import type { Memory } from "../../memory/memory.ts";
import { RdbOutput, STEP_COPY_BYTES } from "../../rdb/output.ts";
import type { Codec } from "../../types/codec.ts";
import type { LargeValue, View } from "../../types/value.ts";
import type { ChunkWriter } from "./chunk-writer.ts";
import { RecordWriter } from "./record-writer.ts";

/** Leaves out the bytes of long stored strings, so that a codec's step is short whatever it meets. */
export class SparingOutput extends RdbOutput {
  /** What has yet to be written, in order. Nothing else may be until this is empty. */
  readonly owed: Bytes[] = [];
  private readonly gaps: { at: number; bytes: Bytes }[] = [];

  override bulkRange(source: Block, start: number, length: number): void {
    // A string this long has a page to itself, and no compaction moves it out of that.
    if (length <= MAX_CHUNK_BYTES || source.page === undefined) return super.bulkRange(source, start, length);
    this.gaps.push({ at: this.count(length).length, bytes: new Bytes().point(source, start, length) });
  }

  /** After a codec's step: all from the first gap on becomes owed. */
  endStep(): void {
    const { gaps, owed, block, length } = this;
    if (gaps.length === 0) return;
    for (const [index, { at, bytes }] of gaps.entries()) {
      owed.push(bytes, new Bytes().point(block, at, (gaps[index + 1]?.at ?? length) - at).detach());
    }
    this.length = gaps[0].at;
    gaps.length = 0;
  }

  payStep(): void {
    const { owed } = this;
    for (let left = STEP_COPY_BYTES; left > 0 && owed.length > 0; ) {
      const [bytes] = owed;
      const length = Math.min(left, bytes.length);
      this.append(bytes.block, bytes.start, length);
      left -= length;
      if (bytes.point(bytes.block, bytes.start + length, bytes.length - length).length === 0) owed.shift();
    }
  }

  /** The value has been cloned, and its own pages may change from now on. */
  followClone(): void {
    for (const bytes of this.owed) {
      const { page } = bytes.block;
      if (page?.twin !== undefined) bytes.block = page.twin;
      else if (page !== undefined) bytes.detach();
    }
  }
}

/** A record too large to write at once. It reads the live value until that is about to change, and then a clone. */
export class LargeRecord {
  isComplete = false;
  private readonly head: RecordWriter;
  private readonly rdbType: number;
  private readonly cell: Entry;
  private readonly view: View;
  private readonly codec: Codec;
  private cursor: unknown;
  private hasBegun = false;
  private clone: LargeValue | undefined;

  constructor(
    keyspace: Keyspace,
    chunks: ChunkWriter,
    dbIndex: number,
    entry: Entry,
    private readonly output: SparingOutput,
  ) {
    this.cell = new Entry(keyspace).viewLarge(entry);
    this.head = new RecordWriter(chunks, keyspace.access, false);
    this.view = entry.type.createView(this.cell);
    this.codec = entry.type.codec;
    this.rdbType = this.head.writeKey(dbIndex, entry, this.codec, this.view);
  }

  freeze(memory: Memory): void {
    this.cell.large = this.clone = (this.cell.large as LargeValue).clone(memory);
    if (this.hasBegun) this.output.followClone();
  }

  writeStep(): void {
    const { codec, view, output } = this;
    if (output.owed.length > 0) output.payStep();
    else {
      if (!this.hasBegun) output.append(this.head.output.block, 0, this.head.output.length);
      this.cursor = this.hasBegun ? codec.resume(view, output, this.cursor) : codec.begin(view, output, this.rdbType);
      this.hasBegun = true;
      output.endStep();
    }
    this.isComplete = this.cursor === undefined && output.owed.length === 0;
  }

  release(): void {
    this.clone?.release();
  }
}
