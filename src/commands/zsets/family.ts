import { family } from "../../engine/command.ts";
import type { Reply } from "../../protocol/reply.ts";
import type { ScoredSource } from "../../structures/scored.ts";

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
