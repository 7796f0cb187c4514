import type { Call } from "../../engine/call.ts";
import { type Command, family } from "../../engine/command.ts";
import { Backup } from "../backup.ts";
import { replyWhenDone } from "./saving.ts";

const command = family("server");
const COMMON = { since: "8.10.0", complexity: "O(1)", arity: 2 };

const bytesOf = (text: string): string => Buffer.from(text).toString("latin1");
const backupOf = ({ engine }: Call): Backup => engine.service(Backup);

function step(name: string, summary: string, run: (backup: Backup) => Promise<void>): Command {
  return command({
    ...COMMON,
    name: `backup|${name}`,
    summary,
    flags: ["admin", "noscript"],
    run: (call) => replyWhenDone(call, () => run(backupOf(call))),
  });
}

const status = command({
  ...COMMON,
  name: "backup|status",
  summary: "Gives the state of the backup, its error and its times.",
  flags: ["admin", "stale"],
  run(call) {
    const { state, error, startedMs, sealedMs } = backupOf(call);
    const seconds = (timeMs: number): string => String(Math.floor(timeMs / 1000));
    const fields = { state, error: bytesOf(error), start_time: seconds(startedMs), end_time: seconds(sealedMs) };
    call.reply.map(Object.keys(fields).length);
    for (const text of Object.entries(fields).flat()) call.reply.text(text);
  },
});

const list = command({
  ...COMMON,
  name: "backup|list",
  summary: "Lists the files of the backup that are ready to be copied.",
  flags: ["admin", "stale"],
  run: (call) => call.reply.texts(backupOf(call).paths.map(bytesOf)),
});

export const backupCommands = [
  step("start", "Begins a backup with a snapshot, and adds the writes that follow.", (backup) => backup.start()),
  step("seal", "Ends the backup, and completes its files.", (backup) => backup.seal()),
  step("abort", "Cancels a backup that has not been sealed.", (backup) => backup.abort()),
  step("cleanup", "Removes the files of the backup.", (backup) => backup.cleanUp()),
  status,
  list,
];
