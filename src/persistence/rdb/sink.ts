import type { Bytes } from "../../memory/bytes.ts";
import type { Int64 } from "../../memory/integers.ts";
import type { ModuleValue } from "./module-format.ts";
import type { StreamId, StreamState } from "./stream-format.ts";

export const UNKNOWN = -1;

export type CollectionKind = "list" | "set" | "zset" | "hash" | "stream";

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
  /** Entries come in order. The first `count` of `items` are fields and values in turn. */
  streamEntry(id: StreamId, items: readonly Bytes[], count: number): void;
  streamState(state: StreamState): void;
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
}
