import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { SYNTAX_ERROR } from "../../protocol/errors.ts";
import { exactCount, type Group, NO_OWNER } from "../../types/stream/group.ts";
import { MIN_ID, StreamId } from "../../types/stream/id.ts";
import { Stream } from "../../types/stream/index.ts";
import { command, NO_NAME, noKeyOrGroup } from "./changes.ts";
import { readBound } from "./ids.ts";

function findGroup({ args, db }: Call): Group {
  const group = db.read(args.at(1), Stream)?.log.groups.get(args.at(2));
  if (!group) throw noKeyOrGroup(args.at(1), args.at(2));
  return group;
}

function summarise(call: Call): void {
  const { reply } = call;
  const { pending, consumers } = findGroup(call);
  call.noteWork(consumers.size);
  reply.array(4);
  reply.integer(pending.size);
  if (!pending.seek(MIN_ID)) {
    reply.null();
    reply.null();
    return reply.nullArray();
  }
  reply.bulk(pending.readId(new StreamId()).format());
  pending.seekLast();
  reply.bulk(pending.readId(new StreamId()).format());
  const begun = reply.begin();
  let busyCount = 0;
  consumers.visitAll(({ name, pending: owned }) => {
    if (owned.size === 0) return;
    reply.array(2);
    reply.bulk(name);
    reply.decimal(owned.size);
    busyCount++;
  });
  reply.endArray(begun, busyCount);
}

function list(call: Call): void {
  const { args, nowMs, reply } = call;
  if (args.count < 6 || args.count > 9) throw SYNTAX_ERROR;
  const hasIdle = args.is(3, "idle");
  const minIdleMs = hasIdle ? args.integer(4) : 0;
  const rangeIndex = hasIdle ? 5 : 3;
  const limit = args.integer(args.require(rangeIndex + 2));
  const id = readBound(args.at(rangeIndex), "start", new StreamId());
  const end = readBound(args.at(rangeIndex + 1), "end", new StreamId());
  const group = findGroup(call);
  const { pending } = group;
  const walked = rangeIndex + 3 < args.count ? group.consumers.get(args.at(rangeIndex + 3))?.pending : pending;
  if (!walked) return reply.array(0);
  call.noteWork(minIdleMs > 0 ? walked.size : Math.min(walked.size, limit));
  const begun = reply.begin();
  let count = 0;
  // Neighbours mostly have one owner.
  let ownerNumber = NO_OWNER;
  let ownerName = NO_NAME;
  for (let hasMore = walked.seek(id); hasMore && count < limit; hasMore = walked.next()) {
    if (walked.readId(id).compare(end) > 0) break;
    if (walked !== pending) pending.find(id);
    if (pending.ownerNumber !== ownerNumber) {
      ownerNumber = pending.ownerNumber;
      ownerName = group.owner?.name ?? NO_NAME;
    }
    const isOwned = ownerNumber !== NO_OWNER;
    const idleMs = Math.max(nowMs - pending.deliveredMs, 0);
    if (isOwned && idleMs < minIdleMs) continue;
    reply.array(4);
    reply.bulk(id.format());
    reply.bulk(ownerName);
    reply.integer(isOwned ? idleMs : -1);
    reply.integer(exactCount(pending.deliveryCount));
    count++;
  }
  reply.endArray(begun, count);
}

export const xpending = command({
  name: "xpending",
  summary: "Describes the entries that a group has delivered and that are not yet acknowledged.",
  since: "5.0.0",
  complexity: "O(log N+M) for M of N entries",
  arguments: "key group [[IDLE min-idle-time] start end count [consumer]]",
  arity: -3,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  tips: ["nondeterministic_output"],
  run: (call) => (call.args.count === 3 ? summarise(call) : list(call)),
});
