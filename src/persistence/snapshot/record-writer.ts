import type { AccessClock } from "../../keyspace/access-clock.ts";
import type { Entry } from "../../keyspace/entry.ts";
import { Opcode, PORTABLE_VERSION, VALUE_NOTE_AUX, versionOfType } from "../../rdb/format.ts";
import { RdbOutput } from "../../rdb/output.ts";
import { type Codec, writeWholeValue } from "../../types/codec.ts";
import type { View } from "../../types/value.ts";
import { inDialect } from "../rdb/dialect.ts";
import type { ChunkWriter } from "./chunk-writer.ts";

/** Writes the records of keys. Keys saved early come from any database, so a database may be selected many times. */
export class RecordWriter {
  readonly output = new RdbOutput();
  private selectedDb = -1;

  constructor(
    private readonly chunks: ChunkWriter,
    private readonly access: AccessClock,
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
    const { codec } = entry.type;
    const view = entry.view;
    writeWholeValue(codec, view, this.output, this.writeKey(dbIndex, entry, codec, view));
  }

  /** Writes all of a record but its value, and returns the type that it chose. */
  writeKey(dbIndex: number, entry: Entry, codec: Codec, view: View): number {
    const output = this.select(dbIndex);
    const note = codec.note?.(view);
    if (note !== undefined) output.aux(VALUE_NOTE_AUX, note);
    if (entry.hasDeadline) output.byte(Opcode.deadlineMs).int64(entry.exactDeadlineMs);
    if (this.access.isEvictedBy) this.writeUse(entry);
    const rdbType = codec.rdbType(view);
    if (versionOfType(rdbType) > PORTABLE_VERSION) this.chunks.needVersion(versionOfType(rdbType));
    const form = inDialect(rdbType, this.chunks.dialect);
    output.byte(form & 0xff).string(entry.key);
    return form;
  }

  private writeUse(entry: Entry): void {
    const { access, output } = this;
    if (access.isByFrequency) output.byte(Opcode.frequency).byte(access.frequency(entry));
    else output.byte(Opcode.idle).count(access.idleSeconds(entry));
  }
}
