import { keyAt, keysFrom } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import { BitWindow, type Operator, WINDOW_BYTES } from "../../memory/bit-window.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Str } from "../../types/string.ts";
import { command, NO_BITS } from "./offset.ts";

const CLASSIC_OPERATIONS = ["and", "or", "xor", "not"] as const;
const OPERATIONS = [...CLASSIC_OPERATIONS, "diff", "diff1", "andor", "one"] as const;
type Operation = (typeof OPERATIONS)[number];

const [total, operand, repeated, overlap] = Array.from({ length: 4 }, () => new BitWindow());

/** Folds a stretch of the sources from `first` on. */
function fold(operator: Operator, sources: readonly Bytes[], first: number, at: number, length: number): BitWindow {
  total.load(sources[first], at, length);
  for (let index = first + 1; index < sources.length; index++) {
    total.combine(operator, operand.load(sources[index], at, length));
  }
  return total;
}

/** One stretch of the result. */
function compute(operation: Operation, sources: readonly Bytes[], at: number, length: number): BitWindow {
  if (operation === "and" || operation === "or" || operation === "xor") return fold(operation, sources, 0, at, length);
  if (operation === "not") return total.load(sources[0], at, length).invert();
  if (operation === "one") {
    total.load(NO_BITS, at, length);
    repeated.load(NO_BITS, at, length);
    for (const source of sources) {
      repeated.combine("or", overlap.load(source, at, length).combine("and", total));
      total.combine("or", operand.load(source, at, length));
    }
    return total.combine("xor", repeated);
  }
  const others = fold("or", sources, 1, at, length);
  const first = operand.load(sources[0], at, length);
  if (operation !== "andor") (operation === "diff" ? others : first).invert();
  return others.combine("and", first);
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
    if (args.count < 5 && ["diff", "diff1", "andor"].includes(operation)) {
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
    // A destination of the right length is overwritten, even if it is a source: each stretch is read before it is written.
    const old = db.edit(key);
    const result = old?.type === Str && old.as(Str).length === length ? old.as(Str) : db.draft(Str);
    const bits = result.extend(length);
    for (let at = 0; at < length; at += WINDOW_BYTES) {
      compute(operation, sources, at, Math.min(length - at, WINDOW_BYTES)).store(bits, at);
    }
    // Older servers lack the newer operations, so they get the result.
    if (!args.findOption(1, CLASSIC_OPERATIONS)) call.feed(["SET", key, bits]);
    if (entryOf(result) === old) old.setDeadline(NO_DEADLINE);
    else db.moveIn(key, entryOf(result), NO_DEADLINE);
    reply.integer(length);
  },
});
