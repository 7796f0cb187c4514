import type { Call } from "../engine/call.ts";
import type { Bytes } from "../memory/bytes.ts";
import { POSITION_COUNT } from "../structures/table.ts";
import type { ValueType, View } from "../types/value.ts";
import { readCursor, ScanOptions } from "./scan.ts";

/** Redis pages through a collection that has a longer name or value, however few its members, and clients count on it. */
const MAX_UNPAGED_BYTES = 64;
/** Cursors into a packed value start here, above those of a table. Each kind of cursor restarts a scan of the other. */
const PACKED_CURSOR_BASE = POSITION_COUNT;

/** A collection whose members are known by handles of its own choice. */
interface Scannable<Handle> {
  readonly isPacked: boolean;
  scan(cursor: number, count: number, found: Handle[]): number;
  nameAt(handle: Handle): Bytes;
  /** Of a hash's field. */
  valueAt?(handle: Handle): Bytes;
  isExpiredAt?(handle: Handle): boolean;
  /** Of a sorted set's member. */
  scoreAt?(handle: Handle): number;
}

/** Runs SSCAN, HSCAN or ZSCAN. `omission` is the option that leaves out the values or scores. */
export function scanMembers<Handle>(
  call: Call,
  type: ValueType<View & Scannable<Handle>>,
  omission?: "novalues" | "noscores",
): void {
  const { args, db, reply } = call;
  const cursor = readCursor(args, 2);
  const members = db.read(args.at(1), type);
  // As in Redis, the options are not checked for a missing key.
  if (!members) return reply.value(["0", []]);
  const options = new ScanOptions(args, 3, omission);
  const withValues = omission !== undefined && options.withValues;
  const [found, next] = findPage(call, members, cursor, options.count);
  reply.array(2);
  reply.decimal(next);
  const begun = reply.begin();
  let count = 0;
  for (const handle of found) {
    if (members.isExpiredAt?.(handle) || !options.matches(members.nameAt(handle))) continue;
    reply.bulk(members.nameAt(handle));
    if (withValues && members.valueAt) reply.bulk(members.valueAt(handle));
    if (withValues && members.scoreAt) reply.bulkDouble(members.scoreAt(handle));
    count++;
  }
  reply.endArray(begun, withValues ? count * 2 : count);
}

function findPage<Handle>(
  { engine }: Call,
  members: Scannable<Handle>,
  cursor: number,
  count: number,
): [Handle[], number] {
  const found: Handle[] = [];
  const next = members.scan(cursor < PACKED_CURSOR_BASE ? cursor : 0, count, found);
  const isLong = (handle: Handle): boolean =>
    Math.max(members.nameAt(handle).length, members.valueAt?.(handle).length ?? 0) > MAX_UNPAGED_BYTES;
  if (!members.isPacked || found.length <= count || !found.some(isLong)) return [found, next];
  const cursorOf = (handle: Handle): number =>
    PACKED_CURSOR_BASE + (engine.memory.hasher.hash(members.nameAt(handle)) >>> 0);
  return pageOf(found, cursorOf, cursor, count);
}

/** About `count` handles from `cursor` on, and the next cursor. Hash order holds while other members come and go. */
function pageOf<Handle>(
  handles: Handle[],
  cursorOf: (handle: Handle) => number,
  cursor: number,
  count: number,
): [Handle[], number] {
  const ahead = handles.map((handle) => ({ handle, at: cursorOf(handle) })).filter(({ at }) => at >= cursor);
  const last = count < ahead.length ? Float64Array.from(ahead, ({ at }) => at).sort()[count - 1] : Infinity;
  const page = ahead.filter(({ at }) => at <= last).map(({ handle }) => handle);
  return [page, page.length < ahead.length ? last + 1 : 0];
}
