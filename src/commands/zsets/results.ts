import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Reply } from "../../protocol/reply.ts";
import type { ScoredSource } from "../../structures/scored.ts";
import { ScoredBatch } from "../../structures/scored-batch.ts";
import { fill, fits, sizeFor } from "../../types/zset/packed.ts";
import { ZSet } from "../../types/zset/zset.ts";

export const command = family("sorted-set", "sortedset");

/** How a list of members is laid out: without scores, each followed by its score, or as pairs. */
export type Layout = "members" | "flat" | "pairs";

/** The layout of WITHSCORES. */
export function layoutFor(reply: Reply, withScores: boolean): Layout {
  return !withScores ? "members" : reply.protocol === 2 ? "flat" : "pairs";
}

export function replyMembers(reply: Reply, source: ScoredSource, count: number, layout: Layout): void {
  reply.array(layout === "flat" ? count * 2 : count);
  while (source.next()) {
    if (layout === "pairs") reply.array(2);
    reply.bulk(source.member);
    if (layout !== "members") reply.double(source.score);
  }
}

export function replyScore(reply: Reply, score: number | undefined): void {
  if (score === undefined) reply.null();
  else reply.double(score);
}

/** The room in which commands compute a sorted set, to list or to store. It is kept, to spare each its buffers. */
const result = new ScoredBatch();

/** An empty batch, for `replyResult` or `storeResult` to finish before the command ends. */
export function beginResult(): ScoredBatch {
  return result.clear();
}

export function replyResult(reply: Reply, batch: ScoredBatch, withScores: boolean): void {
  replyMembers(reply, batch.sort(), batch.count, layoutFor(reply, withScores));
  batch.clear();
}

/** Puts the batch under `key`, or deletes the key if the batch is empty, and replies with its size. */
export function storeResult({ db, reply }: Call, key: Bytes, batch: ScoredBatch): void {
  const { count, sizeBytes } = batch.sort();
  if (count === 0) db.delete(key);
  else if (fits(count, sizeFor(sizeBytes)))
    fill(db.replace(key, ZSet, sizeFor(sizeBytes), NO_DEADLINE).cell.packed, batch);
  else {
    const draft = db.draft(ZSet);
    draft.fill(batch, count, sizeBytes);
    db.moveIn(key, entryOf(draft), NO_DEADLINE);
  }
  reply.integer(count);
  batch.clear();
}
