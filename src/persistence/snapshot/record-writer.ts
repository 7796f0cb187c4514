import { Entry } from "../../keyspace/entry.ts";
import type { Keyspace } from "../../keyspace/keyspace.ts";
import type { Memory } from "../../memory/memory.ts";
import type { LargeValue, View } from "../../types/value.ts";
import type { Encoder } from "../codecs/encoder.ts";
import { encoderOf, writeWholeValue } from "../codecs/encoders.ts";
import { ACTIVE_TIMES_AUX, Opcode } from "../rdb/format.ts";
import { RdbOutput } from "../rdb/output.ts";

/** Writes the records of keys. Keys saved early come from any database, so a database may be selected many times. */
export class RecordWriter {
  readonly output = new RdbOutput();
  private selectedDb = -1;

  constructor(compresses: boolean) {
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
    this.writeKey(dbIndex, entry, encoder, view);
    writeWholeValue(encoder, view, this.output);
  }

  /** Writes all of a record but its value. */
  writeKey(dbIndex: number, entry: Entry, encoder: Encoder, view: View): void {
    const output = this.select(dbIndex);
    const activeTimes = encoder.activeTimes?.(view);
    if (activeTimes !== undefined) output.aux(ACTIVE_TIMES_AUX, activeTimes);
    if (entry.hasDeadline) output.byte(Opcode.deadlineMs).int64(entry.exactDeadlineMs);
    output.byte(encoder.rdbType(view)).string(entry.key);
  }
}

/** A record too large to write at once. It reads the live value until that is about to change, and then a clone. */
export class LargeRecord {
  isComplete = false;
  private readonly head = new RecordWriter(false);
  private readonly cell: Entry;
  private readonly view: View;
  private readonly encoder: Encoder;
  private cursor: unknown;

  constructor(keyspace: Keyspace, dbIndex: number, entry: Entry) {
    this.cell = new Entry(keyspace);
    this.cell.large = entry.large;
    this.view = entry.type.createView(this.cell);
    this.encoder = encoderOf(entry.typeId);
    this.head.writeKey(dbIndex, entry, this.encoder, this.view);
  }

  freeze(memory: Memory): void {
    this.cell.large = (this.cell.large as LargeValue).clone(memory);
  }

  writeStep(output: RdbOutput): void {
    const { encoder, view, cursor } = this;
    if (cursor === undefined) output.append(this.head.output.block, 0, this.head.output.length);
    this.cursor = cursor === undefined ? encoder.begin(view, output) : encoder.resume(view, output, cursor);
    this.isComplete = this.cursor === undefined;
  }
}
