import type { Command } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import { NO_SUCH_KEY, ReplyError } from "../../protocol/errors.ts";
import { type End, List } from "../../types/list/list.ts";
import { command, indexAt, pushName, rangeCount, rangeStart } from "./elements.ts";

const OUT_OF_RANGE = new ReplyError("ERR index out of range");
const SIDES = ["before", "after"] as const;
const MIN_COUNT = -INT64_MAX;

export const lset = command({
  name: "lset",
  summary: "Replaces the element at a position in a list.",
  since: "1.0.0",
  complexity: "O(N) for a list of N elements, and O(1) near its ends",
  arguments: "key index element",
  arity: 4,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keyAt(1, "RW update")],
  event: "lset",
  run({ args, db, reply }) {
    const list = db.update(args.at(1), List);
    if (!list) throw NO_SUCH_KEY;
    const index = indexAt(args.integer(2), list.length);
    if (index === undefined) throw OUT_OF_RANGE;
    list.set(index, args.at(3));
    reply.ok();
  },
});

export const linsert = command({
  name: "linsert",
  summary: "Adds an element next to the first that equals a pivot.",
  since: "2.2.0",
  complexity: "O(N) for a list of N elements, and O(1) near its ends",
  arguments: "key <BEFORE | AFTER> pivot element",
  arity: 5,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keyAt(1, "RW insert")],
  event: "linsert",
  run(call) {
    const { args, db, reply } = call;
    const side = args.option(2, SIDES);
    const list = db.update(args.at(1), List);
    if (!list) return reply.integer(0);
    const { length } = list;
    call.noteWork(length);
    const passed = list.seek(0).passUntil(args.at(3), true, length);
    if (passed === 0) return reply.integer(-1);
    list.insert(side === "before" ? passed - 1 : passed, args.at(4));
    reply.integer(length + 1);
  },
});

export const lrem = command({
  name: "lrem",
  summary: "Removes copies of an element: that many from the start, from the end if negative, or all for 0.",
  since: "1.0.0",
  complexity: "O(N) for a list of N elements, and O(1) near its ends",
  arguments: "key count element",
  arity: 4,
  flags: ["write"],
  isProportional: true,
  keys: [keyAt(1, "RW delete")],
  event: "lrem",
  run(call) {
    const { args, db, reply } = call;
    const count = args.integerBetween(2, MIN_COUNT, INT64_MAX);
    const list = db.update(args.at(1), List);
    if (!list) return reply.integer(0);
    const { length } = list;
    call.noteWork(length);
    const limit = count === 0 ? length : Math.min(Math.abs(count), length);
    const removed = list.remove(count < 0 ? "right" : "left", args.at(3), limit);
    db.countChanges(removed);
    reply.integer(removed);
  },
});

export const ltrim = command({
  name: "ltrim",
  summary: "Keeps only the elements between two positions in a list.",
  since: "1.0.0",
  complexity: "O(N) for N elements removed",
  arguments: "key start stop",
  arity: 4,
  flags: ["write"],
  isProportional: true,
  keys: [keyAt(1, "RW delete")],
  event: "ltrim",
  run(call) {
    const { args, db, reply } = call;
    const start = args.integer(2);
    const stop = args.integer(3);
    const list = db.update(args.at(1), List);
    if (list) {
      const { length } = list;
      const kept = rangeCount(start, stop, length);
      call.noteWork(length - kept);
      list.drop("left", kept === 0 ? length : rangeStart(start, length));
      list.drop("right", list.length - kept);
      // As in Redis, watchers and subscribers hear of it even when nothing was cut.
      list.cell.changed();
      db.countChanges(length - kept);
    }
    reply.ok();
  },
});

function push(end: End, creates: boolean, summary: string): Command {
  return command({
    name: creates ? pushName(end) : `${pushName(end)}x`,
    summary,
    since: creates ? "1.0.0" : "2.2.0",
    complexity: "O(N) for N elements",
    arguments: "key element [element ...]",
    arity: -3,
    flags: ["write", "denyoom", "fast"],
    keys: [keyAt(1, "RW insert")],
    event: pushName(end),
    run({ args, db, reply }) {
      const list = creates ? db.write(args.at(1), List) : db.update(args.at(1), List);
      if (!list) return reply.integer(0);
      for (let index = 2; index < args.count; index++) list.push(end, args.at(index));
      db.countChanges(args.count - 2);
      reply.integer(list.length);
    },
  });
}

export const lpush = push("left", true, "Adds elements to the start of a list.");
export const rpush = push("right", true, "Adds elements to the end of a list.");
export const lpushx = push("left", false, "Adds elements to the start of a list, if the list exists.");
export const rpushx = push("right", false, "Adds elements to the end of a list, if the list exists.");
