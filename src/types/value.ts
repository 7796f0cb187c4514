import type { Bytes } from "../memory/bytes.ts";
import type { Memory } from "../memory/memory.ts";
import type { Table } from "../structures/table.ts";

/** The most that a cell holds inside its entry. */
export const MAX_PACKED_BYTES = 0xffff;

/** A value with memory of its own. It refers to no key or database, so it moves between them freely. */
export interface LargeValue {
  readonly sizeBytes: number;
  /** The table of its members, if it has one, for look-ahead. */
  readonly members: Table | undefined;
  /** An independent copy, made at memory speed and counted in `memory`. */
  clone(memory: Memory): LargeValue;
  /** Takes it off the engine's books, in constant time. It stays readable. */
  release(): void;
}

/** Where a value lives: packed inside its key's entry, or in a `LargeValue`. A type sees nothing else of the keyspace. */
export interface Cell {
  readonly memory: Memory;
  readonly nowMs: number;
  /** A part of the value whose deadline is before this has expired. Nothing has while a log is replayed. */
  readonly expiredBeforeMs: number;
  /** The packed bytes, empty for a new value. The view follows the entry when it moves; its `block` and `start` do not. */
  readonly packed: Bytes;
  readonly large: LargeValue | undefined;
  /** One bit for a type that has two packed layouts. False for a new value. */
  variant: boolean;
  /** Sets the packed length, dropping any large value. Leading bytes stay; new ones are unspecified. */
  resize(length: number): void;
  /** Replaces `removed` packed bytes at `index` by `inserted` unspecified ones. Returns their offset in `packed.block`. */
  splice(index: number, removed: number, inserted: number): number;
  /** Drops what the cell held, and holds `value` instead. */
  setLarge(value: LargeValue): void;
  /** Has active expiry look at the value once this time has passed. */
  noteDeadline(deadlineMs: number): void;
  /** Reports an actual change. Without it nothing is logged, replicated or announced, and a new key is dropped. */
  changed(): void;
}

/** A reused, typed face of a cell. It keeps no state between uses, since two views may share one value. */
export interface View {
  readonly cell: Cell;
}

export enum TypeId {
  string,
  list,
  set,
  zset,
  hash,
  stream,
  bloom,
}

interface ValueTypeDeclaration<V extends View> {
  id: TypeId;
  /** As TYPE gives it. */
  name: string;
  createView(cell: Cell): V;
  /** As OBJECT ENCODING gives it. */
  encoding(view: V): string;
  /** For a type whose key is dropped when the value is empty. */
  isEmpty?(view: V): boolean;
}

/** Every declared type, by its id. */
export const VALUE_TYPES: ValueType[] = [];

export class ValueType<V extends View = View> {
  readonly id: TypeId;
  readonly name: string;
  readonly createView: (cell: Cell) => V;
  readonly encoding: (view: View) => string;
  readonly isEmpty: ((view: View) => boolean) | undefined;

  constructor(declaration: ValueTypeDeclaration<V>) {
    const erased: ValueTypeDeclaration<View> = declaration;
    this.id = declaration.id;
    this.name = declaration.name;
    this.createView = declaration.createView;
    this.encoding = erased.encoding;
    this.isEmpty = erased.isEmpty;
    VALUE_TYPES[this.id] = this;
  }
}
