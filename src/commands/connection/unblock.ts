import { family } from "../../engine/command.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { checkArgumentLimit } from "../subcommand-error.ts";
import { ADMIN_FLAGS } from "../traits.ts";

const command = family("connection", "connection");

const BAD_REASON = new ReplyError("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");

export const unblock = command({
  name: "client|unblock",
  summary: "Ends another client's wait in a blocking command, as a timeout or with an error.",
  since: "5.0.0",
  complexity: "O(1)",
  arguments: "client-id [TIMEOUT | ERROR]",
  arity: -3,
  flags: ADMIN_FLAGS,
  run({ args, engine, reply }) {
    checkArgumentLimit(args, 4);
    const reason = args.count === 4 ? args.option(3, ["timeout", "error"], BAD_REASON) : "timeout";
    const target = engine.clients.get(args.integer(2));
    if (!target?.waiter) return reply.flag(false);
    if (reason === "timeout") engine.blocking.timeOut(target);
    else engine.blocking.fail(target, "UNBLOCKED client unblocked via CLIENT UNBLOCK");
    reply.flag(true);
  },
});
