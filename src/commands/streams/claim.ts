import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { type Consumer, type Group, MAX_DELIVERY_COUNT, NO_OWNER } from "../../types/stream/group.ts";
import { MIN_ID, StreamId } from "../../types/stream/id.ts";
import type { StreamLog } from "../../types/stream/log.ts";
import { acknowledge, command, deliver, meetConsumer, noteChange, noteProgress, openGroup } from "./changes.ts";
import { replyEntry } from "./entries.ts";
import { checkIds, parseId, readBound, readCounter, readDeliveryCount, readId } from "./ids.ts";

const BAD_COUNT = new ReplyError("ERR COUNT must be > 0");
const DEFAULT_COUNT = 100;
const MAX_COUNT = 2n ** 59n - 1n;
/** XAUTOCLAIM looks at this many pending entries for each that it may claim. */
const ATTEMPTS_PER_CLAIM = 10;
const VALUED_OPTIONS = ["idle", "time", "retrycount", "lastid"] as const;

const invalid = (what: string): ReplyError => new ReplyError(`ERR Invalid ${what}`);
const BAD_CLAIM_IDLE = invalid("min-idle-time argument for XCLAIM");
const BAD_VALUES = {
  idle: invalid("IDLE option argument for XCLAIM"),
  time: invalid("TIME option argument for XCLAIM"),
  retrycount: invalid("RETRYCOUNT option argument for XCLAIM"),
};
const BAD_AUTOCLAIM_IDLE = invalid("min-idle-time argument for XAUTOCLAIM");

interface Terms {
  minIdleMs: number;
  deliveredMs: number;
  /** Negative to count this delivery instead. */
  retryCount: number;
  isForced: boolean;
  wantsIdOnly: boolean;
}

function termsFor({ args, nowMs }: Call, badIdle: ReplyError): Terms {
  return {
    minIdleMs: args.integer(4, badIdle),
    deliveredMs: nowMs,
    retryCount: -1,
    isForced: false,
    wantsIdOnly: false,
  };
}

/** Claims the entry `id` and writes it, if the terms allow. One that is gone from the stream stops being pending. */
function claim(
  call: Call,
  { cursor }: StreamLog,
  group: Group,
  consumer: Consumer,
  id: StreamId,
  terms: Terms,
): "claimed" | "gone" | "left" {
  const { args, nowMs, reply } = call;
  const { pending } = group;
  if (!cursor.find(id)) return acknowledge(call, args.at(1), group, id) ? "gone" : "left";
  const isPending = pending.find(id);
  if (
    isPending
      ? pending.ownerNumber !== NO_OWNER && Math.max(nowMs - pending.deliveredMs, 0) < terms.minIdleMs
      : !terms.isForced
  )
    return "left";
  const counted = (isPending ? pending.deliveryCount : 1) + (terms.wantsIdOnly ? 0 : 1);
  deliver(call, args.at(1), group, consumer, id, terms.deliveredMs, terms.retryCount < 0 ? counted : terms.retryCount);
  noteChange(call.db, args.at(1));
  consumer.activeMs = nowMs;
  if (terms.wantsIdOnly) reply.bulk(id.format());
  else replyEntry(reply, cursor);
  return "claimed";
}

/** Fills in `terms`, and returns the ID given with LASTID. */
function parseClaimOptions(call: Call, from: number, terms: Terms): StreamId {
  const { args, nowMs } = call;
  let lastId = MIN_ID;
  for (let index = from; index < args.count; index++) {
    const option = index + 1 < args.count ? args.findOption(index, VALUED_OPTIONS) : undefined;
    if (option === "lastid") lastId = readId(args.at(++index), new StreamId());
    else if (option === "retrycount") terms.retryCount = readDeliveryCount(call, ++index, BAD_VALUES[option]);
    else if (option !== undefined) {
      const value = readCounter(args, ++index, BAD_VALUES[option]);
      terms.deliveredMs = option === "idle" ? nowMs - value : value;
    } else if (args.is(index, "force")) terms.isForced = true;
    else if (args.is(index, "justid")) terms.wantsIdOnly = true;
    else throw new ReplyError(`ERR Unrecognized XCLAIM option '${args.text(index)}'`);
  }
  if (terms.deliveredMs < 0 || terms.deliveredMs > nowMs) terms.deliveredMs = nowMs;
  return lastId;
}

export const xclaim = command({
  name: "xclaim",
  summary: "Hands pending entries that have been idle long enough to another consumer.",
  since: "5.0.0",
  complexity: "O(log N) for each ID, among N entries",
  arguments:
    "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID lastid]",
  arity: -6,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW update")],
  tips: ["nondeterministic_output"],
  run(call) {
    const { args, reply } = call;
    const { stream, group } = openGroup(call);
    const terms = termsFor(call, BAD_CLAIM_IDLE);
    const id = new StreamId();
    let idsEnd = 5;
    while (idsEnd < args.count && parseId(args.at(idsEnd), id)) idsEnd++;
    const lastId = parseClaimOptions(call, idsEnd, terms);
    if (lastId.compare(group.lastId) > 0) {
      group.lastId = lastId;
      noteProgress(call, args.at(1), group);
    }
    const consumer = meetConsumer(call, args.at(1), group, args.at(3));
    const begun = reply.begin();
    let count = 0;
    for (let index = 5; index < idsEnd; index++) {
      // An only ID has been parsed already.
      if (idsEnd > 6) readId(args.at(index), id);
      if (claim(call, stream.log, group, consumer, id, terms) === "claimed") count++;
    }
    reply.endArray(begun, count);
  },
});

