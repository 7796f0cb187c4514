import { Entry } from "../../keyspace/entry.ts";
import type { Keyspace } from "../../keyspace/keyspace.ts";
import type { Memory } from "../../memory/memory.ts";
import { ACTIVE_TIMES_AUX, FIELD_DEADLINES_VERSION, Opcode, RdbType } from "../../rdb/format.ts";
import { RdbOutput } from "../../rdb/output.ts";
import type { LargeValue, View } from "../../types/value.ts";
import type { Encoder } from "../codecs/encoder.ts";
import { encoderOf, writeWholeValue } from "../codecs/encoders.ts";
import type { ChunkWriter } from "./chunk-writer.ts";

/** Writes the records of keys. Keys saved early come from any database, so a database may be selected many times. */
export class RecordWriter {
  readonly output = new RdbOutput();
  private selectedDb = -1;

  constructor(
    private readonly chunks: ChunkWriter,
    compresses: boolean,
  ) {
    this.output.compresses = compresses;
  }

  select(dbIndex: number): RdbOutput {
    if (dbIndex !== this.selectedDb) this.output.byte(Opcode.database).count(dbIndex);
    this.selectedDb = dbIndex;
    return this.output;
  }

  /** Says that other records will come between what has been written and what will be. */
  forgetDatabase(): void {
    this.selectedDb = -1;
  }

  write(dbIndex: number, entry: Entry): void {
    const encoder = encoderOf(entry.typeId);
    const view = entry.as(entry.type);
    writeWholeValue(encoder, view, this.output, this.writeKey(dbIndex, entry, encoder, view));
  }

  /** Writes all of a record but its value, and returns the type that it chose. */
  writeKey(dbIndex: number, entry: Entry, encoder: Encoder, view: View): number {
    const output = this.select(dbIndex);
    const activeTimes = encoder.activeTimes?.(view);
    if (activeTimes !== undefined) output.aux(ACTIVE_TIMES_AUX, activeTimes);
    if (entry.hasDeadline) output.byte(Opcode.deadlineMs).int64(entry.exactDeadlineMs);
    const rdbType = encoder.rdbType(view);
    if (rdbType === RdbType.timedHash) this.chunks.chooseVersion(FIELD_DEADLINES_VERSION);
    output.byte(rdbType).string(entry.key);
    return rdbType;
  }
}

/** A record too large to write at once. It reads the live value until that is about to change, and then a clone. */
export class LargeRecord {
  isComplete = false;
  private readonly head: RecordWriter;
  private readonly rdbType: number;
  private readonly cell: Entry;
  private readonly view: View;
  private readonly encoder: Encoder;
  private cursor: unknown;

  constructor(keyspace: Keyspace, chunks: ChunkWriter, dbIndex: number, entry: Entry) {
    this.cell = new Entry(keyspace).viewLarge(entry);
    this.head = new RecordWriter(chunks, false);
    this.view = entry.type.createView(this.cell);
    this.encoder = encoderOf(entry.typeId);
    this.rdbType = this.head.writeKey(dbIndex, entry, this.encoder, this.view);
  }

  freeze(memory: Memory): void {
    this.cell.large = (this.cell.large as LargeValue).clone(memory);
  }

  writeStep(output: RdbOutput): void {
    const { encoder, view, cursor } = this;
    if (cursor === undefined) output.append(this.head.output.block, 0, this.head.output.length);
    this.cursor =
      cursor === undefined ? encoder.begin(view, output, this.rdbType) : encoder.resume(view, output, cursor);
    this.isComplete = this.cursor === undefined;
  }
}
