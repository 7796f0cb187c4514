import type { ExpiringParts, PartExpiry, View } from "../types/value.ts";
import type { Entry } from "./entry.ts";
import { Audience } from "./propagation.ts";

/** Keeps each propagated command small, however many parts go at once. */
const MAX_NAMES_PER_EFFECT = 1024;

/** Propagates the deletion of parts that are about to go. */
function propagateRemovals<Part extends number>(
  { db, key }: Entry,
  commandName: string,
  owner: Pick<ExpiringParts<Part>, "nameAt">,
  parts: readonly Part[],
): void {
  const { propagation } = db.keyspace;
  for (let first = 0; propagation.isActive && first < parts.length; first += MAX_NAMES_PER_EFFECT) {
    const batch = parts.slice(first, first + MAX_NAMES_PER_EFFECT);
    const output = propagation.beginEffect(db.index, 2 + batch.length);
    output.text(commandName);
    output.bulk(key);
    for (const part of batch) output.bulk(owner.nameAt(part));
  }
}

/** Deletes expired parts, which no command asked for, and the key with its last part. Tells whether the key remains. */
export function discardFields(entry: Entry, expired: readonly number[]): boolean {
  if (expired.length === 0) return true;
  const { db, type } = entry;
  const { keyspace } = db;
  const { command, event, partsOf } = type.partExpiry as PartExpiry<View>;
  const parts = partsOf(entry.view);
  entry.preserve();
  const audience = keyspace.propagation.setAudience(Audience.everyone);
  propagateRemovals(entry, command, parts, expired);
  keyspace.propagation.setAudience(audience);
  for (const observer of keyspace.observers) for (const part of expired) observer.partChanged?.(db, parts.nameAt(part));
  parts.removeAll(expired);
  keyspace.expiredFields += expired.length;
  keyspace.report(db, entry, event);
  if (!entry.isEmpty) {
    keyspace.settled(db, entry, false);
    return true;
  }
  keyspace.emit(db, entry.key, "del", type);
  keyspace.settled(db, entry, true);
  entry.erase();
  return false;
}
