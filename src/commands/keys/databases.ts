import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import type { Database } from "../../keyspace/database.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { databaseAt, readDatabaseIndex, refuseInCluster } from "./database-index.ts";

const command = family("server", "keyspace");
const ON_ALL_SHARDS = ["request_policy:all_shards", "response_policy:all_succeeded"];

/** Both modes mean the same here: a flush drops whole heaps, without visiting keys. */
function checkFlushMode({ args }: Call): void {
  if (args.count > 2) throw SYNTAX_ERROR;
  if (args.count === 2) args.option(1, ["async", "sync"]);
}

function flush(db: Database): void {
  for (const observer of db.keyspace.observers) observer.flushing?.(db);
  db.flush();
}

export const select = family(
  "connection",
  "connection",
)({
  name: "select",
  summary: "Switches the connection to another database.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "index",
  arity: 2,
  flags: ["loading", "stale", "fast"],
  run(call) {
    const dbIndex = readDatabaseIndex(call, 1);
    if (dbIndex !== 0) refuseInCluster(call, "SELECT");
    call.client.db = databaseAt(call, dbIndex);
    call.reply.ok();
  },
});

export const dbsize = command({
  name: "dbsize",
  summary: "Returns the number of keys in the database.",
  since: "1.0.0",
  complexity: "O(1)",
  arity: 1,
  flags: ["readonly", "fast"],
  tips: ["request_policy:all_shards", "response_policy:agg_sum"],
  run({ db, engine, reply }) {
    reply.integer(db.size - (engine.keyspace.hiddenKeys?.size ?? 0));
  },
});

export const flushdb = command({
  name: "flushdb",
  summary: "Deletes every key in the database.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "[ASYNC | SYNC]",
  arity: -1,
  flags: ["write"],
  categories: ["dangerous"],
  tips: ON_ALL_SHARDS,
  run(call) {
    checkFlushMode(call);
    flush(call.client.db);
    call.reply.ok();
  },
});

export const flushall = command({
  name: "flushall",
  summary: "Deletes every key in every database.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "[ASYNC | SYNC]",
  arity: -1,
  flags: ["write"],
  categories: ["dangerous"],
  tips: ON_ALL_SHARDS,
  run(call) {
    checkFlushMode(call);
    for (const db of call.engine.keyspace.databases) if (db.size > 0 || db.index === 0) flush(db);
    const saves: Promise<void>[] = [];
    call.engine.hooks.flushedAll.run(saves);
    if (saves.length > 0 && call.mayBlock) return Promise.all(saves).then(() => call.reply.ok());
    return call.reply.ok();
  },
});

export const swapdb = command({
  name: "swapdb",
  summary: "Swaps the contents of two databases.",
  since: "4.0.0",
  complexity: "O(1)",
  arguments: "index1 index2",
  arity: 3,
  flags: ["write", "fast"],
  categories: ["dangerous"],
  run(call) {
    refuseInCluster(call, "SWAPDB");
    const firstIndex = readDatabaseIndex(call, 1, new ReplyError("ERR invalid first DB index"));
    const secondIndex = readDatabaseIndex(call, 2, new ReplyError("ERR invalid second DB index"));
    const [first, second] = [databaseAt(call, firstIndex), databaseAt(call, secondIndex)];
    if (first !== second) second.replaceStore(first.replaceStore(second.store));
    call.reply.ok();
  },
});
