import type { Bytes } from "../../memory/bytes.ts";
import type { Int64 } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import type { ModuleValue } from "../../rdb/module-format.ts";
import type { StreamId } from "../../types/stream/id.ts";

export const UNKNOWN = -1;

export type CollectionKind = "list" | "set" | "zset" | "hash";

/** Receives a stream's parts in this order. Every argument is valid only during the call. */
export interface StreamSink {
  /** `items` are fields and values in turn. */
  entry(id: StreamId, items: Args): void;
  counters(lastId: StreamId, maxDeletedId: StreamId, entriesAdded: number): void;
  /** The oldest format has no `entriesRead`. The group's pending entries and consumers follow. */
  group(name: Bytes, lastId: StreamId, entriesRead: number | undefined): void;
  pendingEntry(id: StreamId, deliveredMs: number, deliveryCount: number): void;
  /** The IDs of the consumer's pending entries follow. */
  consumer(name: Bytes, seenMs: number, activeMs: number): void;
  ownedEntry(id: StreamId): void;
  /** `activeTimes` is the auxiliary field that came with the stream. */
  end(activeTimes: string | undefined): void;
}

/**
 * Receives one value: a string, a module's value, or a collection's elements between `begin` and `end`.
 * Every `Bytes` is valid only during the call. A method refuses its input by throwing a `DamageError`.
 */
export interface ValueSink {
  string(value: Bytes): void;
  /** Whether values of this module type can be stored. */
  knowsModule(name: string): boolean;
  module(value: ModuleValue): void;
  begin(kind: CollectionKind): void;
  listItem(item: Bytes): void;
  setMember(member: Bytes): void;
  scoredMember(member: Bytes, score: number): void;
  hashField(field: Bytes, value: Bytes, deadlineMs: number): void;
  /** In place of `begin`. */
  beginStream(): StreamSink;
  end(): void;
}

/** Valid until the key's value has been delivered. */
export interface KeyRecord {
  key: Bytes;
  deadlineMs: Int64;
  idleSeconds: number;
  frequency: number;
}

/** Receives a whole file. */
export interface RdbSink extends ValueSink {
  aux(name: string, value: string): void;
  library(source: string): void;
  database(index: number): void;
  /** A claim that nothing has checked. */
  databaseSize(keyCount: number): void;
  /** The key's value follows. */
  key(record: KeyRecord): void;
  /** The value goes on in a new chunk. Other work may have run since the last. */
  resume(): void;
  /** The file has ended, and its checksum is right. */
  complete(): void;
}
