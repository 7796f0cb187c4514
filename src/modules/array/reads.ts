import { keyAt } from "../../engine/key-spec.ts";
import { NO_SUCH_KEY, ReplyError, SYNTAX_ERROR, wrongArity } from "../../protocol/errors.ts";
import { command, readIndex, readLimit, replyIndex, walkRange } from "./arguments.ts";
import { ArrayType } from "./array.ts";
import { distanceBetween, END_INDEX, plus } from "./indexes.ts";
import { SLICE_LENGTH } from "./slice.ts";

/** A range is answered in full even where nothing is stored. */
const MAX_RANGE_ITEMS = 1_000_000;

const LONG_RANGE = new ReplyError(`ERR range exceeds maximum of ${MAX_RANGE_ITEMS} items`);
const BAD_COUNT = new ReplyError("ERR invalid COUNT");

export const arget = command({
  name: "arget",
  summary: "Returns the value at an index.",
  since: "8.8.0",
  complexity: "O(log N) for N values",
  arguments: "key index",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const array = db.read(args.at(1), ArrayType);
    const index = readIndex(args, 2);
    reply.bulkOrNull(array?.get(index));
  },
});

export const armget = command({
  name: "armget",
  summary: "Returns the values at several indexes.",
  since: "8.8.0",
  complexity: "O(log N) for each value, among N",
  arguments: "key index [index ...]",
  arity: -3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const array = db.read(args.at(1), ArrayType);
    reply.array(args.count - 2);
    for (let at = 2; at < args.count; at++) {
      const index = readIndex(args, at);
      reply.bulkOrNull(array?.get(index));
    }
  },
});

export const argetrange = command({
  name: "argetrange",
  summary: "Returns the value, or a null, for each index of a range.",
  since: "8.8.0",
  complexity: "O(N) for N indexes",
  arguments: "key start end",
  arity: 4,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const [start, end] = [readIndex(args, 2), readIndex(args, 3)];
    const array = db.read(args.at(1), ArrayType);
    const count = distanceBetween(start, end) + 1;
    if (count > MAX_RANGE_ITEMS) throw LONG_RANGE;
    reply.array(count);
    let written = 0;
    walkRange(array, start, end, ({ index, value }) => {
      for (const before = distanceBetween(start, index); written < before; written++) reply.null();
      reply.bulk(value);
      written++;
    });
    for (; written < count; written++) reply.null();
  },
});

export const arscan = command({
  name: "arscan",
  summary: "Returns the indexes and values that are set in a range.",
  since: "8.8.0",
  complexity: "O(N) for N values returned",
  arguments: "key start end [LIMIT limit]",
  arity: -4,
  flags: ["readonly"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const [start, end] = [readIndex(args, 2), readIndex(args, 3)];
    if (args.count !== 4 && args.count !== 6) throw wrongArity("arscan");
    if (args.count === 6) args.option(4, ["limit"]);
    const limit = args.count === 6 ? readLimit(args, 5) : Infinity;
    const array = db.read(args.at(1), ArrayType);
    const begun = reply.begin();
    let count = 0;
    walkRange(array, start, end, ({ index, value }) => {
      reply.array(2);
      replyIndex(reply, index);
      reply.bulk(value);
      return ++count === limit;
    });
    reply.endArray(begun, count);
  },
});

export const arlastitems = command({
  name: "arlastitems",
  summary: "Returns the values just before the insert cursor, oldest first or with REV newest first.",
  since: "8.8.0",
  complexity: "O(N) for N values returned",
  arguments: "key count [REV]",
  arity: -3,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const wanted = args.integer(2, BAD_COUNT);
    if (wanted < 1) return reply.array(0);
    if (args.count > 4) throw wrongArity("arlastitems");
    const isReversed = args.count === 4 && args.option(3, ["rev"]);
    const array = db.read(args.at(1), ArrayType);
    if (!array) return reply.array(0);
    const { length } = array;
    const count = Math.min(wanted, array.count);
    const end = array.insertIndex || length;
    reply.array(count);
    for (let written = 0; written < count; written++) {
      const index = plus(end, isReversed ? -1 - written : written - count);
      reply.bulkOrNull(array.get(index < 0 ? plus(length, Number(index)) : index));
    }
  },
});

export const arlen = command({
  name: "arlen",
  summary: "Returns one more than the highest index that is set.",
  since: "8.8.0",
  complexity: "O(log N) for N values",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    replyIndex(reply, db.read(args.at(1), ArrayType)?.length ?? 0);
  },
});

export const arcount = command({
  name: "arcount",
  summary: "Counts the indexes that are set.",
  since: "8.8.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    reply.integer(db.read(args.at(1), ArrayType)?.count ?? 0);
  },
});

export const arnext = command({
  name: "arnext",
  summary: "Returns the index that ARINSERT writes next, or a null if none is left.",
  since: "8.8.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const index = db.read(args.at(1), ArrayType)?.insertIndex ?? 0;
    if (index === END_INDEX) reply.null();
    else replyIndex(reply, index);
  },
});

export const arinfo = command({
  name: "arinfo",
  summary: "Describes an array and the way that it is stored.",
  since: "8.8.0",
  complexity: "O(log N) for N values",
  arguments: "key [FULL]",
  arity: -2,
  flags: ["readonly"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const isFull = args.count > 2;
    if (args.count > 3 || (isFull && !args.is(2, "full"))) throw SYNTAX_ERROR;
    const array = db.read(args.at(1), ArrayType);
    if (!array) throw NO_SUCH_KEY;
    const { count, insertIndex, sliceCount } = array;
    const counts = {
      count,
      len: array.length,
      "next-insert-index": insertIndex === END_INDEX ? 0 : insertIndex,
      slices: sliceCount,
      "directory-size": array.pageCount,
      "super-dir-entries": 0,
      "slice-size": SLICE_LENGTH,
      // Every slice stores only the values that it has, as Redis's sparse ones do.
      ...(isFull && { "dense-slices": 0, "sparse-slices": sliceCount }),
    };
    const averages = isFull ? { "avg-dense-size": 0, "avg-dense-fill": 0, "avg-sparse-size": count / sliceCount } : {};
    reply.map(Object.keys({ ...counts, ...averages }).length);
    for (const [name, value] of Object.entries(counts)) {
      reply.text(name);
      replyIndex(reply, value);
    }
    for (const [name, value] of Object.entries(averages)) {
      reply.text(name);
      reply.double(value);
    }
  },
});
