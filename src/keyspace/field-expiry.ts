// Deletes the expired fields that a command is about to meet.

import type { Args } from "../protocol/args.ts";
import type { HashValue } from "../types/hash.ts";
import type { Place } from "../types/members/members.ts";
import type { Entry } from "./entry.ts";
import { discardFields } from "./part-expiry.ts";
/** Deletes the expired fields among every `step`th argument from `first` to before `end`. Tells whether the key remains. */
export function discardNamedFields(hash: HashValue, args: Args, first: number, end: number, step: number): boolean {
  // A large hash knows its earliest deadline, which spares finding each field twice.
  if (hash.cell.large !== undefined && !hash.mayHaveExpired) return true;
  let expired: Set<Place> | undefined;
  for (let index = first; index < end; index += step) {
    const place = hash.placeOf(args.at(index));
    if (!hash.isExpiredAt(place)) continue;
    expired ??= new Set();
    expired.add(place);
  }
  return expired === undefined || discardFields(hash.cell as Entry, [...expired]);
}

/** Deletes all the expired fields. Tells whether the key remains. */
export function discardExpiredFields(hash: HashValue): boolean {
  const entry = hash.cell as Entry;
  const expired: Place[] = [];
  entry.preserve();
  hash.takeExpired(entry.nowMs, Infinity, expired);
  return discardFields(entry, expired);
}
