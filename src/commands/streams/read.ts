import type { Call } from "../../engine/call.ts";
import { keySpec } from "../../engine/key-spec.ts";
import { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import type { EntryCursor } from "../../types/stream/cursor.ts";
import { type Consumer, exactCount, type Group } from "../../types/stream/group.ts";
import { MAX_ID, MIN_ID, StreamId } from "../../types/stream/id.ts";
import type { IdleOrder } from "../../types/stream/idle-order.ts";
import { Stream } from "../../types/stream/index.ts";
import type { StreamLog } from "../../types/stream/log.ts";
import { advance } from "../../types/stream/progress.ts";
import { NO_WAIT } from "../pops.ts";
import { command, deliver, meetConsumer, noKeyOrGroup, noteChange, noteProgress } from "./changes.ts";
import { replyEntry } from "./entries.ts";
import { readId } from "./ids.ts";
import { NO_CLAIM, ReadOptions, visitStreamKeys } from "./read-options.ts";

const NEEDS_GROUP = new ReplyError(
  "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.",
);

/** Keeps a reader with a very short idle time from polling. */
const MIN_RETRY_MS = 20;

/** Scratch: new ones for each request add about 8% to XREAD's time. */
const scratch = { options: new ReadOptions(), after: new StreamId() };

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

/** Moves the cursor to the first entry after `after`, if there is one. It changes `after`. */
function seekNew(log: StreamLog, after: StreamId): boolean {
  return after.compare(log.lastId) < 0 && after.step(1) && log.cursor.seek(after, 1).next();
}

/** The ID that XREAD reads from after. */
function readPosition(text: Bytes, log: StreamLog | undefined, into: StreamId): StreamId {
  if (text.is("$")) return into.assign(log?.lastId ?? MIN_ID);
  if (text.is(">")) throw NEEDS_GROUP;
  if (!text.is("+")) return readId(text, into);
  const newestId = log?.newestId();
  into.assign(newestId ?? MIN_ID);
  if (newestId) into.step(-1);
  return into;
}

/** The ID that XREADGROUP reads a consumer's history from after, or the highest ID for ">". */
function readGroupPosition(text: Bytes, into: StreamId): StreamId {
  if (text.is("$") || text.is("+")) throw meaninglessForGroups(text);
  return text.is(">") ? into.assign(MAX_ID) : readId(text, into);
}

/** Tells whether it wrote anything. */
function readStream({ args, db, reply }: Call, options: ReadOptions, keyIndex: number): boolean {
  const log = db.read(args.at(keyIndex), Stream)?.log;
  const after = readPosition(args.at(keyIndex + options.keyCount), log, scratch.after);
  if (!log || !options.hasRoom(reply, 0) || !seekNew(log, after)) return false;
  const begun = beginStream(reply, args.at(keyIndex));
  let count = 0;
  do {
    replyEntry(reply, log.cursor);
    options.noteEntry();
  } while (options.hasRoom(reply, ++count) && log.cursor.next());
  reply.endArray(begun, count);
  return true;
}

function groupIn(log: StreamLog | undefined, { args }: Call, options: ReadOptions, keyIndex: number): Group {
  const name = args.at(options.groupIndex);
  const group = log?.groups.get(name);
  if (!group) throw noKeyOrGroup(args.at(keyIndex), name, " in XREADGROUP with GROUP option");
  return group;
}

function readForGroup(call: Call, options: ReadOptions, keyIndex: number): boolean {
  const { args, db, reply } = call;
  const key = args.at(keyIndex);
  const log = db.update(key, Stream)?.log as StreamLog;
  const group = groupIn(log, call, options, keyIndex);
  const after = readGroupPosition(args.at(keyIndex + options.keyCount), scratch.after);
  const consumer = meetConsumer(call, key, group, args.at(options.groupIndex + 1));
  if (!options.hasRoom(reply, 0)) return false;
  const wantsNew = after.isMax;
  // As in Redis, CLAIM has no effect from the first stream whose history is read.
  if (!wantsNew) options.minIdleMs = NO_CLAIM;
  const start = reply.length;
  const begun = beginStream(reply, key);
  let count = options.minIdleMs === NO_CLAIM ? 0 : serveIdle(call, options, key, log, group, consumer);
  if (!wantsNew) count = serveHistory(call, options, key, log, group, consumer, after);
  else if (options.hasRoom(reply, count) && seekNew(log, after.assign(group.lastId))) {
    count = serveNew(call, options, key, log, group, consumer, count);
  }
  reply.endArray(begun, count);
  if (wantsNew && count === 0) reply.length = start;
  return reply.length > start;
}

/** Goes on from the entry under the cursor, after `servedCount` claimed ones. Returns the count of all. */
function serveNew(
  call: Call,
  options: ReadOptions,
  key: Bytes,
  log: StreamLog,
  group: Group,
  consumer: Consumer,
  servedCount: number,
): number {
  const { cursor } = log;
  const { nowMs, reply } = call;
  let count = servedCount;
  do {
    if (options.minIdleMs === NO_CLAIM) replyEntry(reply, cursor);
    else replyClaimed(reply, cursor, 0, 0);
    options.noteEntry();
    advance(log, group, cursor.id);
    if (options.needsAck) deliver(call, key, group, consumer, cursor.id, nowMs, 1);
  } while (options.hasRoom(reply, ++count) && cursor.next());
  if (options.needsAck) consumer.activeMs = nowMs;
  noteProgress(call, key, group);
  return count;
}

function replyClaimed(reply: Reply, cursor: EntryCursor, idleMs: number, deliveryCount: number): void {
  replyEntry(reply, cursor, 4);
  reply.integer(idleMs);
  reply.integer(exactCount(deliveryCount));
}

/** Puts the pending list and the cursor on the entry that has been idle longest, passing over those that were deleted. */
function findIdlest(order: IdleOrder, { cursor }: StreamLog, id: StreamId): boolean {
  for (; order.findOldest(id); order.skip()) if (cursor.find(id)) return true;
  return false;
}

function serveIdle(
  call: Call,
  options: ReadOptions,
  key: Bytes,
  log: StreamLog,
  group: Group,
  consumer: Consumer,
): number {
  const { nowMs, reply } = call;
  const { pending } = group;
  const latestMs = nowMs - options.minIdleMs;
  // What this command delivers is younger than its start, and must not be claimed twice.
  const lastStamp = group.nextStampAt(nowMs);
  const id = new StreamId();
  let count = 0;
  for (let round = 0; round < 2; round++) {
    const order = group.orderByIdleTime(nowMs, latestMs);
    while (findIdlest(order, log, id)) {
      if (pending.deliveredMs > latestMs || pending.stamp >= lastStamp || !options.hasRoom(reply, count)) return count;
      replyClaimed(reply, log.cursor, nowMs - pending.deliveredMs, pending.deliveryCount);
      options.noteEntry();
      order.skip();
      deliver(call, key, group, consumer, id, nowMs, pending.deliveryCount + 1);
      noteChange(call.db, key);
      consumer.activeMs = nowMs;
      count++;
    }
  }
  return count;
}

function serveHistory(
  call: Call,
  options: ReadOptions,
  key: Bytes,
  { cursor }: StreamLog,
  group: Group,
  consumer: Consumer,
  after: StreamId,
): number {
  const { reply } = call;
  let count = 0;
  for (; options.hasRoom(reply, count) && after.step(1) && consumer.pending.seek(after); count++) {
    options.noteEntry();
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

/** How long until CLAIM may find an entry in one of the streams. */
function timeToClaimMs(call: Call, options: ReadOptions): number {
  const { args, db, nowMs } = call;
  let earliestMs = nowMs;
  for (let index = options.keysIndex; index < options.keysIndex + options.keyCount; index++) {
    const log = db.update(args.at(index), Stream)?.log as StreamLog;
    const group = groupIn(log, call, options, index);
    const order = group.orderByIdleTime(nowMs, nowMs - options.minIdleMs);
    earliestMs = Math.min(
      earliestMs,
      findIdlest(order, log, new StreamId()) ? group.pending.deliveredMs : order.madeMs,
    );
    call.closeKeys();
  }
  return Math.max(earliestMs + options.minIdleMs - nowMs, MIN_RETRY_MS);
}

/** Waits to run again, with each "$" fixed as the ID that it stands for now. */
function wait(call: Call, options: ReadOptions, isForGroup: boolean): void {
  const { keysIndex, keyCount, timeoutMs } = options;
  const args = call.args.copy();
  const keys = args.slice(keysIndex, keysIndex + keyCount);
  keys.forEach((key, position) => {
    const idIndex = keysIndex + keyCount + position;
    if (!args.is(idIndex, "$")) return;
    args.items[idIndex] = Bytes.from(String(call.db.read(key, Stream)?.log.lastId ?? MIN_ID));
    call.closeKeys();
  });
  const retryAfterMs = options.minIdleMs === NO_CLAIM ? undefined : timeToClaimMs(call, options);
  call.engine.blocking.block(call, { keys, type: Stream, timeoutMs, args, wakesOnLoss: isForGroup, retryAfterMs });
}

function readAll(call: Call, isForGroup: boolean): void {
  const { args, db, reply } = call;
  const { options } = scratch;
  options.parse(call, isForGroup);
  const { keysIndex, keyCount } = options;
  // A mistake in a later stream must be found before an earlier one changes.
  for (let index = keysIndex; isForGroup && keyCount > 1 && index < keysIndex + keyCount; index++) {
    groupIn(db.read(args.at(index), Stream)?.log, call, options, index);
    readGroupPosition(args.at(index + keyCount), scratch.after);
    call.closeKeys();
  }
  const begun = reply.begin();
  let served = 0;
  for (let index = keysIndex; index < keysIndex + keyCount; index++) {
    if (isForGroup ? readForGroup(call, options, index) : readStream(call, options, index)) served++;
    call.closeKeys();
  }
  if (served > 0) return reply.protocol === 2 ? reply.endArray(begun, served) : reply.endMap(begun, served);
  reply.length = begun;
  if (options.timeoutMs !== NO_WAIT && call.mayBlock) wait(call, options, isForGroup);
  else reply.nullArray();
}

const COUNT_SYNTAX = "[COUNT count] [MAXCOUNT maxcount] [MAXSIZE maxsize] [BLOCK milliseconds]";
const STREAMS_SYNTAX = "STREAMS key [key ...] id [id ...]";
const KEYS_THEN_IDS = { keyword: "streams", last: -1, limit: 2 };

export const xread = command({
  name: "xread",
  summary: "Returns the entries of streams after the given IDs, and can wait for some.",
  since: "5.0.0",
  complexity: "O(log N+M) for M of N entries",
  arguments: `${COUNT_SYNTAX} ${STREAMS_SYNTAX}`,
  arity: -4,
  flags: ["readonly", "blocking"],
  isProportional: true,
  keys: [keySpec("RO access", 1, KEYS_THEN_IDS)],
  findKeys: visitStreamKeys,
  run: (call) => readAll(call, false),
});

export const xreadgroup = command({
  name: "xreadgroup",
  summary: "Gives a consumer new entries of its group, or its own pending ones, and can wait for some.",
  since: "5.0.0",
  complexity: "O(log N+M) for M of N entries",
  arguments: `GROUP group consumer ${COUNT_SYNTAX} [CLAIM min-idle-time] [NOACK] ${STREAMS_SYNTAX}`,
  arity: -7,
  flags: ["write", "blocking"],
  isProportional: true,
  keys: [keySpec("RO access", 4, KEYS_THEN_IDS)],
  findKeys: visitStreamKeys,
  run: (call) => readAll(call, true),
});
