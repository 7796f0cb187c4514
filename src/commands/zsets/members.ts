import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR, wrongArity } from "../../protocol/errors.ts";
import { Outcome, ZSet } from "../../types/zset/zset.ts";
import { AddOption, addGroups, permits } from "./add.ts";
import { command, replyScore } from "./results.ts";

const OPTIONS = ["nx", "xx", "ch", "gt", "lt", "incr"] as const;
const NX_WITH_XX = new ReplyError("ERR XX and NX options at the same time are not compatible");
const CLASHING_CONDITIONS = new ReplyError("ERR GT, LT, and/or NX options at the same time are not compatible");
const MANY_INCREMENTS = new ReplyError("ERR INCR option supports a single increment-element pair");
const NAN_RESULT = new ReplyError("ERR resulting score is not a number (NaN)");
const LAST_DIGIT = 0x39;

const readScore = (args: Args, index: number): number => args.float(index);

function add(call: Call, impliedOptions: number): void {
  const { args } = call;
  let options = impliedOptions;
  let first = 2;
  for (; first < args.count && args.at(first).at(0) > LAST_DIGIT; first++) {
    const option = args.findOption(first, OPTIONS);
    if (option === undefined) break;
    options |= AddOption[option];
  }
  const words = args.count - first;
  if (words === 0 || words % 2 !== 0) throw SYNTAX_ERROR;
  if (options & AddOption.nx && options & AddOption.xx) throw NX_WITH_XX;
  const exclusive = options & (AddOption.nx | AddOption.gt | AddOption.lt);
  if (exclusive & (exclusive - 1)) throw CLASHING_CONDITIONS;
  if ((options & AddOption.incr) === 0) return addGroups(call, options, first, 2, readScore);
  if (words > 2) throw MANY_INCREMENTS;
  increment(call, options, first);
}

function increment({ args, db, reply }: Call, options: number, index: number): void {
  const amount = args.float(index);
  const member = args.at(index + 1);
  const zset = db.write(args.at(1), ZSet);
  const current = zset.scoreOf(member);
  const score = current === undefined ? amount : current + amount;
  if (Number.isNaN(score) && (options & AddOption.nx) === 0) throw NAN_RESULT;
  if (!permits(options, current, score)) return reply.null();
  if (zset.set(member, score) !== Outcome.unchanged) db.announce(entryOf(zset), "zincr");
  reply.double(score);
}

export const zadd = command({
  name: "zadd",
  summary: "Adds members to a sorted set, or changes their scores.",
  since: "1.2.0",
  complexity: "O(log N) for each member, in a set of N",
  arguments: "key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]",
  arity: -4,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW update")],
  event: "zadd",
  run: (call) => add(call, 0),
});

export const zincrby = command({
  name: "zincrby",
  summary: "Adds to the score of a member, which starts at 0.",
  since: "1.2.0",
  complexity: "O(log N) for each member, in a set of N",
  arguments: "key increment member",
  arity: 4,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW access update")],
  event: "zincr",
  run: (call) => add(call, AddOption.incr),
});

export const zrem = command({
  name: "zrem",
  summary: "Removes members from a sorted set.",
  since: "1.2.0",
  complexity: "O(log N) for each member, in a set of N",
  arguments: "key member [member ...]",
  arity: -3,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW delete")],
  event: "zrem",
  run({ args, db, reply }) {
    const zset = db.update(args.at(1), ZSet);
    let count = 0;
    for (let index = 2; index < args.count; index++) if (zset?.delete(args.at(index))) count++;
    db.countChanges(count);
    reply.integer(count);
  },
});

export const zcard = command({
  name: "zcard",
  summary: "Counts the members of a sorted set.",
  since: "1.2.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  readsSizeOnly: true,
  keys: [keyAt(1, "RO")],
  run: ({ args, db, reply }) => reply.integer(db.read(args.at(1), ZSet)?.size ?? 0),
});

export const zscore = command({
  name: "zscore",
  summary: "Gives the score of a member.",
  since: "1.2.0",
  complexity: "O(1)",
  arguments: "key member",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run: ({ args, db, reply }) => replyScore(reply, db.read(args.at(1), ZSet)?.scoreOf(args.at(2))),
});

export const zmscore = command({
  name: "zmscore",
  summary: "Gives the scores of several members.",
  since: "6.2.0",
  complexity: "O(N) for N members",
  arguments: "key member [member ...]",
  arity: -3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const zset = db.read(args.at(1), ZSet);
    reply.array(args.count - 2);
    for (let index = 2; index < args.count; index++) replyScore(reply, zset?.scoreOf(args.at(index)));
  },
});

function rankCommand(name: string, summary: string, isReversed: boolean): Command {
  return command({
    name,
    summary,
    since: "2.0.0",
    complexity: "O(log N) for N members",
    arguments: "key member [WITHSCORE]",
    arity: -3,
    flags: ["readonly", "fast"],
    keys: [keyAt(1, "RO access")],
    run({ args, db, reply }) {
      if (args.count > 4) throw wrongArity(name);
      const withScore = args.count === 4;
      if (withScore && !args.is(3, "withscore")) throw SYNTAX_ERROR;
      const zset = db.read(args.at(1), ZSet);
      const rank = zset?.rankOf(args.at(2));
      if (zset === undefined || rank === undefined) return withScore ? reply.nullArray() : reply.null();
      if (withScore) reply.array(2);
      reply.integer(isReversed ? zset.size - 1 - rank : rank);
      if (withScore) replyScore(reply, zset.scoreOf(args.at(2)));
    },
  });
}

export const zrank = rankCommand("zrank", "Gives the position of a member, from the lowest score.", false);

export const zrevrank = rankCommand("zrevrank", "Gives the position of a member, from the highest score.", true);
