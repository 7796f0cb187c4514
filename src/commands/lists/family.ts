import { family } from "../../engine/command.ts";
import type { Reply } from "../../protocol/reply.ts";
import type { ListCursor } from "../../types/list/cursor.ts";
import type { End } from "../../types/list/list.ts";

export const command = family("list", "list");

export const ENDS: readonly End[] = ["left", "right"];

/** The names of the plain commands, which are also their keyspace events. */
export const pushName = (end: End): string => (end === "left" ? "lpush" : "rpush");
export const popName = (end: End): string => (end === "left" ? "lpop" : "rpop");

export function replyWithElements(reply: Reply, cursor: ListCursor, count: number, isForward: boolean): void {
  reply.array(count);
  for (let left = count; left > 0; left--) reply.bulk(cursor.step(isForward));
}
