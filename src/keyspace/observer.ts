import type { Bytes } from "../memory/bytes.ts";
import type { ValueType } from "../types/value.ts";
import type { Database } from "./database.ts";
import type { Entry } from "./entry.ts";
import type { Store } from "./store.ts";

/**
 * Hears of changes to the keyspace. An observer is registered only while it has someone to tell.
 * It must not open keys, and `key` is valid only during the call.
 */
export interface KeyspaceObserver {
  /** The key's value or deadline changed, or the key is gone. */
  keyChanged?(db: Database, key: Bytes): void;
  /**
   * For an index: a change of the key is complete, and its command has not replied yet. The entry may be read during
   * the call, and is undefined if the key is gone, whether by a command, expiry or eviction.
   */
  keySettled?(db: Database, key: Bytes, entry: Entry | undefined): void;
  /** A keyspace event under Redis's name for it, "new" and "keymiss" among them. */
  keyEvent?(db: Database, key: Bytes, event: string, type: ValueType): void;
  /** FLUSHDB or FLUSHALL is about to empty the database. */
  flushing?(db: Database): void;
  /** A whole new value is taking the place of the key's. The event of that change follows. */
  valueReplaced?(db: Database, key: Bytes, isOtherType: boolean): void;
  /** A named part of the value, such as a hash's field, has changed. The event of that change follows. */
  partChanged?(db: Database, name: Bytes): void;
  /** A flush, a swap or a load gave the database other contents. */
  storeReplaced(db: Database, previous: Store): void;
}
