import type { Entry } from "../../keyspace/entry.ts";
import type { Store } from "../../keyspace/store.ts";
import { allocateBlock } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import type { FieldNames } from "../../memory/field-names.ts";
import { NO_REF } from "../../memory/heap.ts";
import type { Int64 } from "../../memory/integers.ts";
import { DamageError, printable } from "../../rdb/damage.ts";
import { warmer } from "../../structures/warmer.ts";
import type { Workspace } from "../../types/codec.ts";
import { MAX_PACKING_BYTES } from "../../types/packing.ts";
import type { ValueType } from "../../types/value.ts";

const BATCH_KEYS = 32;
const BATCH_BYTES = 16 * 1024;

/** Points `entry` at a new entry, with `length` unspecified bytes as its value. */
export function addKey(
  entry: Entry,
  store: Store,
  key: Bytes,
  type: ValueType,
  length: number,
  deadlineMs: Int64,
): Entry {
  if (store.table.find(key) !== NO_REF) throw new DamageError(`a second value for the key ${printable(String(key))}`);
  return entry.create(store, key, type, length, deadlineMs);
}

class WaitingKey {
  readonly key = new Bytes();
  readonly value = new Bytes();
  type = undefined as unknown as ValueType;
  variant = false;
  deadlineMs: Int64 = 0;
}

/** Adds small keys to a store a few dozen at a time, so that the cache misses in its table overlap. */
export class KeyBatch implements Workspace {
  /** A value that was packed here is in its place already. */
  readonly block = allocateBlock(BATCH_BYTES + MAX_PACKING_BYTES);
  usedBytes = 0;
  private readonly waiting = Array.from({ length: BATCH_KEYS }, () => new WaitingKey());
  private count = 0;

  constructor(
    private readonly entry: Entry,
    private store: Store,
  ) {}

  get fieldNames(): FieldNames {
    return this.store.memory.fieldNames;
  }

  /** False if the key is too large to be worth a copy. */
  add(key: Bytes, type: ValueType, value: Bytes, variant: boolean, deadlineMs: Int64): boolean {
    const sizeBytes = key.length + value.length;
    if (sizeBytes > BATCH_BYTES / BATCH_KEYS) return false;
    const waiting = this.waiting[this.count++];
    this.keep(value, waiting.value);
    this.keep(key, waiting.key);
    waiting.type = type;
    waiting.variant = variant;
    waiting.deadlineMs = deadlineMs;
    if (this.count === BATCH_KEYS) this.flush();
    return true;
  }

  switchTo(store: Store): void {
    this.flush();
    this.store = store;
  }

  flush(): void {
    const { count, entry, store, waiting } = this;
    this.count = this.usedBytes = 0;
    for (let index = 0; index < count; index++) warmer.add(store.table, waiting[index].key);
    warmer.run();
    for (let index = 0; index < count; index++) {
      const { key, value, type, variant, deadlineMs } = waiting[index];
      const { packed } = addKey(entry, store, key, type, value.length, deadlineMs);
      value.copyTo(packed.block, packed.start);
      if (variant) entry.variant = true;
    }
  }

  private keep(source: Bytes, into: Bytes): void {
    if (source.block !== this.block) source.copyTo(this.block, this.usedBytes);
    into.point(this.block, this.usedBytes, source.length);
    this.usedBytes += source.length;
  }
}
