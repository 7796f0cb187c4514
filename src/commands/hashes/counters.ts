import { keyAt } from "../../engine/key-spec.ts";
import { allocateBlock } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { parseDecimal, sumOfDecimals } from "../../memory/decimal.ts";
import { addInt64, MAX_INTEGER_CHARS, parseInt64, writeInteger } from "../../memory/integers.ts";
import { INTEGER_OVERFLOW, NOT_A_FLOAT, NOT_FINITE, ReplyError } from "../../protocol/errors.ts";
import { NOWHERE } from "../../types/members/members.ts";
import { propagateDeadline } from "./deadlines.ts";
import { command } from "./family.ts";
import { writeHash } from "./open.ts";

const VALUE_NOT_AN_INTEGER = new ReplyError("ERR hash value is not an integer");
const VALUE_NOT_A_FLOAT = new ReplyError("ERR hash value is not a float");
const INFINITE_AMOUNT = new ReplyError("ERR value is NaN or Infinity");

const digits = new Bytes().point(allocateBlock(MAX_INTEGER_CHARS), 0, 0);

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
  memberIndex: 2,
  run(call) {
    const { args, reply } = call;
    const field = args.at(2);
    const amount = args.int64(3);
    const hash = writeHash(call, 2);
    const place = hash.find(field);
    const current = place === NOWHERE ? 0 : parseInt64(hash.valueAt(place));
    if (current === undefined) throw VALUE_NOT_AN_INTEGER;
    const sum = addInt64(current, amount);
    if (sum === undefined) throw INTEGER_OVERFLOW;
    digits.point(digits.block, 0, writeInteger(digits.block, 0, sum));
    hash.setAt(place, field, digits, hash.deadlineAt(place));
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
    const place = hash.find(field);
    const current = parseDecimal(place === NOWHERE ? "0" : hash.valueAt(place));
    if (current === undefined) throw VALUE_NOT_A_FLOAT;
    const sum = sumOfDecimals(current, amount);
    if (sum === undefined) throw NOT_FINITE;
    const deadlineMs = hash.deadlineAt(place);
    hash.setAt(place, field, sum, deadlineMs);
    if (call.isPropagating) {
      call.propagate(["HSET", args.at(1), field, sum]);
      propagateDeadline(call, [field], deadlineMs);
    }
    reply.bulk(sum);
  },
});
