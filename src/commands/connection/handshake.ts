import { Access } from "../../engine/acl/access.ts";
import { family } from "../../engine/command.ts";
import { isInSubscriberMode } from "../../engine/messaging/pubsub.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { REDIS_VERSION } from "../../version.ts";
import { listModules } from "../server/modules.ts";
import { serverMode, zoneField } from "../server/sections.ts";
import { checkClientName } from "./identity.ts";

const command = family("connection", "connection");
const ALWAYS_ALLOWED = ["noscript", "loading", "stale", "fast", "no_auth", "allow_busy"] as const;
const HELLO_BEFORE_AUTH = new ReplyError(
  "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time",
);

export const ping = command({
  name: "ping",
  summary: "Replies with PONG, or with the message.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "[message]",
  arity: -1,
  flags: ["fast"],
  tips: ["request_policy:all_shards", "response_policy:all_succeeded"],
  run({ args, client, reply }) {
    if (args.count > 2) throw wrongArity("ping");
    if (isInSubscriberMode(client)) reply.texts(["pong", args.count === 2 ? args.text(1) : ""]);
    else if (args.count === 2) reply.bulk(args.at(1));
    else reply.status("PONG");
  },
});

export const echo = command({
  name: "echo",
  summary: "Replies with the message.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "message",
  arity: 2,
  flags: ["loading", "stale", "fast"],
  run({ args, reply }) {
    reply.bulk(args.at(1));
  },
});

export const hello = command({
  name: "hello",
  summary: "Chooses the protocol version, and describes the server.",
  since: "6.0.0",
  complexity: "O(1)",
  arguments: "[protover [AUTH username password] [SETNAME clientname]]",
  arity: -1,
  flags: [...ALWAYS_ALLOWED],
  isSecret: ({ args }, index) => index > 2 && (args.is(index - 1, "auth") || args.is(index - 2, "auth")),
  run(call) {
    const { args, client, engine, reply } = call;
    const badVersion = new ReplyError("ERR Protocol version is not an integer or out of range");
    const protocol = args.count > 1 ? args.integer(1, badVersion) : reply.protocol;
    if (protocol !== 2 && protocol !== 3) throw new ReplyError("NOPROTO unsupported protocol version");
    let { name } = client;
    let login: [name: string, password: string] | undefined;
    for (let index = 2; index < args.count; index++) {
      if (args.is(index, "setname") && index + 1 < args.count) name = checkClientName(args.text(++index));
      else if (args.is(index, "auth") && index + 2 < args.count) login = [args.text(++index), args.text(++index)];
      else throw new ReplyError(`ERR Syntax error in HELLO option '${args.text(index)}'`);
    }
    if (login) engine.service(Access).authenticate(call, ...login);
    if (client.parserState.unauthenticated) throw HELLO_BEFORE_AUTH;
    client.name = name;
    client.reply.protocol = reply.protocol = protocol;
    reply.value({
      server: "redis",
      version: REDIS_VERSION,
      proto: protocol,
      id: client.id,
      mode: serverMode(engine),
      role: engine.role,
      modules: listModules(engine),
      ...zoneField(engine),
    });
  },
});

export const reset = command({
  name: "reset",
  summary: "Returns the connection to the state of a new one.",
  since: "6.2.0",
  complexity: "O(1)",
  arity: 1,
  flags: [...ALWAYS_ALLOWED],
  controlsTransaction: true,
  run({ client, engine }) {
    const { reply } = client;
    engine.resetClient(client);
    client.db = engine.keyspace.databases[0];
    client.name = "";
    reply.protocol = 2;
    reply.status("RESET");
  },
});

export const quit = command({
  name: "quit",
  summary: "Closes the connection after this reply.",
  since: "1.0.0",
  complexity: "O(1)",
  arity: -1,
  flags: [...ALWAYS_ALLOWED],
  controlsTransaction: true,
  run({ client, reply }) {
    reply.ok();
    client.closeAfterReply();
  },
});
