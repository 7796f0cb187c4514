// What the list and sorted-set pops share: several keys to choose from, and waiting for one of them.

import type { Call } from "../engine/call.ts";
import { INT64_MAX } from "../memory/integers.ts";
import type { Args } from "../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../protocol/errors.ts";
import type { ValueType, View } from "../types/value.ts";

/** The timeout of a pop that never blocks. */
export const NO_WAIT = -1;

export const BAD_KEY_COUNT = new ReplyError("ERR numkeys should be greater than 0");
export const BAD_COUNT = new ReplyError("ERR count should be greater than 0");

export interface MultiPop<End extends string> {
  /** The keys are the arguments from `firstKey` up to but not including `keysEnd`. */
  readonly firstKey: number;
  readonly keysEnd: number;
  readonly end: End;
  readonly count: number;
}

/** Reads "numkeys key [key ...] <one of `ends`> [COUNT count]" from `index` on. */
export function readMultiPop<End extends string>(args: Args, index: number, ends: readonly End[]): MultiPop<End> {
  const firstKey = index + 1;
  const keysEnd = firstKey + args.integerBetween(index, 1, INT64_MAX, BAD_KEY_COUNT);
  const end = args.option(keysEnd, ends);
  if (args.count === keysEnd + 1) return { firstKey, keysEnd, end, count: 1 };
  if (!args.is(keysEnd + 1, "count")) throw SYNTAX_ERROR;
  const count = args.integerBetween(args.require(keysEnd + 2), 1, INT64_MAX, BAD_COUNT);
  if (args.count > keysEnd + 3) throw SYNTAX_ERROR;
  return { firstKey, keysEnd, end, count };
}

/**
 * Opens the first of the keys that exists, for a change; `entryOf(view).key` tells which.
 * If none does, it blocks the client or replies with a null array, and the handler has nothing more to do.
 */
export function openFirstOrWait<V extends View>(
  call: Call,
  type: ValueType<V>,
  firstKey: number,
  keysEnd: number,
  timeoutMs: number,
): V | undefined {
  const { args, db } = call;
  for (let index = firstKey; index < keysEnd; index++) {
    const view = db.update(args.at(index), type);
    if (view !== undefined) return view;
  }
  if (timeoutMs === NO_WAIT || !call.mayBlock) call.reply.nullArray();
  else
    call.engine.blocking.block(call, {
      keys: args.slice(firstKey, keysEnd),
      type,
      timeoutMs,
    });
  return undefined;
}
