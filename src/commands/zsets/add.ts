// What ZADD, ZINCRBY and GEOADD share.
import type { Call } from "../../engine/call.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Args } from "../../protocol/args.ts";
import { Outcome, ZSet, type ZSetValue } from "../../types/zset/zset.ts";

export enum AddOption {
  nx = 1,
  xx = 2,
  ch = 4,
  gt = 8,
  lt = 16,
  incr = 32,
}

const CONDITIONS = AddOption.nx | AddOption.xx | AddOption.gt | AddOption.lt;

/** Whether the options let a member whose score is `current` take `score`. */
export function permits(options: number, current: number | undefined, score: number): boolean {
  if (current === undefined) return (options & AddOption.xx) === 0;
  if (options & AddOption.nx) return false;
  return options & AddOption.gt ? score > current : options & AddOption.lt ? score < current : true;
}

/** Adds the groups of `groupSize` arguments from `first` on, and replies. Each has a score to read, and then a member. */
export function addGroups(
  { args, db, reply }: Call,
  options: number,
  first: number,
  groupSize: number,
  readScore: (args: Args, index: number) => number,
): void {
  // Reading the scores twice is cheaper than keeping them, and the usual single one is read once.
  let score = readScore(args, first);
  for (let index = first + groupSize; index < args.count; index += groupSize) readScore(args, index);
  const zset = db.write(args.at(1), ZSet);
  let added = 0;
  let updated = 0;
  for (let index = first; index < args.count; index += groupSize) {
    if (index > first) score = readScore(args, index);
    const outcome = addOne(zset, options, args.at(index + groupSize - 1), score);
    if (outcome === Outcome.added) added++;
    else if (outcome === Outcome.updated) updated++;
  }
  db.countChanges(added + updated);
  reply.integer(options & AddOption.ch ? added + updated : added);
}

function addOne(zset: ZSetValue, options: number, member: Bytes, score: number): Outcome {
  if (options & CONDITIONS && !permits(options, zset.scoreOf(member), score)) return Outcome.unchanged;
  return zset.set(member, score);
}
