/*
 * CL.THROTTLE, a funnel limiter (the generic cell rate algorithm) that answers as redis-cell does.
 * Its key is a string: the Unix time in nanoseconds at which the funnel will be empty, when it also expires.
 * Such times are beyond 2^53, and a rounded one could let a unit too many through, so all sums are BigInt.
 */
import type { Call } from "../engine/call.ts";
import { family } from "../engine/command.ts";
import type { Feature } from "../engine/feature.ts";
import { keyAt } from "../engine/key-spec.ts";
import { allocateBlock } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { INT64_MAX, type Int64, MAX_INTEGER_CHARS, parseInt64, writeInteger } from "../memory/integers.ts";
import type { Args } from "../protocol/args.ts";
import { ReplyError } from "../protocol/errors.ts";
import { Str } from "../types/string.ts";
import { setString } from "./strings/store.ts";

const NS_PER_MS = 1_000_000n;
const NS_PER_SECOND = 1e9;

/** Scratch, which spares each call a buffer. */
const digits = new Bytes().point(allocateBlock(MAX_INTEGER_CHARS), 0, 0);

const cellError = (message: string): ReplyError => new ReplyError(`Cell error: Store error: ${message}`);

function integerOf(text: Bytes): Int64 {
  // Unlike Redis's commands, it takes a plus sign and leading zeros.
  const value = parseInt64(text) ?? parseInt64(Bytes.from(text.toString().replace(/^(?:\+|(-))?0*(?=\d)/, "$1")));
  if (value === undefined) throw cellError(`Couldn't parse as integer: ${text}`);
  return value;
}

/** Any whole millisecond counts as a second, so that a caller never comes back too soon. */
function toSeconds(durationNs: bigint): number {
  return Math.ceil(Number(durationNs / NS_PER_MS) / 1000);
}

interface Request {
  readonly limit: bigint;
  /** The time in which one unit drains. */
  readonly unitNs: bigint;
  readonly quantity: bigint;
}

function readRequest(args: Args): Request {
  if (args.count !== 5 && args.count !== 6) {
    throw cellError("Usage: cl.throttle <key> <max_burst> <count per period> <period> [<quantity>]");
  }
  const maxBurst = integerOf(args.at(2));
  const count = Number(integerOf(args.at(3)));
  const periodSeconds = Number(integerOf(args.at(4)));
  const quantity = args.count === 6 ? BigInt(integerOf(args.at(5))) : 1n;
  if (maxBurst < -1 || count < 0 || periodSeconds < 0) throw cellError("Negative bursts and rates are not supported");
  const unitNs = count === 0 ? 0n : BigInt(Math.floor((periodSeconds * NS_PER_SECOND) / count));
  if (unitNs === 0n) throw cellError("Zero rates are not supported");
  return { limit: BigInt(maxBurst) + 1n, unitNs, quantity };
}

function store(call: Call, nowNs: bigint, levelNs: bigint): void {
  const key = call.args.at(1);
  if (levelNs === 0n) {
    call.db.delete(key);
    return call.propagate(["DEL", key]);
  }
  const emptyAtNs = nowNs + levelNs;
  digits.point(digits.block, 0, writeInteger(digits.block, 0, emptyAtNs));
  setString(call, key, digits, Number(emptyAtNs / NS_PER_MS));
}

const atLeastZero = (value: bigint): bigint => (value < 0n ? 0n : value);

const clThrottle = family("generic")({
  name: "cl.throttle",
  summary:
    "Pours units into a funnel that drains steadily. Returns: refused, limit, remaining, retry after, reset after.",
  complexity: "O(1)",
  arguments: "key max_burst count period [quantity]",
  arity: -2,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW access update")],
  event: "set",
  run(call) {
    const { args, db, reply } = call;
    const { limit, unitNs, quantity } = readRequest(args);
    const nowNs = BigInt(call.nowMs) * NS_PER_MS;
    const capacityNs = limit * unitNs;
    if (capacityNs > INT64_MAX - nowNs) throw cellError("The funnel would take too long to drain");
    const stored = db.read(args.at(1), Str);
    const oldLevelNs = stored ? atLeastZero(BigInt(integerOf(stored.bytes)) - nowNs) : 0n;
    const wantedNs = atLeastZero(oldLevelNs + quantity * unitNs);
    const isRefused = wantedNs > capacityNs;
    const levelNs = isRefused ? oldLevelNs : wantedNs;
    if (levelNs !== oldLevelNs) store(call, nowNs, levelNs);

    reply.array(5);
    reply.flag(isRefused);
    reply.integer(limit);
    reply.integer(atLeastZero((capacityNs - levelNs) / unitNs));
    reply.integer(isRefused && quantity <= limit ? toSeconds(wantedNs - capacityNs) : -1);
    reply.integer(toSeconds(levelNs));
  },
});

export const throttle: Feature = { commands: [clThrottle] };
