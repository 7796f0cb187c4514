// A stream:
//
//   node count  (base ID: 16 bytes, listpack)*  length  last ID  [first ID, highest deleted ID, entries added]
//   group count  (name, last ID, [entries read], pending entries, consumers)*
//
// A node's listpack, in which IDs are differences from the base ID:
//
//   live count, deleted count, n, n shared fields, 0
//   (flags, ms, sequence, then n values or else a count and that many fields and values, items in this entry)*
import { DamageError } from "../damage.ts";

export const ID_BYTES = 16;
export const EntryFlag = { deleted: 1, sameFields: 2 } as const;
export const UNKNOWN_ENTRIES_READ = -1n;

export interface StreamId {
  readonly ms: bigint;
  readonly sequence: bigint;
}

export interface PendingState {
  readonly id: StreamId;
  readonly deliveredMs: number;
  readonly deliveryCount: number;
}

export interface ConsumerState {
  readonly name: Buffer;
  readonly seenMs: number;
  activeMs: number;
  /** In order. */
  readonly pendingIds: StreamId[];
}

export interface GroupState {
  readonly name: Buffer;
  readonly lastId: StreamId;
  readonly entriesRead: bigint;
  /** In order. Each belongs to exactly one consumer. */
  readonly pending: PendingState[];
  readonly consumers: ConsumerState[];
}

/** All of a stream but its entries. */
export interface StreamState {
  lastId: StreamId;
  maxDeletedId: StreamId;
  entriesAdded: bigint;
  readonly groups: GroupState[];
}

export const ZERO_ID: StreamId = { ms: 0n, sequence: 0n };

export const isBefore = (a: StreamId, b: StreamId): boolean =>
  a.ms < b.ms || (a.ms === b.ms && a.sequence < b.sequence);

export const emptyStreamState = (): StreamState => ({
  lastId: ZERO_ID,
  maxDeletedId: ZERO_ID,
  entriesAdded: 0n,
  groups: [],
});

const consumersOf = (state: StreamState): ConsumerState[] => state.groups.flatMap((group) => group.consumers);

/** The auxiliary field for a stream, or undefined when a reader's default, the seen time, is right for everyone. */
export function activeTimesOf(state: StreamState): string | undefined {
  const consumers = consumersOf(state);
  if (consumers.every((consumer) => consumer.activeMs === consumer.seenMs)) return undefined;
  return consumers.map((consumer) => consumer.activeMs).join(" ");
}

export function applyActiveTimes(state: StreamState, activeTimes: string): void {
  const consumers = consumersOf(state);
  const times = activeTimes.split(" ", consumers.length + 1).map(Number);
  if (times.length !== consumers.length || !times.every(Number.isInteger)) {
    throw new DamageError("active times that do not match the stream's consumers");
  }
  consumers.forEach((consumer, index) => {
    consumer.activeMs = times[index];
  });
}
