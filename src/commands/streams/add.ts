import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { NO_SUCH_KEY, ReplyError, wrongArity } from "../../protocol/errors.ts";
import { StreamId } from "../../types/stream/id.ts";
import { Stream, type StreamValue } from "../../types/stream/index.ts";
import { command, noteChange } from "./changes.ts";
import { parseOpenId, readExactCounter, readId } from "./ids.ts";
import { ContentHasher, remember } from "./producers.ts";
import { StreamSettings } from "./settings.ts";
import { noteTrimming, POLICY_SYNTAX, TrimOptions, trimMindingGroups } from "./trimming.ts";

const ZERO_ID = new ReplyError("ERR The ID specified in XADD must be greater than 0-0");
const OLD_ID = new ReplyError("ERR The ID specified in XADD is equal or smaller than the target stream top item");
const EXHAUSTED = new ReplyError("ERR The stream has exhausted the last possible ID, unable to add more items");
const NOT_AUTOMATIC = new ReplyError("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs");
const TRIM_SYNTAX = "<MAXLEN | MINID> [= | ~] threshold [LIMIT count]";

/** How much of the ID the client leaves to the server. */
type IdForm = "*" | "ms-*" | "whole";

/** Scratch: new ones for each request add about 7% to XADD's time. */
const scratch = { options: new TrimOptions(), id: new StreamId() };

function readNewId({ args, nowMs }: Call, index: number, id: StreamId): IdForm {
  if (index >= args.count || args.is(index, "*")) {
    id.setTime(nowMs);
    return "*";
  }
  if (parseOpenId(args.at(index), id)) return "ms-*";
  readId(args.at(index), id);
  return "whole";
}

function placeAfter(lastId: StreamId, id: StreamId, form: IdForm): void {
  if (lastId.isMax) throw EXHAUSTED;
  if (id.compare(lastId) > 0) return;
  if (form === "whole" || (form === "ms-*" && !id.hasSameMs(lastId))) throw OLD_ID;
  id.assign(lastId).step(1);
  if (form === "ms-*" && !id.hasSameMs(lastId)) throw OLD_ID;
}

/** A replica's nodes may be cut elsewhere, so any trim is propagated as the exact length that it left. */
function propagateAdd(call: Call, id: StreamId, fieldsIndex: number, trimmedLength?: number, sender?: Sender): void {
  const { args } = call;
  const optionWords = (trimmedLength === undefined ? 0 : 2) + (sender ? 3 : 0);
  const effect = call.beginPropagating(3 + optionWords + args.count - fieldsIndex);
  effect.text("XADD");
  effect.bulk(args.at(1));
  if (sender) {
    effect.text("IDMP");
    effect.bulk(sender.producer);
    effect.bulk(sender.idempotentId);
  }
  if (trimmedLength !== undefined) {
    effect.text("MAXLEN");
    effect.decimal(trimmedLength);
  }
  effect.bulk(id.format());
  for (let index = fieldsIndex; index < args.count; index++) effect.bulk(args.at(index));
}

interface Sender {
  readonly producer: Bytes;
  readonly idempotentId: Bytes;
}

function readSender({ args, engine }: Call, options: TrimOptions, fieldsIndex: number): Sender {
  const { producerIndex, idempotentIdIndex } = options;
  const idempotentId = idempotentIdIndex
    ? args.at(idempotentIdIndex)
    : engine.service(ContentHasher).idOf(args, fieldsIndex);
  return { producer: args.at(producerIndex), idempotentId };
}

/**
 * Answers a message that has been added before, and tells whether it was one. A primary has decided that already,
 * by its own clock: it sends a new entry with its ID, and a duplicate as it was given.
 */
function answerDuplicate(call: Call, { log }: StreamValue, sender: Sender, form: IdForm): boolean {
  const { producers } = log;
  const known = producers?.find(sender.producer, sender.idempotentId, call.nowMs);
  if (call.client.isInternal ? form !== "*" : !known) return false;
  call.reply.bulkOrNull(known?.format());
  if (producers) producers.duplicateCount++;
  noteChange(call.db, call.args.at(1));
  return true;
}

