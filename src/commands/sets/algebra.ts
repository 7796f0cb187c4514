import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { countedKeys, keyAt, keysFrom } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { SetType, type SetValue } from "../../types/set.ts";
import { BAD_KEY_COUNT } from "../pops.ts";
import { command } from "./family.ts";
import { replyWithSet } from "./reply.ts";

/** A missing key is an empty set. */
type Operands = (SetValue | undefined)[];
type Operation = (operands: Operands, result: SetValue) => void;

const TOO_FEW_KEYS = new ReplyError("ERR Number of keys can't be greater than number of args");
const BAD_LIMIT = new ReplyError("ERR LIMIT can't be negative");

function readOperands({ args, db }: Call, first: number, end = args.count): Operands {
  const operands: Operands = [];
  for (let index = first; index < end; index++) operands.push(db.read(args.at(index), SetType));
  return operands;
}

/** Visits the members that all the sets have, until `visit` returns true. */
function walkCommon(operands: Operands, visit: (member: Bytes) => unknown): void {
  if (operands.includes(undefined)) return;
  const sets = (operands as SetValue[]).sort((a, b) => a.size - b.size);
  sets[0].walk((member) => {
    for (let index = 1; index < sets.length; index++) if (!sets[index].has(member)) return false;
    return visit(member);
  });
}

const intersect: Operation = (operands, result) => walkCommon(operands, (member) => void result.add(member));

const unite: Operation = (operands, result) => {
  for (const set of operands) if (set) result.addAll(set);
};

const subtract: Operation = ([first, ...rest], result) => {
  if (!first) return;
  // Each other set costs a walk of itself or of the first one, whichever is shorter.
  const larger = rest.filter((set) => set && set.size >= first.size) as SetValue[];
  first.walk((member) => {
    if (!larger.some((set) => set.has(member))) result.add(member);
  });
  for (const set of rest) if (set && set.size < first.size) set.walk((member) => void result.delete(member));
};

function compute(call: Call, firstKey: number, operation: Operation): SetValue {
  const operands = readOperands(call, firstKey);
  const result = call.db.draft(SetType);
  operation(operands, result);
  return result;
}

function reading(name: string, summary: string, run: (call: Call) => void): Command {
  return command({
    name,
    summary,
    arguments: "key [key ...]",
    arity: -2,
    flags: ["readonly"],
    keys: [keysFrom(1, "RO access")],
    tips: ["nondeterministic_output_order"],
    run,
  });
}

function storing(name: string, summary: string, operation: Operation): Command {
  return command({
    name,
    summary,
    arguments: "destination key [key ...]",
    arity: -3,
    flags: ["write", "denyoom"],
    keys: [keyAt(1, "OW update"), keysFrom(2, "RO access")],
    event: name,
    run(call) {
      const { args, db, reply } = call;
      const result = compute(call, 2, operation);
      reply.integer(result.size);
      if (result.size === 0) db.delete(args.at(1));
      else db.moveIn(args.at(1), entryOf(result), NO_DEADLINE);
    },
  });
}

export const sinter = reading("sinter", "Returns the members that all the sets have.", (call) => {
  const { reply } = call;
  const operands = readOperands(call, 1);
  const begun = reply.begin();
  let count = 0;
  walkCommon(operands, (member) => {
    reply.bulk(member);
    count++;
  });
  reply.endSet(begun, count);
});

export const sunion = reading("sunion", "Returns the members that any of the sets has.", (call) =>
  replyWithSet(call.reply, compute(call, 1, unite)),
);

export const sdiff = reading("sdiff", "Returns the members that only the first set has.", (call) =>
  replyWithSet(call.reply, compute(call, 1, subtract)),
);

export const sinterstore = storing("sinterstore", "Stores the members that all the sets have.", intersect);

export const sunionstore = storing("sunionstore", "Stores the members that any of the sets has.", unite);

export const sdiffstore = storing("sdiffstore", "Stores the members that only the first set has.", subtract);

export const sintercard = command({
  name: "sintercard",
  summary: "Counts the members that all the sets have, up to a limit.",
  arguments: "numkeys key [key ...] [LIMIT limit]",
  arity: -3,
  flags: ["readonly"],
  keys: [countedKeys(1, "RO access")],
  run(call) {
    const { args, reply } = call;
    const keysEnd = 2 + args.integerBetween(1, 1, INT64_MAX, BAD_KEY_COUNT);
    if (keysEnd > args.count) throw TOO_FEW_KEYS;
    let limit = 0;
    for (let index = keysEnd; index < args.count; index += 2) {
      args.option(index, ["limit"]);
      limit = args.integerBetween(args.require(index + 1), 0, INT64_MAX, BAD_LIMIT);
    }
    let count = 0;
    walkCommon(readOperands(call, 2, keysEnd), () => ++count === limit);
    reply.integer(count);
  },
});
