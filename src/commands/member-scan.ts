import type { Call } from "../engine/call.ts";
import type { Bytes } from "../memory/bytes.ts";
import { beginScanReply, endScanReply, type ScanOptions } from "./scan.ts";

interface Scannable<Place> {
  scan(cursor: number, count: number, found: Place[]): number;
  nameAt(place: Place): Bytes;
}

/** Replies to SSCAN, HSCAN or ZSCAN for a missing key. As in Redis, the options are not checked. */
export function replyWithEmptyScan({ reply }: Call): void {
  endScanReply(reply, beginScanReply(reply), 0, 0);
}

/** Replies to SSCAN, HSCAN or ZSCAN. `write` gets each member that matches, and returns how many items it wrote. */
export function replyWithScan<Place>(
  { reply }: Call,
  members: Scannable<Place>,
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
