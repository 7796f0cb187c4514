import type { Call } from "../engine/call.ts";
import type { Entry } from "../keyspace/entry.ts";
import { NO_DEADLINE } from "../keyspace/layout.ts";
import { type Int64, toInt64 } from "../memory/integers.ts";
import { ReplyError } from "../protocol/errors.ts";

/** The four ways to give a deadline: seconds or milliseconds, from now or from 1970. */
export const DEADLINE_FORMS = ["ex", "px", "exat", "pxat"] as const;
export type DeadlineForm = (typeof DEADLINE_FORMS)[number];
export const DEADLINE_SYNTAX = "EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds";

export function isDeadlineForm(option: string): option is DeadlineForm {
  return option === "ex" || option === "px" || option === "exat" || option === "pxat";
}

export function invalidExpireTime({ command }: Call): ReplyError {
  return new ReplyError(`ERR invalid expire time in '${command.name}' command`);
}

/** The Unix time in milliseconds that `amount` stands for. Throws if that overflows 64 bits. */
export function toDeadlineMs(call: Call, amount: Int64, form: DeadlineForm): Int64 {
  const unitMs = form === "ex" || form === "exat" ? 1000 : 1;
  const baseMs = form === "ex" || form === "px" ? call.nowMs : 0;
  if (typeof amount === "number" && Math.abs(amount * unitMs) + baseMs <= Number.MAX_SAFE_INTEGER) {
    return amount * unitMs + baseMs;
  }
  const spanMs = BigInt(amount) * BigInt(unitMs);
  const deadlineMs = toInt64(spanMs) === undefined ? undefined : toInt64(spanMs + BigInt(baseMs));
  if (deadlineMs === undefined) throw invalidExpireTime(call);
  return deadlineMs;
}

/** Reads the value of an EX, PX, EXAT or PXAT option, which must be positive. */
export function readDeadlineMs(call: Call, index: number, form: DeadlineForm): Int64 {
  const amount = call.args.int64(index);
  if (amount <= 0) throw invalidExpireTime(call);
  return toDeadlineMs(call, amount, form);
}

/** Gives an entry that is open for a change a deadline, or deletes it if that has passed. */
export function expireEntry(call: Call, entry: Entry, deadlineMs: Int64): void {
  const { db } = call;
  if (call.hasPassed(deadlineMs)) {
    db.remove(entry, "del");
    call.propagate(["DEL", entry.key]);
    return;
  }
  entry.setDeadline(deadlineMs < 0 ? 0 : deadlineMs);
  db.announce(entry, "expire");
  if (call.isPropagating) call.propagate(["PEXPIREAT", entry.key, deadlineMs]);
}

/** Tells whether the entry had a deadline. */
export function persistEntry(call: Call, entry: Entry): boolean {
  if (!entry.hasDeadline) return false;
  entry.setDeadline(NO_DEADLINE);
  call.db.announce(entry, "persist");
  call.propagate(["PERSIST", entry.key]);
  return true;
}
