import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { countedKeys, keyAt, keysFrom } from "../../engine/key-spec.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { Str } from "../../types/string.ts";
import { DEADLINE_SYNTAX, readDeadlineMs } from "../deadline.ts";
import { COMPARISONS, StringOptions, satisfies } from "./options.ts";
import { command, putString, setString } from "./store.ts";

const MSETEX_OPTIONS = ["ex", "px", "nx", "xx", "exat", "pxat", "keepttl"] as const;
const SET_OPTIONS = [...MSETEX_OPTIONS, "get", ...COMPARISONS] as const;
const LIFETIME_SYNTAX = `[${DEADLINE_SYNTAX} | KEEPTTL]`;

export const set = command({
  name: "set",
  summary: "Stores a string at a key, whatever the key held.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: `key value [NX | XX | IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest | IFDNE ifdne-digest] [GET] ${LIFETIME_SYNTAX}`,
  arity: -3,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keyAt(1, "RW access update variable_flags")],
  findKeys(args, visit) {
    const words = args.texts(3);
    if (words.some((word) => /^get$/i.test(word))) visit(1, "RW access update");
    else visit(1, words.some((word) => /^ifd?(eq|ne)$/i.test(word)) ? "RW update" : "OW update");
  },
  event: "set",
  run(call) {
    const { args, db, reply } = call;
    const key = args.at(1);
    const options = new StringOptions(call, 3, SET_OPTIONS);
    const { condition, returnsOld } = options;
    const deadlineMs = options.deadlineMs(call);
    if (returnsOld) reply.bulkOrNull(db.read(key, Str)?.bytes);
    if (condition !== undefined && !satisfies(call, key, condition, args.at(options.operandIndex))) {
      if (!returnsOld) reply.null();
      return;
    }
    setString(call, key, args.at(2), deadlineMs, options.lifetime === "keepttl");
    if (!returnsOld) reply.ok();
  },
});

export const setnx = command({
  name: "setnx",
  summary: "Stores a string unless the key exists.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "key value",
  arity: 3,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "OW insert")],
  event: "set",
  run({ args, db, reply }) {
    if (db.use(args.at(1))) return reply.integer(0);
    putString(db, args.at(1), args.at(2));
    reply.integer(1);
  },
});

function setWithLifetime(name: string, since: string, unit: string, form: "ex" | "px"): Command {
  return command({
    name,
    summary: `Stores a string that expires after some ${unit}.`,
    since,
    complexity: "O(1)",
    arguments: `key ${unit} value`,
    arity: 4,
    flags: ["write", "denyoom"],
    isProportional: true,
    keys: [keyAt(1, "OW update")],
    run(call) {
      setString(call, call.args.at(1), call.args.at(3), readDeadlineMs(call, 2, form));
      call.reply.ok();
    },
  });
}

export const setex = setWithLifetime("setex", "2.0.0", "seconds", "ex");
export const psetex = setWithLifetime("psetex", "2.6.0", "milliseconds", "px");

export const getset = command({
  name: "getset",
  summary: "Stores a string and returns the one it replaced.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "key value",
  arity: 3,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW access update")],
  event: "set",
  run(call) {
    const { args, db, reply } = call;
    reply.bulkOrNull(db.read(args.at(1), Str)?.bytes);
    setString(call, args.at(1), args.at(2), NO_DEADLINE);
  },
});

function putPairs(call: Call): void {
  const { args, db } = call;
  for (let index = 1; index < args.count; index += 2) {
    putString(db, args.at(index), args.at(index + 1));
    call.closeKeys();
  }
}

/** Whether the keys of the pairs in [first, end) all exist, or with `shouldExist` false are all missing. */
function allKeys({ args, db }: Call, first: number, end: number, shouldExist: boolean): boolean {
  for (let index = first; index < end; index += 2) if (db.exists(args.at(index)) !== shouldExist) return false;
  return true;
}

export const mset = command({
  name: "mset",
  summary: "Stores several strings at once.",
  since: "1.0.1",
  complexity: "O(N) for N keys",
  arguments: "key value [key value ...]",
  arity: -3,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keysFrom(1, "OW update", 2)],
  tips: ["request_policy:multi_shard", "response_policy:all_succeeded"],
  event: "set",
  run(call) {
    if (call.args.count % 2 === 0) throw wrongArity("mset");
    putPairs(call);
    call.reply.ok();
  },
});

export const msetnx = command({
  name: "msetnx",
  summary: "Stores several strings at once, unless one of the keys exists.",
  since: "1.0.1",
  complexity: "O(N) for N keys",
  arguments: "key value [key value ...]",
  arity: -3,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keysFrom(1, "OW insert", 2)],
  event: "set",
  run(call) {
    if (call.args.count % 2 === 0) throw wrongArity("msetnx");
    const areAllMissing = allKeys(call, 1, call.args.count, false);
    if (areAllMissing) putPairs(call);
    call.reply.flag(areAllMissing);
  },
});

const BAD_KEY_COUNT = new ReplyError("ERR invalid numkeys value");

export const msetex = command({
  name: "msetex",
  summary: "Stores several strings at once, with one condition and one deadline.",
  since: "8.4.0",
  complexity: "O(N) for N keys",
  arguments: `numkeys key value [key value ...] [NX | XX] ${LIFETIME_SYNTAX}`,
  arity: -4,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [countedKeys(1, "OW update", 2)],
  tips: ["request_policy:multi_shard", "response_policy:all_succeeded"],
  event: "set",
  run(call) {
    const { args, reply } = call;
    const end = 2 + 2 * args.integerBetween(1, 1, 2 ** 31 - 1, BAD_KEY_COUNT);
    if (end > args.count) throw new ReplyError("ERR wrong number of key-value pairs");
    const options = new StringOptions(call, end, MSETEX_OPTIONS);
    const deadlineMs = options.deadlineMs(call);
    if (options.condition && !allKeys(call, 2, end, options.condition === "xx")) return reply.integer(0);
    for (let index = 2; index < end; index += 2) {
      setString(call, args.at(index), args.at(index + 1), deadlineMs, options.lifetime === "keepttl");
      call.closeKeys();
    }
    reply.integer(1);
  },
});
