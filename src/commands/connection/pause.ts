import { readTimeoutMs } from "../../engine/blocking.ts";
import { family } from "../../engine/command.ts";
import { PauseMode } from "../../engine/pauses.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { checkArgumentLimit } from "../subcommand-error.ts";
import { ADMIN_FLAGS } from "../traits.ts";

const command = family("connection", "connection");

export const pause = command({
  name: "client|pause",
  summary: "Holds back all commands, or only writes, for a time. No key expires or is evicted meanwhile.",
  since: "3.0.0",
  complexity: "O(1)",
  arguments: "milliseconds [WRITE | ALL]",
  arity: -3,
  flags: ADMIN_FLAGS,
  run(call) {
    const { args, engine, reply } = call;
    checkArgumentLimit(args, 4);
    const badMode = new ReplyError("ERR CLIENT PAUSE mode must be WRITE or ALL");
    const mode = args.count === 4 ? args.option(3, ["write", "all"], badMode) : "all";
    engine.scheduler.pauses.begin("client", PauseMode[mode], call.nowMs + readTimeoutMs(call, 2, "milliseconds"));
    reply.ok();
  },
});

export const unpause = command({
  name: "client|unpause",
  summary: "Ends a pause.",
  since: "6.2.0",
  complexity: "O(1)",
  arity: 2,
  flags: ADMIN_FLAGS,
  run({ engine, reply }) {
    engine.scheduler.pauses.end("client");
    reply.ok();
  },
});
