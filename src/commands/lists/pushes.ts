import type { Command } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { type End, List } from "../../types/list/list.ts";
import { command, pushName } from "./family.ts";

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
    warmsValue: true,
    run({ args, db, reply }) {
      const list = creates ? db.write(args.at(1), List) : db.update(args.at(1), List);
      if (!list) return reply.integer(0);
      for (let index = 2; index < args.count; index++) list.push(end, args.at(index));
      reply.integer(list.length);
    },
  });
}

export const lpush = push("left", true, "Adds elements to the start of a list.");
export const rpush = push("right", true, "Adds elements to the end of a list.");
export const lpushx = push("left", false, "Adds elements to the start of a list, if the list exists.");
export const rpushx = push("right", false, "Adds elements to the end of a list, if the list exists.");
