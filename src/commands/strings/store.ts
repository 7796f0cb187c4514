import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { entryOf, type Keys } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Int64 } from "../../memory/integers.ts";
import { LargeString } from "../../types/large-string.ts";
import { Str, type StringValue } from "../../types/string.ts";
import { MAX_PACKED_BYTES } from "../../types/value.ts";

export const command = family("string", "string");

/** Replaces whatever the key holds by a string. */
export function putString(db: Keys, key: Bytes, value: Bytes, deadlineMs: Int64 = NO_DEADLINE): StringValue {
  // A large value is allocated first, so that a failure leaves the old one.
  if (value.length > MAX_PACKED_BYTES)
    return db.replaceWithLarge(key, Str, LargeString.of(db.memory, value), deadlineMs);
  const string = db.replace(key, Str, value.length, deadlineMs);
  string.set(value);
  return string;
}

/** Stores a string as SET does, and propagates it as the plain SET that any Redis replays alike. */
export function setString(call: Call, key: Bytes, value: Bytes, deadlineMs: Int64, keepsDeadline = false): void {
  const { db } = call;
  const entry = entryOf(
    putString(db, key, value, keepsDeadline ? (db.find(key)?.exactDeadlineMs ?? NO_DEADLINE) : deadlineMs),
  );
  if (deadlineMs !== NO_DEADLINE) {
    db.announce(entry, "set");
    db.announce(entry, "expire");
  }
  if (!call.isPropagating) return;
  if (keepsDeadline) call.propagate(["SET", key, value, "KEEPTTL"]);
  else call.propagate(deadlineMs === NO_DEADLINE ? ["SET", key, value] : ["SET", key, value, "PXAT", deadlineMs]);
}

/**
 * Turns a string's inclusive range, where negative indexes count from the end, into [from, to).
 * Unlike a list's range, an end before the beginning still takes in the first element.
 */
export function clampRange(start: Int64, end: Int64, length: number): { from: number; to: number } {
  const to = Math.min(Math.max(end < 0 ? length + Number(end) : Number(end), 0) + 1, length);
  const from = Math.min(Math.max(start < 0 ? length + Number(start) : Number(start), 0), to);
  return { from, to };
}
