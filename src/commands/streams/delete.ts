import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { StreamId } from "../../types/stream/id.ts";
import { Stream, type StreamValue } from "../../types/stream/index.ts";
import { isStillNeeded } from "../../types/stream/progress.ts";
import { acknowledge, acknowledgeForAll, command, noteChange } from "./changes.ts";
import { checkIds, readId } from "./ids.ts";
import { POLICIES, POLICY_SYNTAX, type Policy } from "./trimming.ts";

const BAD_ID_COUNT = new ReplyError("ERR Number of IDs must be a positive integer");
const TOO_FEW_IDS = new ReplyError("ERR The `numids` parameter must match the number of arguments");
const NO_IDS = new ReplyError("ERR IDS option is required");

const DELETION_SYNTAX = `${POLICY_SYNTAX} IDS numids id [id ...]`;

enum Outcome {
  missing = -1,
  deleted = 1,
  stillNeeded = 2,
}

/** Scratch, which spares XACK and XDEL an object for each ID. */
const scratchId = new StreamId();

function parseDeletion(args: Args, start: number): { policy: Policy; from: number; to: number } {
  let policy: Policy | undefined;
  let from = 0;
  let to = 0;
  for (let index = start; index < args.count; index++) {
    if (args.is(index, "ids") && index + 1 < args.count) {
      from = index + 2;
      to = from + args.integerBetween(index + 1, 1, 2 ** 63, BAD_ID_COUNT);
      if (to > args.count) throw TOO_FEW_IDS;
      index = to - 1;
    } else if (policy) throw SYNTAX_ERROR;
    else policy = args.option(index, POLICIES);
  }
  if (from === 0) throw NO_IDS;
  return { policy: policy ?? "keepref", from, to };
}

/** Deletes the entry `id`. It is propagated as XACK and XDEL, which every version of Redis knows. */
function deleteEntry(call: Call, { log, cell }: StreamValue, id: StreamId, policy: Policy): Outcome {
  const key = call.args.at(1);
  if (policy === "acked" && isStillNeeded(log, id)) return Outcome.stillNeeded;
  if (policy === "delref") acknowledgeForAll(call, key, log, id);
  if (!log.delete(id)) return Outcome.missing;
  cell.changed();
  if (call.isPropagating) call.propagate(["XDEL", key, id.format()]);
  return Outcome.deleted;
}

export const xdel = command({
  name: "xdel",
  summary: "Deletes entries from a stream.",
  since: "5.0.0",
  complexity: "O(log N) for each ID, among N entries",
  arguments: "key id [id ...]",
  arity: -3,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW delete")],
  event: "xdel",
  run({ args, db, reply }) {
    const stream = db.update(args.at(1), Stream);
    if (!stream) return reply.integer(0);
    checkIds(args, 3, args.count);
    let deleted = 0;
    for (let index = 2; index < args.count; index++)
      if (stream.log.delete(readId(args.at(index), scratchId))) deleted++;
    if (deleted > 0) stream.cell.changed();
    db.countChanges(deleted);
    reply.integer(deleted);
  },
});

export const xack = command({
  name: "xack",
  summary: "Removes entries from a group's pending list.",
  since: "5.0.0",
  complexity: "O(log N) for each ID, among N entries",
  arguments: "key group id [id ...]",
  arity: -4,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW update")],
  run({ args, db, reply }) {
    const group = db.update(args.at(1), Stream)?.log.groups.get(args.at(2));
    if (!group) return reply.integer(0);
    checkIds(args, 4, args.count);
    let count = 0;
    for (let index = 3; index < args.count; index++) if (group.acknowledge(readId(args.at(index), scratchId))) count++;
    if (count > 0) noteChange(db, args.at(1));
    db.countChanges(count);
    reply.integer(count);
  },
});

export const xdelex = command({
  name: "xdelex",
  summary: "Deletes entries, with a choice of what happens when groups still refer to them.",
  since: "8.2.0",
  complexity: "O(log N) for each ID, among N entries",
  arguments: `key ${DELETION_SYNTAX}`,
  arity: -5,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW delete")],
  event: "xdel",
  run(call) {
    const { args, db, reply } = call;
    const stream = db.update(args.at(1), Stream);
    const { policy, from, to } = parseDeletion(args, 2);
    if (stream) checkIds(args, from, to);
    const lengthBefore = stream?.log.length ?? 0;
    reply.array(to - from);
    for (let index = from; index < to; index++) {
      reply.integer(stream ? deleteEntry(call, stream, readId(args.at(index), scratchId), policy) : Outcome.missing);
    }
    if (stream) db.countChanges(lengthBefore - stream.log.length);
  },
});

export const xackdel = command({
  name: "xackdel",
  summary: "Acknowledges entries for a group, and deletes them.",
  since: "8.2.0",
  complexity: "O(log N) for each ID, among N entries",
  arguments: `key group ${DELETION_SYNTAX}`,
  arity: -6,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW update delete")],
  event: "xdel",
  run(call) {
    const { args, db, reply } = call;
    const stream = db.update(args.at(1), Stream);
    const { policy, from, to } = parseDeletion(args, 3);
    const group = stream?.log.groups.get(args.at(2));
    if (group) checkIds(args, from, to);
    reply.array(to - from);
    for (let index = from; index < to; index++) {
      const id = group && readId(args.at(index), scratchId);
      if (!stream || !group || !id || !acknowledge(call, args.at(1), group, id)) reply.integer(Outcome.missing);
      else if (deleteEntry(call, stream, id, policy) === Outcome.stillNeeded) reply.integer(Outcome.stillNeeded);
      else reply.integer(Outcome.deleted);
    }
  },
});