export const xadd = command({
  name: "xadd",
  summary: "Appends an entry to a stream, and returns its ID.",
  since: "5.0.0",
  complexity: "O(1), and O(N) to trim N entries",
  arguments: `key [NOMKSTREAM] ${POLICY_SYNTAX} [IDMPAUTO pid | IDMP pid iid] [${TRIM_SYNTAX}] <* | id> field value [field value ...]`,
  arity: -5,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW update")],
  tips: ["nondeterministic_output"],
  event: "xadd",
  run(call) {
    const { args, db, engine, reply } = call;
    const { options, id } = scratch;
    const settings = engine.service(StreamSettings);
    const fieldsIndex = options.parse(args, true) + 1;
    const form = readNewId(call, fieldsIndex - 1, id);
    if (options.producerIndex > 0 && form !== "*" && !call.client.isInternal) throw NOT_AUTOMATIC;
    options.finish(true, settings, call.client.isInternal);
    if (args.count <= fieldsIndex || (args.count - fieldsIndex) % 2 !== 0) throw wrongArity("xadd");
    if (form === "whole" && id.isZero) throw ZERO_ID;
    const stream = options.mayCreate ? db.write(args.at(1), Stream) : db.update(args.at(1), Stream);
    if (!stream) return reply.null();
    const { log } = stream;
    const sender = options.producerIndex > 0 ? readSender(call, options, fieldsIndex) : undefined;
    if (sender && answerDuplicate(call, stream, sender, form)) return;
    placeAfter(log.lastId, id, form);
    log.append(id, args, fieldsIndex, settings);
    stream.cell.changed();
    if (sender) remember(call, stream.openProducers(settings), sender.producer, sender.idempotentId, id);
    reply.bulk(id.format());
    if (options.isTrimming) noteTrimming(call, log, options);
    const isCareful = options.isTrimming && options.involvesGroups;
    const isTrimmed = options.isTrimming && !isCareful && log.trim(options) > 0;
    if (call.isPropagating) propagateAdd(call, id, fieldsIndex, isTrimmed ? log.length : undefined, sender);
    if (!isTrimmed && !(isCareful && trimMindingGroups(call, log, options) > 0)) return;
    db.announce(entryOf(stream), "xadd");
    db.announce(entryOf(stream), "xtrim");
  },
});

export const xtrim = command({
  name: "xtrim",
  summary: "Removes the oldest entries of a stream.",
  since: "5.0.0",
  complexity: "O(N) for N entries removed",
  arguments: `key ${TRIM_SYNTAX} ${POLICY_SYNTAX}`,
  arity: -4,
  flags: ["write"],
  isProportional: true,
  keys: [keyAt(1, "RW delete")],
  tips: ["nondeterministic_output"],
  event: "xtrim",
  run(call) {
    const { args, db, engine, reply } = call;
    const { options } = scratch;
    options.parse(args, false);
    options.finish(false, engine.service(StreamSettings), call.client.isInternal);
    const stream = db.update(args.at(1), Stream);
    if (!stream) return reply.integer(0);
    const { log } = stream;
    const isCareful = options.involvesGroups;
    noteTrimming(call, log, options);
    const removed = isCareful ? trimMindingGroups(call, log, options) : log.trim(options);
    if (removed > 0) stream.cell.changed();
    if (removed > 0 && !isCareful) call.propagate(["XTRIM", args.at(1), "MAXLEN", log.length]);
    db.countChanges(removed);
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
  run(call) {
    const { args, db, reply } = call;
    const id = readId(args.at(2), new StreamId());
    const maxDeletedId = new StreamId();
    let entriesAdded: number | undefined;
    for (let index = 3; index < args.count; index += 2) {
      if (args.option(index, ["entriesadded", "maxdeletedid"]) === "entriesadded") {
        entriesAdded = readExactCounter(call, args.require(index + 1));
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
    if (!maxDeletedId.isZero) log.maxDeletedId = maxDeletedId;
    noteChange(db, args.at(1), "xsetid");
    reply.ok();
  },
});