function readClaimCount(args: Args, index: number): number {
  const count = args.int64(index, BAD_COUNT);
  if (count < 1 || (typeof count === "bigint" && count > MAX_COUNT)) throw BAD_COUNT;
  return Number(count);
}

export const xautoclaim = command({
  name: "xautoclaim",
  summary: "Scans a group's pending entries, and hands those that have been idle long enough to a consumer.",
  since: "6.2.0",
  complexity: "O(log N+M) for M of N entries",
  arguments: "key group consumer min-idle-time start [COUNT count] [JUSTID]",
  arity: -6,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW delete")],
  tips: ["nondeterministic_output"],
  run(call) {
    const { args, reply } = call;
    const terms = termsFor(call, BAD_AUTOCLAIM_IDLE);
    const id = readBound(args.at(5), "start", new StreamId());
    let limit = DEFAULT_COUNT;
    for (let index = 6; index < args.count; index++) {
      if (args.is(index, "count")) limit = readClaimCount(args, args.require(++index));
      else if (args.is(index, "justid")) terms.wantsIdOnly = true;
      else throw SYNTAX_ERROR;
    }
    const { stream, group } = openGroup(call);
    const consumer = meetConsumer(call, args.at(1), group, args.at(3));
    call.noteWork(Math.min(group.pending.size, limit * ATTEMPTS_PER_CLAIM));
    const goneIds: string[] = [];
    let count = 0;
    reply.array(3);
    const begun = reply.begin();
    let hasMore = group.pending.seek(id);
    for (
      let attempts = limit * ATTEMPTS_PER_CLAIM;
      hasMore && attempts > 0 && count + goneIds.length < limit;
      attempts--
    ) {
      group.pending.readId(id);
      const outcome = claim(call, stream.log, group, consumer, id, terms);
      if (outcome === "claimed") count++;
      else if (outcome === "gone") goneIds.push(String(id));
      // Only an entry that is gone loses the list its position.
      hasMore = outcome === "gone" ? group.pending.seek(id) : group.pending.next();
    }
    reply.endArray(begun, count);
    const cursorAt = reply.length;
    reply.bulk((hasMore ? group.pending.readId(id) : MIN_ID).format());
    reply.moveLastItem(cursorAt, begun);
    reply.texts(goneIds);
  },
});

const RELEASE_MODES = ["silent", "fail", "fatal"] as const;
const BAD_MODE = new ReplyError("ERR mode must be SILENT, FAIL, or FATAL");
const BAD_ID_COUNT = new ReplyError("ERR numids must be a positive integer");
const TOO_FEW_IDS = new ReplyError("ERR number of IDs doesn't match numids");
const NO_IDS = new ReplyError("ERR syntax error, expected IDS keyword");
const NEGATIVE_RETRIES = new ReplyError("ERR Invalid RETRYCOUNT value, must be >= 0");

function parseRelease(call: Call): { from: number; to: number; retryCount: number | undefined; isForced: boolean } {
  const { args } = call;
  const release = { from: 0, to: 0, retryCount: undefined as number | undefined, isForced: false };
  for (let index = 4; index < args.count; index++) {
    const hasValue = index + 1 < args.count;
    if (hasValue && args.is(index, "ids")) {
      release.from = index + 2;
      release.to = release.from + args.integerBetween(index + 1, 1, INT64_MAX, BAD_ID_COUNT);
      if (release.to > args.count) throw TOO_FEW_IDS;
      index = release.to - 1;
    } else if (hasValue && args.is(index, "retrycount")) {
      release.retryCount = readDeliveryCount(call, ++index);
      if (release.retryCount < 0) throw NEGATIVE_RETRIES;
    } else if (args.is(index, "force")) release.isForced = true;
    else throw new ReplyError(`ERR Unrecognized XNACK option '${args.text(index)}'`);
  }
  if (release.from === 0) throw NO_IDS;
  return release;
}

export const xnack = command({
  name: "xnack",
  summary: "Takes pending entries from their consumers, so that any consumer may claim them at once.",
  since: "8.8.0",
  complexity: "O(log N) for each ID, among N pending entries",
  arguments: "key group <SILENT | FAIL | FATAL> IDS numids id [id ...] [RETRYCOUNT count] [FORCE]",
  arity: -7,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW update")],
  run(call) {
    const { args, db, reply } = call;
    const { stream, group } = openGroup(call);
    const mode = args.option(3, RELEASE_MODES, BAD_MODE);
    const { from, to, retryCount, isForced } = parseRelease(call);
    checkIds(args, from, to);
    let count = 0;
    for (let index = from; index < to; index++) {
      const id = readId(args.at(index), new StreamId());
      const isPending = group.pending.find(id);
      if (!isPending && !(isForced && stream.log.cursor.find(id))) continue;
      const deliveries = Math.max((isPending ? group.pending.deliveryCount : 0) - (mode === "silent" ? 1 : 0), 0);
      stream.release(group, id, retryCount ?? (mode === "fatal" ? MAX_DELIVERY_COUNT : deliveries));
      count++;
    }
    reply.integer(count);
    if (count === 0) return;
    noteChange(db, args.at(1));
    // Readers that wait with CLAIM can have these now.
    call.engine.blocking.keyChanged(call.client.db, args.at(1));
  },
});
