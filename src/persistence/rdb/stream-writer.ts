import type { Bytes } from "../../memory/bytes.ts";
import { ListpackWriter } from "./listpack-writer.ts";
import type { RdbOutput } from "./output.ts";
import { EntryFlag, type GroupState, ID_BYTES, type StreamId, type StreamState, ZERO_ID } from "./stream-format.ts";

/** The count of nodes comes before them, so a node holds a fixed number of entries whatever their size. */
const NODE_ENTRIES = 100;
const PENDING_PER_STEP = 1024;

/** Writes a stream in the layout of version 10: `entry` once for each of `length` entries, then `finish`. */
export class StreamWriter {
  private readonly shared = new ListpackWriter();
  private readonly entries = new ListpackWriter();
  private sharedFields: Bytes[] = [];
  private firstId = ZERO_ID;
  private baseId = ZERO_ID;
  private written = 0;

  constructor(
    private readonly output: RdbOutput,
    private readonly length: number,
  ) {
    output.count(Math.ceil(length / NODE_ENTRIES));
  }

  /** The first `count` of `items` are fields and values in turn. */
  entry(id: StreamId, items: readonly Bytes[], count: number): void {
    const { entries } = this;
    if (this.written % NODE_ENTRIES === 0) this.beginNode(id, items, count);
    const isShared = this.hasSharedFields(items, count);
    entries.integer(isShared ? EntryFlag.sameFields : 0);
    entries.integer(BigInt.asIntN(64, id.ms - this.baseId.ms));
    entries.integer(BigInt.asIntN(64, id.sequence - this.baseId.sequence));
    if (!isShared) entries.integer(count / 2);
    for (let index = isShared ? 1 : 0; index < count; index += isShared ? 2 : 1) entries.string(items[index]);
    entries.integer(isShared ? 3 + count / 2 : 4 + count);
    if (++this.written % NODE_ENTRIES !== 0 && this.written < this.length) return;
    writeRawId(this.output.count(ID_BYTES), this.baseId);
    ListpackWriter.flush(this.output, this.shared, entries);
  }

  /** Yields wherever the writing may pause. */
  *finish(state: StreamState): Generator<undefined, void> {
    const { output } = this;
    output.count(this.length);
    for (const id of [state.lastId, this.firstId, state.maxDeletedId]) output.bigCount(id.ms).bigCount(id.sequence);
    output.bigCount(state.entriesAdded).count(state.groups.length);
    for (const group of state.groups) yield* writeGroup(output, group);
  }

  private beginNode(id: StreamId, items: readonly Bytes[], count: number): void {
    const { shared } = this;
    if (this.written === 0) this.firstId = id;
    this.baseId = id;
    this.sharedFields = Array.from({ length: count / 2 }, (_, pair) => items[pair * 2].copy());
    shared.integer(Math.min(NODE_ENTRIES, this.length - this.written));
    shared.integer(0);
    shared.integer(count / 2);
    for (const field of this.sharedFields) shared.string(field);
    shared.integer(0);
  }

  private hasSharedFields(items: readonly Bytes[], count: number): boolean {
    const { sharedFields } = this;
    if (sharedFields.length * 2 !== count) return false;
    for (let pair = 0; pair < sharedFields.length; pair++)
      if (!sharedFields[pair].equals(items[pair * 2])) return false;
    return true;
  }
}

const writeRawId = (output: RdbOutput, id: StreamId): RdbOutput =>
  output.uint64(id.ms, false).uint64(id.sequence, false);

function* writeGroup(output: RdbOutput, group: GroupState): Generator<undefined, void> {
  let steps = 0;
  output.count(group.name.length).raw(group.name);
  output.bigCount(group.lastId.ms).bigCount(group.lastId.sequence).bigCount(group.entriesRead);
  output.count(group.pending.length);
  for (const { id, deliveredMs, deliveryCount } of group.pending) {
    writeRawId(output, id).int64(deliveredMs).count(deliveryCount);
    if (++steps % PENDING_PER_STEP === 0) yield;
  }
  output.count(group.consumers.length);
  for (const { name, seenMs, pendingIds } of group.consumers) {
    output.count(name.length).raw(name).int64(seenMs).count(pendingIds.length);
    for (const id of pendingIds) {
      writeRawId(output, id);
      if (++steps % PENDING_PER_STEP === 0) yield;
    }
  }
}
