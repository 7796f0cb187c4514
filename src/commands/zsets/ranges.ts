import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { ZSet, type ZSetValue } from "../../types/zset/zset.ts";
import { beginResult, command, layoutFor, replyMembers, storeResult } from "./results.ts";
import { type RangeKind, readSelection, type Selection } from "./selection.ts";

const OPTIONS = ["withscores", "limit", "rev", "byscore", "bylex"] as const;
const LIMIT_BY_RANK = new ReplyError(
  "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
);
const SCORES_BY_LEX = new ReplyError("ERR syntax error, WITHSCORES not supported in combination with BYLEX");

interface RangeOptions {
  readonly selection: Selection;
  withScores: boolean;
  offset: number;
  limit: number;
}

/** What a command's name says of its range. ZRANGE and ZRANGESTORE leave that to their options. */
interface Form {
  readonly kind: RangeKind | undefined;
  readonly isReversed: boolean | undefined;
  readonly takesScores: boolean;
}

/** Reads the range at `index`, and the options after it. */
function readRange(args: Args, index: number, { kind, isReversed, takesScores }: Form): RangeOptions {
  let withScores = false;
  let offset = 0;
  let limit = -1;
  for (let at = index + 2; at < args.count; at++) {
    const option = args.option(at, OPTIONS);
    if (option === "withscores" && takesScores) withScores = true;
    else if (option === "limit" && at + 2 < args.count) {
      offset = args.integer(++at);
      limit = args.integer(++at);
    } else if (option === "rev" && isReversed === undefined) isReversed = true;
    else if ((option === "byscore" || option === "bylex") && kind === undefined) kind = option;
    else throw SYNTAX_ERROR;
  }
  kind ??= "rank";
  if (kind === "rank" && limit !== -1) throw LIMIT_BY_RANK;
  if (kind === "bylex" && withScores) throw SCORES_BY_LEX;
  return { selection: readSelection(args, index, kind, isReversed ?? false), withScores, offset, limit };
}

function replyRange({ args, db, reply }: Call, form: Form): void {
  const { selection, withScores, offset, limit } = readRange(args, 2, form);
  const zset = db.read(args.at(1), ZSet);
  if (zset === undefined) return reply.array(0);
  const { rank, count, isReversed } = selection.locate(zset, offset, limit);
  replyMembers(reply, zset.walk(rank, count, isReversed), count, layoutFor(reply, withScores));
}

function rangeCommand(
  name: string,
  since: string,
  summary: string,
  syntax: string,
  kind?: RangeKind,
  isReversed?: boolean,
): Command {
  const form: Form = { kind, isReversed, takesScores: true };
  return command({
    name,
    summary,
    since,
    complexity: "O(log N+M) for M of N members",
    arguments: `key ${syntax}`,
    arity: -4,
    flags: ["readonly"],
    isProportional: true,
    keys: [keyAt(1, "RO access")],
    run: (call) => replyRange(call, form),
  });
}

export const zrange = rangeCommand(
  "zrange",
  "1.2.0",
  "Lists the members in a range of positions, scores or names.",
  "start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
);

export const zrevrange = rangeCommand(
  "zrevrange",
  "1.2.0",
  "Lists the members in a range of positions, from the highest score.",
  "start stop [WITHSCORES]",
  "rank",
  true,
);

export const zrangebyscore = rangeCommand(
  "zrangebyscore",
  "1.0.5",
  "Lists the members in a range of scores.",
  "min max [WITHSCORES] [LIMIT offset count]",
  "byscore",
  false,
);

export const zrevrangebyscore = rangeCommand(
  "zrevrangebyscore",
  "2.2.0",
  "Lists the members in a range of scores, from the highest.",
  "max min [WITHSCORES] [LIMIT offset count]",
  "byscore",
  true,
);

export const zrangebylex = rangeCommand(
  "zrangebylex",
  "2.8.9",
  "Lists the members in a range of names, when all scores are equal.",
  "min max [LIMIT offset count]",
  "bylex",
  false,
);

export const zrevrangebylex = rangeCommand(
  "zrevrangebylex",
  "2.8.9",
  "Lists the members in a range of names from the last, when all scores are equal.",
  "max min [LIMIT offset count]",
  "bylex",
  true,
);

