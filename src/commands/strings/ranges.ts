import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { MAX_STRING_BYTES } from "../../engine/settings.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Str } from "../../types/string.ts";
import { clampRange, command } from "./store.ts";

function checkLength({ engine, client }: Call, length: number): void {
  if (length > (client.isInternal ? MAX_STRING_BYTES : engine.networking.maxBulkBytes)) {
    throw new ReplyError("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
  }
}

export const append = command({
  name: "append",
  summary: "Adds bytes to the end of a string.",
  since: "2.0.0",
  complexity: "O(N) for N bytes written",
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
  since: "2.2.0",
  complexity: "O(N) for N bytes written",
  arguments: "key offset value",
  arity: 4,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keyAt(1, "RW update")],
  event: "setrange",
  run(call) {
    const { args, db, reply } = call;
    const [offset, value] = [args.integer(2), args.at(3)];
    if (offset < 0) throw new ReplyError("ERR offset is out of range");
    const string = db.write(args.at(1), Str);
    if (value.length > 0) {
      checkLength(call, offset + value.length);
      if (offset + value.length > string.length) call.noteWorkOnBytes(offset + value.length);
      string.write(offset | 0, value);
    }
    reply.integer(string.length);
  },
});

function substring(name: string, since: string): Command {
  return command({
    name,
    summary: "Returns part of a string.",
    since,
    complexity: "O(N) for N bytes returned",
    arguments: "key start end",
    arity: 4,
    flags: ["readonly"],
    isProportional: true,
    keys: [keyAt(1, "RO access")],
    run({ args, db, reply }) {
      const [start, end] = [args.int64(2), args.int64(3)];
      const bytes = db.read(args.at(1), Str)?.bytes;
      if (!bytes || (end < 0 && start < 0 && start > end)) return reply.text("");
      const { from, to } = clampRange(start, end, bytes.length);
      reply.bulkRange(bytes.block, bytes.start + (from | 0), (to - from) | 0);
    },
  });
}

export const getrange = substring("getrange", "2.4.0");
export const substr = substring("substr", "1.0.0");
