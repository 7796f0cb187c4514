// How the array commands read and write indexes.
import { family } from "../../engine/command.ts";
import { INT64_MAX, parseInt64 } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import type { ArrayValue } from "./array.ts";
import { type Index, LAST_INDEX, toIndex } from "./indexes.ts";
export const command = family("array", "array");

const BAD_INDEX = new ReplyError("ERR invalid array index");
const BAD_LIMIT = new ReplyError("ERR LIMIT must be positive");
const MAX_INDEX_CHARS = 64;

/** Redis takes leading spaces and zeros and a plus sign here, unlike in other integers. */
export function readIndex(args: Args, at: number, last = LAST_INDEX): Index {
  const plain = parseInt64(args.at(at));
  if (plain !== undefined && plain >= 0) return plain;
  const match = args.at(at).length <= MAX_INDEX_CHARS ? /^[ \t-\r]*(?:\+?(\d+)|-0+)$/.exec(args.text(at)) : null;
  if (!match || BigInt(match[1] ?? 0) > last) throw BAD_INDEX;
  return toIndex(BigInt(match[1] ?? 0));
}

/** Throws unless every `step`th argument from `first` on is an index. */
export function checkIndexes(args: Args, first: number, step = 1): void {
  for (let at = first; at < args.count; at += step) readIndex(args, at);
}

export function readLimit(args: Args, at: number): number {
  const limit = args.integer(at);
  if (limit < 1) throw BAD_LIMIT;
  return limit;
}

/** RESP's integers are signed. */
export function replyIndex(reply: Reply, index: Index): void {
  if (typeof index === "bigint" && index > INT64_MAX) reply.bigNumber(String(index));
  else reply.integer(index);
}

/** Puts the cursor on each element from `start` to `end`, which may be the lower, until `visit` returns true. */
export function walkRange(
  array: ArrayValue | undefined,
  start: Index,
  end: Index,
  visit: (array: ArrayValue) => unknown,
): void {
  const direction = start <= end ? 1 : -1;
  for (let hasMore = array?.seek(start, direction); array && hasMore; hasMore = array.step(direction)) {
    if ((direction > 0 ? array.index > end : array.index < end) || visit(array) === true) return;
  }
}
