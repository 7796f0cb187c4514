import { keyAt } from "../../engine/key-spec.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { List } from "../../types/list/list.ts";
import { command, indexAt, rangeCount, rangeStart, replyWithElements } from "./elements.ts";

export const llen = command({
  name: "llen",
  summary: "Returns the length of a list.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  readsSizeOnly: true,
  keys: [keyAt(1, "RO")],
  run({ args, db, reply }) {
    reply.integer(db.read(args.at(1), List)?.length ?? 0);
  },
});

export const lindex = command({
  name: "lindex",
  summary: "Returns the element at a position in a list.",
  since: "1.0.0",
  complexity: "O(N) for a list of N elements, and O(1) near its ends",
  arguments: "key index",
  arity: 3,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const list = db.read(args.at(1), List);
    if (!list) return reply.null();
    const index = indexAt(args.integer(2), list.length);
    if (index === undefined) reply.null();
    else reply.bulk(list.seek(index).next());
  },
});

export const lrange = command({
  name: "lrange",
  summary: "Returns the elements between two positions in a list.",
  since: "1.0.0",
  complexity: "O(S+N) to skip S elements and return N",
  arguments: "key start stop",
  arity: 4,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const start = args.integer(2);
    const stop = args.integer(3);
    const list = db.read(args.at(1), List);
    const count = list ? rangeCount(start, stop, list.length) : 0;
    if (!list || count === 0) return reply.array(0);
    replyWithElements(reply, list.seek(rangeStart(start, list.length)), count, true);
  },
});

const SEARCH_OPTIONS = ["rank", "count", "maxlen"] as const;
const MIN_RANK = -INT64_MAX;
const ZERO_RANK = new ReplyError(
  "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start from the end of the list",
);
const NEGATIVE_COUNT = new ReplyError("ERR COUNT can't be negative");
const NEGATIVE_MAXLEN = new ReplyError("ERR MAXLEN can't be negative");

interface Search {
  rank: number;
  /** Without it the reply is one position. As with `maxlen`, 0 is no limit. */
  count: number | undefined;
  maxlen: number;
}

function readSearch(args: Args): Search {
  const search: Search = { rank: 1, count: undefined, maxlen: 0 };
  for (let index = 3; index < args.count; index += 2) {
    const option = args.option(index, SEARCH_OPTIONS);
    const value = args.require(index + 1);
    if (option === "count") search.count = args.integerBetween(value, 0, INT64_MAX, NEGATIVE_COUNT);
    else if (option === "maxlen") search.maxlen = args.integerBetween(value, 0, INT64_MAX, NEGATIVE_MAXLEN);
    else search.rank = args.integerBetween(value, MIN_RANK, INT64_MAX);
    if (search.rank === 0) throw ZERO_RANK;
  }
  return search;
}

export const lpos = command({
  name: "lpos",
  summary: "Returns the positions at which a list holds an element.",
  since: "6.0.6",
  complexity: "O(N) for a list of N elements, and O(1) near its ends",
  arguments: "key element [RANK rank] [COUNT num-matches] [MAXLEN len]",
  arity: -3,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  run(call) {
    const { args, db, reply } = call;
    const { rank, count, maxlen } = readSearch(args);
    const list = db.read(args.at(1), List);
    if (!list) return count === undefined ? reply.null() : reply.array(0);
    const { length } = list;
    const isForward = rank > 0;
    const cursor = list.seekEnd(isForward ? "left" : "right");
    const reach = maxlen === 0 ? length : Math.min(maxlen, length);
    call.noteWork(reach);
    const wanted = count === 0 ? length : (count ?? 1);
    const begun = count === undefined ? 0 : reply.begin();
    let found = 0;
    for (let seen = 0, matches = 1; found < wanted; matches++) {
      const passed = cursor.passUntil(args.at(2), isForward, reach - seen);
      if (passed === 0) break;
      seen += passed;
      if (matches < Math.abs(rank)) continue;
      reply.integer(isForward ? seen - 1 : length - seen);
      found++;
    }
    if (count !== undefined) reply.endArray(begun, found);
    else if (found === 0) reply.null();
  },
});
