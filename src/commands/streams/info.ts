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

function encodeNames<const Name extends string>(names: readonly Name[]): Record<Name, Bytes> {
  const pairs = names.map((name) => [name, Bytes.from(`$${name.length}\r\n${name}\r\n`)]);
  return Object.fromEntries(pairs);
}

/** The names are much of these replies, so they are encoded once. */
const NAMES = encodeNames([
  "length",
  "radix-tree-keys",
  "radix-tree-nodes",
  "last-generated-id",
  "max-deleted-entry-id",
  "entries-added",
  "recorded-first-entry-id",
  "idmp-duration",
  "idmp-maxsize",
  "pids-tracked",
  "iids-tracked",
  "iids-added",
  "iids-duplicates",
  "name",
  "last-delivered-id",
  "entries-read",
  "lag",
  "pel-count",
  "nacked-count",
  "pending",
  "entries",
  "groups",
  "consumers",
  "seen-time",
  "active-time",
  "first-entry",
  "last-entry",
  "idle",
  "inactive",
]);

function openLog({ args, db }: Call): StreamLog {
  const stream = db.read(args.at(2), Stream);
  if (!stream) throw NO_SUCH_KEY;
  return stream.log;
}

function replyName(reply: Reply, { block, start, length }: Bytes): void {
  reply.append(block, start, length);
}

function replyCount(reply: Reply, name: Bytes, count: number | null): void {
  replyName(reply, name);
  if (count === null) reply.null();
  else reply.integer(count);
}

function replyId(reply: Reply, name: Bytes, value: StreamId): void {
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
  replyCount(reply, NAMES.length, log.length);
  // The index is one flat list of the nodes. It counts as their root, as a tree's does in Redis.
  replyCount(reply, NAMES["radix-tree-keys"], log.nodeCount);
  replyCount(reply, NAMES["radix-tree-nodes"], log.nodeCount + 1);
  replyId(reply, NAMES["last-generated-id"], log.lastId);
  replyId(reply, NAMES["max-deleted-entry-id"], log.maxDeletedId);
  replyCount(reply, NAMES["entries-added"], log.entriesAdded);
  replyId(reply, NAMES["recorded-first-entry-id"], log.firstId);
  replyCount(reply, NAMES["idmp-duration"], limits.idmpSeconds);
  replyCount(reply, NAMES["idmp-maxsize"], limits.idmpSize);
  replyCount(reply, NAMES["pids-tracked"], tracked?.producers ?? 0);
  replyCount(reply, NAMES["iids-tracked"], tracked?.ids ?? 0);
  replyCount(reply, NAMES["iids-added"], producers?.addedCount ?? 0);
  replyCount(reply, NAMES["iids-duplicates"], producers?.duplicateCount ?? 0);
}

function beginNamedMap(reply: Reply, name: Bytes, extraPairs: number): void {
  reply.map(1 + extraPairs);
  replyName(reply, NAMES.name);
  reply.bulk(name);
}

/** Three pairs. */
function replyProgress(reply: Reply, log: StreamLog, group: Group): void {
  replyId(reply, NAMES["last-delivered-id"], group.lastId);
  replyCount(reply, NAMES["entries-read"], group.entriesRead === UNKNOWN ? null : group.entriesRead);
  replyCount(reply, NAMES.lag, lagOf(log, group));
}

/** Two pairs for a consumer's pending list, and three for the group's own. */
function replyPending(reply: Reply, group: Group, list: IdList, limit: number): void {
  const { pending } = group;
  const id = new StreamId();
  const count = Math.min(list.size, limit);
  replyCount(reply, NAMES["pel-count"], list.size);
  if (list === pending) replyCount(reply, NAMES["nacked-count"], group.releasedCount);
  replyName(reply, NAMES.pending);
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
  replyName(reply, NAMES.entries);
  replyRange(reply, log.cursor, MIN_ID, MAX_ID, 1, limit);
  replyName(reply, NAMES.groups);
  reply.array(log.groups.size);
  for (const group of log.groups.items) {
    beginNamedMap(reply, group.name, 7);
    replyProgress(reply, log, group);
    replyPending(reply, group, group.pending, limit);
    replyName(reply, NAMES.consumers);
    reply.array(group.consumers.size);
    for (const { name, seenMs, activeMs, pending } of group.consumers.items) {
      beginNamedMap(reply, name, 4);
      replyCount(reply, NAMES["seen-time"], seenMs);
      replyCount(reply, NAMES["active-time"], activeMs);
      replyPending(reply, group, pending, limit);
    }
  }
}

function replySummary(call: Call, log: StreamLog): void {
  const { reply } = call;
  beginStreamMap(call, log, 3);
  replyCount(reply, NAMES.groups, log.groups.size);
  replyEdge(reply, NAMES["first-entry"], log.cursor.seek(MIN_ID, 1));
  replyEdge(reply, NAMES["last-entry"], log.cursor.seek(MAX_ID, -1));
}

function replyEdge(reply: Reply, name: Bytes, cursor: EntryCursor): void {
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
      replyCount(reply, NAMES.consumers, group.consumers.size);
      replyCount(reply, NAMES.pending, group.pending.size);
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
      replyCount(reply, NAMES.pending, pending.size);
      replyCount(reply, NAMES.idle, Math.max(nowMs - seenMs, 0));
      replyCount(reply, NAMES.inactive, activeMs === UNKNOWN ? UNKNOWN : Math.max(nowMs - activeMs, 0));
    }
  },
});
