import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { NO_SUCH_KEY, ReplyError } from "../../protocol/errors.ts";
import { databaseAt, readDatabaseIndex, refuseInCluster } from "./database-index.ts";

const command = family("generic", "keyspace");

const SAME_OBJECT = new ReplyError("ERR source and destination objects are the same");

/** Tells whether the key was renamed. */
function renameKey({ args, db }: Call, mayReplace: boolean): boolean {
  const [key, newKey] = [args.at(1), args.at(2)];
  const source = db.edit(key);
  if (!source) throw NO_SUCH_KEY;
  if (key.equals(newKey) || (!mayReplace && db.exists(newKey))) return false;
  db.moveIn(newKey, source, source.exactDeadlineMs, "rename_from");
  return true;
}

export const rename = command({
  name: "rename",
  summary: "Renames a key, replacing any key of the new name.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "key newkey",
  arity: 3,
  flags: ["write"],
  isProportional: true,
  keys: [keyAt(1, "RW access delete"), keyAt(2, "OW update")],
  event: "rename_to",
  run(call) {
    renameKey(call, true);
    call.reply.ok();
  },
});

export const renamenx = command({
  name: "renamenx",
  summary: "Renames a key unless the new name is taken.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "key newkey",
  arity: 3,
  flags: ["write", "fast"],
  isProportional: true,
  keys: [keyAt(1, "RW access delete"), keyAt(2, "OW insert")],
  event: "rename_to",
  run(call) {
    call.reply.flag(renameKey(call, false));
  },
});

export const move = command({
  name: "move",
  summary: "Moves a key to another database, unless it exists there.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "key db",
  arity: 3,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW access update")],
  event: "move_to",
  run(call) {
    const { args, db, reply } = call;
    refuseInCluster(call, "MOVE");
    const key = args.at(1);
    const target = databaseAt(call, readDatabaseIndex(call, 2));
    if (target === db) throw SAME_OBJECT;
    const source = db.edit(key);
    if (!source || target.exists(key)) return reply.integer(0);
    target.moveIn(key, source, source.exactDeadlineMs, "move_from");
    reply.integer(1);
  },
});

export const copy = command({
  name: "copy",
  summary: "Copies a value and its deadline to another key.",
  since: "6.2.0",
  complexity: "O(N) for a value of N bytes",
  arguments: "source destination [DB destination-db] [REPLACE]",
  arity: -3,
  flags: ["write", "denyoom"],
  keys: [keyAt(1, "RO access"), keyAt(2, "OW update")],
  event: "copy_to",
  run(call) {
    const { args, db, reply } = call;
    let target = db;
    let mayReplace = false;
    for (let index = 3; index < args.count; index++) {
      if (args.option(index, ["db", "replace"]) === "replace") mayReplace = true;
      else target = databaseAt(call, readDatabaseIndex(call, args.require(++index)));
    }
    const [key, newKey] = [args.at(1), args.at(2)];
    if (target === db && key.equals(newKey)) throw SAME_OBJECT;
    const source = db.use(key);
    if (!source || (!mayReplace && target.exists(newKey))) return reply.integer(0);
    target.copyIn(newKey, source, source.exactDeadlineMs);
    reply.integer(1);
  },
});
