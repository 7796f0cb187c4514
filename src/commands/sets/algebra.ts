import type { Call } from "../../engine/call.ts";
import { type Command, family } from "../../engine/command.ts";
import { countedKeys, keyAt, keysFrom } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import { addElement, initialise, recount } from "../../types/hyperloglog/hyperloglog.ts";
import { type Member, SetType, type SetValue } from "../../types/set.ts";
import { Str } from "../../types/string.ts";
import { BAD_KEY_COUNT } from "../pops.ts";

const command = family("set", "set");

/** A missing key is an empty set. */
type Operands = (SetValue | undefined)[];
/** Takes some members of a set. Returning true ends the walk. */
type RunVisitor = (set: SetValue, members: Member[]) => unknown;
/** An operation whose result is made of parts of the sets, with no member twice. */
type Selection = (operands: Operands, visit: RunVisitor, wantedCount?: number) => void;
type Operation = (operands: Operands, result: SetValue) => void;

/** Up to this many sets, looking for each member in the earlier sets beats building their union. */
const MAX_SEARCHED_SETS = 4;

const TOO_FEW_KEYS = new ReplyError("ERR Number of keys can't be greater than number of args");
const BAD_LIMIT = new ReplyError("ERR LIMIT can't be negative");

function readOperands(call: Call, first: number, end = call.args.count): Operands {
  const { args, db } = call;
  const operands: Operands = [];
  let workSize = 0;
  for (let index = first; index < end; index++) {
    const set = db.read(args.at(index), SetType);
    workSize += set?.workSize ?? 0;
    operands.push(set);
  }
  call.noteWork(workSize);
  return operands;
}

const selectCommon: Selection = (operands, visit, wantedCount) => {
  let smallest = operands[0];
  for (const set of operands) if (!set || (smallest && set.size < smallest.size)) smallest = set;
  if (smallest) walkSelected(smallest, operands, true, visit, wantedCount);
};

const selectOwn: Selection = (operands, visit, wantedCount) => {
  if (operands[0]) walkSelected(operands[0], operands.slice(1), false, visit, wantedCount);
};

const selectAny: Selection = (operands, visit, wantedCount) => {
  for (const [index, set] of operands.entries())
    if (set) walkSelected(set, operands.slice(0, index), false, visit, wantedCount);
};

/** Visits the members of `set` that all the others have, or else that none has. */
function walkSelected(
  set: SetValue,
  others: Operands,
  wantsShared: boolean,
  visit: RunVisitor,
  wantedCount?: number,
): void {
  set.walkRuns((run) => {
    let members = run;
    for (const other of others)
      if (other && !(wantsShared && other === set)) members = set.retain(members, other, wantsShared);
    return visit(set, members);
  }, wantedCount);
}

const gathering =
  (selection: Selection): Operation =>
  (operands, result) =>
    selection(operands, (set, members) => result.addSome(set, members));

const unite: Operation = (operands, result) => {
  for (const set of operands) if (set) result.addAll(set);
};

/** Each other set costs a walk of itself or of the first one, whichever is shorter. */
const subtract: Operation = (operands, result) => {
  const larger = operands.filter((set) => !isSmaller(set, operands[0]));
  gathering(selectOwn)(larger, result);
  for (const set of operands) if (isSmaller(set, operands[0])) set?.walk((member) => void result.delete(member));
};

/** Whether a set is so much the smaller that deleting its members beats looking for the other's in it. */
function isSmaller(set: SetValue | undefined, other: SetValue | undefined): boolean {
  return set !== undefined && other !== undefined && set.size * 2 < other.size;
}

function replyWithSelection({ reply }: Call, operands: Operands, selection: Selection): void {
  const begun = reply.begin();
  let count = 0;
  selection(operands, (set, members) => {
    set.pour(reply, members);
    count += members.length;
  });
  reply.endSet(begun, count);
}

function replyWithSet(reply: Reply, set: SetValue): void {
  reply.set(set.size);
  set.pour(reply);
}

function compute(call: Call, operands: Operands, operation: Operation): SetValue {
  const result = call.db.draft(SetType);
  operation(operands, result);
  return result;
}

function reading(name: string, summary: string, run: (call: Call) => void): Command {
  return command({
    name,
    summary,
    since: "1.0.0",
    complexity: "O(N) for N members in the sets",
    arguments: "key [key ...]",
    arity: -2,
    flags: ["readonly"],
    isProportional: true,
    keys: [keysFrom(1, "RO access")],
    tips: ["nondeterministic_output_order"],
    run,
  });
}

