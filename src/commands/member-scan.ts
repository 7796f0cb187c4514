import type { Call } from "../engine/call.ts";
import type { Bytes } from "../memory/bytes.ts";
import type { Reply } from "../protocol/reply.ts";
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
}

/** What differs between SSCAN, HSCAN and ZSCAN. */
export interface MemberScan<V extends View, Handle> {
  readonly type: ValueType<V>;
  /** The option that leaves out the values or scores. */
  readonly omission: "novalues" | "noscores" | undefined;
  /** Whether a packed value has a name or value of more than `maxBytes`. */
  hasLonger(members: V, all: readonly Handle[], maxBytes: number): boolean;
  /** Writes the array of these members. */
  write(reply: Reply, members: V, page: Handle[], withValues: boolean): void;
}

export function scanMembers<V extends View & Scannable<Handle>, Handle>(call: Call, scan: MemberScan<V, Handle>): void {
  const { args, db, reply } = call;
  const cursor = readCursor(args, 2);
  const members = db.read(args.at(1), scan.type);
  // As in Redis, the options are not checked for a missing key.
  if (!members) return reply.value(["0", []]);
  const options = new ScanOptions(args, 3, scan.omission);
  const { count, hasPattern } = options;
  call.noteWork(hasPattern ? Infinity : count);
  let page: Handle[] = [];
  let next = members.scan(cursor < PACKED_CURSOR_BASE ? cursor : 0, count, page);
  if (page.length > count && members.isPacked && scan.hasLonger(members, page, MAX_UNPAGED_BYTES)) {
    const { hasher } = call.engine.memory;
    const cursorOf = (handle: Handle): number => PACKED_CURSOR_BASE + (hasher.hash(members.nameAt(handle)) >>> 0);
    [page, next] = pageOf(page, cursorOf, cursor, count);
  }
  if (hasPattern) page = page.filter((handle) => options.matches(members.nameAt(handle)));
  reply.array(2);
  reply.decimal(next);
  scan.write(reply, members, page, options.withValues);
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
