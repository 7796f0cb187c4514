import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { Bloom } from "../../types/bloom/bloom.ts";
import { bloomFromFields } from "../../types/bloom/module-fields.ts";
import { Hash, type HashValue, NEVER } from "../../types/hash.ts";
import { List, type ListValue } from "../../types/list/list.ts";
import { SetType, type SetValue } from "../../types/set.ts";
import { Stream } from "../../types/stream/index.ts";
import { Str } from "../../types/string.ts";
import type { ValueType, View } from "../../types/value.ts";
import { Outcome, ZSet, type ZSetValue } from "../../types/zset/zset.ts";
import { DamageError, printable } from "../damage.ts";
import type { ModuleValue } from "../rdb/module-format.ts";
import type { CollectionKind, StreamSink, ValueSink } from "../rdb/sink.ts";
import { StreamBuilder } from "./stream-builder.ts";

const TYPES = { list: List, set: SetType, zset: ZSet, hash: Hash };

const repeated = (name: Bytes): DamageError =>
  new DamageError(`a collection that holds ${printable(String(name))} twice`);

/** Turns what an RDB reader delivers into a value of the engine. */
export abstract class ValueBuilder implements ValueSink {
  private view: View | undefined;

  /** Makes the empty value to fill. */
  protected abstract open<V extends View>(type: ValueType<V>): V;
  /** The value is complete. It may be an empty collection. */
  protected abstract close(): void;

  string(value: Bytes): void {
    this.open(Str).set(value);
    this.close();
  }

  knowsModule(name: string): boolean {
    return name === Bloom.name;
  }

  module({ version, fields }: ModuleValue): void {
    if (!bloomFromFields(this.open(Bloom), version, fields)) {
      throw new DamageError(`a Bloom filter of encoding version ${version} that cannot be used`);
    }
    this.close();
  }

  begin(kind: CollectionKind): void {
    this.view = this.open<View>(TYPES[kind]);
  }

  listItem(item: Bytes): void {
    (this.view as ListValue).push("right", item);
  }

  setMember(member: Bytes): void {
    if (!(this.view as SetValue).add(member)) throw repeated(member);
  }

  scoredMember(member: Bytes, score: number): void {
    if ((this.view as ZSetValue).set(member, score) !== Outcome.added) throw repeated(member);
  }

  hashField(field: Bytes, value: Bytes, deadlineMs: number): void {
    if (!(this.view as HashValue).set(field, value, deadlineMs === NO_DEADLINE ? NEVER : deadlineMs))
      throw repeated(field);
  }

  beginStream(): StreamSink {
    return new StreamBuilder(this.open(Stream).log);
  }

  end(): void {
    this.close();
  }
}
