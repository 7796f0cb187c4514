import type { DebugCommand } from "../../engine/feature.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { replyWhenDone } from "./saving.ts";

const BAD_OPTION = new ReplyError("ERR DEBUG RELOAD only supports the NOSAVE option.");

export const debugCommands: DebugCommand[] = [
  {
    name: "reload",
    summary: "Saves the snapshot, unless NOSAVE is given, and replaces the data with the snapshot's.",
    arguments: "[NOSAVE]",
    arity: -2,
    run(call) {
      const { args } = call;
      for (let index = 2; index < args.count; index++) args.option(index, ["nosave"], BAD_OPTION);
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
