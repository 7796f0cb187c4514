import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NO_SUCH_KEY, ReplyError, wrongArity } from "../../protocol/errors.ts";
import { StreamId } from "../../types/stream/id.ts";
import { Stream } from "../../types/stream/index.ts";
import { noteChange } from "./changes.ts";
import { command } from "./family.ts";
import { parseOpenId, readCounter, readId } from "./ids.ts";
import { StreamSettings } from "./settings.ts";
import { TrimOptions } from "./trim-options.ts";

const ZERO_ID = new ReplyError("ERR The ID specified in XADD must be greater than 0-0");
const OLD_ID = new ReplyError("ERR The ID specified in XADD is equal or smaller than the target stream top item");
const EXHAUSTED = new ReplyError("ERR The stream has exhausted the last possible ID, unable to add more items");
const TRIM_SYNTAX = "<MAXLEN | MINID> [= | ~] threshold [LIMIT count]";

/** How much of the ID the client leaves to the server. */
type IdForm = "*" | "ms-*" | "whole";

const options = new TrimOptions();
const id = new StreamId();

function readNewId({ args, nowMs }: Call, index: number): IdForm {
  if (index >= args.count || args.is(index, "*")) {
    id.setTime(nowMs);
    return "*";
  }
  if (parseOpenId(args.at(index), id)) return "ms-*";
  readId(args.at(index), id);
  return "whole";
}

function placeAfter(lastId: StreamId, form: IdForm): void {
  if (lastId.isMax) throw EXHAUSTED;
  if (id.compare(lastId) > 0) return;
  if (form === "whole" || (form === "ms-*" && !id.hasSameMs(lastId))) throw OLD_ID;
  id.assign(lastId).step(1);
  if (form === "ms-*" && !id.hasSameMs(lastId)) throw OLD_ID;
}

/** A replica's nodes may be cut elsewhere, so any trim is propagated as the exact length that it left. */
function propagateAdd(call: Call, fieldsIndex: number, trimmedLength: number | undefined): void {
  const { args, db } = call;
  const trimWords = trimmedLength === undefined ? 0 : 2;
  const effect = db.keyspace.propagation.beginEffect(db.index, 3 + trimWords + args.count - fieldsIndex);
  effect.text("XADD");
  effect.bulk(args.at(1));
  if (trimmedLength !== undefined) {
    effect.text("MAXLEN");
    effect.decimal(trimmedLength);
  }
  effect.bulk(id.format());
  for (let index = fieldsIndex; index < args.count; index++) effect.bulk(args.at(index));
  call.hasPropagated = true;
}

export const xadd = command({
  name: "xadd",
  summary: "Appends an entry to a stream, and returns its ID.",
  since: "5.0.0",
  complexity: "O(1), and O(N) to trim N entries",
  arguments: `key [NOMKSTREAM] [${TRIM_SYNTAX}] <* | id> field value [field value ...]`,
  arity: -5,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW update")],
  tips: ["nondeterministic_output"],
  event: "xadd",
  run(call) {
    const { args, db, engine, reply } = call;
    const settings = engine.service(StreamSettings);
    const fieldsIndex = options.parse(args, true) + 1;
    const form = readNewId(call, fieldsIndex - 1);
    options.finish(true, settings, call.client.isInternal);
    if (args.count <= fieldsIndex || (args.count - fieldsIndex) % 2 !== 0) throw wrongArity("xadd");
    if (form === "whole" && id.isZero) throw ZERO_ID;
    const stream = options.mayCreate ? db.write(args.at(1), Stream) : db.update(args.at(1), Stream);
    if (!stream) return reply.null();
    const { log } = stream;
    placeAfter(log.lastId, form);
    log.append(id, args, fieldsIndex, settings);
    stream.cell.changed();
    const isTrimmed = options.isTrimming && log.trim(options) > 0;
    if (isTrimmed) {
      db.announce(entryOf(stream), "xadd");
      db.announce(entryOf(stream), "xtrim");
    }
    if (call.isPropagating) propagateAdd(call, fieldsIndex, isTrimmed ? log.length : undefined);
    reply.bulk(id.format());
  },
});

export const xtrim = command({
  name: "xtrim",
  summary: "Removes the oldest entries of a stream.",
  since: "5.0.0",
  complexity: "O(N) for N entries removed",
  arguments: `key ${TRIM_SYNTAX}`,
  arity: -4,
  flags: ["write"],
  keys: [keyAt(1, "RW delete")],
  tips: ["nondeterministic_output"],
  event: "xtrim",
  run(call) {
    const { args, db, engine, reply } = call;
    options.parse(args, false);
    options.finish(false, engine.service(StreamSettings), call.client.isInternal);
    const stream = db.update(args.at(1), Stream);
    const removed = stream?.log.trim(options) ?? 0;
    if (stream && removed > 0) {
      stream.cell.changed();
      call.propagate(["XTRIM", args.at(1), "MAXLEN", stream.log.length]);
    }
    reply.integer(removed);
  },
});

const smallerThan = (what: string): ReplyError =>
  new ReplyError(`ERR The ID specified in XSETID is smaller than ${what}`);

export const xsetid = command({
  name: "xsetid",
  summary: "Sets the last ID and the counters of a stream.",
  since: "5.0.0",
  complexity: "O(1)",
  arguments: "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
  arity: -3,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW update")],
  run({ args, db, reply }) {
    readId(args.at(2), id);
    const maxDeletedId = new StreamId();
    let entriesAdded: number | undefined;
    for (let index = 3; index < args.count; index += 2) {
      if (args.option(index, ["entriesadded", "maxdeletedid"]) === "entriesadded") {
        entriesAdded = readCounter(args, args.require(index + 1));
        if (entriesAdded < 0) throw new ReplyError("ERR entries_added must be positive");
      } else if (readId(args.at(args.require(index + 1)), maxDeletedId).compare(id) > 0) {
        throw smallerThan("the provided max_deleted_entry_id");
      }
    }
    const log = db.update(args.at(1), Stream)?.log;
    if (!log) throw NO_SUCH_KEY;
    if (id.compare(log.maxDeletedId) < 0) throw smallerThan("current max_deleted_entry_id");
    if (id.compare(log.newestId() ?? id) < 0) throw smallerThan("the target stream top item");
    if (entriesAdded !== undefined && entriesAdded < log.length) {
      throw new ReplyError("ERR The entries_added specified in XSETID is smaller than the target stream length");
    }
    log.setLastId(id);
    log.entriesAdded = entriesAdded ?? log.entriesAdded;
    if (!maxDeletedId.isZero) log.maxDeletedId.assign(maxDeletedId);
    noteChange(db, args.at(1), "xsetid");
    reply.ok();
  },
});
