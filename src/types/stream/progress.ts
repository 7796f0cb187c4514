// How far a group has read. Deletions in the middle of a stream can make that unknowable without a walk.
import { type Group, UNKNOWN } from "./group.ts";
import type { StreamId } from "./id.ts";
import type { StreamLog } from "./log.ts";

function hasGapsFrom({ length, firstId, maxDeletedId }: StreamLog, id: StreamId): boolean {
  return length > 0 && maxDeletedId.compare(firstId) >= 0 && maxDeletedId.compare(id) >= 0;
}

/** How many entries had been added when `id` was, or UNKNOWN. */
export function entriesUpTo(log: StreamLog, id: StreamId): number {
  const { entriesAdded, length, firstId } = log;
  const fromLast = id.compare(log.lastId);
  if (entriesAdded === 0 || fromLast === 0 || (length === 0 && fromLast < 0)) return entriesAdded;
  const fromFirst = id.compare(firstId);
  if (fromLast > 0 || fromFirst > 0 || hasGapsFrom(log, firstId)) return UNKNOWN;
  return entriesAdded - length + (fromFirst === 0 ? 1 : 0);
}

/** Moves a group on to `id`, the next entry that it had not read. */
export function advance(log: StreamLog, group: Group, id: StreamId): void {
  if (group.entriesRead !== UNKNOWN && !hasGapsFrom(log, id)) group.entriesRead++;
  else group.entriesRead = entriesUpTo(log, id);
  group.lastId.assign(id);
}

/** How many entries the group has yet to read, or null if that is unknown. */
export function lagOf(log: StreamLog, { entriesRead, lastId }: Group): number | null {
  const isCounted = log.entriesAdded > 0 && entriesRead !== UNKNOWN && !hasGapsFrom(log, lastId);
  const read = isCounted ? entriesRead : entriesUpTo(log, lastId);
  return read === UNKNOWN ? null : log.entriesAdded - read;
}
