import { keyAt, keysFrom } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import { Str } from "../../types/string.ts";
import { DEADLINE_SYNTAX, expireEntry, persistEntry } from "../deadline.ts";
import { StringOptions } from "./options.ts";
import { command } from "./store.ts";

const GETEX_OPTIONS = ["ex", "px", "exat", "pxat", "persist"] as const;

export const get = command({
  name: "get",
  summary: "Returns the string at a key.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    reply.bulkOrNull(db.read(args.at(1), Str)?.bytes);
  },
});

export const mget = command({
  name: "mget",
  summary: "Returns the strings at several keys.",
  since: "1.0.0",
  complexity: "O(N) for N keys",
  arguments: "key [key ...]",
  arity: -2,
  flags: ["readonly", "fast"],
  keys: [keysFrom(1, "RO access")],
  tips: ["request_policy:multi_shard"],
  run(call) {
    const { args, db, reply } = call;
    reply.array(args.count - 1);
    for (let index = 1; index < args.count; index++) {
      const entry = db.use(args.at(index));
      reply.bulkOrNull(entry?.type === Str ? entry.as(Str).bytes : undefined);
      call.closeKeys();
    }
  },
});

export const getdel = command({
  name: "getdel",
  summary: "Returns the string at a key and deletes the key.",
  since: "6.2.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW access delete")],
  run(call) {
    const { args, db, reply } = call;
    const string = db.update(args.at(1), Str);
    if (!string) return reply.null();
    reply.bulk(string.bytes);
    db.remove(entryOf(string), "del");
    call.propagate(["DEL", args.at(1)]);
  },
});

export const getex = command({
  name: "getex",
  summary: "Returns the string at a key, and sets or removes its deadline.",
  since: "6.2.0",
  complexity: "O(1)",
  arguments: `key [${DEADLINE_SYNTAX} | PERSIST]`,
  arity: -2,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW access update")],
  run(call) {
    const { args, db, reply } = call;
    const options = new StringOptions(call, 2, GETEX_OPTIONS);
    const string = db.update(args.at(1), Str);
    if (!string) return reply.null();
    const deadlineMs = options.deadlineMs(call);
    reply.bulk(string.bytes);
    if (deadlineMs !== NO_DEADLINE) expireEntry(call, entryOf(string), deadlineMs);
    else if (options.lifetime === "persist") persistEntry(call, entryOf(string));
  },
});

export const strlen = command({
  name: "strlen",
  summary: "Returns the length of a string.",
  since: "2.2.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO")],
  run({ args, db, reply }) {
    reply.integer(db.read(args.at(1), Str)?.length ?? 0);
  },
});
