/*
 * Gives each of a set of byte strings a small number, from 1 up. Numbers are used again.
 *
 *   record:  | number: 4 bytes | prefixed name |
 */
import { Bytes } from "../../../memory/bytes.ts";
import { type HeapOwner, NO_REF, type Ref } from "../../../memory/heap.ts";
import { prefixedSize, skipPrefixed } from "../../../memory/prefixed.ts";
import { Table } from "../../../structures/table.ts";
import type { Arena } from "./arena.ts";
import { type Column, Columns } from "./columns.ts";

export const NO_ID = 0;
const ID_BYTES = 4;

export class Names implements HeapOwner {
  /** Has a row for each name. */
  readonly columns: Columns;
  /** No name has a higher number. */
  lastId = 0;
  sizeBytes = 0;
  private readonly table: Table;
  private readonly refs: Column<Int32Array>;
  private readonly vacantIds: Column<Int32Array>;
  private vacantCount = 0;
  private readonly view = new Bytes();

  constructor(private readonly arena: Arena) {
    this.table = new Table(arena.heap, ID_BYTES);
    this.columns = new Columns(arena);
    this.refs = this.columns.add(Int32Array);
    this.vacantIds = this.columns.add(Int32Array);
    arena.register(this);
  }

  get size(): number {
    return this.table.size;
  }

  find(name: Bytes): number {
    const ref = this.table.find(name);
    return ref === NO_REF ? NO_ID : this.idAt(ref);
  }

  has(id: number): boolean {
    return this.refs.values[id] !== NO_REF;
  }

  /** Adds a name that is absent. */
  add(name: Bytes): number {
    this.columns.reserve(this.lastId + 1);
    const sizeBytes = ID_BYTES + prefixedSize(name.length);
    const ref = this.table.add(name, sizeBytes);
    const id = this.vacantCount > 0 ? this.vacantIds.values[--this.vacantCount] : ++this.lastId;
    this.arena.blockOf(ref).view.setInt32(this.arena.offsetOf(ref), id, true);
    this.refs.values[id] = ref;
    this.sizeBytes += sizeBytes;
    return id;
  }

  remove(id: number): void {
    const ref = this.refs.values[id] as Ref;
    const sizeBytes = this.sizeOf(ref);
    this.table.remove(this.nameOf(id), ref, sizeBytes);
    this.refs.values[id] = NO_REF;
    this.vacantIds.values[this.vacantCount++] = id;
    this.sizeBytes -= sizeBytes;
  }

  /** Without `into`, a view that the next call reuses. */
  nameOf(id: number, into = this.view): Bytes {
    return this.table.keyOf(this.refs.values[id] as Ref, into);
  }

  /** Loads the names that are about to be read, so that their cache misses overlap. It overwrites `ids`. */
  warm(ids: Int32Array, count: number): void {
    const refs = this.refs.values;
    for (let at = 0; at < count; at++) ids[at] = refs[ids[at]];
    this.arena.heap.touchAll(ids, 0, count);
  }

  relocateFrom(cursor: number): number {
    return this.table.relocateFrom(cursor, this.sizeOf, (_, moved) => {
      this.refs.values[this.idAt(moved)] = moved;
    });
  }

  private idAt(ref: Ref): number {
    return this.arena.blockOf(ref).view.getInt32(this.arena.offsetOf(ref), true);
  }

  private readonly sizeOf = (ref: Ref): number => {
    const offset = this.arena.offsetOf(ref);
    return skipPrefixed(this.arena.blockOf(ref), offset + ID_BYTES) - offset;
  };
}
