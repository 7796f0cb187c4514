// What the list commands share: ends, positions and replies. A negative position counts from the end.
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
  cursor.pour(count, isForward, reply);
}

/** The index at `position`, or undefined if there is no element there. */
export function indexAt(position: number, length: number): number | undefined {
  const index = position < 0 ? length + position : position;
  return index >= 0 && index < length ? index : undefined;
}

/** The first index of a range. It may be past the end. */
export function rangeStart(start: number, length: number): number {
  return start < 0 ? Math.max(length + start, 0) : start;
}

/** How many elements lie from `start` to `stop`, both included. */
export function rangeCount(start: number, stop: number, length: number): number {
  const last = stop < 0 ? length + stop : Math.min(stop, length - 1);
  return Math.max(last - rangeStart(start, length) + 1, 0);
}
