import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { countedKeys, keyAt, keysFrom } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Place } from "../../types/members/members.ts";
import { Part } from "../../types/members/record.ts";
import { SetType, type SetValue } from "../../types/set.ts";
import { BAD_KEY_COUNT } from "../pops.ts";
import { command } from "./family.ts";
import { replyWithSet } from "./reply.ts";

/** A missing key is an empty set. */
type Operands = (SetValue | undefined)[];
/** Takes some members of a set. Returning true ends the walk. */
type RunVisitor = (set: SetValue, places: Place[]) => unknown;
/** An operation whose result is made of parts of the sets, with no member twice. */
type Selection = (operands: Operands, visit: RunVisitor, wantedCount?: number) => void;
type Operation = (operands: Operands, result: SetValue) => void;

/** Up to this many sets, looking for each member in the earlier sets beats building their union. */
const MAX_SEARCHED_SETS = 4;

const TOO_FEW_KEYS = new ReplyError("ERR Number of keys can't be greater than number of args");
const BAD_LIMIT = new ReplyError("ERR LIMIT can't be negative");

function readOperands({ args, db }: Call, first: number, end = args.count): Operands {
  const operands: Operands = [];
  for (let index = first; index < end; index++) operands.push(db.read(args.at(index), SetType));
  return operands;
}

const selectCommon: Selection = (operands, visit, wantedCount) => {
  let smallest = operands[0];
  for (const set of operands) if (!set || (smallest && set.size < smallest.size)) smallest = set;
  if (smallest) walkSelected(smallest, operands, true, visit, wantedCount);
};

const selectOwn: Selection = (operands, visit) => {
  if (operands[0]) walkSelected(operands[0], operands.slice(1), false, visit);
};

const selectAny: Selection = (operands, visit) => {
  for (const [index, set] of operands.entries()) if (set) walkSelected(set, operands.slice(0, index), false, visit);
};

/** Visits the members of `set` that all the others have, or else that none has. */
function walkSelected(
  set: SetValue,
  others: Operands,
  wantsShared: boolean,
  visit: RunVisitor,
  wantedCount?: number,
): void {
  set.members.walkRuns((run) => {
    let places = run;
    for (const other of others)
      if (other && !(wantsShared && other === set)) places = set.select(places, other, wantsShared);
    return visit(set, places);
  }, wantedCount);
}

const gathering =
  (selection: Selection): Operation =>
  (operands, result) =>
    selection(operands, (set, places) => result.addSome(set, places));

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
  selection(operands, ({ members }, places) => {
    members.pour(places, Part.name, reply);
    count += places.length;
  });
  reply.endSet(begun, count);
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
    keys: [keysFrom(1, "RO access")],
    tips: ["nondeterministic_output_order"],
    warmsValue: true,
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
    keys: [keyAt(1, "OW update"), keysFrom(2, "RO access")],
    event: name,
    warmsValue: true,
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

export const sintercard = command({
  name: "sintercard",
  summary: "Counts the members that all the sets have, up to a limit.",
  since: "7.0.0",
  complexity: "O(N*K) for K sets, the smallest with N members",
  arguments: "numkeys key [key ...] [LIMIT limit]",
  arity: -3,
  flags: ["readonly"],
  keys: [countedKeys(1, "RO access")],
  run(call) {
    const { args, reply } = call;
    const keysEnd = 2 + args.integerBetween(1, 1, Infinity, BAD_KEY_COUNT);
    if (keysEnd > args.count) throw TOO_FEW_KEYS;
    let limit = Infinity;
    for (let index = keysEnd; index < args.count; index += 2) {
      args.option(index, ["limit"]);
      limit = args.integerBetween(args.require(index + 1), 0, Infinity, BAD_LIMIT) || Infinity;
    }
    let count = 0;
    selectCommon(
      readOperands(call, 2, keysEnd),
      (_, places) => {
        count += places.length;
        return count >= limit;
      },
      limit,
    );
    reply.integer(Math.min(count, limit));
  },
});
