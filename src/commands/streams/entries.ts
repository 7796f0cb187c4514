import type { Reply } from "../../protocol/reply.ts";
import type { EntryCursor } from "../../types/stream/cursor.ts";
import type { StreamId } from "../../types/stream/id.ts";

/** Writes the entry that the cursor is on. The caller adds the items beyond its ID and its fields. */
export function replyEntry(reply: Reply, cursor: EntryCursor, itemCount = 2): void {
  reply.array(itemCount);
  reply.bulk(cursor.id.format());
  reply.array(cursor.openFields() * 2);
  cursor.node.pour(reply);
}

/** Writes an array of at most `limit` entries, going from `from` to `to` in `direction`. */
export function replyRange(
  reply: Reply,
  cursor: EntryCursor,
  from: StreamId,
  to: StreamId,
  direction: 1 | -1,
  limit: number,
): void {
  const begun = reply.begin();
  let count = 0;
  cursor.seek(from, direction);
  for (; count < limit && cursor.next() && cursor.id.compare(to) !== direction; count++) replyEntry(reply, cursor);
  reply.endArray(begun, count);
}
