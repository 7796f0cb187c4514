import { NO_DEADLINE } from "../../keyspace/layout.ts";
import { DamageError } from "../../rdb/damage.ts";
import { RdbType, VALKEY_TIMED_HASH, VALKEY_VERSION } from "../../rdb/format.ts";
import type { RdbInput, Step } from "../../rdb/input.ts";
import { Item } from "../../rdb/item.ts";
import { readModuleValue } from "../../rdb/module-format.ts";
import { IntsetReader, ListpackReader, type PackedReader, ZiplistReader, ZipmapReader } from "../../rdb/packed.ts";
import type { CollectionKind, StreamSink, ValueSink } from "./sink.ts";
import { readStream } from "./stream-reader.ts";

const PLAIN_NODE = 1;
const PACKED_NODE = 2;
const MAX_FIELD_DEADLINE_MS = 2 ** 48 - 1;
/** In place of the length of a score's text. */
const SPECIAL_SCORES: Record<number, number | undefined> = { 253: Number.NaN, 254: Infinity, 255: -Infinity };

/** How one value type is laid out: a part is an element, or a packed run of elements. */
interface Layout {
  readonly kind: CollectionKind;
  /** Whether a count of parts comes first. Otherwise there is one. */
  readonly isCounted: boolean;
  /** Whether the earliest deadline of the fields comes before all else. */
  readonly hasEarliestDeadline: boolean;
  readonly readPart: Step;
}

/** Reads one value of any type, in steps whose size does not depend on the number of its elements. */
export class ValueReader {
  private readonly first = new Item();
  private readonly second = new Item();
  private readonly third = new Item();
  private readonly packed = new Item();
  private readonly layouts: (Layout | undefined)[];
  private layout: Layout | undefined;
  private partsLeft = 0;
  private earliestDeadlineMs = 0;
  /** Streams and module values have too many kinds of part for a layout, and come as a series of steps. */
  private steps: Iterator<Step, undefined> | undefined;
  private nextStep: Step | undefined;
  private stream: StreamSink | undefined;

  constructor(
    private readonly input: RdbInput,
    private readonly sink: ValueSink,
    version: number,
  ) {
    this.layouts = this.commonLayouts();
    if (version !== VALKEY_VERSION) this.addRedisTimedHashes();
    else this.layouts[VALKEY_TIMED_HASH] = counted("hash", () => this.readValkeyField());
  }

  /** Whether `step` has more to read. */
  get isReading(): boolean {
    return this.partsLeft > 0 || this.nextStep !== undefined;
  }

  /** The first step of a value. `announce` is called once that step cannot run out of input. */
  begin(type: number, announce?: () => void): void {
    const { input, sink } = this;
    const layout = this.layouts[type];
    this.layout = layout;
    if (type === RdbType.string) {
      input.string(this.first);
      announce?.();
      sink.string(this.first.bytes());
    } else if (layout !== undefined) {
      if (layout.hasEarliestDeadline) this.earliestDeadlineMs = input.int64();
      this.partsLeft = layout.isCounted ? input.length() : 1;
      announce?.();
      sink.begin(layout.kind);
    } else if (type === RdbType.stream1 || type === RdbType.stream2 || type === RdbType.stream3) {
      announce?.();
      this.stream = sink.beginStream();
      this.follow(readStream(input, type, this.stream));
    } else if (type === RdbType.module) {
      announce?.();
      this.follow(readModuleValue(input, sink));
    } else throw new DamageError(`an unknown value type ${type}`);
  }

  step(): void {
    if (this.layout !== undefined) {
      this.layout.readPart();
      this.partsLeft--;
    } else {
      this.nextStep?.();
      this.nextStep = this.steps?.next().value;
    }
  }

  /** Completes a value that has been read. `activeTimes` is the auxiliary field that goes with a stream. */
  finish(activeTimes: string | undefined): void {
    if (this.stream !== undefined) {
      this.stream.end(activeTimes);
      this.stream = undefined;
      this.sink.end();
    } else if (this.layout !== undefined) this.sink.end();
  }

  private follow(steps: Iterator<Step, undefined>): void {
    this.steps = steps;
    this.nextStep = steps.next().value;
  }

