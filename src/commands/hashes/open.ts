// Opens the hash at a command's key, after deleting the expired ones among the fields that the command names.
// Those are every `step`th argument from `first` on.
import type { Call } from "../../engine/call.ts";
import { entryOf } from "../../keyspace/database.ts";
import { discardFields } from "../../keyspace/part-expiry.ts";
import type { Args } from "../../protocol/args.ts";
import { Hash, type HashValue } from "../../types/hash.ts";
import type { Place } from "../../types/members/members.ts";

/** Tells whether the key remains. */
function discardNamed(hash: HashValue, args: Args, first: number, step: number): boolean {
  // A large hash knows its earliest deadline, which spares finding each field twice.
  if (!hash.members.isPacked && !hash.mayHaveExpired) return true;
  let expired: Set<Place> | undefined;
  for (let index = first; index < args.count; index += step) {
    const place = hash.members.find(args.at(index));
    if (!hash.isExpiredAt(place)) continue;
    expired ??= new Set();
    expired.add(place);
  }
  return expired === undefined || discardFields(entryOf(hash), [...expired]);
}

/** A replica only hides expired fields from a read. */
export function readHash({ args, db }: Call, first: number): HashValue | undefined {
  const hash = db.read(args.at(1), Hash);
  if (!hash?.mayHaveDeadlines || !db.keyspace.deletesExpired) return hash;
  return discardNamed(hash, args, first, 1) ? hash : undefined;
}

export function updateHash({ args, db }: Call, first: number, step = 1): HashValue | undefined {
  const hash = db.update(args.at(1), Hash);
  return !hash?.mayHaveDeadlines || discardNamed(hash, args, first, step) ? hash : undefined;
}

/** The arguments from `first` on are pairs of a field and something for it. */
export function writeHash({ args, db }: Call, first: number): HashValue {
  const hash = db.write(args.at(1), Hash);
  return !hash.mayHaveDeadlines || discardNamed(hash, args, first, 2) ? hash : db.write(args.at(1), Hash);
}
