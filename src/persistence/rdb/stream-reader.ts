import type { Bytes } from "../../memory/bytes.ts";
import { DamageError } from "../damage.ts";
import { RdbType } from "./format.ts";
import type { RdbInput, Step } from "./input.ts";
import { Item } from "./item.ts";
import { ListpackReader } from "./packed.ts";
import type { ValueSink } from "./sink.ts";
import {
  EntryFlag,
  type GroupState,
  ID_BYTES,
  isBefore,
  type StreamId,
  type StreamState,
  UNKNOWN_ENTRIES_READ,
  ZERO_ID,
} from "./stream-format.ts";

type Steps<T = undefined> = Generator<Step, T>;

const damaged = (what: string): DamageError => new DamageError(`a stream with ${what}`);

/** Runs `read` as one step, and gives its result. */
function* stepOf<T>(read: () => T): Steps<T> {
  let result: T | undefined;
  yield () => {
    result = read();
  };
  return result as T;
}

/** Reads a count, then runs `step` that many times. */
function* repeated(input: RdbInput, step: Step): Steps {
  for (let left = yield* stepOf(() => input.length()); left > 0; left--) yield step;
}

const readId = (input: RdbInput): StreamId => ({ ms: input.bigLength(), sequence: input.bigLength() });
const idAt = (view: DataView, at: number): StreamId => ({
  ms: view.getBigUint64(at),
  sequence: view.getBigUint64(at + 8),
});
const readRawId = (input: RdbInput): StreamId => idAt(input.block.view, input.take(ID_BYTES));
const keyOf = (id: StreamId): string => `${id.ms}-${id.sequence}`;

/** Delivers a stream's entries to the sink, and fills in `state` with the rest. */
export function* readStream(input: RdbInput, type: number, sink: ValueSink, state: StreamState): Steps {
  const nodes = new NodeReader(sink);
  const [name, packed] = [new Item(), new Item()];
  yield* repeated(input, () => nodes.read(input.string(name).bytes(), input.string(packed).bytes()));
  yield () => {
    const length = input.length();
    state.lastId = readId(input);
    state.entriesAdded = BigInt(nodes.entryCount);
    if (type !== RdbType.stream1) {
      readId(input);
      state.maxDeletedId = readId(input);
      state.entriesAdded = input.bigLength();
      // Redis 5 and 6 could miscount after XDEL.
      if (length !== nodes.entryCount) throw damaged("a wrong length");
    }
    if (isBefore(state.lastId, nodes.lastId)) throw damaged("entries after its last ID");
  };
  for (let left = yield* stepOf(() => input.length()); left > 0; left--) {
    const group = yield* stepOf((): GroupState => {
      input.string(name);
      const lastId = readId(input);
      const entriesRead =
        type === RdbType.stream1 ? nodes.estimateEntriesRead(lastId, state) : BigInt.asIntN(64, input.bigLength());
      return { name: name.buffer(), lastId, entriesRead, pending: [], consumers: [] };
    });
    yield* readGroupMembers(input, type, group, name);
    state.groups.push(group);
  }
  if (hasRepeatedName(state.groups)) throw damaged("two groups of one name");
}

function* readGroupMembers(input: RdbInput, type: number, group: GroupState, name: Item): Steps {
  const unowned = new Set<string>();
  yield* repeated(input, () => {
    const entry = { id: readRawId(input), deliveredMs: input.int64(), deliveryCount: input.length() };
    const previous = group.pending.at(-1);
    if (previous && !isBefore(previous.id, entry.id)) throw damaged("pending entries out of order");
    group.pending.push(entry);
    unowned.add(keyOf(entry.id));
  });
  for (let left = yield* stepOf(() => input.length()); left > 0; left--) {
    const pendingIds: StreamId[] = [];
    yield () => {
      input.string(name);
      const seenMs = input.int64();
      const activeMs = type === RdbType.stream3 ? input.int64() : seenMs;
      group.consumers.push({ name: name.buffer(), seenMs, activeMs, pendingIds });
    };
    yield* repeated(input, () => {
      const id = readRawId(input);
      if (!unowned.delete(keyOf(id))) throw damaged("a consumer's entry that is not pending");
      pendingIds.push(id);
    });
  }
  if (unowned.size > 0) throw damaged("a pending entry that has no consumer");
  if (hasRepeatedName(group.consumers)) throw damaged("two consumers of one name");
}