/** Among unequal scores, where a range of names lies depends on the set's layout, which a copy may not share. */
function mustPropagateRanks(call: Call, { kind }: Selection, zset: ZSetValue): boolean {
  if (kind !== "bylex" || !(call.isPropagating || call.client.isInternal)) return false;
  if (scoreAtRank(zset, 0) === scoreAtRank(zset, zset.size - 1)) return false;
  // Redis propagates such a command as it was given.
  if (call.client.isInternal) call.engine.hooks.mayDiverge.run("a range of names was used among unequal scores");
  return call.isPropagating;
}

function scoreAtRank(zset: ZSetValue, rank: number): number {
  const walk = zset.walk(rank, 1);
  walk.next();
  return walk.score;
}

function selectedRanks({ rank, count }: Selection): number[] {
  return count === 0 ? [1, 0] : [rank, rank + count - 1];
}

const STORING: Form = { kind: undefined, isReversed: undefined, takesScores: false };

export const zrangestore = command({
  name: "zrangestore",
  summary: "Stores a range of a sorted set under another key.",
  since: "6.2.0",
  complexity: "O(log N+M) for M of N members",
  arguments: "dst src min max [BYSCORE | BYLEX] [REV] [LIMIT offset count]",
  arity: -5,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keyAt(1, "OW update"), keyAt(2, "RO access")],
  event: "zrangestore",
  run(call) {
    const { args, db } = call;
    const { selection, offset, limit } = readRange(args, 3, STORING);
    const source = db.read(args.at(2), ZSet);
    const propagatesRanks = source !== undefined && mustPropagateRanks(call, selection, source);
    const result = beginResult();
    if (source !== undefined) {
      const { rank, count } = selection.locate(source, offset, limit);
      call.noteWork(source.workSize);
      for (const walk = source.walk(rank, count); walk.next(); ) result.add(walk.member, walk.score);
    }
    storeResult(call, args.at(1), result);
    if (propagatesRanks) call.propagate(["ZRANGESTORE", args.at(1), args.at(2), ...selectedRanks(selection)]);
  },
});

function countCommand(name: string, since: string, summary: string, kind: RangeKind): Command {
  return command({
    name,
    summary,
    since,
    complexity: "O(log N) for N members",
    arguments: "key min max",
    arity: 4,
    flags: ["readonly", "fast"],
    keys: [keyAt(1, "RO access")],
    run({ args, db, reply }) {
      const selection = readSelection(args, 2, kind, false);
      const zset = db.read(args.at(1), ZSet);
      reply.integer(zset === undefined ? 0 : selection.locate(zset).count);
    },
  });
}

export const zcount = countCommand("zcount", "2.0.0", "Counts the members in a range of scores.", "byscore");

export const zlexcount = countCommand("zlexcount", "2.8.9", "Counts the members in a range of names.", "bylex");

function removeCommand(name: string, since: string, summary: string, kind: RangeKind): Command {
  return command({
    name,
    summary,
    since,
    complexity: "O(log N+M) for M of N members",
    arguments: kind === "rank" ? "key start stop" : "key min max",
    arity: 4,
    flags: ["write"],
    isProportional: true,
    keys: [keyAt(1, "RW delete")],
    event: name,
    run(call) {
      const { args, db, reply } = call;
      const selection = readSelection(args, 2, kind, false);
      const zset = db.update(args.at(1), ZSet);
      if (zset === undefined) return reply.integer(0);
      const { rank, count } = selection.locate(zset);
      const propagatesRanks = mustPropagateRanks(call, selection, zset) && count > 0;
      if (count > 0) call.noteWork(zset.workSize);
      zset.deleteRange(rank, count);
      db.countChanges(count);
      if (propagatesRanks) call.propagate(["ZREMRANGEBYRANK", args.at(1), ...selectedRanks(selection)]);
      reply.integer(count);
    },
  });
}

export const zremrangebyrank = removeCommand(
  "zremrangebyrank",
  "2.0.0",
  "Removes the members in a range of positions.",
  "rank",
);

export const zremrangebyscore = removeCommand(
  "zremrangebyscore",
  "1.2.0",
  "Removes the members in a range of scores.",
  "byscore",
);

export const zremrangebylex = removeCommand(
  "zremrangebylex",
  "2.8.9",
  "Removes the members in a range of names.",
  "bylex",
);
