import { parseInt64 } from "../memory/integers.ts";
import type { Args } from "../protocol/args.ts";

/** Where some of a command's keys are, and what it does to them. These are Redis's key specifications. */
export interface KeySpec {
  /** Redis's flags, such as "RW access update". */
  readonly flags: string;
  /** The argument to start at, or to search for `keyword` from. A negative one searches backwards from the end. */
  readonly index: number;
  /** The keys start after this word, given in lower case. */
  readonly keyword: string | undefined;
  /** "range" runs to `last`; "counted" starts with the number of keys; "unknown" needs the command's `findKeys`. */
  readonly shape: "range" | "counted" | "unknown";
  /** Relative to the first key, or when negative to the end of the arguments. */
  readonly last: number;
  readonly step: number;
  /** With a negative `last`, only this fraction (1/limit) of the remaining arguments are keys. */
  readonly limit: number;
}

export type KeyVisitor = (index: number, flags: string) => void;

export function keySpec(flags: string, index: number, rest: Partial<KeySpec> = {}): KeySpec {
  const { keyword, shape = "range", last = 0, step = 1, limit = 0 } = rest;
  return { flags, index, keyword, shape, last, step, limit };
}

/** One key. */
export function keyAt(index: number, flags: string): KeySpec {
  return keySpec(flags, index);
}

/** Keys from `index` to the end of the arguments, or to `last` counted from the end. */
export function keysFrom(index: number, flags: string, step = 1, last = -1): KeySpec {
  return keySpec(flags, index, { last, step });
}

/** A number of keys at `index`, then the keys. */
export function countedKeys(index: number, flags: string, step = 1): KeySpec {
  return keySpec(flags, index, { shape: "counted", step });
}

/** Visits the keys that `spec` finds. Returns false if the arguments do not fit it. */
export function visitKeys(spec: KeySpec, args: Args, visit: KeyVisitor): boolean {
  const first = firstKeyOf(spec, args);
  if (first === 0 || spec.shape === "unknown") return true;
  const last = lastKeyOf(spec, args, first);
  if (last >= args.count) return false;
  for (let index = first; index <= last; index += spec.step) visit(index, spec.flags);
  return true;
}

/** Where the keys of `spec` start, or 0 if its keyword is missing. */
export function firstKeyOf({ keyword, index, shape }: KeySpec, args: Args): number {
  const start = keyword === undefined ? index : afterKeyword(keyword, index, args);
  return shape === "counted" && start > 0 ? start + 1 : start;
}

/** Beyond the arguments if they do not fit `spec`. */
export function lastKeyOf({ shape, last, limit, step }: KeySpec, args: Args, first: number): number {
  if (shape === "counted") return lastCountedKey(args, first, step);
  if (last >= 0) return first + last;
  return limit > 0 ? first + Math.floor((args.count - first) / limit) + last : args.count + last;
}

function lastCountedKey(args: Args, first: number, step: number): number {
  const count = first <= args.count ? Number(parseInt64(args.at(first - 1)) ?? -1) : -1;
  return count < 0 || count > args.count ? args.count : first + (count - 1) * step;
}

function afterKeyword(keyword: string, from: number, args: Args): number {
  const step = from > 0 ? 1 : -1;
  for (let index = from > 0 ? from : args.count + from; index >= 1 && index < args.count - 1; index += step) {
    if (args.at(index).is(keyword)) return index + 1;
  }
  return 0;
}