function hasRepeatedName(named: readonly { name: Buffer }[]): boolean {
  return new Set(named.map(({ name }) => name.toString("latin1"))).size < named.length;
}

class NodeReader {
  entryCount = 0;
  lastId = ZERO_ID;
  private firstId = ZERO_ID;
  private readonly listpack = new ListpackReader();
  private readonly scalar = new Item();
  private readonly sharedFields: Item[] = [];
  private readonly ownItems: Item[] = [];
  private readonly entryItems: Bytes[] = [];

  constructor(private readonly sink: ValueSink) {}

  read(base: Bytes, packed: Bytes): void {
    if (base.length !== ID_BYTES) throw damaged("a damaged node ID");
    const baseId = idAt(base.block.view, base.start);
    this.listpack.open(packed);
    // The split between live and deleted entries is recounted from the flags.
    const entryCount = this.count() + this.count();
    const sharedCount = this.count();
    this.readItems(this.sharedFields, sharedCount);
    if (this.count() !== 0) throw this.listpack.damage();
    for (let left = entryCount; left > 0; left--) this.readEntry(baseId, sharedCount);
    if (this.listpack.next(this.scalar)) throw this.listpack.damage();
  }

  /** The oldest format has no count of a group's reads. It is known only at the ends of the stream. */
  estimateEntriesRead(groupId: StreamId, state: StreamState): bigint {
    if (this.entryCount === 0) return 0n;
    if (!isBefore(groupId, state.lastId)) {
      return isBefore(state.lastId, groupId) ? UNKNOWN_ENTRIES_READ : state.entriesAdded;
    }
    if (isBefore(groupId, this.firstId)) return 0n;
    return isBefore(this.firstId, groupId) ? UNKNOWN_ENTRIES_READ : 1n;
  }

  private readEntry(baseId: StreamId, sharedCount: number): void {
    const { entryItems, ownItems } = this;
    const flags = this.count();
    const id = { ms: this.added(baseId.ms), sequence: this.added(baseId.sequence) };
    const isShared = (flags & EntryFlag.sameFields) !== 0;
    const pairs = isShared ? sharedCount : this.count();
    this.readItems(ownItems, isShared ? pairs : pairs * 2);
    this.count();
    if (flags & EntryFlag.deleted) return;
    if (pairs === 0) throw damaged("an entry that has no fields");
    if (!isBefore(this.lastId, id)) throw damaged("entries out of order");
    for (let pair = 0; pair < pairs; pair++) {
      entryItems[pair * 2] = (isShared ? this.sharedFields[pair] : ownItems[pair * 2]).bytes();
      entryItems[pair * 2 + 1] = ownItems[isShared ? pair : pair * 2 + 1].bytes();
    }
    if (this.entryCount++ === 0) this.firstId = id;
    this.lastId = id;
    this.sink.streamEntry(id, entryItems, pairs * 2);
  }

  private readItems(items: Item[], count: number): void {
    for (let index = 0; index < count; index++) {
      items[index] ??= new Item();
      this.listpack.expect(items[index]);
    }
  }

  private count(): number {
    const count = this.listpack.expect(this.scalar).number();
    if (!Number.isInteger(count) || count < 0) throw this.listpack.damage();
    return count;
  }

  private added(base: bigint): bigint {
    const difference = this.listpack.expect(this.scalar).int64();
    if (difference === undefined) throw this.listpack.damage();
    return BigInt.asUintN(64, base + BigInt(difference));
  }
}
