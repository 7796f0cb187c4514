import type { Call } from "../../engine/call.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { INT64_MAX, type Int64 } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { MAX_DELIVERY_COUNT } from "../../types/stream/group.ts";
import { MAX_ID, MIN_ID, StreamId } from "../../types/stream/id.ts";

const INVALID_ID = new ReplyError("ERR Invalid stream ID specified as stream command argument");
const BAD_START = new ReplyError("ERR invalid start ID for the interval");
const BAD_END = new ReplyError("ERR invalid end ID for the interval");

const HUGE_COUNTER = new ReplyError(
  `ERR value is out of range, a stream's counters must be below ${Number.MAX_SAFE_INTEGER}`,
);

const [ZERO, DASH, OPEN, STAR] = Buffer.from("0-(*");
const MAX_ID_CHARS = 127;
const MAX_SAFE_DIGITS = 15;
const MAX_HALF = 2n ** 64n - 1n;

/** Where `parseHalf` stopped. */
let halfEnd = 0;

/** Parses up to the first dash, or to `end` if `stopsAtDash` is false. */
function parseHalf(bytes: Buffer, start: number, end: number, stopsAtDash: boolean): Int64 | undefined {
  let value = 0;
  let at = start;
  for (; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit >>> 0 > 9) break;
    value = value * 10 + digit;
  }
  // XCLAIM tries its first option as an ID, so a word must fail quickly.
  if (at < end && bytes[at] > ZERO) return undefined;
  halfEnd = at;
  while (halfEnd < end && !(stopsAtDash && bytes[halfEnd] === DASH)) halfEnd++;
  const isPlain = halfEnd === at && at > start && at - start <= MAX_SAFE_DIGITS;
  return isPlain ? value : parseUnusualHalf(bytes.toString("latin1", start, halfEnd));
}

/** Redis takes leading spaces and a sign here, unlike in other integers. */
function parseUnusualHalf(text: string): bigint | undefined {
  const match = /^[ \t-\r]*(?:\+?(\d+)|-0+)$/.exec(text);
  const value = match ? BigInt(match[1] ?? 0) : undefined;
  return value !== undefined && value <= MAX_HALF ? value : undefined;
}

function parseBetween(text: Bytes, start: number, end: number, into: StreamId, missingSequence: StreamId): boolean {
  const { bytes } = text.block;
  if (end - start > MAX_ID_CHARS) return false;
  const ms = parseHalf(bytes, start, end, true);
  if (ms === undefined) return false;
  const dash = halfEnd;
  const sequence = dash < end ? parseHalf(bytes, dash + 1, end, false) : 0;
  if (sequence === undefined) return false;
  into.set(ms, sequence);
  if (dash === end) into.setWords(into.msHigh, into.msLow, missingSequence.sequenceHigh, missingSequence.sequenceLow);
  return true;
}

/** Parses "ms-sequence", or "ms" for its first ID. */
export function parseId(text: Bytes, into: StreamId): boolean {
  return parseBetween(text, text.start, text.end, into, MIN_ID);
}

export function readId(text: Bytes, into: StreamId): StreamId {
  if (!parseId(text, into)) throw INVALID_ID;
  return into;
}

/** Parses XADD's "ms-*" as the first ID of that millisecond. */
export function parseOpenId(text: Bytes, into: StreamId): boolean {
  if (text.length < 3 || text.at(text.length - 1) !== STAR || text.at(text.length - 2) !== DASH) return false;
  const ms = parseHalf(text.block.bytes, text.start, text.end - 2, false);
  if (ms !== undefined) into.set(ms, 0);
  return ms !== undefined;
}

/** Throws unless the arguments from `from` to before `to` are all IDs. */
export function checkIds(args: Args, from: number, to: number): void {
  const id = new StreamId();
  for (let index = from; index < to; index++) readId(args.at(index), id);
}

/** As `readId`, but "-" and "+" are the lowest and highest IDs. */
export function readIdOrEdge(text: Bytes, into: StreamId): StreamId {
  if (text.is("-")) return into.assign(MIN_ID);
  return text.is("+") ? into.assign(MAX_ID) : readId(text, into);
}

/** Reads one end of a range, which "(" makes exclusive, as the outermost ID inside the range. */
export function readBound(text: Bytes, side: "start" | "end", into: StreamId): StreamId {
  if (text.is("-") || text.is("+")) return readIdOrEdge(text, into);
  const isStart = side === "start";
  const isExclusive = text.length > 1 && text.at(0) === OPEN;
  if (!parseBetween(text, text.start + (isExclusive ? 1 : 0), text.end, into, isStart ? MIN_ID : MAX_ID))
    throw INVALID_ID;
  if (isExclusive && !into.step(isStart ? 1 : -1)) throw isStart ? BAD_START : BAD_END;
  return into;
}

/** Reads a time, or a count that the stream's own will bound. One too large for a number to hold exactly is lowered. */
export function readCounter(args: Args, index: number, error?: ReplyError): number {
  return Math.min(args.integer(index, error), Number.MAX_SAFE_INTEGER);
}

/** Reads a count that is stored as given, and so refuses one that would be lowered, unless a primary has taken it. */
export function readExactCounter({ args, client }: Call, index: number, error?: ReplyError): number {
  const count = readCounter(args, index, error);
  if (count === Number.MAX_SAFE_INTEGER && !client.isInternal) throw HUGE_COUNTER;
  return count;
}

/** The highest 64-bit integer marks an entry that must not be delivered again. */
export function readDeliveryCount(call: Call, index: number, error?: ReplyError): number {
  return call.args.int64(index, error) === INT64_MAX ? MAX_DELIVERY_COUNT : readExactCounter(call, index, error);
}
