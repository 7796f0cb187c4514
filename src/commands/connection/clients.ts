import type { Call } from "../../engine/call.ts";
import type { Client } from "../../engine/client.ts";
import { family } from "../../engine/command.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { checkArgumentLimit } from "../subcommand-error.ts";
import { ADMIN_FLAGS } from "../traits.ts";
import { describeClient } from "./description.ts";
import { byAddress, FILTER_SYNTAX, matchingClients } from "./filters.ts";

const command = family("connection", "connection");
const BAD_LISTED_ID = new ReplyError("ERR Invalid client ID");
const BAD_KILLED_ID = new ReplyError("ERR client-id should be greater than 0");

function lines(clients: readonly Client[]): string {
  return clients.map((client) => `${describeClient(client)}\n`).join("");
}

export const info = command({
  name: "client|info",
  summary: "Describes this connection.",
  since: "6.2.0",
  complexity: "O(1)",
  arity: 2,
  flags: ["noscript", "loading", "stale"],
  tips: ["nondeterministic_output"],
  run({ client, reply }) {
    reply.verbatim(lines([client]));
  },
});

export const list = command({
  name: "client|list",
  summary: "Describes the connections that match every filter. NOT- before a filter's name turns it round.",
  since: "2.4.0",
  complexity: "O(N) for N clients",
  arguments: FILTER_SYNTAX,
  arity: -2,
  flags: ["admin", "noscript", "loading", "stale"],
  tips: ["nondeterministic_output"],
  run(call) {
    call.reply.verbatim(lines(matchingClients(call, (index) => call.args.integer(index, BAD_LISTED_ID), false)));
  },
});

function close({ client: caller }: Call, victims: readonly Client[]): number {
  for (const client of victims) {
    if (client === caller) client.closeAfterReply();
    else client.close();
  }
  return victims.length;
}

export const kill = command({
  name: "client|kill",
  summary: "Closes the connections that match every filter.",
  since: "2.4.0",
  complexity: "O(N) for N clients",
  arguments: `<ip:port | ${FILTER_SYNTAX}>`,
  arity: -3,
  flags: ["admin", "noscript", "loading", "stale"],
  run(call) {
    const { args, engine, reply } = call;
    if (args.count === 3) {
      const victims = [...engine.clients.values()].filter(byAddress(call, 2, "ADDR"));
      if (close(call, victims) === 0) throw new ReplyError("ERR No such client");
      return reply.ok();
    }
    const readId = (index: number): number => args.integerBetween(index, 1, 2 ** 63, BAD_KILLED_ID);
    reply.integer(close(call, matchingClients(call, readId, true)));
  },
});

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
