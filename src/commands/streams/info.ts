import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { Bytes } from "../../memory/bytes.ts";
import { NO_SUCH_KEY } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import type { EntryCursor } from "../../types/stream/cursor.ts";
import { exactCount, type Group, UNKNOWN } from "../../types/stream/group.ts";
import { MAX_ID, MIN_ID, StreamId } from "../../types/stream/id.ts";
import type { IdList } from "../../types/stream/id-list.ts";
import { Stream } from "../../types/stream/index.ts";
import type { StreamLog } from "../../types/stream/log.ts";
import { lagOf } from "../../types/stream/progress.ts";
import { subcommandSyntaxError } from "../subcommand-error.ts";
import { command, NO_NAME, noGroup } from "./changes.ts";
import { replyEntry, replyRange } from "./entries.ts";
import { StreamSettings } from "./settings.ts";

const DEFAULT_FULL_COUNT = 10;

/** The names are much of these replies, and bytes are copied faster than characters. */
const bytesByName = new Map<string, Bytes>();

function openLog({ args, db }: Call): StreamLog {
  const stream = db.read(args.at(2), Stream);
  if (!stream) throw NO_SUCH_KEY;
  return stream.log;
}

function replyName(reply: Reply, name: string): void {
  let bytes = bytesByName.get(name);
  if (bytes === undefined) {
    bytes = Bytes.from(name);
    bytesByName.set(name, bytes);
  }
  reply.bulk(bytes);
}

function replyCount(reply: Reply, name: string, count: number | null): void {
  replyName(reply, name);
  if (count === null) reply.null();
  else reply.integer(count);
}

function replyId(reply: Reply, name: string, value: StreamId): void {
  replyName(reply, name);
  reply.bulk(value.format());
}

/** Starts the map that describes a stream. The caller writes `extraPairs` more. */
function beginStreamMap(call: Call, log: StreamLog, extraPairs: number): void {
  const { engine, nowMs, reply } = call;
  const { producers } = log;
  const limits = producers ?? engine.service(StreamSettings);
  if (producers) call.noteWork(producers.byName.size * producers.idmpSize);
  const tracked = producers?.count(nowMs);
  reply.map(13 + extraPairs);
  replyCount(reply, "length", log.length);
  // The index is one flat list of the nodes. It counts as their root, as a tree's does in Redis.
  replyCount(reply, "radix-tree-keys", log.nodeCount);
  replyCount(reply, "radix-tree-nodes", log.nodeCount + 1);
  replyId(reply, "last-generated-id", log.lastId);
  replyId(reply, "max-deleted-entry-id", log.maxDeletedId);
  replyCount(reply, "entries-added", log.entriesAdded);
  replyId(reply, "recorded-first-entry-id", log.firstId);
  replyCount(reply, "idmp-duration", limits.idmpSeconds);
  replyCount(reply, "idmp-maxsize", limits.idmpSize);
  replyCount(reply, "pids-tracked", tracked?.producers ?? 0);
  replyCount(reply, "iids-tracked", tracked?.ids ?? 0);
  replyCount(reply, "iids-added", producers?.addedCount ?? 0);
  replyCount(reply, "iids-duplicates", producers?.duplicateCount ?? 0);
}

function beginNamedMap(reply: Reply, name: Bytes, extraPairs: number): void {
  reply.map(1 + extraPairs);
  replyName(reply, "name");
  reply.bulk(name);
}

/** Three pairs. */
function replyProgress(reply: Reply, log: StreamLog, group: Group): void {
  replyId(reply, "last-delivered-id", group.lastId);
  replyCount(reply, "entries-read", group.entriesRead === UNKNOWN ? null : group.entriesRead);
  replyCount(reply, "lag", lagOf(log, group));
}

/** Two pairs for a consumer's pending list, and three for the group's own. */
function replyPending(reply: Reply, group: Group, list: IdList, limit: number): void {
  const { pending } = group;
  const id = new StreamId();
  const count = Math.min(list.size, limit);
  replyCount(reply, "pel-count", list.size);
  if (list === pending) replyCount(reply, "nacked-count", group.releasedCount);
  replyName(reply, "pending");
  reply.array(count);
  list.seek(MIN_ID);
  for (let left = count; left > 0; left--, list.next()) {
    pending.find(list.readId(id));
    reply.array(list === pending ? 4 : 3);
    reply.bulk(id.format());
    if (list === pending) reply.bulk(group.owner?.name ?? NO_NAME);
    reply.integer(pending.deliveredMs);
    reply.integer(exactCount(pending.deliveryCount));
  }
}

