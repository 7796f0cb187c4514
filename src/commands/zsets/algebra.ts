import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { countedKeys, keyAt } from "../../engine/key-spec.ts";
import type { Keys } from "../../keyspace/database.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Hasher } from "../../memory/hasher.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { ABSENT, type ScoredBatch } from "../../structures/scored-batch.ts";
import { SetType, type SetValue } from "../../types/set.ts";
import { ZSet, type ZSetValue } from "../../types/zset/zset.ts";
import { beginResult, command, replyResult, storeResult } from "./results.ts";

type Option = "weights" | "aggregate" | "withscores" | "limit";

const AGGREGATES = ["sum", "min", "max", "count"] as const;
const BAD_WEIGHT = new ReplyError("ERR weight value is not a float");
const NEGATIVE_LIMIT = new ReplyError("ERR LIMIT can't be negative");

/** The score of every member of a plain set. */
const PLAIN_SCORE = 1;

/** An input of ZUNION, ZINTER or ZDIFF, which may be a sorted set, a plain set or a missing key. */
class Operand {
  weight = 1;
  readonly size: number;
  private readonly sorted: ZSetValue | undefined;
  private readonly plain: SetValue | undefined;

  constructor(db: Keys, key: Bytes) {
    const entry = db.use(key);
    this.plain = entry?.type === SetType ? entry.as(SetType) : undefined;
    this.sorted = this.plain === undefined ? entry?.as(ZSet) : undefined;
    this.size = this.sorted?.size ?? this.plain?.size ?? 0;
  }

  get workSize(): number {
    return this.sorted?.workSize ?? this.plain?.workSize ?? 0;
  }

  scoreOf(member: Bytes): number | undefined {
    return this.plain?.has(member) ? PLAIN_SCORE : this.sorted?.scoreOf(member);
  }

  /** Visits the members until `visit` returns true. `probed` is an operand that `visit` looks each one up in. */
  walk(visit: (member: Bytes, score: number) => unknown, probed?: Operand): void {
    this.plain?.walk((member) => visit(member, PLAIN_SCORE));
    if (this.sorted === undefined) return;
    const walk = this.sorted.walk().probing(probed?.sorted?.table);
    while (walk.next()) if (visit(walk.member, walk.score) === true) return;
  }
}

class Request {
  readonly operands: Operand[] = [];
  withScores = false;
  /** 0 is no limit. */
  limit = 0;
  private aggregate: (typeof AGGREGATES)[number] = "sum";

  /** Reads "numkeys key [key ...]" at `index`, and then any of the `allowed` options. */
  constructor(call: Call, index: number, allowed: readonly Option[]) {
    const { args, db, command } = call;
    const count = args.integer(index);
    if (count < 1) throw new ReplyError(`ERR at least 1 input key is needed for '${command.name}' command`);
    const lastKey = args.require(index + count);
    for (let at = index + 1; at <= lastKey; at++) this.operands.push(new Operand(db, args.at(at)));
    call.noteWork(this.operands.reduce((sum, operand) => sum + operand.workSize, 0));
    for (let at = lastKey + 1; at < args.count; at++) at = this.readOption(args, at, args.option(at, allowed));
  }

  /** The order decides how a sum is rounded, and this is Redis's. */
  smallestFirst(): Operand[] {
    const { operands } = this;
    for (let at = 1; at < operands.length; at++) {
      if (operands[at - 1].size > operands[at].size) return operands.sort((a, b) => a.size - b.size);
    }
    return operands;
  }

  weigh(score: number, { weight }: Operand): number {
    return this.aggregate === "count" ? weight : score * weight;
  }

