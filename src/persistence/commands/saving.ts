import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import type { DebugCommand } from "../../engine/feature.ts";
import { PauseMode } from "../../engine/pauses.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import type { BackgroundTask } from "../background-task.ts";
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

/** "Started" is sent only once the snapshot has its instant, so no write that follows the reply is in it. */
function startSnapshot(call: Call, task: BackgroundTask, title: string, waits: boolean): Promise<void> | undefined {
  const { engine, reply } = call;
  const { isIdle } = persistenceOf(call);
  const instant = task.begin();
  if (call.mayBlock && waits) return instant.then(() => reply.status(`${title} started`));
  reply.status(`${title} scheduled`);
  // A transaction cannot wait, so the writes that follow it do.
  if (!isIdle) return undefined;
  engine.scheduler.pauses.begin("snapshot", PauseMode.write);
  instant.then(() => engine.scheduler.pauses.end("snapshot"));
  return undefined;
}

function cancelSave(call: Call): void {
  const { rdb } = persistenceOf(call);
  const isRunning = rdb.saving.currentSeconds >= 0;
  if (!rdb.cancel()) throw new ReplyError("ERR Background saving is currently not in progress or scheduled");
  call.reply.status(`${isRunning ? "Background" : "Scheduled background"} saving cancelled`);
}

const save = command({
  name: "save",
  summary: "Saves the RDB file, and answers when it is on the disk.",
  since: "1.0.0",
  complexity: "O(N) for N keys",
  arity: 1,
  flags: ["admin", "noscript", "no_async_loading", "no_multi"],
  run: (call) => replyWhenDone(call, ({ rdb }) => rdb.saveNow()),
});

const bgsave = command({
  name: "bgsave",
  summary: "Saves the RDB file in the background.",
  since: "1.0.0",
  complexity: "O(1), then O(N) in the background for N keys",
  arguments: "[SCHEDULE | CANCEL]",
  arity: -1,
  flags: ["admin", "noscript", "no_async_loading"],
  run(call) {
    const { args } = call;
    if (args.count === 2 && args.is(1, "cancel")) return cancelSave(call);
    if (args.count > 1 && !(args.count === 2 && args.is(1, "schedule"))) throw SYNTAX_ERROR;
    const { rdb, isIdle } = persistenceOf(call);
    if (rdb.saving.isPending) throw new ReplyError("ERR Background save already in progress");
    return startSnapshot(call, rdb.saving, "Background saving", isIdle || args.count === 1);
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
    const { aof, isIdle } = persistenceOf(call);
    if (aof.rewriting.isPending) throw new ReplyError("ERR Background append only file rewriting already in progress");
    return startSnapshot(call, aof.rewriting, "Background append only file rewriting", isIdle);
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

const BAD_RELOAD_OPTION = new ReplyError("ERR DEBUG RELOAD only supports the NOSAVE option.");

export const debugCommands: DebugCommand[] = [
  {
    name: "reload",
    summary: "Saves the RDB file, unless NOSAVE is given, and replaces the data with that file's.",
    arguments: "[NOSAVE]",
    arity: -2,
    run(call) {
      const { args } = call;
      for (let index = 2; index < args.count; index++) args.option(index, ["nosave"], BAD_RELOAD_OPTION);
      const savesFirst = args.count === 2;
      return replyWhenDone(call, ({ recovery }) => recovery.reloadRdb(savesFirst));
    },
  },
  {
    name: "loadaof",
    summary: "Replaces the data with the AOF's.",
    arity: 2,
    run: (call) => replyWhenDone(call, ({ recovery }) => recovery.reloadAof()),
  },
];
