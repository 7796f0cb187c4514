import type { Call } from "../engine/call.ts";
import type { Bytes } from "../memory/bytes.ts";
import { POSITION_COUNT } from "../structures/table.ts";
import type { ScanOptions } from "./scan.ts";

/** Redis pages through a collection that has a longer name or value, however few its members, and clients count on it. */
const MAX_UNPAGED_BYTES = 64;
/** Cursors into a packed value start here, above those of a table. Each kind of cursor restarts a scan of the other. */
const PACKED_CURSOR_BASE = POSITION_COUNT;

interface Scannable<Place> {
  readonly isPacked: boolean;
  scan(cursor: number, count: number, found: Place[]): number;
  nameAt(place: Place): Bytes;
}

/** Replies to SSCAN, HSCAN or ZSCAN for a missing key. As in Redis, the options are not checked. */
export function replyWithEmptyScan({ reply }: Call): void {
  reply.value(["0", []]);
}

/**
 * Replies to SSCAN, HSCAN or ZSCAN. `write` gets each member that matches, and returns how many items it wrote.
 * `valueBytesAt` is for members that have values.
 */
export function replyWithScan<Place>(
  { engine, reply }: Call,
  members: Scannable<Place>,
  cursor: number,
  options: ScanOptions,
  write: (place: Place) => number,
  valueBytesAt: (place: Place) => number = () => 0,
): void {
  let found: Place[] = [];
  let next = members.scan(cursor < PACKED_CURSOR_BASE ? cursor : 0, options.count, found);
  const isLong = (place: Place): boolean =>
    Math.max(members.nameAt(place).length, valueBytesAt(place)) > MAX_UNPAGED_BYTES;
  if (members.isPacked && found.length > options.count && found.some(isLong)) {
    const cursorOf = (place: Place): number =>
      PACKED_CURSOR_BASE + (engine.memory.hasher.hash(members.nameAt(place)) >>> 0);
    [found, next] = pageOf(found, cursorOf, cursor, options.count);
  }
  reply.array(2);
  reply.decimal(next);
  const begun = reply.begin();
  let itemCount = 0;
  for (const place of found)
    if (options.matchesAll || options.matches(members.nameAt(place))) itemCount += write(place);
  reply.endArray(begun, itemCount);
}

/** About `count` places from `cursor` on, and the next cursor. Hash order holds while other members come and go. */
function pageOf<Place>(
  places: Place[],
  cursorOf: (place: Place) => number,
  cursor: number,
  count: number,
): [Place[], number] {
  const ahead = places.map((place) => ({ place, at: cursorOf(place) })).filter(({ at }) => at >= cursor);
  const last = count < ahead.length ? Float64Array.from(ahead, ({ at }) => at).sort()[count - 1] : Infinity;
  const page = ahead.filter(({ at }) => at <= last).map(({ place }) => place);
  return [page, page.length < ahead.length ? last + 1 : 0];
}
