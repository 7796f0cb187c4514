import type { Bytes } from "../../memory/bytes.ts";
import { List, type ListValue } from "../../types/list/list.ts";
import { Str } from "../../types/string.ts";
import type { ValueType, View } from "../../types/value.ts";
import { DamageError } from "../damage.ts";
import type { CollectionKind, ValueSink } from "../rdb/sink.ts";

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

  knowsModule(): boolean {
    return false;
  }
  module(): void {}

  begin(kind: CollectionKind): void {
    if (kind !== "list") throw new DamageError(`a ${kind}`);
    this.view = this.open(List);
  }

  listItem(item: Bytes): void {
    (this.view as ListValue).push("right", item);
  }
  setMember(): void {}
  scoredMember(): void {}
  hashField(): void {}
  streamEntry(): void {}
  streamState(): void {}

  end(): void {
    this.close();
  }
}
