import { family } from "../../engine/command.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { memorySize } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import { isHyperLogLog } from "../../types/hyperloglog/hyperloglog.ts";
import type { StringValue } from "../../types/string.ts";

export const command = family("hyperloglog", "hyperloglog");

export const hllSparseMaxBytes = setting({
  name: "hll-sparse-max-bytes",
  summary: "A sparse HyperLogLog that would grow past this becomes dense, which takes 12 KB.",
  kind: memorySize(),
  default: "3000",
});

export const CORRUPT = new ReplyError("INVALIDOBJ Corrupted HLL object detected");
const NOT_A_HYPERLOGLOG = new ReplyError("WRONGTYPE Key is not a valid HyperLogLog string value.");

/** Passes a HyperLogLog or a missing value on, and refuses any other string. */
export function checked(string: StringValue | undefined): StringValue | undefined {
  if (string !== undefined && !isHyperLogLog(string)) throw NOT_A_HYPERLOGLOG;
  return string;
}
