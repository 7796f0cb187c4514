import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Str } from "../../types/string.ts";
import { command } from "./store.ts";

function checkLength({ engine }: Call, length: number): void {
  if (length > engine.traffic.maxBulkBytes) {
    throw new ReplyError("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
  }
}

export const append = command({
  name: "append",
  summary: "Adds bytes to the end of a string.",
  arguments: "key value",
  arity: 3,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW insert")],
  event: "append",
  run(call) {
    const { args, db, reply } = call;
    const string = db.write(args.at(1), Str);
    checkLength(call, string.length + args.at(2).length);
    string.write(string.length, args.at(2));
    reply.integer(string.length);
  },
});

export const setrange = command({
  name: "setrange",
  summary: "Overwrites part of a string, padding it with zeros if needed.",
  arguments: "key offset value",
  arity: 4,
  flags: ["write", "denyoom"],
  keys: [keyAt(1, "RW update")],
  event: "setrange",
  run(call) {
    const { args, db, reply } = call;
    const [offset, value] = [args.integer(2), args.at(3)];
    if (offset < 0) throw new ReplyError("ERR offset is out of range");
    const string = db.write(args.at(1), Str);
    if (value.length > 0) {
      checkLength(call, offset + value.length);
      string.write(offset | 0, value);
    }
    reply.integer(string.length);
  },
});

function substring(name: string): Command {
  return command({
    name,
    summary: "Returns part of a string.",
    arguments: "key start end",
    arity: 4,
    flags: ["readonly"],
    keys: [keyAt(1, "RO access")],
    run({ args, db, reply }) {
      const [from, to] = [args.int64(2), args.int64(3)];
      const bytes = db.read(args.at(1), Str)?.bytes;
      if (!bytes || (to < 0 && from < 0 && from > to)) return reply.text("");
      const start = Math.max(from < 0 ? bytes.length + Number(from) : Number(from), 0);
      const end = Math.min(Math.max(to < 0 ? bytes.length + Number(to) : Number(to), 0) + 1, bytes.length);
      if (start >= end) return reply.text("");
      reply.bulkRange(bytes.block, bytes.start + (start | 0), (end - start) | 0);
    },
  });
}

export const getrange = substring("getrange");
export const substr = substring("substr");
