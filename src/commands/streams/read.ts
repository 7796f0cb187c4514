import type { Call } from "../../engine/call.ts";
import { keySpec } from "../../engine/key-spec.ts";
import { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import type { Consumer, Group } from "../../types/stream/group.ts";
import { MAX_ID, MIN_ID, StreamId } from "../../types/stream/id.ts";
import { Stream } from "../../types/stream/index.ts";
import type { StreamLog } from "../../types/stream/log.ts";
import { advance } from "../../types/stream/progress.ts";
import { deliver, meetConsumer, noKeyOrGroup, noteProgress } from "./changes.ts";
import { replyEntry } from "./entries.ts";
import { command } from "./family.ts";
import { readId } from "./ids.ts";
import { NO_WAIT, ReadOptions, visitStreamKeys } from "./read-options.ts";

const NEEDS_GROUP = new ReplyError(
  "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.",
);

const options = new ReadOptions();
/** The ID to read from after. */
const after = new StreamId();

function meaninglessForGroups(id: Bytes): ReplyError {
  const advice =
    "you want to read the history of this consumer by specifying a proper ID, or use the > ID to get new messages";
  return new ReplyError(
    `ERR The ${id} ID is meaningless in the context of XREADGROUP: ${advice}. The ${id} ID would just return an empty result set.`,
  );
}

/** Starts one stream's part of the reply. Pass the result to `endArray`. */
function beginStream(reply: Reply, key: Bytes): number {
  if (reply.protocol === 2) reply.array(2);
  reply.bulk(key);
  return reply.begin();
}

/** Moves the cursor to the first entry after `after`, if there is one. */
function seekNew(log: StreamLog): boolean {
  return after.compare(log.lastId) < 0 && after.step(1) && log.cursor.seek(after, 1).next();
}

/** Sets `after` for XREAD. */
function readPosition(text: Bytes, log: StreamLog | undefined): void {
  if (text.is("$")) after.assign(log?.lastId ?? MIN_ID);
  else if (text.is("+")) {
    const newestId = log?.newestId();
    if (newestId) after.assign(newestId).step(-1);
    else after.assign(MIN_ID);
  } else if (text.is(">")) throw NEEDS_GROUP;
  else readId(text, after);
}

/** Tells whether it wrote anything. */
function readStream({ args, db, reply }: Call, keyIndex: number): boolean {
  const log = db.read(args.at(keyIndex), Stream)?.log;
  readPosition(args.at(keyIndex + options.keyCount), log);
  if (!log || !seekNew(log)) return false;
  const begun = beginStream(reply, args.at(keyIndex));
  let count = 0;
  do replyEntry(reply, log.cursor);
  while (++count < options.limit && log.cursor.next());
  reply.endArray(begun, count);
  return true;
}

/** Checks one of XREADGROUP's streams, and sets `after`, to the highest ID for ">". */
function groupIn(log: StreamLog | undefined, { args }: Call, keyIndex: number): Group {
  const name = args.at(options.groupIndex);
  const group = log?.groups.get(name);
  if (!group) throw noKeyOrGroup(args.at(keyIndex), name, " in XREADGROUP with GROUP option");
  const text = args.at(keyIndex + options.keyCount);
  if (text.is(">")) after.assign(MAX_ID);
  else if (text.is("$") || text.is("+")) throw meaninglessForGroups(text);
  else readId(text, after);
  return group;
}

function readForGroup(call: Call, keyIndex: number): boolean {
  const { args, db, reply } = call;
  const key = args.at(keyIndex);
  const log = db.update(key, Stream)?.log as StreamLog;
  const group = groupIn(log, call, keyIndex);
  const consumer = meetConsumer(call, key, group, args.at(options.groupIndex + 1));
  const wantsNew = after.isMax;
  if (wantsNew) after.assign(group.lastId);
  if (wantsNew && !seekNew(log)) return false;
  const begun = beginStream(reply, key);
  reply.endArray(begun, (wantsNew ? serveNew : serveHistory)(call, key, log, group, consumer));
  return true;
}

function serveNew(call: Call, key: Bytes, log: StreamLog, group: Group, consumer: Consumer): number {
  const { cursor } = log;
  const { nowMs } = call;
  let count = 0;
  do {
    replyEntry(call.reply, cursor);
    advance(log, group, cursor.id);
    if (options.needsAck) deliver(call, key, group, consumer, cursor.id, nowMs, 1);
  } while (++count < options.limit && cursor.next());
  if (options.needsAck) consumer.activeMs = nowMs;
  noteProgress(call, key, group);
  return count;
}

function serveHistory(call: Call, key: Bytes, { cursor }: StreamLog, group: Group, consumer: Consumer): number {
  const { reply } = call;
  let count = 0;
  for (; count < options.limit && after.step(1) && consumer.pending.seek(after); count++) {
    if (cursor.find(consumer.pending.readId(after))) {
      replyEntry(reply, cursor);
      group.pending.find(after);
      deliver(call, key, group, consumer, after, call.nowMs, group.pending.deliveryCount + 1);
    } else {
      reply.array(2);
      reply.bulk(after.format());
      reply.nullArray();
    }
  }
  return count;
}

/** Waits to run again, with each "$" fixed as the ID that it stands for now. */
function wait(call: Call, isForGroup: boolean): void {
  const { keysIndex, keyCount, timeoutMs } = options;
  const args = call.args.copy();
  const keys = args.items.slice(keysIndex, keysIndex + keyCount);
  keys.forEach((key, position) => {
    const idIndex = keysIndex + keyCount + position;
    if (!args.is(idIndex, "$")) return;
    args.items[idIndex] = Bytes.from(String(call.db.read(key, Stream)?.log.lastId ?? MIN_ID));
    call.closeKeys();
  });
  call.engine.blocking.block(call, { keys, type: Stream, timeoutMs, args, wakesOnLoss: isForGroup });
}

function readAll(call: Call, isForGroup: boolean): void {
  const { args, db, reply } = call;
  options.parse(call, isForGroup);
  const { keysIndex, keyCount } = options;
  // A mistake in a later stream must be found before an earlier one changes.
  for (let index = keysIndex; isForGroup && keyCount > 1 && index < keysIndex + keyCount; index++) {
    groupIn(db.read(args.at(index), Stream)?.log, call, index);
    call.closeKeys();
  }
  const begun = reply.begin();
  let served = 0;
  for (let index = keysIndex; index < keysIndex + keyCount; index++) {
    if (isForGroup ? readForGroup(call, index) : readStream(call, index)) served++;
    call.closeKeys();
  }
  if (served > 0) return reply.protocol === 2 ? reply.endArray(begun, served) : reply.endMap(begun, served);
  reply.length = begun;
  if (options.timeoutMs !== NO_WAIT && call.mayBlock) wait(call, isForGroup);
  else reply.nullArray();
}

const STREAMS_SYNTAX = "STREAMS key [key ...] id [id ...]";
const KEYS_THEN_IDS = { keyword: "streams", last: -1, limit: 2 };

export const xread = command({
  name: "xread",
  summary: "Returns the entries of streams after the given IDs, and can wait for some.",
  since: "5.0.0",
  complexity: "O(log N+M) for M of N entries",
  arguments: `[COUNT count] [BLOCK milliseconds] ${STREAMS_SYNTAX}`,
  arity: -4,
  flags: ["readonly", "blocking"],
  keys: [keySpec("RO access", 1, KEYS_THEN_IDS)],
  findKeys: visitStreamKeys,
  run: (call) => readAll(call, false),
});

export const xreadgroup = command({
  name: "xreadgroup",
  summary: "Gives a consumer new entries of its group, or its own pending ones, and can wait for some.",
  since: "5.0.0",
  complexity: "O(log N+M) for M of N entries",
  arguments: `GROUP group consumer [COUNT count] [BLOCK milliseconds] [NOACK] ${STREAMS_SYNTAX}`,
  arity: -7,
  flags: ["write", "blocking"],
  keys: [keySpec("RO access", 4, KEYS_THEN_IDS)],
  findKeys: visitStreamKeys,
  run: (call) => readAll(call, true),
});
