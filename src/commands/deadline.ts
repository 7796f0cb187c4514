import type { Call } from "../engine/call.ts";
import { type Int64, toInt64 } from "../memory/integers.ts";
import { ReplyError } from "../protocol/errors.ts";

/** The four ways to give a deadline: seconds or milliseconds, from now or from 1970. */
export type DeadlineForm = "ex" | "px" | "exat" | "pxat";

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
