import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { SYNTAX_ERROR } from "../../protocol/errors.ts";
import { StreamId } from "../../types/stream/id.ts";
import { Stream } from "../../types/stream/index.ts";
import { command } from "./changes.ts";
import { replyRange } from "./entries.ts";
import { readBound } from "./ids.ts";

/** Scratch: new ones for each request add about 4% to XRANGE's time. */
const scratch = { start: new StreamId(), end: new StreamId() };

function range({ args, db, reply }: Call, direction: 1 | -1): void {
  const isForward = direction > 0;
  const start = readBound(args.at(isForward ? 2 : 3), "start", scratch.start);
  const end = readBound(args.at(isForward ? 3 : 2), "end", scratch.end);
  let limit = Number.POSITIVE_INFINITY;
  for (let index = 4; index < args.count; index += 2) {
    if (!args.is(index, "count")) throw SYNTAX_ERROR;
    limit = args.integer(args.require(index + 1));
  }
  const stream = db.read(args.at(1), Stream);
  if (!stream) return reply.array(0);
  if (limit <= 0) return reply.nullArray();
  replyRange(reply, stream.log.cursor, isForward ? start : end, isForward ? end : start, direction, limit);
}

export const xrange = command({
  name: "xrange",
  summary: "Returns the entries between two IDs, oldest first.",
  since: "5.0.0",
  complexity: "O(log N+M) for M of N entries",
  arguments: "key start end [COUNT count]",
  arity: -4,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  run: (call) => range(call, 1),
});

export const xrevrange = command({
  name: "xrevrange",
  summary: "Returns the entries between two IDs, newest first.",
  since: "5.0.0",
  complexity: "O(log N+M) for M of N entries",
  arguments: "key end start [COUNT count]",
  arity: -4,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  run: (call) => range(call, -1),
});

export const xlen = command({
  name: "xlen",
  summary: "Returns the number of entries in a stream.",
  since: "5.0.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO")],
  run({ args, db, reply }) {
    reply.integer(db.read(args.at(1), Stream)?.log.length ?? 0);
  },
});
