import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import type { Consumer, Group } from "../../types/stream/group.ts";
import { MIN_ID, StreamId } from "../../types/stream/id.ts";
import { Stream } from "../../types/stream/index.ts";
import type { StreamLog } from "../../types/stream/log.ts";
import { acknowledge, deliver, meetConsumer, noKeyOrGroup, noteChange, noteProgress } from "./changes.ts";
import { replyEntry } from "./entries.ts";
import { command } from "./family.ts";
import { parseId, readBound, readCounter, readId } from "./ids.ts";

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

const id = new StreamId();

function termsFor({ args, nowMs }: Call, badIdle: ReplyError): Terms {
  return {
    minIdleMs: args.integer(4, badIdle),
    deliveredMs: nowMs,
    retryCount: -1,
    isForced: false,
    wantsIdOnly: false,
  };
}

function openGroup({ args, db }: Call): { log: StreamLog; group: Group } {
  const log = db.update(args.at(1), Stream)?.log;
  const group = log?.groups.get(args.at(2));
  if (!log || !group) throw noKeyOrGroup(args.at(1), args.at(2));
  return { log, group };
}

/** Claims the entry `id` and writes it, if the terms allow. One that is gone from the stream stops being pending. */
function claim(
  call: Call,
  { cursor }: StreamLog,
  group: Group,
  consumer: Consumer,
  terms: Terms,
): "claimed" | "gone" | "left" {
  const { args, nowMs, reply } = call;
  const { pending } = group;
  if (!cursor.find(id)) return acknowledge(call, args.at(1), group, id) ? "gone" : "left";
  const isPending = pending.find(id);
  if (isPending ? Math.max(nowMs - pending.deliveredMs, 0) < terms.minIdleMs : !terms.isForced) return "left";
  const counted = (isPending ? pending.deliveryCount : 1) + (terms.wantsIdOnly ? 0 : 1);
  deliver(call, args.at(1), group, consumer, id, terms.deliveredMs, terms.retryCount < 0 ? counted : terms.retryCount);
  noteChange(call.db, args.at(1));
  consumer.activeMs = nowMs;
  if (terms.wantsIdOnly) reply.bulk(id.format());
  else replyEntry(reply, cursor);
  return "claimed";
}

/** Fills in `terms`, and returns the ID given with LASTID. */
function parseClaimOptions({ args, nowMs }: Call, from: number, terms: Terms): StreamId {
  let lastId = MIN_ID;
  for (let index = from; index < args.count; index++) {
    const option = index + 1 < args.count ? args.findOption(index, VALUED_OPTIONS) : undefined;
    if (option === "lastid") lastId = readId(args.at(++index), new StreamId());
    else if (option !== undefined) {
      const value = readCounter(args, ++index, BAD_VALUES[option]);
      if (option === "retrycount") terms.retryCount = value;
      else terms.deliveredMs = option === "idle" ? nowMs - value : value;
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
  warmsValue: true,
  tips: ["nondeterministic_output"],
  run(call) {
    const { args, reply } = call;
    const { log, group } = openGroup(call);
    const terms = termsFor(call, BAD_CLAIM_IDLE);
    let idsEnd = 5;
    while (idsEnd < args.count && parseId(args.at(idsEnd), id)) idsEnd++;
    const lastId = parseClaimOptions(call, idsEnd, terms);
    if (lastId.compare(group.lastId) > 0) {
      group.lastId.assign(lastId);
      noteProgress(call, args.at(1), group);
    }
    const consumer = meetConsumer(call, args.at(1), group, args.at(3));
    const begun = reply.begin();
    let count = 0;
    for (let index = 5; index < idsEnd; index++) {
      readId(args.at(index), id);
      if (claim(call, log, group, consumer, terms) === "claimed") count++;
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
  warmsValue: true,
  tips: ["nondeterministic_output"],
  run(call) {
    const { args, reply } = call;
    const terms = termsFor(call, BAD_AUTOCLAIM_IDLE);
    readBound(args.at(5), "start", id);
    let limit = DEFAULT_COUNT;
    for (let index = 6; index < args.count; index++) {
      if (args.is(index, "count")) limit = readClaimCount(args, args.require(++index));
      else if (args.is(index, "justid")) terms.wantsIdOnly = true;
      else throw SYNTAX_ERROR;
    }
    const { log, group } = openGroup(call);
    const consumer = meetConsumer(call, args.at(1), group, args.at(3));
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
      const outcome = claim(call, log, group, consumer, terms);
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
