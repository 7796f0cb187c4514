import type { Bytes } from "../memory/bytes.ts";
import type { Heap } from "../memory/heap.ts";
import type { Memory } from "../memory/memory.ts";
import type { Prefetcher } from "../memory/prefetcher.ts";
import type { Table } from "../structures/table.ts";
import type { Annexed } from "./annexed.ts";
import type { Codec } from "./codec.ts";

/** The most that a cell holds inside its entry. */
export const MAX_PACKED_BYTES = 0xfffe;

/** A value with memory of its own. It refers to no key or database, so it moves between them freely. */
export interface LargeValue {
  readonly sizeBytes: number;
  /** The table of its members, if it has one, for look-ahead. */
  readonly members?: Table | undefined;
  /** For look-ahead: has what most commands read of it loaded. */
  prefetch?(loads: Prefetcher): void;
  /** An independent copy, counted in `memory`. For a snapshot, its heap shares each page until that changes. */
  clone(memory: Memory): LargeValue;
  /** Gives its memory back, without visiting its members. It stays readable until the command ends. */
  release(): void;
}

/** Where a value lives: packed inside its key's entry, or in a `LargeValue`. A type sees nothing else of the keyspace. */
export interface Cell {
  readonly memory: Memory;
  readonly nowMs: number;
  /** A part of the value whose deadline is before this has expired. Nothing has while an AOF is replayed. */
  readonly expiredBeforeMs: number;
  /** The packed bytes, empty for a new value. The view follows the entry when it moves; its `block` and `start` do not. */
  readonly packed: Bytes;
  readonly large: LargeValue | undefined;
  /** The heap that the database's `Annexed` values share. */
  readonly annex: Heap;
  /** One bit for a type that has two packed layouts. False for a new value. */
  variant: boolean;
  /** Sets the packed length, dropping any large value. Leading bytes stay; new ones are unspecified. */
  resize(length: number): void;
  /** Replaces `removed` packed bytes at `index` by `inserted` unspecified ones. Returns their offset in `packed.block`. */
  splice(index: number, removed: number, inserted: number): number;
  /** Drops what the cell held, and holds `value` instead. */
  setLarge(value: LargeValue): void;
  /** Has `Annexed.moveOut` called when the command is done with the key. */
  outgrow(): void;
  /** Has active expiry look at the value once this time has passed. */
  noteDeadline(deadlineMs: number): void;
  /** Reports an actual change. Without it nothing is logged, replicated or announced, and a new key is dropped. */
  changed(): void;
  /** As `changed`, for a part that notifications name. */
  partChanged(name: Bytes): void;
}

/** A reused, typed face of a cell. It keeps no state between uses, since two views may share one value. */
export interface View {
  readonly cell: Cell;
}

/** Takes in a value for DEBUG DIGEST. What has an order is chained, and what has none is XORed in. */
export interface Digest {
  chain(data: Bytes | string): this;
  xor(data: Bytes | string): this;
  /** XORs in the digest of one element that has several fields. */
  xorPart(fill: (part: Digest) => unknown): this;
}

/** The parts of a value that have deadlines of their own, such as a hash's fields. A part is a number of the type's choice. */
export interface ExpiringParts<Part extends number = number> {
  /** No part's deadline is before this. */
  readonly earliestDeadlineMs: number;
  /** Appends parts with deadlines before `nowMs`. It may stop after looking at `limit`, and returns how many it looked at. */
  takeExpired(nowMs: number, limit: number, expired: Part[]): number;
  nameAt(part: Part): Bytes;
  removeAll(parts: readonly Part[]): void;
  /** Has active expiry come back for the next part, if any still has a deadline. */
  noteEarliestDeadline(): void;
}

export interface PartExpiry<V extends View> {
  /** Deletes parts by name, on a replica and in the AOF. */
  readonly command: string;
  readonly event: string;
  /** It is asked only while the cell's variant bit is set. */
  partsOf(view: V): ExpiringParts;
}

interface ValueTypeDeclaration<V extends View> {
  /** As TYPE gives it. */
  name: string;
  createView(cell: Cell): V;
  codec: Codec<V>;
  /** The letter of its events in notify-keyspace-events. The default is that of modules. */
  eventClass?: string;
  /** Those of its own events that are in the class "g" instead. */
  genericEvents?: readonly string[];
  /** As OBJECT ENCODING gives it. The default is "raw". */
  encoding?(view: V): string;
  /** Its elements, or a string's bytes, for the histograms of key sizes. */
  size?(view: V): number;
  /** For a type whose key is dropped when the value is empty. */
  isEmpty?(view: V): boolean;
  /** Redis's number for the type, which a digest starts with. The default is that of modules. */
  digestCode?: number;
  /** The default takes in what the codec writes, which is right if equal values are written alike. */
  digest?(view: V, digest: Digest): void;
  partExpiry?: PartExpiry<V>;
  /** For a type whose packed bytes may lead to allocations in `cell.annex`. */
  annexed?: Annexed;
  /** For a type whose values name other keys: it has come from `oldKey`, or without that is a copy or from another database. */
  moved?(view: V, oldKey: Bytes | undefined): void;
}

/** An entry has five bits for its type. */
const MAX_TYPES = 32;
const MODULE_DIGEST_CODE = 5;

/** The types that this process has loaded, by id. Ids are never saved. */
export const VALUE_TYPES: ValueType[] = [];

/** All that the engine knows of a type. A `Feature` lists the types that it brings. */
export class ValueType<V extends View = View> {
  readonly id = VALUE_TYPES.length;
  readonly name: string;
  readonly createView: (cell: Cell) => V;
  readonly codec: Codec;
  readonly eventClass: string;
  readonly genericEvents: readonly string[];
  readonly encoding: (view: View) => string;
  readonly size: ((view: View) => number) | undefined;
  readonly isEmpty: ((view: View) => boolean) | undefined;
  readonly digestCode: number;
  readonly digest: ((view: View, digest: Digest) => void) | undefined;
  readonly partExpiry: PartExpiry<View> | undefined;
  readonly annexed: Annexed | undefined;
  readonly moved: ((view: View, oldKey: Bytes | undefined) => void) | undefined;

  constructor(declaration: ValueTypeDeclaration<V>) {
    if (this.id === MAX_TYPES) throw new Error(`there is no room for the type ${declaration.name}`);
    const erased: ValueTypeDeclaration<View> = declaration;
    this.name = declaration.name;
    this.createView = declaration.createView;
    this.codec = erased.codec;
    this.eventClass = declaration.eventClass ?? "d";
    this.genericEvents = declaration.genericEvents ?? [];
    this.encoding = erased.encoding ?? (() => "raw");
    this.size = erased.size;
    this.isEmpty = erased.isEmpty;
    this.digestCode = declaration.digestCode ?? MODULE_DIGEST_CODE;
    this.digest = erased.digest;
    this.partExpiry = erased.partExpiry;
    this.annexed = declaration.annexed;
    this.moved = erased.moved;
    VALUE_TYPES.push(this);
  }
}
