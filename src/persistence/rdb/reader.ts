import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Int64 } from "../../memory/integers.ts";
import { CRC64_BYTES, Crc64 } from "../../rdb/crc64.ts";
import { DamageError } from "../../rdb/damage.ts";
import {
  ACTIVE_TIMES_AUX,
  FIRST_CHECKSUM_VERSION,
  HEADER_BYTES,
  isReadableVersion,
  Opcode,
  PORTABLE_VERSION,
} from "../../rdb/format.ts";
import { RdbInput } from "../../rdb/input.ts";
import { Item } from "../../rdb/item.ts";
import { skipUnusedModuleAux } from "../../rdb/module-format.ts";
import { type KeyRecord, type RdbSink, UNKNOWN } from "./sink.ts";
import { ValueReader } from "./value-reader.ts";

const HEADER = /^(?:REDIS(\d{4})|VALKEY(\d{3}))$/;
const MAX_TEXT_BYTES = 256 << 20;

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
  private values: ValueReader;
  private version = 0;
  private activeTimes: string | undefined;
  /** The position in the input's block up to which `crc` has been computed. */
  private crcPosition = 0;
  private isComplete = false;

  constructor(private readonly sink: RdbSink) {
    this.record = { key: this.key.bytes(), deadlineMs: NO_DEADLINE, idleSeconds: UNKNOWN, frequency: UNKNOWN };
    this.values = new ValueReader(this.input, sink, PORTABLE_VERSION);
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
    else if (this.version === 0) return this.readHeader();
    else {
      const type = this.input.byte();
      if (type >= Opcode.valkeySlotImport) return this.readOpcode(type);
      this.input.string(this.key).bytes();
      this.values.begin(type, this.announceKey);
    }
    if (!this.values.isReading) this.finishKey();
    return true;
  };

  private readonly announceKey = (): void => this.sink.key(this.record);

  private finishKey(): void {
    this.values.finish(this.activeTimes);
    this.activeTimes = undefined;
    this.record.deadlineMs = NO_DEADLINE;
    this.record.idleSeconds = this.record.frequency = UNKNOWN;
  }

  private readHeader(): boolean {
    const { input } = this;
    const match = HEADER.exec(input.block.bytes.toString("latin1", input.take(HEADER_BYTES), input.position));
    if (!match) throw new DamageError("no RDB signature");
    const version = Number(match[1] ?? match[2]);
    if (!isReadableVersion(version)) throw new DamageError(`the unsupported RDB version ${version}`);
    this.version = version;
    this.values = new ValueReader(input, this.sink, version);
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
        sink.databaseSize(this.firstOfLengths(2));
        break;
      case Opcode.slotInfo:
        this.firstOfLengths(3);
        break;
      case Opcode.aux:
        this.readAux();
        break;
      case Opcode.library:
        sink.library(this.readText());
        break;
      case Opcode.end:
        this.checkCrc();
        sink.complete();
        return false;
      case Opcode.moduleAux:
        skipUnusedModuleAux(input);
        break;
      case Opcode.candidateLibrary:
        throw new DamageError("a function library in the format of Redis 7.0's release candidates");
      default:
        throw new DamageError("an unfinished Valkey slot migration");
    }
    return true;
  }

  private firstOfLengths(count: number): number {
    const first = this.input.length();
    for (let index = 1; index < count; index++) this.input.length();
    return first;
  }

  private readAux(): void {
    const [name, value] = [this.readText(), this.readText()];
    if (name === ACTIVE_TIMES_AUX) this.activeTimes = value;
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
    if (stored !== 0n && stored !== this.crc.value) throw new DamageError("a wrong checksum for the data that ends");
  }

  private extendCrc(toPosition: number): void {
    this.crc.update(this.input.block.view, this.crcPosition, toPosition);
    this.crcPosition = toPosition;
  }
}
