import { type Command, family } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import type { Entry } from "../../keyspace/entry.ts";
import { addInt64, type Int64 } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { type DeadlineForm, expireEntry, persistEntry, toDeadlineMs } from "../deadline.ts";

const command = family("generic", "keyspace");

const CONDITIONS = ["nx", "xx", "gt", "lt"] as const;
type Condition = (typeof CONDITIONS)[number];
const UNCONDITIONAL: readonly Condition[] = [];

function readConditions(args: Args): readonly Condition[] {
  if (args.count === 3) return UNCONDITIONAL;
  const conditions: Condition[] = [];
  for (let index = 3; index < args.count; index++) {
    const condition = args.findOption(index, CONDITIONS);
    if (!condition) throw new ReplyError(`ERR Unsupported option ${args.text(index).split("\0")[0]}`);
    if (!conditions.includes(condition)) conditions.push(condition);
  }
  if (conditions.includes("nx") && conditions.length > 1) {
    throw new ReplyError("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (conditions.includes("gt") && conditions.includes("lt")) {
    throw new ReplyError("ERR GT and LT options at the same time are not compatible");
  }
  return conditions;
}

/** A key with no deadline counts as expiring later than any. */
function allows(condition: Condition, entry: Entry, deadlineMs: Int64): boolean {
  if (!entry.hasDeadline) return condition === "nx" || condition === "lt";
  if (condition === "gt") return deadlineMs > entry.exactDeadlineMs;
  if (condition === "lt") return deadlineMs < entry.exactDeadlineMs;
  return condition === "xx";
}

function deadlineSetter(name: string, since: string, amountName: string, form: DeadlineForm): Command {
  return command({
    name,
    summary: `Sets the deadline of a key, in ${amountName.replace("unix-time-", "Unix time ")}.`,
    since,
    complexity: "O(1)",
    arguments: `key ${amountName} [NX | XX | GT | LT]`,
    arity: -3,
    flags: ["write", "fast"],
    keys: [keyAt(1, "RW update")],
    run(call) {
      const { args, db, reply } = call;
      const conditions = readConditions(args);
      const deadlineMs = toDeadlineMs(call, args.int64(2), form);
      const entry = db.edit(args.at(1));
      if (!entry) return reply.integer(0);
      for (const condition of conditions) if (!allows(condition, entry, deadlineMs)) return reply.integer(0);
      expireEntry(call, entry, deadlineMs);
      reply.integer(1);
    },
  });
}

export const expire = deadlineSetter("expire", "1.0.0", "seconds", "ex");
export const pexpire = deadlineSetter("pexpire", "2.6.0", "milliseconds", "px");
export const expireat = deadlineSetter("expireat", "1.2.0", "unix-time-seconds", "exat");
export const pexpireat = deadlineSetter("pexpireat", "2.6.0", "unix-time-milliseconds", "pxat");

function toRoundedSeconds(ms: Int64): Int64 {
  return typeof ms === "number" && ms < 2 ** 52 ? Math.floor((ms + 500) / 1000) : (BigInt(ms) + 500n) / 1000n;
}

function deadlineGetter(name: string, since: string, summary: string, form: DeadlineForm): Command {
  const isRelative = form === "ex" || form === "px";
  const isInSeconds = form === "ex" || form === "exat";
  return command({
    name,
    summary,
    since,
    complexity: "O(1)",
    arguments: "key",
    arity: 2,
    flags: ["readonly", "fast"],
    keys: [keyAt(1, "RO access")],
    tips: isRelative ? ["nondeterministic_output"] : [],
    run({ args, db, reply, nowMs }) {
      const entry = db.find(args.at(1));
      if (!entry?.hasDeadline) return reply.integer(entry ? -1 : -2);
      const ms = isRelative ? (addInt64(entry.exactDeadlineMs, -nowMs) as Int64) : entry.exactDeadlineMs;
      if (ms < 0) return reply.integer(0);
      reply.integer(isInSeconds ? toRoundedSeconds(ms) : ms);
    },
  });
}

export const ttl = deadlineGetter("ttl", "1.0.0", "Returns the seconds until a key expires.", "ex");
export const pttl = deadlineGetter("pttl", "2.6.0", "Returns the milliseconds until a key expires.", "px");
export const expiretime = deadlineGetter(
  "expiretime",
  "7.0.0",
  "Returns a key's deadline, in Unix time seconds.",
  "exat",
);
export const pexpiretime = deadlineGetter(
  "pexpiretime",
  "7.0.0",
  "Returns a key's deadline, in Unix time milliseconds.",
  "pxat",
);

export const persist = command({
  name: "persist",
  summary: "Removes the deadline of a key.",
  since: "2.2.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW update")],
  run(call) {
    const entry = call.db.edit(call.args.at(1));
    call.reply.flag(entry !== undefined && persistEntry(call, entry));
  },
});
