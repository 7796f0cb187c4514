import { type Command, type CommandDeclaration, family } from "../../engine/command.ts";
import { keyAt, keysFrom } from "../../engine/key-spec.ts";
import type { Keys } from "../../keyspace/database.ts";
import type { Bytes } from "../../memory/bytes.ts";

const command = family("generic", "keyspace");

/** A command that does something to each of its keys, and replies with the number that existed. */
function counting(
  declaration: Pick<CommandDeclaration, "name" | "summary" | "since" | "flags" | "isProportional" | "keys">,
  apply: (db: Keys, key: Bytes) => boolean,
): Command {
  return command({
    ...declaration,
    complexity: "O(N) for N keys",
    arguments: "key [key ...]",
    arity: -2,
    tips: ["request_policy:multi_shard", "response_policy:agg_sum"],
    run(call) {
      const { args, db, reply } = call;
      let count = 0;
      for (let index = 1; index < args.count; index++) {
        if (apply(db, args.at(index))) count++;
        call.closeKeys();
      }
      reply.integer(count);
    },
  });
}

const deleteKey = (db: Keys, key: Bytes): boolean => db.delete(key);

export const del = counting(
  {
    name: "del",
    summary: "Deletes keys.",
    since: "1.0.0",
    flags: ["write"],
    isProportional: true,
    keys: [keysFrom(1, "RM delete")],
  },
  deleteKey,
);

export const unlink = counting(
  {
    name: "unlink",
    summary: "Deletes keys, as DEL does.",
    since: "4.0.0",
    flags: ["write", "fast"],
    keys: [keysFrom(1, "RM delete")],
  },
  deleteKey,
);

export const exists = counting(
  {
    name: "exists",
    summary: "Counts the given keys that exist.",
    since: "1.0.0",
    flags: ["readonly", "fast"],
    keys: [keysFrom(1, "RO")],
  },
  (db, key) => db.exists(key),
);

export const touch = counting(
  {
    name: "touch",
    summary: "Marks keys as just used, and counts those that exist.",
    since: "3.2.1",
    flags: ["readonly", "fast"],
    keys: [keysFrom(1, "RO")],
  },
  (db, key) => db.use(key) !== undefined,
);

export const type = command({
  name: "type",
  summary: "Returns the type of the value at a key.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO")],
  run({ args, db, reply }) {
    reply.status(db.find(args.at(1))?.type.name ?? "none");
  },
});
