import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { NO_FOLDER, Persistence } from "../persistence.ts";

const command = family("server");

function persistenceOf({ engine }: Call): Persistence {
  const persistence = engine.service(Persistence);
  if (!persistence.hasFolder) throw new ReplyError(`ERR ${NO_FOLDER}`);
  return persistence;
}

/** Answers OK or the failure once the work is done. */
export function replyWhenDone(call: Call, work: (persistence: Persistence) => Promise<void>): Promise<void> {
  if (!call.mayBlock) throw new ReplyError("ERR Command not allowed inside a transaction");
  return work(persistenceOf(call)).then(
    () => call.reply.ok(),
    (error: Error) => Promise.reject(new ReplyError(`ERR ${Buffer.from(error.message).toString("latin1")}`)),
  );
}

const save = command({
  name: "save",
  summary: "Saves a snapshot, and answers when it is on the disk.",
  since: "1.0.0",
  complexity: "O(N) for N keys",
  arity: 1,
  flags: ["admin", "noscript", "no_async_loading", "no_multi"],
  run: (call) => replyWhenDone(call, ({ rdb }) => rdb.saving.request()),
});

const bgsave = command({
  name: "bgsave",
  summary: "Saves a snapshot in the background.",
  since: "1.0.0",
  complexity: "O(1), then O(N) in the background for N keys",
  arguments: "[SCHEDULE]",
  arity: -1,
  flags: ["admin", "noscript", "no_async_loading"],
  run(call) {
    const { args, reply } = call;
    if (args.count > 1 && !(args.count === 2 && args.is(1, "schedule"))) throw SYNTAX_ERROR;
    const { rdb, queue } = persistenceOf(call);
    if (rdb.saving.isPending) throw new ReplyError("ERR Background save already in progress");
    reply.status(`Background saving ${queue.isIdle && call.origin === "client" ? "started" : "scheduled"}`);
    rdb.saving.request();
  },
});

const bgrewriteaof = command({
  name: "bgrewriteaof",
  summary: "Replaces the AOF with a snapshot, in the background.",
  since: "1.0.0",
  complexity: "O(1), then O(N) in the background for N keys",
  arity: 1,
  flags: ["admin", "noscript", "no_async_loading"],
  run(call) {
    const { aof, queue } = persistenceOf(call);
    if (aof.rewriting.isPending) throw new ReplyError("ERR Background append only file rewriting already in progress");
    const state = queue.isIdle && call.origin === "client" ? "started" : "scheduled";
    call.reply.status(`Background append only file rewriting ${state}`);
    aof.rewriting.request();
  },
});

const lastsave = command({
  name: "lastsave",
  summary: "Gives the Unix time of the last snapshot that was saved.",
  since: "1.0.0",
  complexity: "O(1)",
  arity: 1,
  flags: ["loading", "stale", "fast"],
  categories: ["admin", "dangerous"],
  tips: ["nondeterministic_output"],
  run: ({ engine, reply }) => reply.integer(Math.floor(engine.service(Persistence).rdb.lastSaveMs / 1000)),
});

export const savingCommands = [save, bgsave, bgrewriteaof, lastsave];