function storing(name: string, summary: string, operation: Operation): Command {
  return command({
    name,
    summary,
    since: "1.0.0",
    complexity: "O(N) for N members in the sets",
    arguments: "destination key [key ...]",
    arity: -3,
    flags: ["write", "denyoom"],
    isProportional: true,
    keys: [keyAt(1, "OW update"), keysFrom(2, "RO access")],
    event: name,
    run(call) {
      const { args, db, reply } = call;
      const result = compute(call, readOperands(call, 2), operation);
      reply.integer(result.size);
      if (result.size === 0) db.delete(args.at(1));
      else db.moveIn(args.at(1), entryOf(result), NO_DEADLINE);
    },
  });
}

export const sinter = reading("sinter", "Returns the members that all the sets have.", (call) =>
  replyWithSelection(call, readOperands(call, 1), selectCommon),
);

export const sunion = reading("sunion", "Returns the members that any of the sets has.", (call) => {
  const operands = readOperands(call, 1);
  const needsDraft = operands.length > MAX_SEARCHED_SETS || !operands.some((set) => set?.isUnsortable);
  if (needsDraft) replyWithSet(call.reply, compute(call, operands, unite));
  else replyWithSelection(call, operands, selectAny);
});

export const sdiff = reading("sdiff", "Returns the members that only the first set has.", (call) => {
  const operands = readOperands(call, 1);
  if (operands.some((set) => isSmaller(set, operands[0]))) replyWithSet(call.reply, compute(call, operands, subtract));
  else replyWithSelection(call, operands, selectOwn);
});

export const sinterstore = storing(
  "sinterstore",
  "Stores the members that all the sets have.",
  gathering(selectCommon),
);

export const sunionstore = storing("sunionstore", "Stores the members that any of the sets has.", unite);

export const sdiffstore = storing("sdiffstore", "Stores the members that only the first set has.", subtract);

/** Counts up to `limit`. */
type Counter = (call: Call, operands: Operands, limit: number, isApproximate: boolean) => number;

function countSelection(operands: Operands, selection: Selection, limit: number): number {
  let count = 0;
  const addRun: RunVisitor = (_, run) => {
    count += run.length;
    return count >= limit;
  };
  selection(operands, addRun, limit);
  return count;
}

/** The estimate of a HyperLogLog, whose memory does not grow with the union. */
function estimateUnion({ db }: Call, operands: Operands): number {
  const sketch = db.draft(Str);
  initialise(sketch);
  for (const set of operands) set?.walk((member) => void addElement(sketch, member, 0));
  return Number(recount(sketch));
}

const countUnion: Counter = (call, operands, limit, isApproximate) => {
  if (operands.some((set) => set && set.size >= limit)) return limit;
  if (isApproximate) return estimateUnion(call, operands);
  return operands.length > MAX_SEARCHED_SETS
    ? compute(call, operands, unite).size
    : countSelection(operands, selectAny, limit);
};

function counting(name: string, since: string, summary: string, count: Counter, takesApprox = false): Command {
  return command({
    name,
    summary,
    since,
    complexity: "O(N*K) at most, for K sets of up to N members",
    arguments: `numkeys key [key ...] ${takesApprox ? "[APPROX] " : ""}[LIMIT limit]`,
    arity: -3,
    flags: ["readonly"],
    isProportional: true,
    keys: [countedKeys(1, "RO access")],
    run(call) {
      const { args, reply } = call;
      const keysEnd = 2 + args.integerBetween(1, 1, Infinity, BAD_KEY_COUNT);
      if (keysEnd > args.count) throw TOO_FEW_KEYS;
      let limit = Infinity;
      let isApproximate = false;
      for (let index = keysEnd; index < args.count; index++) {
        if (takesApprox && args.is(index, "approx")) isApproximate = true;
        else if (!args.is(index, "limit")) throw SYNTAX_ERROR;
        else limit = args.integerBetween(args.require(++index), 0, Infinity, BAD_LIMIT) || Infinity;
      }
      reply.integer(Math.min(count(call, readOperands(call, 2, keysEnd), limit, isApproximate), limit));
    },
  });
}

export const sintercard = counting(
  "sintercard",
  "7.0.0",
  "Counts the members that all the sets have, up to a limit.",
  (_, operands, limit) => countSelection(operands, selectCommon, limit),
);

export const sdiffcard = counting(
  "sdiffcard",
  "8.10.0",
  "Counts the members that only the first set has, up to a limit.",
  (_, operands, limit) => countSelection(operands, selectOwn, limit),
);

export const sunioncard = counting(
  "sunioncard",
  "8.10.0",
  "Counts or estimates the members that any of the sets has, up to a limit.",
  countUnion,
  true,
);
