import { readTimeoutMs } from "../../engine/blocking.ts";
import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { countedKeys, keyAt, keysFrom } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import { NOT_POSITIVE, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { ZSet, type ZSetValue } from "../../types/zset/zset.ts";
import { type MultiPop, NO_WAIT, openFirstOrWait, readMultiPop } from "../pops.ts";
import { command, type Layout, layoutFor, replyMembers } from "./results.ts";

const ENDS = ["min", "max"] as const;
type End = (typeof ENDS)[number];

const POP_NAMES = { min: "zpopmin", max: "zpopmax" };
const END_NAMES = { min: "lowest", max: "highest" };

function firstRank(zset: ZSetValue, end: End, count: number): number {
  return end === "min" ? 0 : zset.size - count;
}

function pop({ db, reply }: Call, zset: ZSetValue, end: End, limit: number, layout: Layout): number {
  const count = Math.min(limit, zset.size) | 0;
  const rank = firstRank(zset, end, count);
  replyMembers(reply, zset.walk(rank, count, end === "max"), count, layout);
  zset.deleteRange(rank, count);
  db.countChanges(count);
  return count;
}

function popCommand(end: End): Command {
  return command({
    name: POP_NAMES[end],
    summary: `Removes and gives the members with the ${END_NAMES[end]} scores.`,
    since: "5.0.0",
    complexity: "O(M*log N) for M members popped from N",
    arguments: "key [count]",
    arity: -2,
    flags: ["write", "fast"],
    keys: [keyAt(1, "RW access delete")],
    event: POP_NAMES[end],
    run(call) {
      const { args, db, reply } = call;
      if (args.count > 3) throw SYNTAX_ERROR;
      const hasCount = args.count === 3;
      const limit = hasCount ? args.integerBetween(2, 0, INT64_MAX, NOT_POSITIVE) : 1;
      const zset = db.update(args.at(1), ZSet);
      if (zset === undefined) return reply.array(0);
      pop(call, zset, end, limit, hasCount ? layoutFor(reply, true) : "flat");
    },
  });
}

export const zpopmin = popCommand("min");

export const zpopmax = popCommand("max");

function blockingPopCommand(end: End): Command {
  return command({
    name: `b${POP_NAMES[end]}`,
    summary: `Removes and gives the member with the ${END_NAMES[end]} score from the first set that has one, or waits.`,
    since: "5.0.0",
    complexity: "O(K+log N) for K keys and N members",
    arguments: "key [key ...] timeout",
    arity: -3,
    flags: ["write", "blocking", "fast"],
    keys: [keysFrom(1, "RW access delete", 1, -2)],
    event: POP_NAMES[end],
    run(call) {
      const { args, reply } = call;
      const last = args.count - 1;
      const zset = openFirstOrWait(call, ZSet, 1, last, readTimeoutMs(call, last, "seconds"));
      if (zset === undefined) return;
      const { key } = entryOf(zset);
      const rank = firstRank(zset, end, 1);
      const popped = zset.walk(rank, 1);
      popped.next();
      reply.array(3);
      reply.bulk(key);
      reply.bulk(popped.member);
      reply.double(popped.score);
      zset.deleteRange(rank, 1);
      if (call.isPropagating) call.propagate([POP_NAMES[end].toUpperCase(), key]);
    },
  });
}

export const bzpopmin = blockingPopCommand("min");

export const bzpopmax = blockingPopCommand("max");

function multiPop(call: Call, { firstKey, keysEnd, end, count }: MultiPop<End>, timeoutMs: number): void {
  const zset = openFirstOrWait(call, ZSet, firstKey, keysEnd, timeoutMs);
  if (zset === undefined) return;
  const entry = entryOf(zset);
  call.reply.array(2);
  call.reply.bulk(entry.key);
  const popped = pop(call, zset, end, count, "pairs");
  call.db.announce(entry, POP_NAMES[end]);
  if (call.isPropagating) call.propagate([POP_NAMES[end].toUpperCase(), entry.key, popped]);
}

export const zmpop = command({
  name: "zmpop",
  summary: "Removes and gives members from one end of the first sorted set that has any.",
  since: "7.0.0",
  complexity: "O(K+M*log N) for K keys and M members popped from N",
  arguments: "numkeys key [key ...] <MIN | MAX> [COUNT count]",
  arity: -4,
  flags: ["write"],
  isProportional: true,
  keys: [countedKeys(1, "RW access delete")],
  run: (call) => multiPop(call, readMultiPop(call.args, 1, ENDS), NO_WAIT),
});

export const bzmpop = command({
  name: "bzmpop",
  summary: "Removes and gives members from one end of the first sorted set that has any, or waits.",
  since: "7.0.0",
  complexity: "O(K+M*log N) for K keys and M members popped from N",
  arguments: "timeout numkeys key [key ...] <MIN | MAX> [COUNT count]",
  arity: -5,
  flags: ["write", "blocking"],
  isProportional: true,
  keys: [countedKeys(2, "RW access delete")],
  run: (call) => multiPop(call, readMultiPop(call.args, 2, ENDS), readTimeoutMs(call, 1, "seconds")),
});
