import type { Call } from "../../engine/call.ts";
import type { Client } from "../../engine/client.ts";
import { clientType } from "../../engine/client-facts.ts";
import { family } from "../../engine/command.ts";
import type { ClientType } from "../../engine/feature.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { clientFields, describeClient } from "./description.ts";

const command = family("connection", "connection");

type Filter = (client: Client) => boolean;

function readType(args: Args, index: number): ClientType {
  const type = args.findOption(index, ["normal", "master", "replica", "slave", "pubsub"]);
  if (!type) throw new ReplyError(`ERR Unknown client type '${args.text(index)}'`);
  return type === "slave" ? "replica" : type;
}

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

function listed({ args, engine: { clients } }: Call): Client[] {
  if (args.count === 2) return [...clients.values()];
  if (args.count === 4 && args.is(2, "type")) {
    const type = readType(args, 3);
    return [...clients.values()].filter((client) => clientType(client) === type);
  }
  if (args.count === 3 || !args.is(2, "id")) throw SYNTAX_ERROR;
  const badId = new ReplyError("ERR Invalid client ID");
  return args.texts(3).flatMap((_, offset) => clients.get(args.integer(3 + offset, badId)) ?? []);
}

export const list = command({
  name: "client|list",
  summary: "Describes the connections.",
  since: "2.4.0",
  complexity: "O(N) for N clients",
  arguments: "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [ID client-id [client-id ...]]",
  arity: -2,
  flags: ["admin", "noscript", "loading", "stale"],
  tips: ["nondeterministic_output"],
  run(call) {
    call.reply.verbatim(lines(listed(call)));
  },
});

const KILL_OPTIONS = ["id", "type", "user", "addr", "laddr", "skipme", "maxage"] as const;

function readFilter(
  { args, client: caller, engine, nowMs }: Call,
  option: (typeof KILL_OPTIONS)[number],
  index: number,
): Filter {
  const text = args.text(index);
  switch (option) {
    case "id": {
      const id = args.integerBetween(index, 1, 2 ** 63, new ReplyError("ERR client-id should be greater than 0"));
      return (client) => client.id === id;
    }
    case "type": {
      const type = readType(args, index);
      return (client) => clientType(client) === type;
    }
    case "user":
      if (text !== "default" && !engine.catalog.features.some((feature) => feature.hasUser?.(engine, text))) {
        throw new ReplyError(`ERR No such user '${text}'`);
      }
      return (client) => clientFields(client).user === text;
    case "addr":
      return ({ transport }) => transport.address === text;
    case "laddr":
      return ({ transport }) => transport.localAddress === text;
    case "skipme":
      return args.option(index, ["yes", "no"]) === "yes" ? (client) => client !== caller : () => true;
    case "maxage": {
      const seconds = args.integer(index, new ReplyError("ERR maxage is not an integer or out of range"));
      if (seconds <= 0) throw new ReplyError("ERR maxage should be greater than 0");
      return ({ createdMs }) => nowMs - createdMs >= seconds * 1000;
    }
  }
}

function killMatching({ client: caller, engine }: Call, filters: readonly Filter[]): number {
  const victims = [...engine.clients.values()].filter((client) => filters.every((matches) => matches(client)));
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
  arguments:
    "<ip:port | [ID client-id] [TYPE <NORMAL | MASTER | SLAVE | REPLICA | PUBSUB>] [USER username] [ADDR ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE seconds]>",
  arity: -3,
  flags: ["admin", "noscript", "loading", "stale"],
  run(call) {
    const { args, client: caller, reply } = call;
    if (args.count === 3) {
      if (killMatching(call, [readFilter(call, "addr", 2)]) === 0) throw new ReplyError("ERR No such client");
      return reply.ok();
    }
    const filters = new Map<string, Filter>([["skipme", (client) => client !== caller]]);
    for (let index = 2; index < args.count; index += 2) {
      const option = args.option(index, KILL_OPTIONS);
      filters.set(option, readFilter(call, option, args.require(index + 1)));
    }
    reply.integer(killMatching(call, [...filters.values()]));
  },
});
