import { keyAt, keysFrom } from "../../engine/key-spec.ts";
import { type Database, entryOf } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import { combineBits, invertBits, type Operator } from "../../memory/bits.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Str } from "../../types/string.ts";
import { command, NO_BITS } from "./offset.ts";

const CLASSIC_OPERATIONS = ["and", "or", "xor", "not"] as const;
const OPERATIONS = [...CLASSIC_OPERATIONS, "diff", "diff1", "andor", "one"] as const;
type Operation = (typeof OPERATIONS)[number];

/** Folds the sources into `result`, which starts as zeros. */
function fold(operator: Operator, result: Bytes, sources: readonly Bytes[]): Bytes {
  sources[0].copyTo(result.block, result.start);
  for (const source of sources.slice(1)) combineBits(operator, result, source);
  return result;
}

function compute(db: Database, operation: Operation, result: Bytes, sources: readonly Bytes[]): void {
  const scratch = (): Bytes => db.draft(Str).extend(result.length);
  if (operation === "and" || operation === "or" || operation === "xor") fold(operation, result, sources);
  else if (operation === "not") invertBits(fold("or", result, sources));
  else if (operation === "one") {
    const [repeated, overlap] = [scratch(), scratch()];
    for (const source of sources) {
      combineBits("or", repeated, fold("and", overlap, [result, source]));
      combineBits("or", result, source);
    }
    combineBits("xor", result, repeated);
  } else {
    const first = fold("or", scratch(), sources.slice(0, 1));
    const others = fold("or", result, sources.slice(1));
    if (operation !== "andor") invertBits(operation === "diff" ? others : first);
    combineBits("and", result, first);
  }
}

export const bitop = command({
  name: "bitop",
  summary: "Combines strings bit by bit, and stores the result.",
  arguments: "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey key [key ...]",
  arity: -4,
  flags: ["write", "denyoom"],
  keys: [keyAt(2, "OW update"), keysFrom(3, "RO access")],
  event: "set",
  run(call) {
    const { args, db, reply } = call;
    const operation = args.option(1, OPERATIONS);
    if (operation === "not" && args.count > 4)
      throw new ReplyError("ERR BITOP NOT must be called with a single source key.");
    if (["diff", "diff1", "andor"].includes(operation) && args.count < 5) {
      throw new ReplyError(`ERR BITOP ${operation.toUpperCase()} must be called with at least two source keys.`);
    }
    const sources: Bytes[] = [];
    for (let index = 3; index < args.count; index++) sources.push(db.read(args.at(index), Str)?.bytes ?? NO_BITS);
    const length = sources.reduce((longest, source) => Math.max(longest, source.length), 0);
    const key = args.at(2);
    if (length === 0) {
      if (db.delete(key)) call.feed(["DEL", key]);
      return reply.integer(0);
    }
    const result = db.draft(Str);
    compute(db, operation, result.extend(length), sources);
    // Older servers lack the newer operations, so they get the result.
    if (!args.findOption(1, CLASSIC_OPERATIONS)) call.feed(["SET", key, result.bytes]);
    db.moveIn(key, entryOf(result), NO_DEADLINE);
    reply.integer(length);
  },
});
