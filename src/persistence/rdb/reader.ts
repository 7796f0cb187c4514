import type { Catalog, LoadedState } from "../../engine/feature.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Int64 } from "../../memory/integers.ts";
import { CRC64_BYTES, Crc64 } from "../../rdb/crc64.ts";
import { DamageError } from "../../rdb/damage.ts";
import {
  FIRST_CHECKSUM_VERSION,
  HEADER_BYTES,
  isReadableVersion,
  Opcode,
  VALKEY_VERSION,
  VALUE_NOTE_AUX,
} from "../../rdb/format.ts";
import { RdbInput, type Step } from "../../rdb/input.ts";
import { Item } from "../../rdb/item.ts";
import { ModuleInput, type Reading, readModuleId } from "../../rdb/module-format.ts";
import type { Config } from "../../settings/config.ts";
import type { ValueTarget } from "../../types/codec.ts";
import { rdbChecksum, rdbVersionCheck } from "../settings.ts";
import { skipKeyMetadata, ValueReader } from "./value-reader.ts";

const HEADER = /^(?:REDIS(\d{4})|VALKEY(\d{3}))$/;
const MAX_TEXT_BYTES = 256 << 20;

export const UNKNOWN = -1;

/** Valid until the key's value has been delivered. */
export interface KeyRecord {
  key: Bytes;
  deadlineMs: Int64;
  idleSeconds: number;
  frequency: number;
}

/** Receives a whole file. A method refuses its input by throwing a `DamageError`. */
export interface RdbSink extends ValueTarget {
  readonly catalog: Catalog;
  readonly config: Config;
  aux(name: string, value: string): void;
  library(source: string): void;
  state(loaded: LoadedState): void;
  database(index: number): void;
  /** The key's value follows. It may be said twice. */
  key(record: KeyRecord): void;
  /** The value goes on in a new chunk. Other work may have run since the last. */
  resume(): void;
  /** The file has ended, and its checksum is right. */
  complete(): void;
}

/** Keeps a deadline long past from being taken for none. */
const atLeastOne = (deadlineMs: Int64): Int64 => (deadlineMs < 1 ? 1 : deadlineMs);

export const isRdbHeader = (start: Buffer): boolean => HEADER.test(start.toString("latin1", 0, HEADER_BYTES));

/** Reads an RDB file that arrives in chunks of any size. Anything wrong with it is thrown as a `DamageError`. */
export class RdbReader {
  private readonly input = new RdbInput();
  private readonly crc = new Crc64();
  private readonly key = new Item();
  private readonly text = new Item();
  private readonly record: KeyRecord;
  private readonly values: ValueReader;
  /** Set while a feature's state is being read. */
  private state: { readonly steps: Reading<void>; next: Step } | undefined;
  private version = 0;
  private note: string | undefined;
  /** The position in the input's block up to which `crc` has been computed. */
  private crcPosition = 0;
  private isComplete = false;

  constructor(private readonly sink: RdbSink) {
    this.record = { key: this.key.bytes(), deadlineMs: NO_DEADLINE, idleSeconds: UNKNOWN, frequency: UNKNOWN };
    this.values = new ValueReader(sink.catalog, this.input, sink);
  }

  /** The bytes read so far: the file's size, once it is complete. */
  get offset(): number {
    return this.input.offset;
  }

  /** True once the file is complete. Whatever follows it is ignored. The chunk is not kept. */
  push(chunk: Uint8Array): boolean {
    if (this.isComplete) return true;
    this.input.append(chunk);
    this.crcPosition = 0;
    if (this.values.isReading) this.sink.resume();
    this.isComplete = this.input.run(this.step);
    this.extendCrc(this.input.position);
    if (this.values.isReading && this.record.key.block === this.input.block) this.record.key.detach();
    return this.isComplete;
  }

  /** Says that no more will come. */
  end(): void {
    if (!this.isComplete) throw new DamageError("an unexpected end of the data, in the item", this.offset);
  }

