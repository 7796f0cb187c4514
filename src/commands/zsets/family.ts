import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Reply } from "../../protocol/reply.ts";
import type { ZSetValue } from "../../types/zset/zset.ts";

export const command = family("sorted-set", "sortedset");

/** How a list of members is laid out: without scores, each followed by its score, or as pairs. */
export type Layout = "members" | "flat" | "pairs";

/** The layout of WITHSCORES. */
export function layoutFor(reply: Reply, withScores: boolean): Layout {
  return !withScores ? "members" : reply.protocol === 2 ? "flat" : "pairs";
}

export function replyMembers(
  reply: Reply,
  zset: ZSetValue,
  rank: number,
  count: number,
  isReversed: boolean,
  layout: Layout,
): void {
  reply.array(layout === "flat" ? count * 2 : count);
  for (const walk = zset.walk(rank, count, isReversed); walk.next(); ) {
    if (layout === "pairs") reply.array(2);
    reply.bulk(walk.member);
    if (layout !== "members") reply.double(walk.score);
  }
}

export function replyScore(reply: Reply, score: number | undefined): void {
  if (score === undefined) reply.null();
  else reply.double(score);
}

/** Puts a draft under `key`, or deletes the key if the draft is empty, and replies with its size. */
export function storeResult({ db, reply }: Call, key: Bytes, draft: ZSetValue): void {
  const { size } = draft;
  if (size === 0) db.delete(key);
  else db.moveIn(key, entryOf(draft), NO_DEADLINE);
  reply.integer(size);
}

/** Redis stores -0 as 0, but prints a -0 that it has only computed. */
export function storable(score: number): number {
  return score + 0;
}
