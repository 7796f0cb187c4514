import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { parseDecimal, sumOfDecimals } from "../../memory/decimal.ts";
import { addInt64, INT64_MIN, type Int64, parseInt64 } from "../../memory/integers.ts";
import { INTEGER_OVERFLOW, NOT_A_FLOAT, NOT_AN_INTEGER, NOT_FINITE, ReplyError } from "../../protocol/errors.ts";
import { Str } from "../../types/string.ts";
import { command } from "./store.ts";

function add({ args, db, reply }: Call, amount: Int64): void {
  const key = args.at(1);
  const string = db.update(key, Str);
  const current = string ? parseInt64(string.bytes) : 0;
  if (current === undefined) throw NOT_AN_INTEGER;
  const sum = addInt64(current, amount);
  if (sum === undefined) throw INTEGER_OVERFLOW;
  (string ?? db.write(key, Str)).setInteger(sum);
  reply.integer(sum);
}

function counter(name: string, since: string, summary: string, amountName: string, run: (call: Call) => void): Command {
  return command({
    name,
    summary,
    since,
    complexity: "O(1)",
    arguments: `key ${amountName}`.trim(),
    arity: amountName ? 3 : 2,
    flags: ["write", "denyoom", "fast"],
    keys: [keyAt(1, "RW access update")],
    event: name === "incrbyfloat" ? name : "incrby",
    run,
  });
}

export const incr = counter("incr", "1.0.0", "Adds one to an integer, which starts at 0.", "", (call) => add(call, 1));

export const decr = counter("decr", "1.0.0", "Takes one from an integer, which starts at 0.", "", (call) =>
  add(call, -1),
);

export const incrby = counter("incrby", "1.0.0", "Adds to an integer, which starts at 0.", "increment", (call) =>
  add(call, call.args.int64(2)),
);

export const decrby = counter("decrby", "1.0.0", "Takes from an integer, which starts at 0.", "decrement", (call) => {
  const amount = call.args.int64(2);
  if (amount === INT64_MIN) throw new ReplyError("ERR decrement would overflow");
  add(call, amount === 0 ? 0 : -amount);
});

export const incrbyfloat = counter(
  "incrbyfloat",
  "2.6.0",
  "Adds to a decimal number, which starts at 0.",
  "increment",
  (call) => {
    const { args, db, reply } = call;
    const key = args.at(1);
    const string = db.update(key, Str);
    const current = parseDecimal(string?.bytes ?? "0");
    const amount = parseDecimal(args.at(2));
    if (current === undefined || amount === undefined) throw NOT_A_FLOAT;
    const sum = sumOfDecimals(current, amount);
    if (sum === undefined) throw NOT_FINITE;
    (string ?? db.write(key, Str)).set(sum);
    if (call.isPropagating) call.propagate(["SET", key, sum, "KEEPTTL"]);
    reply.bulk(sum);
  },
);