  combine(total: number, score: number): number {
    if (this.aggregate === "sum" || this.aggregate === "count") return zeroIfNaN(total + score);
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

/** Whether each of the operands after the first has the member, or whether each lacks it. */
function othersAgree(operands: Operand[], member: Bytes, haveIt: boolean): boolean {
  for (let at = 1; at < operands.length; at++)
    if ((operands[at].scoreOf(member) !== undefined) !== haveIt) return false;
  return true;
}

type Operation = (request: Request, result: ScoredBatch, hasher: Hasher) => void;

const unite: Operation = (request, result, hasher) => {
  for (const operand of request.smallestFirst()) {
    operand.walk((member, score) => {
      const weighted = zeroIfNaN(request.weigh(score, operand));
      const item = result.find(member, hasher);
      if (item === ABSENT) result.addIndexed(member, weighted, hasher);
      else result.rescore(item, request.combine(result.scoreAt(item), weighted));
    });
  }
};

const intersect: Operation = (request, result) => {
  const operands = request.smallestFirst();
  const first = operands[0];
  first.walk((member, score) => {
    let total = zeroIfNaN(request.weigh(score, first));
    for (let at = 1; at < operands.length; at++) {
      const otherScore = operands[at].scoreOf(member);
      if (otherScore === undefined) return;
      total = request.combine(total, request.weigh(otherScore, operands[at]));
    }
    result.add(member, total);
  }, operands.at(1));
};

const subtract: Operation = ({ operands }, result, hasher) => {
  const first = operands[0];
  const filterSteps = first.size * (operands.length - 1);
  const withdrawSteps = operands.reduce((sum, operand) => sum + operand.size, 0);
  if (filterSteps <= withdrawSteps * 2) {
    return first.walk((member, score) => {
      if (othersAgree(operands, member, false)) result.add(member, score);
    }, operands.at(1));
  }
  first.walk((member, score) => result.addIndexed(member, score, hasher));
  for (const other of operands.slice(1)) {
    other.walk((member) => {
      const item = result.find(member, hasher);
      if (item !== ABSENT) result.withdraw(item);
    });
  }
};

const WEIGHING: readonly Option[] = ["weights", "aggregate"];
const WEIGHING_SYNTAX = " [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>]";

function listing(name: string, result: string, operation: Operation, isWeighed: boolean): Command {
  const options: Option[] = [...(isWeighed ? WEIGHING : []), "withscores"];
  return command({
    name,
    summary: `Lists ${result}.`,
    since: "6.2.0",
    complexity: "O(N+M*log M) for N members in the sets and M in the result",
    arguments: `numkeys key [key ...]${isWeighed ? WEIGHING_SYNTAX : ""} [WITHSCORES]`,
    arity: -3,
    flags: ["readonly"],
    isProportional: true,
    keys: [countedKeys(1, "RO access")],
    run(call) {
      const request = new Request(call, 1, options);
      const batch = beginResult();
      operation(request, batch, call.engine.memory.hasher);
      replyResult(call.reply, batch, request.withScores);
    },
  });
}

function storing(name: string, since: string, result: string, operation: Operation, isWeighed: boolean): Command {
  return command({
    name,
    summary: `Stores ${result}.`,
    since,
    complexity: "O(N+M*log M) for N members in the sets and M in the result",
    arguments: `destination numkeys key [key ...]${isWeighed ? WEIGHING_SYNTAX : ""}`,
    arity: -4,
    flags: ["write", "denyoom"],
    isProportional: true,
    keys: [keyAt(1, "OW update"), countedKeys(2, "RO access")],
    event: name,
    run(call) {
      const request = new Request(call, 2, isWeighed ? WEIGHING : []);
      const batch = beginResult();
      operation(request, batch, call.engine.memory.hasher);
      storeResult(call, call.args.at(1), batch);
    },
  });
}

const UNION = "the members that are in any of the sets, with their scores combined";
const INTERSECTION = "the members that are in all of the sets, with their scores combined";
const DIFFERENCE = "the members of the first set that are in none of the others";

export const zunion = listing("zunion", UNION, unite, true);
export const zunionstore = storing("zunionstore", "2.0.0", UNION, unite, true);
export const zinter = listing("zinter", INTERSECTION, intersect, true);
export const zinterstore = storing("zinterstore", "2.0.0", INTERSECTION, intersect, true);
export const zdiff = listing("zdiff", DIFFERENCE, subtract, false);
export const zdiffstore = storing("zdiffstore", "6.2.0", DIFFERENCE, subtract, false);

export const zintercard = command({
  name: "zintercard",
  summary: "Counts the members that are in all of the sets.",
  since: "7.0.0",
  complexity: "O(N*K) for K sets, the smallest with N members",
  arguments: "numkeys key [key ...] [LIMIT limit]",
  arity: -3,
  flags: ["readonly"],
  isProportional: true,
  keys: [countedKeys(1, "RO access")],
  run(call) {
    const request = new Request(call, 1, ["limit"]);
    const operands = request.smallestFirst();
    let count = 0;
    operands[0].walk((member) => othersAgree(operands, member, true) && ++count === request.limit, operands.at(1));
    call.reply.integer(count);
  },
});
