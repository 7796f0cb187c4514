import { readTimeoutMs } from "../../engine/blocking.ts";
import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { countedKeys, keyAt, keysFrom } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import { NOT_POSITIVE, wrongArity } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import { type End, List, type ListValue } from "../../types/list/list.ts";
import { type MultiPop, NO_WAIT, openFirstOrWait, readMultiPop } from "../pops.ts";
import { command, ENDS, popName, replyWithElements } from "./elements.ts";

const POPPED = "RW access delete";
const MULTI_POP_ARGUMENTS = "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]";

function popOne(reply: Reply, list: ListValue, end: End): void {
  reply.bulk(list.seekEnd(end).step(end === "left"));
  list.drop(end, 1);
}

/** Tells how many it popped. */
function popMany(reply: Reply, list: ListValue, end: End, limit: number): number {
  const count = Math.min(limit, list.length);
  replyWithElements(reply, list.seekEnd(end), count, end === "left");
  list.drop(end, count);
  return count;
}

function pop(end: End, summary: string): Command {
  const name = popName(end);
  return command({
    name,
    summary,
    since: "1.0.0",
    complexity: "O(N) for N elements popped",
    arguments: "key [count]",
    arity: -2,
    flags: ["write", "fast"],
    keys: [keyAt(1, POPPED)],
    event: name,
    run({ args, db, reply }) {
      if (args.count > 3) throw wrongArity(name);
      const count = args.count === 3 ? args.integerBetween(2, 0, INT64_MAX, NOT_POSITIVE) : undefined;
      const list = db.update(args.at(1), List);
      if (!list) return count === undefined ? reply.null() : reply.nullArray();
      if (count === undefined) popOne(reply, list, end);
      else db.countChanges(popMany(reply, list, end, count));
    },
  });
}

export const lpop = pop("left", "Removes and returns the first elements of a list.");
export const rpop = pop("right", "Removes and returns the last elements of a list.");

function blockingPop(end: End, summary: string): Command {
  const plainName = popName(end).toUpperCase();
  return command({
    name: `b${popName(end)}`,
    summary,
    since: "2.0.0",
    complexity: "O(N) for N keys",
    arguments: "key [key ...] timeout",
    arity: -3,
    flags: ["write", "blocking"],
    isProportional: true,
    keys: [keysFrom(1, POPPED, 1, -2)],
    event: popName(end),
    run(call) {
      const { args, reply } = call;
      const list = openFirstOrWait(call, List, 1, args.count - 1, readTimeoutMs(call, args.count - 1, "seconds"));
      if (!list) return;
      const { key } = entryOf(list);
      reply.array(2);
      reply.bulk(key);
      popOne(reply, list, end);
      if (call.isPropagating) call.propagate([plainName, key]);
    },
  });
}

export const blpop = blockingPop("left", "Pops the first element of the first list that has one, or waits for one.");
export const brpop = blockingPop("right", "Pops the last element of the first list that has one, or waits for one.");

function multiPop(call: Call, { firstKey, keysEnd, end, count }: MultiPop<End>, timeoutMs: number): void {
  const list = openFirstOrWait(call, List, firstKey, keysEnd, timeoutMs);
  if (!list) return;
  const { db, reply } = call;
  const entry = entryOf(list);
  reply.array(2);
  reply.bulk(entry.key);
  const popped = popMany(reply, list, end, count);
  db.countChanges(popped);
  db.announce(entry, popName(end));
  if (call.isPropagating) call.propagate([popName(end).toUpperCase(), entry.key, popped]);
}

export const lmpop = command({
  name: "lmpop",
  summary: "Pops elements from the first list that has any.",
  since: "7.0.0",
  complexity: "O(K+N) for K keys and N elements popped",
  arguments: MULTI_POP_ARGUMENTS,
  arity: -4,
  flags: ["write"],
  isProportional: true,
  keys: [countedKeys(1, POPPED)],
  run: (call) => multiPop(call, readMultiPop(call.args, 1, ENDS), NO_WAIT),
});

export const blmpop = command({
  name: "blmpop",
  summary: "Pops elements from the first list that has any, or waits for some.",
  since: "7.0.0",
  complexity: "O(K+N) for K keys and N elements popped",
  arguments: `timeout ${MULTI_POP_ARGUMENTS}`,
  arity: -5,
  flags: ["write", "blocking"],
  isProportional: true,
  keys: [countedKeys(2, POPPED)],
  run: (call) => multiPop(call, readMultiPop(call.args, 2, ENDS), readTimeoutMs(call, 1, "seconds")),
});
