import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { checkIndexes, command, readIndex, replyIndex } from "./arguments.ts";
import { ArrayType, type ArrayValue } from "./array.ts";
import { END_INDEX, type Index, LAST_INDEX, modulo, plus } from "./indexes.ts";

const INDEX_OVERFLOW = new ReplyError("ERR array index overflow");
const INSERT_OVERFLOW = new ReplyError("ERR insert index overflow");
const BAD_SIZE = new ReplyError("ERR invalid size");
const EMPTY_RING = new ReplyError("ERR size must be positive");

/** The index of the last of the values from `first` on, if they start at `start`. */
function lastIndexFor(args: Args, first: number, start: Index, overflow: ReplyError): Index {
  const last = plus(start, args.count - first - 1);
  if (typeof last === "bigint" && last > LAST_INDEX) throw overflow;
  return last;
}

/** Returns how many of the indexes were empty. */
function setFrom(array: ArrayValue, start: Index, args: Args, first: number): number {
  let added = 0;
  for (let at = first; at < args.count; at++) if (array.set(plus(start, at - first), args.at(at))) added++;
  return added;
}

export const arset = command({
  name: "arset",
  summary: "Sets the values at consecutive indexes, and counts those that were empty.",
  since: "8.8.0",
  complexity: "O(log N) for each value, among N",
  arguments: "key index value [value ...]",
  arity: -4,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW update")],
  event: "arset",
  run({ args, db, reply }) {
    const start = readIndex(args, 2);
    lastIndexFor(args, 3, start, INDEX_OVERFLOW);
    reply.integer(setFrom(db.write(args.at(1), ArrayType), start, args, 3));
  },
});

export const armset = command({
  name: "armset",
  summary: "Sets the values at several indexes, and counts those that were empty.",
  since: "8.8.0",
  complexity: "O(log N) for each value, among N",
  arguments: "key index value [index value ...]",
  arity: -4,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW update")],
  event: "armset",
  run({ args, db, reply }) {
    if (args.count % 2 !== 0) throw wrongArity("armset");
    checkIndexes(args, 2, 2);
    const array = db.write(args.at(1), ArrayType);
    let added = 0;
    for (let at = 2; at < args.count; at += 2) if (array.set(readIndex(args, at), args.at(at + 1))) added++;
    reply.integer(added);
  },
});

export const ardel = command({
  name: "ardel",
  summary: "Empties indexes, and counts those that were set.",
  since: "8.8.0",
  complexity: "O(log N) for each value, among N",
  arguments: "key index [index ...]",
  arity: -3,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW delete")],
  event: "ardel",
  run({ args, db, reply }) {
    checkIndexes(args, 2);
    const array = db.update(args.at(1), ArrayType);
    let deleted = 0;
    for (let at = 2; array && at < args.count; at++) {
      const index = readIndex(args, at);
      deleted += array.deleteRange(index, index);
    }
    reply.integer(deleted);
  },
});

export const ardelrange = command({
  name: "ardelrange",
  summary: "Empties ranges of indexes, and counts those that were set.",
  since: "8.8.0",
  complexity: "O(N) for N values deleted",
  arguments: "key start end [start end ...]",
  arity: -4,
  flags: ["write"],
  keys: [keyAt(1, "RW delete")],
  event: "ardelrange",
  run({ args, db, reply }) {
    if (args.count % 2 !== 0) throw wrongArity("ardelrange");
    checkIndexes(args, 2);
    const array = db.update(args.at(1), ArrayType);
    let deleted = 0;
    for (let at = 2; array && at < args.count; at += 2) {
      const [start, end] = [readIndex(args, at), readIndex(args, at + 1)];
      deleted += start <= end ? array.deleteRange(start, end) : array.deleteRange(end, start);
    }
    reply.integer(deleted);
  },
});

export const arinsert = command({
  name: "arinsert",
  summary: "Sets values from the insert cursor on, and returns the last index that it wrote.",
  since: "8.8.0",
  complexity: "O(log N) for each value, among N",
  arguments: "key value [value ...]",
  arity: -3,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW update")],
  event: "arinsert",
  run({ args, db, reply }) {
    const array = db.write(args.at(1), ArrayType);
    const start = array.insertIndex;
    const last = lastIndexFor(args, 2, start, INSERT_OVERFLOW);
    setFrom(array, start, args, 2);
    array.insertIndex = plus(last, 1);
    replyIndex(reply, last);
  },
});

export const arseek = command({
  name: "arseek",
  summary: "Moves the insert cursor, and tells whether the key exists.",
  since: "8.8.0",
  complexity: "O(1)",
  arguments: "key index",
  arity: 3,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW update")],
  event: "arseek",
  run({ args, db, reply }) {
    const index = readIndex(args, 2, END_INDEX);
    const array = db.update(args.at(1), ArrayType);
    if (array) array.insertIndex = index;
    reply.flag(array !== undefined);
  },
});

/** Lays a ring out anew from index 0, with its newest values back to the first gap, and at most `size` of them. */
function resizeRing({ db }: Call, array: ArrayValue, size: Index): void {
  const { length, insertIndex } = array;
  const newest = modulo(plus(insertIndex || length, -1), length);
  let oldest = newest;
  let count = 0;
  for (let index = newest; count < size && count < length && array.get(index); index = plus(index || length, -1)) {
    oldest = index;
    count++;
  }
  const resized = db.draft(ArrayType);
  for (let index = 0; index < count; index++)
    resized.set(index, array.get(modulo(plus(oldest, index), length)) as Bytes);
  resized.insertIndex = count;
  array.assign(resized);
}

export const arring = command({
  name: "arring",
  summary: "Writes values round a ring of a given size, over the oldest, and returns the last index that it wrote.",
  since: "8.8.0",
  complexity: "O(log N) for each value, and O(N) when the size of a ring of N changes",
  arguments: "key size value [value ...]",
  arity: -4,
  flags: ["write", "denyoom"],
  keys: [keyAt(1, "RW update")],
  event: "arring",
  run(call) {
    const { args, db, reply } = call;
    const size = args.int64(2, BAD_SIZE);
    if (size < 1) throw EMPTY_RING;
    const array = db.write(args.at(1), ArrayType);
    const { length, insertIndex } = array;
    const hasWrapped = insertIndex > 0 && insertIndex < length;
    if (size < length || (size > length && hasWrapped)) resizeRing(call, array, size);
    let index: Index = 0;
    for (let at = 3; at < args.count; at++) {
      index = modulo(array.insertIndex, size);
      array.set(index, args.at(at));
      array.insertIndex = plus(index, 1);
    }
    replyIndex(reply, index);
  },
});
