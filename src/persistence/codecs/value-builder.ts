import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Block } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { DamageError, printable } from "../../rdb/damage.ts";
import type { ModuleValue } from "../../rdb/module-format.ts";
import { Bloom } from "../../types/bloom/bloom.ts";
import { bloomFromFields } from "../../types/bloom/module-fields.ts";
import { Hash, type HashValue, NEVER, packHashField } from "../../types/hash.ts";
import { List, type ListValue } from "../../types/list/list.ts";
import { LIST_HEADER, packListItem } from "../../types/list/packed.ts";
import { MEMBERS_HEADER, NOWHERE } from "../../types/members/members.ts";
import { Packing } from "../../types/packing.ts";
import { packSetMember, SetType, type SetValue } from "../../types/set.ts";
import { Stream } from "../../types/stream/index.ts";
import { Str } from "../../types/string.ts";
import { MAX_PACKED_BYTES, type ValueType, type View } from "../../types/value.ts";
import { packScoredMember, ZSET_HEADER } from "../../types/zset/packed.ts";
import { Outcome, ZSet, type ZSetValue } from "../../types/zset/zset.ts";
import type { CollectionKind, StreamSink, ValueSink } from "../rdb/sink.ts";
import { StreamBuilder } from "./stream-builder.ts";

const TYPES = { list: List, set: SetType, zset: ZSet, hash: Hash };
const HEADERS = { list: LIST_HEADER, set: MEMBERS_HEADER, zset: ZSET_HEADER, hash: MEMBERS_HEADER };

const repeated = (name: Bytes): DamageError =>
  new DamageError(`a collection that holds ${printable(String(name))} twice`);

/** Where a small collection is packed: there must be MAX_PACKING_BYTES to spare after the used ones. */
export interface Workspace {
  readonly block: Block;
  readonly usedBytes: number;
}

/** Turns what an RDB reader delivers into a value of the engine. */
export abstract class ValueBuilder implements ValueSink {
  protected abstract readonly workspace: Workspace;
  private readonly packing = new Packing();
  private type: ValueType = Str;
  /** Undefined while the packing has all of the collection. */
  private view: View | undefined;

  /** Makes the value to fill, with `length` unspecified packed bytes. */
  protected abstract open<V extends View>(type: ValueType<V>, length: number): V;
  /** The value is complete. It may be an empty collection. */
  protected abstract close(): void;

  /** Makes a value whose packed bytes are known in full. */
  protected put(type: ValueType, packed: Bytes, variant: boolean): void {
    this.openWith(type, packed, variant);
    this.close();
  }

  string(value: Bytes): void {
    if (value.length <= MAX_PACKED_BYTES) return this.put(Str, value, false);
    this.open(Str, 0).set(value);
    this.close();
  }

  knowsModule(name: string): boolean {
    return name === Bloom.name;
  }

  module({ version, fields }: ModuleValue): void {
    if (!bloomFromFields(this.open(Bloom, 0), version, fields)) {
      throw new DamageError(`a Bloom filter of encoding version ${version} that cannot be used`);
    }
    this.close();
  }

  begin(kind: CollectionKind): void {
    this.type = TYPES[kind];
    this.view = undefined;
    this.packing.begin(HEADERS[kind], this.workspace.block, this.workspace.usedBytes);
  }

  listItem(item: Bytes): void {
    if (this.view === undefined && packListItem(this.packing, item)) return;
    (this.opened() as ListValue).push("right", item);
  }

  setMember(member: Bytes): void {
    if (this.view === undefined && packSetMember(this.packing, member)) return;
    if (!(this.opened() as SetValue).add(member)) throw repeated(member);
  }

  scoredMember(member: Bytes, score: number): void {
    if (this.view === undefined && packScoredMember(this.packing, member, score)) return;
    if ((this.opened() as ZSetValue).set(member, score) !== Outcome.added) throw repeated(member);
  }

  hashField(field: Bytes, value: Bytes, deadlineMs: number): void {
    const isTimed = deadlineMs !== NO_DEADLINE;
    if (this.view === undefined && !isTimed && packHashField(this.packing, field, value)) return;
    const hash = this.opened() as HashValue;
    // A packed hash can outgrow the packing, and searching it for each field would take quadratic time.
    const isSurelyNew = hash.members.isPacked && this.packing.isSurelyNew(field);
    if (!isSurelyNew && hash.members.find(field) !== NOWHERE) throw repeated(field);
    hash.setAt(NOWHERE, field, value, isTimed ? deadlineMs : NEVER);
  }

  beginStream(): StreamSink {
    const stream = this.open(Stream, 0);
    this.view = stream;
    return new StreamBuilder(stream.log);
  }

  end(): void {
    if (this.view === undefined) this.put(this.type, this.packing.bytes, this.packing.variant);
    else this.close();
  }

  private opened(): View {
    this.view ??= this.openWith(this.type, this.packing.bytes, this.packing.variant);
    return this.view;
  }

  private openWith(type: ValueType, packed: Bytes, variant: boolean): View {
    const view = this.open(type, packed.length);
    const { cell } = view;
    packed.copyTo(cell.packed.block, cell.packed.start);
    cell.variant = variant;
    return view;
  }
}
