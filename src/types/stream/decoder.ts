import { Bytes } from "../../memory/bytes.ts";
import type { Int64 } from "../../memory/integers.ts";
import { Args } from "../../protocol/args.ts";
import { DamageError } from "../../rdb/damage.ts";
import { RdbType } from "../../rdb/format.ts";
import type { RdbInput, Step } from "../../rdb/input.ts";
import { Item } from "../../rdb/item.ts";
import type { Reading } from "../../rdb/module-format.ts";
import { ListpackReader } from "../../rdb/packed.ts";
import type { StreamBuilder } from "./builder.ts";
import { ID_BYTES, StreamId } from "./id.ts";
import { addDistance, EntryFlag, readRawId } from "./rdb-format.ts";

type Steps = Reading<void>;

/** Each item of an entry takes a view on V8's heap. No command can make a larger entry. */
const MAX_ENTRY_ITEMS = 8 * 1024 * 1024;

/** Reads a count, then takes the steps of that many parts. */
function* eachOf(input: RdbInput, stepsOfPart: () => Iterable<Step>): Steps {
  let left = 0;
  yield () => {
    left = input.length();
  };
  for (; left > 0; left--) yield* stepsOfPart();
}

const each = (input: RdbInput, step: Step): Steps => eachOf(input, () => [step]);

/** Returns what takes the consumers' active times, which follow the stream in a payload. */
export function* readStream(input: RdbInput, type: number, builder: StreamBuilder): Reading<(note?: string) => void> {
  const nodes = new NodeReader(builder);
  const [name, packed, id] = [new Item(), new Item(), new StreamId()];
  const readId = (): StreamId => new StreamId().set(input.bigLength(), input.bigLength());
  const readPendingId = (): StreamId => readRawId(input.block, input.take(ID_BYTES), id);
  const isOldest = type === RdbType.stream1;

  function* readConsumer(): Steps {
    yield () => {
      input.string(name);
      const seenMs = input.int64();
      builder.consumer(name.bytes(), seenMs, type >= RdbType.stream3 ? input.int64() : seenMs);
    };
    yield* each(input, () => builder.ownedEntry(readPendingId()));
  }

  function* readGroup(): Steps {
    yield () => {
      input.string(name);
      builder.group(name.bytes(), readId(), isOldest ? undefined : Number(BigInt.asIntN(64, input.bigLength())));
    };
    yield* each(input, () => builder.pendingEntry(readPendingId(), input.int64(), input.length()));
    yield* eachOf(input, readConsumer);
    if (type >= RdbType.stream5) yield* each(input, () => builder.releasedEntry(readPendingId()));
  }

  function* readProducers(): Steps {
    yield () => builder.producers(input.length(), input.length());
    yield* eachOf(input, function* () {
      let producer = new Bytes();
      yield () => {
        producer = input.string(name).bytes().copy();
      };
      yield* each(input, () => builder.message(producer, input.string(name).bytes(), readId()));
    });
    yield () => builder.messageCounts(input.length(), input.length());
  }

  yield* each(input, () => nodes.read(input.string(name).bytes(), input.string(packed).bytes()));
  yield () => {
    const length = input.length();
    const lastId = readId();
    // The oldest format's length is not checked: Redis 5 could miscount after XDEL.
    if (isOldest) return builder.counters(lastId, new StreamId(), nodes.entryCount);
    if (length !== nodes.entryCount) throw new DamageError("a stream with a wrong length");
    // The first ID is known from the entries.
    readId();
    builder.counters(lastId, readId(), input.length());
  };
  yield* eachOf(input, readGroup);
  if (type >= RdbType.stream4) yield* readProducers();
  return (note) => builder.end(note);
}

class NodeReader {
  entryCount = 0;
  private readonly listpack = new ListpackReader();
  private readonly scalar = new Item();
  private readonly sharedFields: Item[] = [];
  private readonly ownItems: Item[] = [];
  private readonly entryItems = new Args([], 0, 0);
  private readonly baseId = new StreamId();
  private readonly id = new StreamId();

  constructor(private readonly builder: StreamBuilder) {}

  read(base: Bytes, packed: Bytes): void {
    if (base.length !== ID_BYTES) throw new DamageError("a stream with a damaged node ID");
    readRawId(base.block, base.start, this.baseId);
    this.listpack.open(packed);
    // The split between live and deleted entries is recounted from the flags.
    const entryCount = this.count() + this.count();
    const sharedCount = this.count();
    this.readItems(this.sharedFields, sharedCount);
    if (this.count() !== 0) throw this.listpack.damage();
    for (let left = entryCount; left > 0; left--) this.readEntry(sharedCount);
    if (this.listpack.next(this.scalar)) throw this.listpack.damage();
  }

  private readEntry(sharedCount: number): void {
    const { baseId, entryItems, ownItems } = this;
    const flags = this.count();
    this.id.set(addDistance(baseId.ms, this.integer()), addDistance(baseId.sequence, this.integer()));
    const isShared = (flags & EntryFlag.sameFields) !== 0;
    const pairs = isShared ? sharedCount : this.count();
    this.readItems(ownItems, isShared ? pairs : pairs * 2);
    this.count();
    if (flags & EntryFlag.deleted) return;
    if (pairs === 0) throw new DamageError("a stream entry that has no fields");
    for (let pair = 0; pair < pairs; pair++) {
      entryItems.items[pair * 2] = (isShared ? this.sharedFields[pair] : ownItems[pair * 2]).bytes();
      entryItems.items[pair * 2 + 1] = ownItems[isShared ? pair : pair * 2 + 1].bytes();
    }
    entryItems.count = pairs * 2;
    this.entryCount++;
    this.builder.entry(this.id, entryItems);
  }

  private readItems(items: Item[], count: number): void {
    if (count > MAX_ENTRY_ITEMS) throw new DamageError("a stream entry with too many fields");
    for (let index = 0; index < count; index++) {
      items[index] ??= new Item();
      this.listpack.expect(items[index]);
    }
  }

  private count(): number {
    const count = this.integer();
    if (typeof count !== "number" || count < 0) throw this.listpack.damage();
    return count;
  }

  private integer(): Int64 {
    const value = this.listpack.expect(this.scalar).int64();
    if (value === undefined) throw this.listpack.damage();
    return value;
  }
}
