// Redis 8.0's commands that read or set fields and decide their lifetime in one step.
import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { type HashValue, NEVER } from "../../types/hash.ts";
import {
  DEADLINE_FORMS,
  DeadlineChange,
  FIELDS_SYNTAX,
  parseAfterTypeCheck,
  propagateDeadline,
  readFieldDeadlineMs,
  readFieldList,
} from "./deadlines.ts";
import { command } from "./family.ts";
import { updateHash, writeHash } from "./open.ts";

const DEADLINE_SYNTAX = "EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds";
const SET_OPTIONS = ["fields", "fnx", "fxx", "keepttl", ...DEADLINE_FORMS] as const;
const MAX_QUOTED_CHARS = 128;

const BAD_PAIR_COUNT = new ReplyError("ERR invalid number of fields");
const WRONG_PAIR_COUNT = new ReplyError("ERR wrong number of arguments");
const NO_TIME = new ReplyError("ERR missing expire time");
const TWO_CONDITIONS = new ReplyError("ERR Only one of FXX or FNX arguments can be specified");
const TWO_LIFETIMES = new ReplyError("ERR Only one of EX, PX, EXAT, PXAT or KEEPTTL arguments can be specified");

const wordsFrom = (args: Args, first: number): Bytes[] => args.items.slice(args.first + first, args.first + args.count);

export const hgetdel = command({
  name: "hgetdel",
  summary: "Returns the values of fields and deletes the fields.",
  since: "8.0.0",
  complexity: "O(N) for N fields",
  arguments: `key ${FIELDS_SYNTAX}`,
  arity: -5,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW access delete")],
  event: "hdel",
  memberIndex: 4,
  run(call) {
    const { args, reply } = call;
    const first = parseAfterTypeCheck(call, () => readFieldList(call, 2));
    const hash = updateHash(call, first);
    let hasDeleted = false;
    reply.array(args.count - first);
    for (let index = first; index < args.count; index++) {
      reply.bulkOrNull(hash?.get(args.at(index)));
      if (hash?.delete(args.at(index))) hasDeleted = true;
    }
    if (hasDeleted && call.isPropagating) call.propagate(["HDEL", args.at(1), ...wordsFrom(args, first)]);
  },
});

/** Without a deadline, the fields keep theirs. */
function readGetOptions(call: Call): { first: number; deadlineMs: number | undefined } {
  if (call.args.is(2, "persist")) return { first: readFieldList(call, 3), deadlineMs: NEVER };
  const form = call.args.findOption(2, DEADLINE_FORMS);
  return { first: readFieldList(call, form ? 4 : 2), deadlineMs: form && readFieldDeadlineMs(call, 3, form) };
}

export const hgetex = command({
  name: "hgetex",
  summary: "Returns the values of fields, and sets or removes their deadlines.",
  since: "8.0.0",
  complexity: "O(N) for N fields",
  arguments: `key [${DEADLINE_SYNTAX} | PERSIST] ${FIELDS_SYNTAX}`,
  arity: -5,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW access update")],
  memberIndex: 6,
  run(call) {
    const { args, reply } = call;
    const { first, deadlineMs } = parseAfterTypeCheck(call, readGetOptions);
    const hash = updateHash(call, first);
    const change = deadlineMs === undefined ? undefined : new DeadlineChange(call, deadlineMs);
    reply.array(args.count - first);
    for (let index = first; index < args.count; index++) {
      const place = hash?.find(args.at(index));
      if (!hash || !place) reply.null();
      else {
        reply.bulk(hash.valueAt(place));
        change?.apply(hash, place, args.at(index));
      }
    }
    change?.finish(hash);
  },
});

interface SetOptions {
  first: number;
  condition: "fnx" | "fxx" | undefined;
  lifetime: number | "keepttl" | undefined;
}

function readSetOptions(call: Call): SetOptions {
  const { args } = call;
  const options: SetOptions = { first: 0, condition: undefined, lifetime: undefined };
  for (let index = 2; index < args.count; index++) {
    const option = args.findOption(index, SET_OPTIONS);
    if (option === undefined)
      throw new ReplyError(`ERR unknown argument: ${args.text(index).slice(0, MAX_QUOTED_CHARS)}`);
    if (option === "fields") {
      options.first = index + 2;
      if (options.first > args.count) break;
      if (args.integerBetween(index + 1, 1, INT64_MAX, BAD_PAIR_COUNT) * 2 !== args.count - options.first) break;
      return options;
    }
    if (option === "fnx" || option === "fxx") {
      if (options.condition) throw TWO_CONDITIONS;
      options.condition = option;
    } else if (options.lifetime !== undefined) throw TWO_LIFETIMES;
    else if (option === "keepttl") options.lifetime = option;
    else if (++index === args.count) throw NO_TIME;
    else options.lifetime = readFieldDeadlineMs(call, index, option);
  }
  throw WRONG_PAIR_COUNT;
}

function setKeepingDeadlines(call: Call, hash: HashValue, first: number): void {
  const { args } = call;
  for (let index = first; index < args.count; index += 2) {
    const field = args.at(index);
    const place = hash.find(field);
    const deadlineMs = hash.deadlineAt(place);
    hash.setAt(place, field, args.at(index + 1), deadlineMs);
    if (call.isPropagating) propagateDeadline(call, [field], deadlineMs);
  }
}

export const hsetex = command({
  name: "hsetex",
  summary: "Sets fields and their deadlines, optionally only if all or none of them exist.",
  since: "8.0.0",
  complexity: "O(N) for N fields",
  arguments: `key [FNX | FXX] [${DEADLINE_SYNTAX} | KEEPTTL] FIELDS numfields field value [field value ...]`,
  arity: -6,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW update")],
  event: "hset",
  memberIndex: 6,
  run(call) {
    const { args, db, reply } = call;
    const { first, condition, lifetime = NEVER } = readSetOptions(call);
    const hash = writeHash(call, first);
    for (let index = first; condition && index < args.count; index += 2) {
      if (hash.has(args.at(index)) !== (condition === "fxx")) return reply.integer(0);
    }
    reply.integer(1);
    if (call.isPropagating) call.propagate(["HSET", args.at(1), ...wordsFrom(args, first)]);
    if (lifetime === "keepttl") return setKeepingDeadlines(call, hash, first);
    for (let index = first; index < args.count; index += 2) hash.set(args.at(index), args.at(index + 1), lifetime);
    if (lifetime === NEVER) return;
    db.announce(entryOf(hash), "hset");
    const change = new DeadlineChange(call, lifetime);
    for (let index = first; index < args.count; index += 2) {
      const place = hash.members.find(args.at(index));
      if (place) change.apply(hash, place, args.at(index));
    }
    change.finish(hash);
  },
});
