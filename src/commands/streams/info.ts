import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { NO_SUCH_KEY } from "../../protocol/errors.ts";
import type { Reply, ReplyValue } from "../../protocol/reply.ts";
import { type Group, UNKNOWN } from "../../types/stream/group.ts";
import { MAX_ID, MIN_ID, StreamId } from "../../types/stream/id.ts";
import type { IdList } from "../../types/stream/id-list.ts";
import { Stream } from "../../types/stream/index.ts";
import type { StreamLog } from "../../types/stream/log.ts";
import { lagOf } from "../../types/stream/progress.ts";
import { subcommandSyntaxError } from "../subcommand-error.ts";
import { noGroup } from "./changes.ts";
import { replyEntry, replyRange } from "./entries.ts";
import { command } from "./family.ts";

const DEFAULT_FULL_COUNT = 10;

type Fields = Record<string, ReplyValue>;

function openLog({ args, db }: Call): StreamLog {
  const stream = db.read(args.at(2), Stream);
  if (!stream) throw NO_SUCH_KEY;
  return stream.log;
}

/** Starts a map with these fields. The caller writes `extraPairs` more. */
function beginMap(reply: Reply, fields: Fields, extraPairs: number): void {
  const pairs = Object.entries(fields);
  reply.map(pairs.length + extraPairs);
  for (const item of pairs.flat()) reply.value(item);
}

function streamFields(log: StreamLog): Fields {
  return {
    length: log.length,
    // The index is one flat list of the nodes. It counts as their root, as a tree's does in Redis.
    "radix-tree-keys": log.nodeCount,
    "radix-tree-nodes": log.nodeCount + 1,
    "last-generated-id": String(log.lastId),
    "max-deleted-entry-id": String(log.maxDeletedId),
    "entries-added": log.entriesAdded,
    "recorded-first-entry-id": String(log.firstId),
  };
}

function progressFields(log: StreamLog, group: Group): Fields {
  return {
    "last-delivered-id": String(group.lastId),
    "entries-read": group.entriesRead === UNKNOWN ? null : group.entriesRead,
    lag: lagOf(log, group),
  };
}

/** For the group's own pending list, or a consumer's. */
function pendingFields(group: Group, list: IdList, limit: number): Fields {
  const { pending } = group;
  const id = new StreamId();
  const rows: ReplyValue[] = [];
  for (let hasMore = list.seek(MIN_ID); hasMore && rows.length < limit; hasMore = list.next()) {
    pending.find(list.readId(id));
    const owner = list === pending ? [String(group.owner.name)] : [];
    rows.push([String(id), ...owner, pending.deliveredMs, pending.deliveryCount]);
  }
  return { "pel-count": list.size, pending: rows };
}

function replyFull(reply: Reply, log: StreamLog, limit: number): void {
  beginMap(reply, streamFields(log), 2);
  reply.text("entries");
  replyRange(reply, log.cursor, MIN_ID, MAX_ID, 1, limit);
  reply.text("groups");
  reply.value(
    log.groups.items.map((group) => ({
      name: String(group.name),
      ...progressFields(log, group),
      ...pendingFields(group, group.pending, limit),
      consumers: group.consumers.items.map(({ name, seenMs, activeMs, pending }) => ({
        name: String(name),
        "seen-time": seenMs,
        "active-time": activeMs,
        ...pendingFields(group, pending, limit),
      })),
    })),
  );
}

function replySummary(reply: Reply, log: StreamLog): void {
  beginMap(reply, { ...streamFields(log), groups: log.groups.items.length }, 2);
  for (const [name, edge, direction] of [
    ["first-entry", MIN_ID, 1],
    ["last-entry", MAX_ID, -1],
  ] as const) {
    reply.text(name);
    if (log.cursor.seek(edge, direction).next()) replyEntry(reply, log.cursor);
    else reply.null();
  }
}

export const stream = command({
  name: "xinfo|stream",
  summary: "Describes a stream, and with FULL its entries, groups and consumers.",
  arguments: "key [FULL [COUNT count]]",
  arity: -3,
  flags: ["readonly"],
  keys: [keyAt(2, "RO access")],
  run(call) {
    const { args, reply } = call;
    const log = openLog(call);
    if (args.count === 3) return replySummary(reply, log);
    const hasCount = args.count === 6 && args.is(4, "count");
    if (!args.is(3, "full") || (args.count > 4 && !hasCount)) throw subcommandSyntaxError(args);
    const count = hasCount ? args.integer(5) : DEFAULT_FULL_COUNT;
    replyFull(reply, log, count < 0 ? DEFAULT_FULL_COUNT : count || Number.POSITIVE_INFINITY);
  },
});

export const groups = command({
  name: "xinfo|groups",
  summary: "Describes the consumer groups of a stream.",
  arguments: "key",
  arity: 3,
  flags: ["readonly"],
  keys: [keyAt(2, "RO access")],
  run(call) {
    const log = openLog(call);
    call.reply.value(
      log.groups.items.map((group) => ({
        name: String(group.name),
        consumers: group.consumers.items.length,
        pending: group.pending.size,
        ...progressFields(log, group),
      })),
    );
  },
});

export const consumers = command({
  name: "xinfo|consumers",
  summary: "Describes the consumers of a group.",
  arguments: "key group",
  arity: 4,
  flags: ["readonly"],
  keys: [keyAt(2, "RO access")],
  tips: ["nondeterministic_output"],
  run(call) {
    const { args, nowMs, reply } = call;
    const group = openLog(call).groups.get(args.at(3));
    if (!group) throw noGroup(args.at(2), args.at(3));
    reply.value(
      group.consumers.items.map(({ name, pending, seenMs, activeMs }) => ({
        name: String(name),
        pending: pending.size,
        idle: Math.max(nowMs - seenMs, 0),
        inactive: activeMs === UNKNOWN ? UNKNOWN : Math.max(nowMs - activeMs, 0),
      })),
    );
  },
});
