import { family } from "../../engine/command.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { isHyperLogLog } from "../../types/hyperloglog/hyperloglog.ts";
import type { StringValue } from "../../types/string.ts";

export const command = family("hyperloglog", "hyperloglog");

export const CORRUPT = new ReplyError("INVALIDOBJ Corrupted HLL object detected");
const NOT_A_HYPERLOGLOG = new ReplyError("WRONGTYPE Key is not a valid HyperLogLog string value.");

/** Passes a HyperLogLog or a missing value on, and refuses any other string. */
export function checked(string: StringValue | undefined): StringValue | undefined {
  if (string !== undefined && !isHyperLogLog(string)) throw NOT_A_HYPERLOGLOG;
  return string;
}
