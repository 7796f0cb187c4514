import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { countedKeys, keyAt } from "../../engine/key-spec.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { ZSet, type ZSetValue } from "../../types/zset/zset.ts";
import { command, layoutFor, replyMembers, storable, storeResult } from "./family.ts";
import { Operand } from "./operands.ts";

type Option = "weights" | "aggregate" | "withscores" | "limit";

const AGGREGATES = ["sum", "min", "max"] as const;
const BAD_WEIGHT = new ReplyError("ERR weight value is not a float");
const NEGATIVE_LIMIT = new ReplyError("ERR LIMIT can't be negative");

class Request {
  readonly operands: Operand[] = [];
  withScores = false;
  /** 0 is no limit. */
  limit = 0;
  private aggregate: (typeof AGGREGATES)[number] = "sum";

  /** Reads "numkeys key [key ...]" at `index`, and then any of the `allowed` options. */
  constructor({ args, db, command }: Call, index: number, allowed: readonly Option[]) {
    const count = args.integer(index);
    if (count < 1) throw new ReplyError(`ERR at least 1 input key is needed for '${command.name}' command`);
    const lastKey = args.require(index + count);
    for (let at = index + 1; at <= lastKey; at++) this.operands.push(new Operand(db, args.at(at)));
    for (let at = lastKey + 1; at < args.count; at++) at = this.readOption(args, at, args.option(at, allowed));
  }

  /** The order decides how a sum is rounded, and this is Redis's. */
  smallestFirst(): Operand[] {
    return this.operands.sort((a, b) => a.size - b.size);
  }

  combine(total: number, score: number): number {
    if (this.aggregate === "sum") return zeroIfNaN(total + score);
    return (this.aggregate === "min" ? score < total : score > total) ? score : total;
  }

  /** Returns the index of the option's last word. */
  private readOption(args: Args, index: number, option: Option): number {
    if (option === "withscores") {
      this.withScores = true;
      return index;
    }
    const last = index + (option === "weights" ? this.operands.length : 1);
    if (last >= args.count) throw SYNTAX_ERROR;
    if (option === "aggregate") this.aggregate = args.option(last, AGGREGATES);
    else if (option === "limit") this.limit = args.integerBetween(last, 0, INT64_MAX, NEGATIVE_LIMIT);
    else for (const [at, operand] of this.operands.entries()) operand.weight = args.float(index + 1 + at, BAD_WEIGHT);
    return last;
  }
}

const zeroIfNaN = (score: number): number => (Number.isNaN(score) ? 0 : score);

/** Fills `result`. `finish` gives the form in which a score is kept. */
type Operation = (request: Request, result: ZSetValue, finish: (score: number) => number) => void;

const unite: Operation = (request, result, finish) => {
  const operands = request.smallestFirst();
  result.reserve(operands[operands.length - 1].size);
  for (const operand of operands) {
    const isFirst = result.size === 0;
    operand.walk((member, score) => {
      const weighted = zeroIfNaN(score * operand.weight);
      const total = isFirst ? undefined : result.scoreOf(member);
      result.set(member, finish(total === undefined ? weighted : request.combine(total, weighted)));
    });
  }
};

const intersect: Operation = (request, result, finish) => {
  const [first, ...others] = request.smallestFirst();
  first.walk((member, score) => {
    let total = zeroIfNaN(score * first.weight);
    for (const other of others) {
      const otherScore = other.scoreOf(member);
      if (otherScore === undefined) return;
      total = request.combine(total, otherScore * other.weight);
    }
    result.set(member, finish(total));
  });
};

const subtract: Operation = ({ operands }, result) => {
  const [first, ...others] = operands;
  // Copying and deleting takes a step for each member of each set. Filtering takes one for each set, for each member kept.
  const copies = others.reduce((sum, other) => sum + other.size, first.size) * 2 < first.size * others.length;
  first.walk((member, score) => {
    if (copies || others.every((other) => other.scoreOf(member) === undefined)) result.set(member, score);
  });
  if (copies) for (const other of others) other.walk((member) => void result.delete(member));
};

const WEIGHING: readonly Option[] = ["weights", "aggregate"];
const WEIGHING_SYNTAX = " [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX>]";

function listing(name: string, result: string, operation: Operation, isWeighed: boolean): Command {
  const options: Option[] = [...(isWeighed ? WEIGHING : []), "withscores"];
  return command({
    name,
    summary: `Lists ${result}.`,
    arguments: `numkeys key [key ...]${isWeighed ? WEIGHING_SYNTAX : ""} [WITHSCORES]`,
    arity: -3,
    flags: ["readonly"],
    keys: [countedKeys(1, "RO access")],
    run(call) {
      const request = new Request(call, 1, options);
      const draft = call.db.draft(ZSet);
      operation(request, draft, (score) => score);
      replyMembers(call.reply, draft, 0, draft.size, false, layoutFor(call.reply, request.withScores));
    },
  });
}

function storing(name: string, result: string, operation: Operation, isWeighed: boolean): Command {
  return command({
    name,
    summary: `Stores ${result}.`,
    arguments: `destination numkeys key [key ...]${isWeighed ? WEIGHING_SYNTAX : ""}`,
    arity: -4,
    flags: ["write", "denyoom"],
    keys: [keyAt(1, "OW update"), countedKeys(2, "RO access")],
    event: name,
    run(call) {
      const request = new Request(call, 2, isWeighed ? WEIGHING : []);
      const draft = call.db.draft(ZSet);
      operation(request, draft, storable);
      storeResult(call, call.args.at(1), draft);
    },
  });
}

const UNION = "the members that are in any of the sets, with their scores combined";
const INTERSECTION = "the members that are in all of the sets, with their scores combined";
const DIFFERENCE = "the members of the first set that are in none of the others";

export const zunion = listing("zunion", UNION, unite, true);
export const zunionstore = storing("zunionstore", UNION, unite, true);
export const zinter = listing("zinter", INTERSECTION, intersect, true);
export const zinterstore = storing("zinterstore", INTERSECTION, intersect, true);
export const zdiff = listing("zdiff", DIFFERENCE, subtract, false);
export const zdiffstore = storing("zdiffstore", DIFFERENCE, subtract, false);

export const zintercard = command({
  name: "zintercard",
  summary: "Counts the members that are in all of the sets.",
  arguments: "numkeys key [key ...] [LIMIT limit]",
  arity: -3,
  flags: ["readonly"],
  keys: [countedKeys(1, "RO access")],
  run(call) {
    const request = new Request(call, 1, ["limit"]);
    const [first, ...others] = request.smallestFirst();
    let count = 0;
    first.walk((member) => others.every((other) => other.scoreOf(member) !== undefined) && ++count === request.limit);
    call.reply.integer(count);
  },
});
