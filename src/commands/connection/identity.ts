import { family } from "../../engine/command.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { ON_ALL_NODES, OPEN_FLAGS } from "../traits.ts";

const command = family("connection", "connection");

/** Names appear in CLIENT LIST, which is split at spaces and lines. */
export function checkClientName(name: string, what = "Client names"): string {
  if (/[^!-~]/.test(name)) throw new ReplyError(`ERR ${what} cannot contain spaces, newlines or special characters.`);
  return name;
}

export const id = command({
  name: "client|id",
  summary: "Returns the connection's id.",
  since: "5.0.0",
  complexity: "O(1)",
  arity: 2,
  flags: OPEN_FLAGS,
  run({ client, reply }) {
    reply.integer(client.id);
  },
});

export const getname = command({
  name: "client|getname",
  summary: "Returns the connection's name.",
  since: "2.6.9",
  complexity: "O(1)",
  arity: 2,
  flags: OPEN_FLAGS,
  run({ client, reply }) {
    reply.value(client.name || null);
  },
});

export const setname = command({
  name: "client|setname",
  summary: "Names the connection.",
  since: "2.6.9",
  complexity: "O(1)",
  arguments: "connection-name",
  arity: 3,
  flags: OPEN_FLAGS,
  tips: ON_ALL_NODES,
  run({ args, client, reply }) {
    client.name = checkClientName(args.text(2));
    reply.ok();
  },
});

export const setinfo = command({
  name: "client|setinfo",
  summary: "Records the name or version of the client's library.",
  since: "7.2.0",
  complexity: "O(1)",
  arguments: "<LIB-NAME libname | LIB-VER libver>",
  arity: 4,
  flags: OPEN_FLAGS,
  tips: ON_ALL_NODES,
  run({ args, client, reply }) {
    const attribute = args.findOption(2, ["lib-name", "lib-ver"]);
    if (!attribute) throw new ReplyError(`ERR Unrecognized option '${args.text(2)}'`);
    client[attribute === "lib-name" ? "libraryName" : "libraryVersion"] = checkClientName(args.text(3), args.text(2));
    reply.ok();
  },
});
