import type { Store } from "../keyspace/store.ts";
import { Bytes } from "../memory/bytes.ts";
import type { Ref } from "../memory/heap.ts";

export function countKeysInSlot(store: Store, slot: number): number {
  return store.shards[slot]?.table.size ?? 0;
}

/** Copies of up to `limit` keys. Those past their deadlines count too, since the slot is not empty until they go. */
export function keysInSlot(store: Store, slot: number, limit: number): Bytes[] {
  const table = store.shards[slot]?.table;
  if (!table || limit === 0) return [];
  const found: Ref[] = [];
  table.scan(0, limit, found);
  return found.slice(0, limit).map((ref) => table.keyOf(ref, new Bytes()).detach());
}
