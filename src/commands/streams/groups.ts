import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { type Group, UNKNOWN } from "../../types/stream/group.ts";
import { StreamId } from "../../types/stream/id.ts";
import { Stream, type StreamValue } from "../../types/stream/index.ts";
import { checkArgumentLimit, subcommandSyntaxError } from "../subcommand-error.ts";
import { command, createConsumer, noGroup, noteChange } from "./changes.ts";
import { readCounter, readId, readIdOrEdge } from "./ids.ts";

const NO_KEY = new ReplyError(
  "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically.",
);

function parseOptions(args: Args, isCreating: boolean): { makesStream: boolean; entriesRead: number } {
  const options = { makesStream: false, entriesRead: UNKNOWN };
  for (let index = 5; index < args.count; index++) {
    if (isCreating && args.is(index, "mkstream")) options.makesStream = true;
    else if (args.is(index, "entriesread") && index + 1 < args.count) options.entriesRead = readCounter(args, ++index);
    else throw subcommandSyntaxError(args);
    if (options.entriesRead < UNKNOWN) throw new ReplyError("ERR value for ENTRIESREAD must be positive or -1");
  }
  return options;
}

function openStream({ args, db }: Call): StreamValue {
  const stream = db.update(args.at(2), Stream);
  if (!stream) throw NO_KEY;
  return stream;
}

function groupOf({ log }: StreamValue, args: Args): Group {
  const group = log.groups.get(args.at(3));
  if (!group) throw noGroup(args.at(2), args.at(3));
  return group;
}

const create = command({
  name: "xgroup|create",
  summary: "Creates a consumer group that reads from after an ID.",
  since: "5.0.0",
  complexity: "O(1)",
  arguments: "key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read]",
  arity: -5,
  flags: ["write", "denyoom"],
  keys: [keyAt(2, "RW insert")],
  event: "xgroup-create",
  run(call) {
    const { args, db, reply } = call;
    const { makesStream, entriesRead } = parseOptions(args, true);
    const stream = makesStream ? db.write(args.at(2), Stream) : openStream(call);
    const isNew = stream.isNew;
    checkArgumentLimit(args, 8);
    const { log } = stream;
    const id = args.is(4, "$") ? log.lastId : readId(args.at(4), new StreamId());
    if (log.groups.get(args.at(3))) throw new ReplyError("BUSYGROUP Consumer Group name already exists");
    log.addGroup(args.at(3), id, Math.min(entriesRead, log.entriesAdded));
    if (isNew) stream.cell.changed();
    else noteChange(db, args.at(2), "xgroup-create");
    reply.ok();
  },
});

const setid = command({
  name: "xgroup|setid",
  summary: "Makes a group read from after another ID.",
  since: "5.0.0",
  complexity: "O(1)",
  arguments: "key group <id | $> [ENTRIESREAD entries-read]",
  arity: -5,
  flags: ["write"],
  keys: [keyAt(2, "RW update")],
  run(call) {
    const { args, db, reply } = call;
    const { entriesRead } = parseOptions(args, false);
    const stream = openStream(call);
    const group = groupOf(stream, args);
    checkArgumentLimit(args, 7);
    group.lastId = args.is(4, "$") ? stream.log.lastId : readIdOrEdge(args.at(4), new StreamId());
    group.entriesRead = Math.min(entriesRead, stream.log.entriesAdded);
    noteChange(db, args.at(2), "xgroup-setid");
    reply.ok();
  },
});

const destroy = command({
  name: "xgroup|destroy",
  summary: "Deletes a group, with its consumers and its pending list.",
  since: "5.0.0",
  complexity: "O(N) for N pending entries",
  arguments: "key group",
  arity: 4,
  flags: ["write"],
  keys: [keyAt(2, "RW delete")],
  run(call) {
    const { args, db, engine, reply } = call;
    const { log } = openStream(call);
    const group = log.groups.get(args.at(3));
    reply.flag(group !== undefined);
    if (!group) return;
    log.removeGroup(group);
    noteChange(db, args.at(2), "xgroup-destroy");
    // Its blocked readers run again, and so get their error.
    engine.blocking.keyChanged(call.client.db, args.at(2));
  },
});

const createconsumer = command({
  name: "xgroup|createconsumer",
  summary: "Adds a consumer to a group.",
  since: "6.2.0",
  complexity: "O(1)",
  arguments: "key group consumer",
  arity: 5,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keyAt(2, "RW insert")],
  run(call) {
    const { args, reply } = call;
    const group = groupOf(openStream(call), args);
    const isNew = group.consumers.get(args.at(4)) === undefined;
    if (isNew) createConsumer(call, args.at(2), group, args.at(4));
    reply.flag(isNew);
  },
});

const delconsumer = command({
  name: "xgroup|delconsumer",
  summary: "Deletes a consumer, and returns how many entries were pending for it.",
  since: "5.0.0",
  complexity: "O(N) for N pending entries",
  arguments: "key group consumer",
  arity: 5,
  flags: ["write"],
  isProportional: true,
  keys: [keyAt(2, "RW delete")],
  run(call) {
    const { args, db, reply } = call;
    const group = groupOf(openStream(call), args);
    const consumer = group.consumers.get(args.at(4));
    reply.integer(consumer?.pending.size ?? 0);
    if (!consumer) return;
    call.noteWork(consumer.pending.size);
    group.removeConsumer(consumer);
    noteChange(db, args.at(2), "xgroup-delconsumer");
  },
});

export const xgroup = [create, setid, destroy, createconsumer, delconsumer];
