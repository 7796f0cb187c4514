import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { compareDecimals, type FiniteDecimal, negated, parseDecimal, sumOfDecimals } from "../../memory/decimal.ts";
import { addInt64, INT64_MAX, INT64_MIN, type Int64, parseInt64, toInt64 } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { NOT_A_FLOAT, NOT_AN_INTEGER, ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import { Str, type StringValue } from "../../types/string.ts";
import { DEADLINE_SYNTAX, type DeadlineForm, expireEntry, isDeadlineForm, readDeadlineMs } from "../deadline.ts";
import { command } from "./store.ts";

const OPTIONS = [
  "byint",
  "ubound",
  "ex",
  "enx",
  "byfloat",
  "lbound",
  "saturate",
  "px",
  "exat",
  "pxat",
  "persist",
] as const;

const CROSSED_BOUNDS = new ReplyError("ERR LBOUND can't be greater than UBOUND");
const LONE_ENX = new ReplyError("ERR ENX flag requires an expiration");
const INFINITE_INCREMENT = new ReplyError("ERR BYFLOAT increment cannot be Infinity");
const INFINITE_VALUE = new ReplyError("ERR value cannot be Infinity");
const APPLIED_OVERFLOW = new ReplyError("ERR applied increment would overflow");
const APPLIED_INFINITY = new ReplyError("ERR applied increment would be Infinity");

const errorsFor = (name: string): { integer: ReplyError; float: ReplyError } => ({
  integer: new ReplyError(`ERR ${name} is not an integer or out of range`),
  float: new ReplyError(`ERR ${name} is not a valid float`),
});
const [BAD_INCREMENT, BAD_LOWER, BAD_UPPER] = ["Increment", "LBOUND", "UBOUND"].map(errorsFor);

const ZERO: FiniteDecimal = { digits: 0, exponent: 0 };
/** The largest `long double`, to the digits that Intel's has. */
const MAX_FLOAT: FiniteDecimal = { digits: 118973149535723176502n, exponent: 4912 };

/** Each index is that of an option's value, or 0 without the option. */
class Options {
  /** Redis reads it before the options that follow it. */
  increment: Int64 | FiniteDecimal | undefined = undefined;
  lowerIndex = 0;
  upperIndex = 0;
  saturates = false;
  lifetime: DeadlineForm | "persist" | undefined = undefined;
  keepsDeadline = false;
  private timeIndex = 0;

  constructor(args: Args) {
    for (let index = 2; index < args.count; index++) {
      const option = args.option(index, OPTIONS);
      if (option === "byint" && this.increment === undefined)
        this.increment = args.int64(args.require(++index), BAD_INCREMENT.integer);
      else if (option === "byfloat" && this.increment === undefined) {
        this.increment = readFloat(args.at(args.require(++index)), BAD_INCREMENT.float, INFINITE_INCREMENT);
      } else if (option === "lbound" && !this.lowerIndex) this.lowerIndex = args.require(++index);
      else if (option === "ubound" && !this.upperIndex) this.upperIndex = args.require(++index);
      else if (option === "saturate" && !this.saturates) this.saturates = true;
      else if (option === "enx" && !this.keepsDeadline && this.lifetime !== "persist") this.keepsDeadline = true;
      else if (option === "persist" && !this.lifetime && !this.keepsDeadline) this.lifetime = option;
      else if (isDeadlineForm(option) && !this.lifetime) {
        this.lifetime = option;
        this.timeIndex = args.require(++index);
      } else throw SYNTAX_ERROR;
    }
  }

  deadlineMs(call: Call): Int64 | undefined {
    if (this.timeIndex) return readDeadlineMs(call, this.timeIndex, this.lifetime as DeadlineForm);
    if (this.keepsDeadline) throw LONE_ENX;
    return undefined;
  }
}

/** Follows the change of a value with that of its deadline, and propagates both as one SET. */
function settle(call: Call, string: StringValue, options: Options, deadlineMs: Int64 | undefined): void {
  const { args, db } = call;
  const entry = entryOf(string);
  const setsDeadline = deadlineMs !== undefined && !(options.keepsDeadline && entry.hasDeadline);
  if (setsDeadline && call.hasPassed(deadlineMs)) return expireEntry(call, entry, deadlineMs);
  db.announce(entry, typeof options.increment === "object" ? "incrbyfloat" : "incrby");
  if (setsDeadline || (options.lifetime === "persist" && entry.hasDeadline)) {
    entry.setDeadline(deadlineMs ?? NO_DEADLINE);
    db.announce(entry, setsDeadline ? "expire" : "persist");
  }
  if (!call.isPropagating) return;
  const lifetime = setsDeadline ? ["PXAT", deadlineMs] : entry.hasDeadline ? ["KEEPTTL"] : [];
  call.propagate(["SET", args.at(1), string.bytes, ...lifetime]);
}

function addInteger(call: Call, options: Options, increment: Int64): void {
  const { args, db, reply } = call;
  const { lowerIndex, upperIndex } = options;
  const lower = lowerIndex ? args.int64(lowerIndex, BAD_LOWER.integer) : undefined;
  const upper = upperIndex ? args.int64(upperIndex, BAD_UPPER.integer) : undefined;
  if (lower !== undefined && upper !== undefined && lower > upper) throw CROSSED_BOUNDS;
  const deadlineMs = options.deadlineMs(call);
  const old = db.update(args.at(1), Str);
  const current = old ? parseInt64(old.bytes) : 0;
  if (current === undefined) throw NOT_AN_INTEGER;
  const sum = addInt64(current, increment);
  let result = sum ?? (increment > 0 ? INT64_MAX : INT64_MIN);
  if (lower !== undefined && result < lower) result = lower;
  if (upper !== undefined && result > upper) result = upper;
  const isSkipped = result !== sum && !options.saturates;
  const applied = isSkipped ? 0 : result === sum ? increment : toInt64(BigInt(result) - BigInt(current));
  if (applied === undefined) throw APPLIED_OVERFLOW;
  reply.array(2);
  reply.integer(isSkipped ? current : result);
  reply.integer(applied);
  if (isSkipped) return;
  const string = old ?? db.write(args.at(1), Str);
  string.setInteger(result);
  settle(call, string, options, deadlineMs);
}

/** An infinite bound on its own side is no bound, and one on the other side leaves no room. */
function readFloatBound(args: Args, index: number, error: ReplyError, isUpper: boolean): FiniteDecimal | undefined {
  if (index === 0) return undefined;
  const bound = parseDecimal(args.at(index));
  if (bound === undefined) throw error;
  if (bound !== "infinite") return bound;
  if (args.text(index).startsWith("-") === isUpper) throw CROSSED_BOUNDS;
  return undefined;
}

function readFloat(text: Bytes, notANumber: ReplyError, infinite: ReplyError): FiniteDecimal {
  const value = parseDecimal(text);
  if (value === undefined || value === "infinite") throw value ? infinite : notANumber;
  return value;
}

function replySum(reply: Reply, a: FiniteDecimal, b = ZERO): void {
  const sum = sumOfDecimals(a, b);
  if (sum === undefined) throw APPLIED_INFINITY;
  if (reply.protocol === 2) reply.bulk(sum);
  else reply.doubleText(sum.toString());
}

function addFloat(call: Call, options: Options, increment: FiniteDecimal): void {
  const { args, db, reply } = call;
  const lower = readFloatBound(args, options.lowerIndex, BAD_LOWER.float, false);
  const upper = readFloatBound(args, options.upperIndex, BAD_UPPER.float, true);
  if (lower && upper && compareDecimals(lower, upper) > 0) throw CROSSED_BOUNDS;
  const deadlineMs = options.deadlineMs(call);
  const old = db.update(args.at(1), Str);
  const current = old ? readFloat(old.bytes, NOT_A_FLOAT, INFINITE_VALUE) : ZERO;
  const sumText = sumOfDecimals(current, increment);
  const sum = sumText && (parseDecimal(sumText) as FiniteDecimal | undefined);
  let result = sum ?? (increment.digits > 0 ? MAX_FLOAT : negated(MAX_FLOAT));
  if (lower && compareDecimals(result, lower) < 0) result = lower;
  if (upper && compareDecimals(result, upper) > 0) result = upper;
  const isSkipped = result !== sum && !options.saturates;
  reply.array(2);
  replySum(reply, isSkipped ? current : result);
  replySum(reply, isSkipped ? current : result, negated(current));
  if (isSkipped) return;
  const string = old ?? db.write(args.at(1), Str);
  string.set(sumOfDecimals(result, ZERO) as Bytes);
  settle(call, string, options, deadlineMs);
}

export const increx = command({
  name: "increx",
  summary: "Adds to a number within bounds, sets its deadline, and returns the new value and what was added.",
  since: "8.8.0",
  complexity: "O(1)",
  arguments:
    "key [BYFLOAT increment | BYINT increment] [LBOUND lowerbound] [UBOUND upperbound] [SATURATE] " +
    `[${DEADLINE_SYNTAX} | PERSIST] [ENX]`,
  arity: -2,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW access update")],
  run(call) {
    const options = new Options(call.args);
    const { increment = 1 } = options;
    if (typeof increment === "object") addFloat(call, options, increment);
    else addInteger(call, options, increment);
  },
});
