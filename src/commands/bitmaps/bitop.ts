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

const WINDOWS = Array.from({ length: 4 }, () => new BitWindow());
const [total, operand, repeated, overlap] = WINDOWS;

/** Folds a stretch of the sources from the second on. There must be one. */
function foldOthers(operator: Operator, sources: readonly Bytes[], at: number, length: number): BitWindow {
  total.load(sources[1], at, length);
  for (let index = 2; index < sources.length; index++)
    total.combine(operator, operand.load(sources[index], at, length));
  return total;
}

/** Writes one stretch of the result, after it has read that stretch of every source. */
function compute(operation: Operation, sources: readonly Bytes[], result: Bytes, at: number): void {
  const length = Math.min(result.length - at, WINDOW_BYTES);
  if (sources.length === 1) {
    total.load(sources[0], at, length);
    if (operation === "not") total.invert();
    return total.storeCombined("or", total, result, at);
  }
  if (operation === "one") {
    total.load(NO_BITS, at, length);
    repeated.load(NO_BITS, at, length);
    for (const source of sources) {
      repeated.combine("or", overlap.load(source, at, length).combine("and", total));
      total.combine("or", operand.load(source, at, length));
    }
    return total.storeCombined("xor", repeated, result, at);
  }
  const isPlain = operation === "and" || operation === "or" || operation === "xor";
  const others = foldOthers(isPlain ? operation : "or", sources, at, length);
  const first = operand.load(sources[0], at, length);
  if (operation === "diff") others.invert();
  if (operation === "diff1") first.invert();
  others.storeCombined(isPlain ? operation : "and", first, result, at);
}

export const bitop = command({
  name: "bitop",
  summary: "Combines strings bit by bit, and stores the result.",
  since: "2.6.0",
  complexity: "O(N) for N bytes",
  arguments: "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey key [key ...]",
  arity: -4,
  flags: ["write", "denyoom"],
  isProportional: true,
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
    let length = 0;
    for (let index = 3; index < args.count; index++) {
      const source = db.read(args.at(index), Str)?.bytes ?? NO_BITS;
      sources.push(source);
      length = Math.max(length, source.length);
    }
    call.noteWork((length >>> 2) * sources.length);
    const key = args.at(2);
    if (length === 0) {
      if (db.delete(key)) call.propagate(["DEL", key]);
      return reply.integer(0);
    }
    // A destination of the right length is overwritten, even if it is a source.
    const old = db.edit(key);
    const result = old?.type === Str && old.as(Str).length === length ? old.as(Str) : db.draft(Str);
    const bits = result.extend(length);
    for (let at = 0; at < length; at += WINDOW_BYTES) compute(operation, sources, bits, at);
    for (const window of WINDOWS) window.release();
    // Older servers lack the newer operations, so they get the result.
    if (call.isPropagating && !args.findOption(1, CLASSIC_OPERATIONS)) call.propagate(["SET", key, bits]);
    if (entryOf(result) === old) old.setDeadline(NO_DEADLINE);
    else db.moveIn(key, entryOf(result), NO_DEADLINE);
    reply.integer(length);
  },
});