  private readonly step = (): boolean => {
    if (this.values.isReading) this.values.step();
    else if (this.state !== undefined) return this.stepState(this.state);
    else if (this.version === 0) return this.readHeader();
    else {
      const type = this.input.byte();
      if (type >= Opcode.hashTemplate) return this.readOpcode(type);
      this.input.string(this.key).bytes();
      this.sink.key(this.record);
      this.values.begin(type, this.version);
    }
    if (!this.values.isReading) this.finishKey();
    return true;
  };

  private finishKey(): void {
    this.values.finish(this.note);
    this.note = undefined;
    this.record.deadlineMs = NO_DEADLINE;
    this.record.idleSeconds = this.record.frequency = UNKNOWN;
  }

  private readHeader(): boolean {
    const { input } = this;
    const match = HEADER.exec(input.block.bytes.toString("latin1", input.take(HEADER_BYTES), input.position));
    if (!match) throw new DamageError("no RDB signature");
    const version = Number(match[1] ?? match[2]);
    const triesAny = version > 0 && this.sink.config.get(rdbVersionCheck) === "relaxed";
    if (!triesAny && !isReadableVersion(version)) throw new DamageError(`the unsupported RDB version ${version}`);
    this.version = version;
    return true;
  }

  private readOpcode(opcode: number): boolean {
    const { input, record, sink } = this;
    switch (opcode) {
      case Opcode.deadlineMs:
        record.deadlineMs = atLeastOne(input.exactInt64());
        break;
      case Opcode.deadlineSeconds:
        record.deadlineMs = atLeastOne(input.int32() * 1000);
        break;
      case Opcode.idle:
        record.idleSeconds = input.length();
        break;
      case Opcode.frequency:
        record.frequency = input.byte();
        break;
      case Opcode.database:
        sink.database(input.length());
        break;
      case Opcode.databaseSize:
        this.skipLengths(2);
        break;
      case Opcode.slotInfo:
        this.skipLengths(3);
        break;
      case Opcode.aux:
        this.readAux();
        break;
      case Opcode.hashTemplate:
        input.hashTemplates.set(input.length(), input.templateFields(this.text));
        break;
      case Opcode.keyMetadata:
        if (this.version >= VALKEY_VERSION) throw new DamageError("an unfinished Valkey slot migration");
        skipKeyMetadata(input, this.text);
        break;
      case Opcode.library:
        sink.library(this.readText());
        break;
      case Opcode.end:
        this.checkCrc();
        sink.complete();
        return false;
      case Opcode.moduleAux:
        this.state = { steps: this.readState(readModuleId(input)), next: () => {} };
        break;
      default:
        throw new DamageError("a function library in the format of Redis 7.0's release candidates");
    }
    return true;
  }

  private skipLengths(count: number): void {
    for (let left = count; left > 0; left--) this.input.length();
  }

  private *readState({ name, version }: { name: string; version: number }): Reading<void> {
    const fields = new ModuleInput(this.input);
    const when = yield* fields.unsigned();
    const state = this.sink.catalog.stateNamed(name);
    if (state === undefined) return yield* fields.skipUnused(name);
    this.sink.state(yield* state.load(fields, version, when));
    yield* fields.end();
  }

  private stepState(state: NonNullable<RdbReader["state"]>): boolean {
    state.next();
    const next = state.steps.next();
    if (next.done) this.state = undefined;
    else state.next = next.value;
    return true;
  }

  private readAux(): void {
    const [name, value] = [this.readText(), this.readText()];
    if (name === VALUE_NOTE_AUX) this.note = value;
    else this.sink.aux(name, value);
  }

  private readText(): string {
    if (this.input.string(this.text).bytes().length > MAX_TEXT_BYTES)
      throw new DamageError("a huge library or auxiliary field");
    return this.text.bytes().toString();
  }

  private checkCrc(): void {
    if (this.version < FIRST_CHECKSUM_VERSION) return;
    const at = this.input.take(CRC64_BYTES);
    this.extendCrc(at);
    const stored = this.input.block.view.getBigUint64(at, true);
    if (stored === 0n || !this.sink.config.get(rdbChecksum)) return;
    if (stored !== this.crc.value) throw new DamageError("a wrong checksum for the data that ends");
  }

  private extendCrc(toPosition: number): void {
    this.crc.update(this.input.block.view, this.crcPosition, toPosition);
    this.crcPosition = toPosition;
  }
}
