import type { Call } from "../engine/call.ts";
import type { Members, Place } from "../types/members/members.ts";
import { beginScanReply, endScanReply, type ScanOptions } from "./scan.ts";

/** Replies to SSCAN or HSCAN for a missing key. As in Redis, the options are not checked. */
export function replyWithEmptyScan({ reply }: Call): void {
  endScanReply(reply, beginScanReply(reply), 0, 0);
}

/** Replies to SSCAN or HSCAN. `write` gets each member that matches, and returns how many items it wrote. */
export function replyWithScan(
  { reply }: Call,
  members: Members,
  cursor: number,
  options: ScanOptions,
  write: (place: Place) => number,
): void {
  const found: Place[] = [];
  const next = members.scan(cursor, options.count, found);
  const begun = beginScanReply(reply);
  let itemCount = 0;
  for (const place of found) if (options.matches(members.nameAt(place))) itemCount += write(place);
  endScanReply(reply, begun, next, itemCount);
}
