import { NO_DEADLINE } from "../../keyspace/layout.ts";
import { Bytes } from "../../memory/bytes.ts";
import { Bloom } from "../../types/bloom/bloom.ts";
import { bloomFromFields } from "../../types/bloom/module-fields.ts";
import { Hash, type HashValue, NEVER, packHashField } from "../../types/hash.ts";
import { List, type ListValue } from "../../types/list/list.ts";
import { LIST_HEADER, packListItem } from "../../types/list/packed.ts";
import { MEMBERS_HEADER } from "../../types/members/members.ts";
import { Packing } from "../../types/packing.ts";
import { packSetMember, SetType, type SetValue } from "../../types/set.ts";
import { Stream } from "../../types/stream/index.ts";
import { Str } from "../../types/string.ts";
import { MAX_PACKED_BYTES, type ValueType, type View } from "../../types/value.ts";
import { packScoredMember, ZSET_HEADER } from "../../types/zset/packed.ts";
import { Outcome, ZSet, type ZSetValue } from "../../types/zset/zset.ts";
import { DamageError, printable } from "../damage.ts";
import type { ModuleValue } from "../rdb/module-format.ts";
import type { CollectionKind, StreamSink, ValueSink } from "../rdb/sink.ts";
import { Addition, Batch } from "./batch.ts";
import { StreamBuilder } from "./stream-builder.ts";

const TYPES = { list: List, set: SetType, zset: ZSet, hash: Hash };
const HEADERS = { list: LIST_HEADER, set: MEMBERS_HEADER, zset: ZSET_HEADER, hash: MEMBERS_HEADER };

const NO_VALUE = new Bytes();

class WaitingMember extends Addition {
  /** Its score, or its deadline. */
  number = Number.NaN;
}

/** Turns what an RDB reader delivers into a value of the engine. After a failure, it must not be used again. */
export abstract class ValueBuilder implements ValueSink {
  private readonly packing = new Packing();
  private readonly members = new Batch(WaitingMember, ({ name, value, number }) => this.addNow(name, value, number));
  /** Whose block small collections are packed in. */
  protected workspace: Pick<Batch<Addition>, "block" | "usedBytes"> = this.members;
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
    this.add(member, NO_VALUE, 0);
  }

  scoredMember(member: Bytes, score: number): void {
    if (this.view === undefined && packScoredMember(this.packing, member, score)) return;
    this.add(member, NO_VALUE, score);
  }

  hashField(field: Bytes, value: Bytes, deadlineMs: number): void {
    const isTimed = deadlineMs !== NO_DEADLINE;
    if (this.view === undefined && !isTimed && packHashField(this.packing, field, value)) return;
    this.add(field, value, isTimed ? deadlineMs : NEVER);
  }

  beginStream(): StreamSink {
    const stream = this.open(Stream, 0);
    this.view = stream;
    return new StreamBuilder(stream.log);
  }

  end(): void {
    if (this.view === undefined) return this.put(this.type, this.packing.bytes, this.packing.variant);
    this.members.flush();
    this.close();
  }

  private add(name: Bytes, value: Bytes, number: number): void {
    const table = this.opened().cell.large?.members;
    this.members.next.number = number;
    if (table === undefined || !this.members.add(table, name, value)) this.addNow(name, value, number);
  }

  private addNow(name: Bytes, value: Bytes, number: number): void {
    const { type, view } = this;
    let isNew: boolean;
    if (type === Hash) isNew = (view as HashValue).set(name, value, number);
    else if (type === ZSet) isNew = (view as ZSetValue).set(name, number) === Outcome.added;
    else isNew = (view as SetValue).add(name);
    if (!isNew) throw new DamageError(`a collection that holds ${printable(String(name))} twice`);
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