  private commonLayouts(): (Layout | undefined)[] {
    const { input, sink, first, second } = this;
    const [listpack, ziplist] = [new ListpackReader(), new ZiplistReader()];
    const [intset, zipmap] = [new IntsetReader(), new ZipmapReader()];
    const layouts = new Array<Layout | undefined>(256).fill(undefined);
    layouts[RdbType.list] = counted("list", () => sink.listItem(input.string(first).bytes()));
    layouts[RdbType.listZiplist] = single("list", () => this.readPackedList(ziplist));
    layouts[RdbType.listZiplists] = counted("list", () => this.readPackedList(ziplist));
    layouts[RdbType.listListpacks] = counted("list", () => this.readListNode(listpack));
    layouts[RdbType.set] = counted("set", () => sink.setMember(input.string(first).bytes()));
    layouts[RdbType.setIntset] = single("set", () => this.readPackedSet(intset));
    layouts[RdbType.setListpack] = single("set", () => this.readPackedSet(listpack));
    layouts[RdbType.zsetText] = counted("zset", () => this.addScored(input.string(first), this.readTextScore()));
    layouts[RdbType.zset] = counted("zset", () => this.addScored(input.string(first), input.double()));
    layouts[RdbType.zsetZiplist] = single("zset", () => this.readPackedZset(ziplist));
    layouts[RdbType.zsetListpack] = single("zset", () => this.readPackedZset(listpack));
    layouts[RdbType.hash] = counted("hash", () => {
      sink.hashField(input.string(first).bytes(), input.string(second).bytes(), NO_DEADLINE);
    });
    layouts[RdbType.hashZipmap] = single("hash", () => this.readPackedHash(zipmap, false));
    layouts[RdbType.hashZiplist] = single("hash", () => this.readPackedHash(ziplist, false));
    layouts[RdbType.hashListpack] = single("hash", () => this.readPackedHash(listpack, false));
    return layouts;
  }

  private addRedisTimedHashes(): void {
    const { layouts } = this;
    const listpack = new ListpackReader();
    const packed = single("hash", () => this.readPackedHash(listpack, true));
    const relative = counted("hash", () => this.readTimedField(this.earliestDeadlineMs - 1));
    layouts[RdbType.candidateTimedHash] = counted("hash", () => this.readTimedField(0));
    layouts[RdbType.candidateTimedHashListpack] = packed;
    layouts[RdbType.timedHash] = { ...relative, hasEarliestDeadline: true };
    layouts[RdbType.timedHashListpack] = { ...packed, hasEarliestDeadline: true };
  }

  private open(reader: PackedReader): void {
    reader.open(this.input.string(this.packed).bytes());
  }

  private readListNode(listpack: ListpackReader): void {
    const container = this.input.length();
    if (container === PACKED_NODE) this.readPackedList(listpack);
    else if (container === PLAIN_NODE) this.sink.listItem(this.input.string(this.first).bytes());
    else throw new DamageError(`an unknown kind of list node ${container}`);
  }

  private readPackedList(reader: PackedReader): void {
    for (this.open(reader); reader.next(this.first); ) this.sink.listItem(this.first.bytes());
  }

  private readPackedSet(reader: PackedReader): void {
    for (this.open(reader); reader.next(this.first); ) this.sink.setMember(this.first.bytes());
  }

  private readPackedZset(reader: PackedReader): void {
    for (this.open(reader); reader.next(this.first); ) this.addScored(this.first, reader.expect(this.second).number());
  }

  private readPackedHash(reader: PackedReader, hasDeadlines: boolean): void {
    for (this.open(reader); reader.next(this.first); ) {
      reader.expect(this.second);
      const deadlineMs = hasDeadlines ? reader.expect(this.third).number() : 0;
      this.addField(deadlineMs === 0 ? NO_DEADLINE : deadlineMs);
    }
  }

  private readTimedField(baseMs: number): void {
    const distanceMs = this.input.length();
    this.input.string(this.first);
    this.input.string(this.second);
    this.addField(distanceMs === 0 ? NO_DEADLINE : Math.max(1, baseMs + distanceMs));
  }

  private readValkeyField(): void {
    this.input.string(this.first);
    this.input.string(this.second);
    const deadlineMs = this.input.int64();
    this.addField(deadlineMs === -1 ? NO_DEADLINE : Math.min(Math.max(1, deadlineMs), MAX_FIELD_DEADLINE_MS));
  }

  private addField(deadlineMs: number): void {
    if (!(Number.isInteger(deadlineMs) && deadlineMs >= NO_DEADLINE && deadlineMs <= MAX_FIELD_DEADLINE_MS)) {
      throw new DamageError("a hash field with an impossible deadline");
    }
    this.sink.hashField(this.first.bytes(), this.second.bytes(), deadlineMs);
  }

  private readTextScore(): number {
    const length = this.input.byte();
    const special = SPECIAL_SCORES[length];
    if (special !== undefined) return special;
    this.second.pointAt(this.input.block, this.input.take(length), length);
    return this.second.number();
  }

  private addScored(member: Item, score: number): void {
    if (Number.isNaN(score)) throw new DamageError("a score that is not a number");
    this.sink.scoredMember(member.bytes(), score);
  }
}

function counted(kind: CollectionKind, readPart: Step): Layout {
  return { kind, isCounted: true, hasEarliestDeadline: false, readPart };
}

function single(kind: CollectionKind, readPart: Step): Layout {
  return { kind, isCounted: false, hasEarliestDeadline: false, readPart };
}
