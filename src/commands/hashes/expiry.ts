import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Hash, NEVER } from "../../types/hash.ts";
import { NOWHERE } from "../../types/members/members.ts";
import type { DeadlineForm } from "../deadline.ts";
import { DeadlineChange, FIELDS_SYNTAX, parseAfterTypeCheck, readFieldDeadlineMs, readFieldList } from "./deadlines.ts";
import { command } from "./family.ts";
import { updateHash } from "./open.ts";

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

function isMet(condition: Condition | undefined, oldMs: number, newMs: number): boolean {
  if (condition === undefined) return true;
  if (condition === "nx" || condition === "xx") return (oldMs === NEVER) === (condition === "nx");
  return condition === "gt" ? newMs > oldMs : newMs < oldMs;
}

function changeDeadlines(call: Call, first: number, deadlineMs: number, condition?: Condition): void {
  const { args, reply } = call;
  const hash = updateHash(call, first);
  const change = new DeadlineChange(call, deadlineMs);
  reply.array(args.count - first);
  for (let index = first; index < args.count; index++) {
    const field = args.at(index);
    const place = hash?.find(field);
    if (!hash || !place) reply.integer(Outcome.noField);
    else if (!isMet(condition, hash.deadlineAt(place), deadlineMs)) reply.integer(Outcome.conditionNotMet);
    else if (!change.apply(hash, place, field)) reply.integer(Outcome.noDeadline);
    else reply.integer(change.deletes ? Outcome.deleted : Outcome.changed);
  }
  change.finish(hash);
}

function setter(name: string, form: DeadlineForm, amountName: string, summary: string): Command {
  const parse = (call: Call): { deadlineMs: number; condition: Condition | undefined; first: number } => {
    const deadlineMs = readFieldDeadlineMs(call, 2, form);
    const condition = call.args.findOption(3, CONDITIONS);
    return { deadlineMs, condition, first: readFieldList(call, condition ? 4 : 3, BAD_FIELD_COUNT) };
  };
  return command({
    name,
    summary,
    since: "7.4.0",
    complexity: "O(N) for N fields",
    arguments: `key ${amountName} [NX | XX | GT | LT] ${FIELDS_SYNTAX}`,
    arity: -6,
    flags: ["write", "denyoom", "fast"],
    keys: [keyAt(1, "RW update")],
    memberIndex: 5,
    run(call) {
      const { deadlineMs, condition, first } = parseAfterTypeCheck(call, parse);
      changeDeadlines(call, first, deadlineMs, condition);
    },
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
  memberIndex: 4,
  run(call) {
    const first = parseAfterTypeCheck(call, () => readFieldList(call, 2));
    changeDeadlines(call, first, NEVER);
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
    memberIndex: 4,
    run(call) {
      const { args, db, reply } = call;
      const hash = db.read(args.at(1), Hash);
      const first = readFieldList(call, 2);
      const baseMs = isRelative ? call.nowMs : 0;
      reply.array(args.count - first);
      for (let index = first; index < args.count; index++) {
        const place = hash?.find(args.at(index)) ?? NOWHERE;
        const deadlineMs = hash?.deadlineAt(place) ?? NEVER;
        if (deadlineMs !== NEVER) reply.integer(Math.ceil(Math.max(deadlineMs - baseMs, 0) / unitMs));
        else reply.integer(place === NOWHERE ? Outcome.noField : Outcome.noDeadline);
      }
    },
  });
}

export const httl = getter("httl", 1000, true, "Returns the seconds that fields have left.");

export const hpttl = getter("hpttl", 1, true, "Returns the milliseconds that fields have left.");

export const hexpiretime = getter("hexpiretime", 1000, false, "Returns the deadlines of fields, in seconds.");

export const hpexpiretime = getter("hpexpiretime", 1, false, "Returns the deadlines of fields, in milliseconds.");
