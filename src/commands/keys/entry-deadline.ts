import type { Call } from "../../engine/call.ts";
import type { Entry } from "../../keyspace/entry.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Int64 } from "../../memory/integers.ts";

/** Gives an entry that is open for a change a deadline, or deletes it if that has passed. */
export function expireEntry(call: Call, entry: Entry, deadlineMs: Int64): void {
  const { db } = call;
  if (db.keyspace.hasPassed(deadlineMs)) {
    db.remove(entry, "del");
    call.propagate(["DEL", entry.key]);
    return;
  }
  entry.setDeadline(deadlineMs < 0 ? 0 : deadlineMs);
  db.announce(entry, "expire");
  if (call.isPropagating) call.propagate(["PEXPIREAT", entry.key, deadlineMs]);
}

/** Tells whether the entry had a deadline. */
export function persistEntry(call: Call, entry: Entry): boolean {
  if (!entry.hasDeadline) return false;
  entry.setDeadline(NO_DEADLINE);
  call.db.announce(entry, "persist");
  call.propagate(["PERSIST", entry.key]);
  return true;
}
