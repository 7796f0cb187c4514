import type { Bytes } from "../memory/bytes.ts";
import type { TypeId } from "../types/value.ts";
import type { Database } from "./database.ts";
import type { Store } from "./store.ts";

/**
 * Hears of changes to the keyspace. An observer is registered only while it has someone to tell.
 * It must not open keys, and `key` is valid only during the call.
 */
export interface KeyspaceObserver {
  /** The key's value or deadline changed, or the key is gone. */
  keyChanged(db: Database, key: Bytes): void;
  /** A keyspace event under Redis's name for it, "new" and "keymiss" among them. */
  keyEvent?(db: Database, key: Bytes, event: string, typeId: TypeId): void;
  /** A flush, a swap or a load gave the database other contents. */
  storeReplaced(db: Database, previous: Store): void;
}
