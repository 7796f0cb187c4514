import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { parseDecimal, sumOfDecimals } from "../../memory/decimal.ts";
import { INTEGER_OVERFLOW, NOT_A_FLOAT, NOT_FINITE, ReplyError, wrongArity } from "../../protocol/errors.ts";
import { Hash } from "../../types/hash.ts";
import { command, propagateKeptDeadline, readHash, updateHash, writeHash } from "./fields.ts";

/** Returns how many of the fields are new. */
function setPairs(call: Call): number {
  const { args } = call;
  if (args.count % 2 !== 0) throw wrongArity(call.command.name);
  const hash = writeHash(call, 2);
  let added = 0;
  for (let index = 2; index < args.count; index += 2) if (hash.set(args.at(index), args.at(index + 1))) added++;
  call.db.countChanges((args.count - 2) >> 1);
  return added;
}

export const hset = command({
  name: "hset",
  summary: "Sets fields of a hash, clearing their deadlines, and counts the new ones.",
  since: "2.0.0",
  complexity: "O(N) for N fields",
  arguments: "key field value [field value ...]",
  arity: -4,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW update")],
  event: "hset",
  run(call) {
    call.reply.integer(setPairs(call));
  },
});

export const hmset = command({
  ...hset.declaration,
  name: "hmset",
  summary: "An older form of HSET, which answers OK.",
  since: "2.0.0",
  complexity: "O(N) for N fields",
  run(call) {
    setPairs(call);
    call.reply.ok();
  },
});

export const hsetnx = command({
  name: "hsetnx",
  summary: "Sets a field of a hash unless the field exists.",
  since: "2.0.0",
  complexity: "O(1)",
  arguments: "key field value",
  arity: 4,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW insert")],
  event: "hset",
  run(call) {
    const { args, reply } = call;
    reply.flag(writeHash(call, 2).add(args.at(2), args.at(3)));
  },
});

export const hget = command({
  name: "hget",
  summary: "Returns the value of a field.",
  since: "2.0.0",
  complexity: "O(1)",
  arguments: "key field",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run(call) {
    call.reply.bulkOrNull(readHash(call, 2)?.get(call.args.at(2)));
  },
});

export const hmget = command({
  name: "hmget",
  summary: "Returns the values of several fields.",
  since: "2.0.0",
  complexity: "O(N) for N fields",
  arguments: "key field [field ...]",
  arity: -3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run(call) {
    const { args, reply } = call;
    const hash = readHash(call, 2);
    reply.array(args.count - 2);
    for (let index = 2; index < args.count; index++) reply.bulkOrNull(hash?.get(args.at(index)));
  },
});

export const hdel = command({
  name: "hdel",
  summary: "Deletes fields of a hash, and counts those that were there.",
  since: "2.0.0",
  complexity: "O(N) for N fields",
  arguments: "key field [field ...]",
  arity: -3,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW delete")],
  event: "hdel",
  run(call) {
    const { args, reply } = call;
    const hash = updateHash(call, 2);
    let deleted = 0;
    for (let index = 2; hash && index < args.count; index++) if (hash.delete(args.at(index))) deleted++;
    call.db.countChanges(deleted);
    reply.integer(deleted);
  },
});

export const hexists = command({
  name: "hexists",
  summary: "Tells whether a hash has a field.",
  since: "2.0.0",
  complexity: "O(1)",
  arguments: "key field",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO")],
  run(call) {
    call.reply.flag(readHash(call, 2)?.has(call.args.at(2)) ?? false);
  },
});

export const hstrlen = command({
  name: "hstrlen",
  summary: "Returns the length of a field's value.",
  since: "3.2.0",
  complexity: "O(1)",
  arguments: "key field",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO")],
  run(call) {
    call.reply.integer(readHash(call, 2)?.get(call.args.at(2))?.length ?? 0);
  },
});

export const hlen = command({
  name: "hlen",
  summary: "Counts the fields of a hash.",
  since: "2.0.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  readsSizeOnly: true,
  keys: [keyAt(1, "RO")],
  run({ args, db, reply }) {
    reply.integer(db.read(args.at(1), Hash)?.size ?? 0);
  },
});

const VALUE_NOT_AN_INTEGER = new ReplyError("ERR hash value is not an integer");
const VALUE_NOT_A_FLOAT = new ReplyError("ERR hash value is not a float");
const INFINITE_AMOUNT = new ReplyError("ERR value is NaN or Infinity");

export const hincrby = command({
  name: "hincrby",
  summary: "Adds to the integer in a field, which starts at 0.",
  since: "2.0.0",
  complexity: "O(1)",
  arguments: "key field increment",
  arity: 4,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW access update")],
  event: "hincrby",
  run(call) {
    const { args, reply } = call;
    const amount = args.int64(3);
    const sum = writeHash(call, 2).increment(args.at(2), amount);
    if (typeof sum === "string") throw sum === "overflow" ? INTEGER_OVERFLOW : VALUE_NOT_AN_INTEGER;
    reply.integer(sum);
  },
});

export const hincrbyfloat = command({
  ...hincrby.declaration,
  name: "hincrbyfloat",
  summary: "Adds to the decimal number in a field, which starts at 0.",
  since: "2.6.0",
  complexity: "O(1)",
  event: "hincrbyfloat",
  run(call) {
    const { args, reply } = call;
    const field = args.at(2);
    const amount = parseDecimal(args.at(3));
    if (amount === undefined) throw NOT_A_FLOAT;
    if (amount === "infinite") throw INFINITE_AMOUNT;
    const hash = writeHash(call, 2);

    const current = parseDecimal(hash.get(field) ?? "0");
    if (current === undefined) throw VALUE_NOT_A_FLOAT;
    const sum = sumOfDecimals(current, amount);
    if (sum === undefined) throw NOT_FINITE;
    hash.setKeepingDeadline(field, sum);
    if (call.isPropagating) {
      call.propagate(["HSET", args.at(1), field, sum]);
      propagateKeptDeadline(call, hash, field);
    }
    reply.bulk(sum);
  },
});