function replyFull(call: Call, log: StreamLog, limit: number): void {
  const { reply } = call;
  beginStreamMap(call, log, 2);
  replyName(reply, "entries");
  replyRange(reply, log.cursor, MIN_ID, MAX_ID, 1, limit);
  replyName(reply, "groups");
  reply.array(log.groups.size);
  for (const group of log.groups.items) {
    beginNamedMap(reply, group.name, 7);
    replyProgress(reply, log, group);
    replyPending(reply, group, group.pending, limit);
    replyName(reply, "consumers");
    reply.array(group.consumers.size);
    for (const { name, seenMs, activeMs, pending } of group.consumers.items) {
      beginNamedMap(reply, name, 4);
      replyCount(reply, "seen-time", seenMs);
      replyCount(reply, "active-time", activeMs);
      replyPending(reply, group, pending, limit);
    }
  }
}

function replySummary(call: Call, log: StreamLog): void {
  const { reply } = call;
  beginStreamMap(call, log, 3);
  replyCount(reply, "groups", log.groups.size);
  replyEdge(reply, "first-entry", log.cursor.seek(MIN_ID, 1));
  replyEdge(reply, "last-entry", log.cursor.seek(MAX_ID, -1));
}

function replyEdge(reply: Reply, name: string, cursor: EntryCursor): void {
  replyName(reply, name);
  if (cursor.next()) replyEntry(reply, cursor);
  else reply.null();
}

export const stream = command({
  name: "xinfo|stream",
  summary: "Describes a stream, and with FULL its entries, groups and consumers.",
  since: "5.0.0",
  complexity: "O(1), and with FULL O(N) for N items returned",
  arguments: "key [FULL [COUNT count]]",
  arity: -3,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(2, "RO access")],
  run(call) {
    const { args } = call;
    const log = openLog(call);
    if (args.count === 3) return replySummary(call, log);
    const hasCount = args.count === 6 && args.is(4, "count");
    if (!args.is(3, "full") || (args.count > 4 && !hasCount)) throw subcommandSyntaxError(args);
    const count = hasCount ? args.integer(5) : DEFAULT_FULL_COUNT;
    call.noteWork(Number.POSITIVE_INFINITY);
    replyFull(call, log, count < 0 ? DEFAULT_FULL_COUNT : count || Number.POSITIVE_INFINITY);
  },
});

export const groups = command({
  name: "xinfo|groups",
  summary: "Describes the consumer groups of a stream.",
  since: "5.0.0",
  complexity: "O(N) for N groups",
  arguments: "key",
  arity: 3,
  flags: ["readonly"],
  keys: [keyAt(2, "RO access")],
  run(call) {
    const { reply } = call;
    const log = openLog(call);
    reply.array(log.groups.size);
    for (const group of log.groups.items) {
      beginNamedMap(reply, group.name, 5);
      replyCount(reply, "consumers", group.consumers.size);
      replyCount(reply, "pending", group.pending.size);
      replyProgress(reply, log, group);
    }
  },
});

export const consumers = command({
  name: "xinfo|consumers",
  summary: "Describes the consumers of a group.",
  since: "5.0.0",
  complexity: "O(N) for N consumers",
  arguments: "key group",
  arity: 4,
  flags: ["readonly"],
  keys: [keyAt(2, "RO access")],
  tips: ["nondeterministic_output"],
  run(call) {
    const { args, nowMs, reply } = call;
    const group = openLog(call).groups.get(args.at(3));
    if (!group) throw noGroup(args.at(2), args.at(3));
    reply.array(group.consumers.size);
    for (const { name, pending, seenMs, activeMs } of group.consumers.items) {
      beginNamedMap(reply, name, 3);
      replyCount(reply, "pending", pending.size);
      replyCount(reply, "idle", Math.max(nowMs - seenMs, 0));
      replyCount(reply, "inactive", activeMs === UNKNOWN ? UNKNOWN : Math.max(nowMs - activeMs, 0));
    }
  },
});
