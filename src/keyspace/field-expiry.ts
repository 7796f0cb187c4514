import { Hash, NEVER } from "../types/hash.ts";
import type { Members, Place } from "../types/members/members.ts";
import type { Entry } from "./entry.ts";
import { Audience } from "./propagation.ts";

/** Keeps each propagated command small, however many members go at once. */
const MAX_NAMES_PER_EFFECT = 1024;

/** No field of the entry has a deadline before this. */
export function earliestFieldDeadlineMs(entry: Entry): number {
  return entry.isTimedHash ? entry.as(Hash).earliestDeadlineMs : NEVER;
}

/** Propagates the HDEL or SREM for members that are about to be deleted. */
export function propagateRemovals(
  { db, key }: Entry,
  commandName: "HDEL" | "SREM",
  members: Members,
  places: readonly Place[],
): void {
  const { propagation } = db.keyspace;
  for (let first = 0; propagation.isActive && first < places.length; first += MAX_NAMES_PER_EFFECT) {
    const batch = places.slice(first, first + MAX_NAMES_PER_EFFECT);
    const output = propagation.beginEffect(db.index, 2 + batch.length);
    output.text(commandName);
    output.bulk(key);
    for (const place of batch) output.bulk(members.nameAt(place));
  }
}

/** Deletes expired fields, which no command asked for, and the key with its last field. Tells whether the key remains. */
export function discardFields(entry: Entry, places: readonly Place[]): boolean {
  if (places.length === 0) return true;
  const { db } = entry;
  const { keyspace } = db;
  const { members } = entry.as(Hash);
  entry.preserve();
  const audience = keyspace.propagation.setAudience(Audience.everyone);
  propagateRemovals(entry, "HDEL", members, places);
  keyspace.propagation.setAudience(audience);
  members.removeAll(places);
  keyspace.expiredFields += places.length;
  keyspace.report(db, entry, "hexpired");
  if (members.size > 0) return true;
  keyspace.emit(db, entry.key, "del", Hash.id);
  entry.erase();
  return false;
}
