// How far a group has read. Deletions in the middle of a stream can make that unknowable without a walk.

import { type Group, UNKNOWN } from "./group.ts";
import type { StreamId } from "./id.ts";
import type { StreamLog } from "./log.ts";

/** Whether an entry from `id` on has been deleted. */
function hasGapsFrom({ length, maxDeletedId }: StreamLog, id: StreamId): boolean {
  return length > 0 && !maxDeletedId.isZero && maxDeletedId.compare(id) >= 0;
}

/** How many entries had been added when `id` was, or UNKNOWN. */
export function entriesUpTo(log: StreamLog, id: StreamId): number {
  const { entriesAdded, length, firstId } = log;
  const fromLast = id.compare(log.lastId);
  if (entriesAdded === 0 || (length === 0 && fromLast <= 0)) return entriesAdded;
  if (!id.isZero && id.compare(log.maxDeletedId) < 0) return UNKNOWN;
  if (fromLast === 0) return entriesAdded;
  const fromFirst = id.compare(firstId);
  if (fromLast > 0 || fromFirst > 0 || hasGapsFrom(log, firstId)) return UNKNOWN;
  return entriesAdded - length + (fromFirst === 0 ? 1 : 0);
}

/** Moves a group on to `id`, the next entry that it had not read. */
export function advance(log: StreamLog, group: Group, id: StreamId): void {
  const { entriesRead, lastId } = group;
  const hasMissedNone = entriesRead !== UNKNOWN && lastId.compare(log.firstId) >= 0 && !hasGapsFrom(log, lastId);
  if (hasMissedNone) group.entriesRead++;
  else if (log.entriesAdded > 0) group.entriesRead = entriesUpTo(log, id);
  group.lastId = id;
}

/** How many entries the group has yet to read, or null if that is unknown. */
export function lagOf(log: StreamLog, { entriesRead, lastId }: Group): number | null {
  if (log.entriesAdded === 0 || log.length === 0) return 0;
  if (lastId.compare(log.firstId) < 0 && !hasGapsFrom(log, log.firstId)) return log.length;
  const read = entriesRead !== UNKNOWN && !hasGapsFrom(log, lastId) ? entriesRead : entriesUpTo(log, lastId);
  return read === UNKNOWN ? null : log.entriesAdded - read;
}

/** Whether some group has yet to read or to acknowledge the entry. */
export function isStillNeeded({ groups }: StreamLog, id: StreamId): boolean {
  return groups.some((group) => group.lastId.compare(id) < 0 || group.pending.find(id));
}
