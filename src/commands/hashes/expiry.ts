import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import { Hash, type HashValue } from "../../types/hash.ts";
import type { DeadlineForm } from "../deadline.ts";
import {
  command,
  DeadlineChange,
  FIELDS_SYNTAX,
  FieldsRequest,
  parseAfterTypeCheck,
  readFieldDeadlineMs,
  readOption,
  readPlainFields,
  updateHash,
} from "./fields.ts";

/** What these commands answer for each field. */
enum Outcome {
  noField = -2,
  noDeadline = -1,
  conditionNotMet = 0,
  changed = 1,
  deleted = 2,
}

const CONDITIONS = ["nx", "xx", "gt", "lt"] as const;
type Condition = (typeof CONDITIONS)[number];

const BAD_FIELD_COUNT = new ReplyError("ERR Parameter `numFields` should be greater than 0");

const TOO_FEW_WORDS = new ReplyError("ERR FIELDS requires at least numfields and one field argument");
const TWO_CONDITIONS = new ReplyError("ERR Multiple condition flags specified");

class ExpireRequest extends FieldsRequest {
  readonly deadlineMs: number;
  private condition: Condition | undefined = undefined;
  private isConflicting = false;

  constructor(call: Call, form: DeadlineForm) {
    super();
    this.deadlineMs = readFieldDeadlineMs(call, 2, form);
    this.readFrom(call, 3);
    if (this.isConflicting) throw TWO_CONDITIONS;
  }

  /** A field with no deadline counts as expiring later than any. */
  allows(hash: HashValue, field: Bytes): boolean {
    const { condition, deadlineMs } = this;
    if (condition === undefined) return true;
    const oldMs = hash.deadlineOf(field);
    if (oldMs === undefined) return condition === "nx" || condition === "lt";
    return (
      condition === "xx" || (condition === "gt" && deadlineMs > oldMs) || (condition === "lt" && deadlineMs < oldMs)
    );
  }

  protected readOption({ args }: Call, index: number): number {
    const condition = readOption(args, index, CONDITIONS);
    this.condition ??= condition;
    this.isConflicting ||= this.condition !== condition;
    return index;
  }

  protected readWordCount({ args }: Call, index: number): number {
    if (index + 1 >= args.count) throw TOO_FEW_WORDS;
    return args.integerBetween(index, 1, 2 ** 31 - 1, BAD_FIELD_COUNT);
  }
}

function replyNoFields(reply: Reply, count: number): void {
  for (let left = count; left > 0; left--) reply.integer(Outcome.noField);
}

function expireFields(call: Call, request: ExpireRequest): void {
  const { args, reply } = call;
  const { first, end } = request;
  const hash = updateHash(call, first, end);
  reply.array(end - first);
  if (!hash) return replyNoFields(reply, end - first);
  const change = new DeadlineChange(call, hash, request.deadlineMs);
  for (let index = first; index < end; index++) {
    const field = args.at(index);
    if (request.allows(hash, field) && change.apply(hash.placeOf(field), field))
      reply.integer(change.event === "hdel" ? Outcome.deleted : Outcome.changed);
    else reply.integer(hash.has(field) ? Outcome.conditionNotMet : Outcome.noField);
  }
  change.finish();
}

function setter(name: string, form: DeadlineForm, amountName: string, summary: string): Command {
  const parse = (call: Call): ExpireRequest => new ExpireRequest(call, form);
  return command({
    name,
    summary,
    since: "7.4.0",
    complexity: "O(N) for N fields",
    arguments: `key ${amountName} [NX | XX | GT | LT] ${FIELDS_SYNTAX}`,
    arity: -6,
    flags: ["write", "fast"],
    keys: [keyAt(1, "RW update")],
    run: (call) => expireFields(call, parseAfterTypeCheck(call, parse)),
  });
}

export const hexpire = setter("hexpire", "ex", "seconds", "Makes fields expire after some seconds.");

export const hpexpire = setter("hpexpire", "px", "milliseconds", "Makes fields expire after some milliseconds.");

export const hexpireat = setter("hexpireat", "exat", "unix-time-seconds", "Makes fields expire at a time in seconds.");

export const hpexpireat = setter(
  "hpexpireat",
  "pxat",
  "unix-time-milliseconds",
  "Makes fields expire at a time in milliseconds.",
);

export const hpersist = command({
  name: "hpersist",
  summary: "Removes the deadlines of fields.",
  since: "7.4.0",
  complexity: "O(N) for N fields",
  arguments: `key ${FIELDS_SYNTAX}`,
  arity: -5,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW update")],
  run(call) {
    const { args, reply } = call;
    const first = parseAfterTypeCheck(call, readPlainFields);
    const hash = updateHash(call, first);
    reply.array(args.count - first);
    if (!hash) return replyNoFields(reply, args.count - first);
    const change = new DeadlineChange(call, hash, "persist");
    for (let index = first; index < args.count; index++) {
      const field = args.at(index);
      if (change.apply(hash.placeOf(field), field)) reply.integer(Outcome.changed);
      else reply.integer(hash.has(field) ? Outcome.noDeadline : Outcome.noField);
    }
    change.finish();
  },
});

function getter(name: string, unitMs: number, isRelative: boolean, summary: string): Command {
  return command({
    name,
    summary,
    since: "7.4.0",
    complexity: "O(N) for N fields",
    arguments: `key ${FIELDS_SYNTAX}`,
    arity: -5,
    flags: ["readonly", "fast"],
    keys: [keyAt(1, "RO access")],
    tips: isRelative ? ["nondeterministic_output"] : [],
    run(call) {
      const { args, db, reply } = call;
      const hash = db.read(args.at(1), Hash);
      const first = readPlainFields(call);
      const baseMs = isRelative ? call.nowMs : 0;
      reply.array(args.count - first);
      for (let index = first; index < args.count; index++) {
        const deadlineMs = hash?.deadlineOf(args.at(index));
        if (deadlineMs !== undefined) reply.integer(Math.ceil(Math.max(deadlineMs - baseMs, 0) / unitMs));
        else reply.integer(hash?.has(args.at(index)) ? Outcome.noDeadline : Outcome.noField);
      }
    },
  });
}

export const httl = getter("httl", 1000, true, "Returns the seconds that fields have left.");

export const hpttl = getter("hpttl", 1, true, "Returns the milliseconds that fields have left.");

export const hexpiretime = getter("hexpiretime", 1000, false, "Returns the deadlines of fields, in seconds.");

export const hpexpiretime = getter("hpexpiretime", 1, false, "Returns the deadlines of fields, in milliseconds.");
