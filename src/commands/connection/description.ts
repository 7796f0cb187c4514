import type { Client } from "../../engine/client.ts";
import { clientMemoryBytes } from "../../engine/client-buffers.ts";
import { factsOf } from "../../engine/client-facts.ts";
import type { ClientFacts, InfoFields } from "../../engine/feature.ts";
import { encodedBytes } from "../server/command-log.ts";

/** The order of Redis's letters. */
export const FLAG_ORDER = "OgSoMPxbtRBdcuAUreTI";

function flagsOf(client: Client, facts: readonly ClientFacts[]): string {
  let letters = "";
  if (client.transaction !== undefined) letters += "x";
  if (client.waiter !== undefined || client.isPostponed) letters += "b";
  if (client.engine.transactions.watches.get(client)?.isBroken) letters += "d";
  if (client.isClosing) letters += "c";
  if (!client.isEvictable) letters += "e";
  for (const { flags = "" } of facts) letters += flags;
  return [...letters].sort((a, b) => FLAG_ORDER.indexOf(a) - FLAG_ORDER.indexOf(b)).join("") || "N";
}

/** The fields of a client's line in CLIENT LIST, in Redis's order. */
export function clientFields(client: Client): InfoFields {
  const { engine, transport, transaction, reply, input, call } = client;
  const facts = factsOf(client);
  const secondsSince = (thenMs: number): number => Math.max(Math.floor((engine.keyspace.nowMs - thenMs) / 1000), 0);
  const fields: InfoFields = {
    id: client.id,
    addr: transport.address,
    laddr: transport.localAddress,
    fd: transport.fd ?? -1,
    name: client.name,
    age: secondsSince(client.createdMs),
    idle: secondsSince(client.lastActiveMs),
    flags: flagsOf(client, facts),
    db: call.db.index,
    sub: 0,
    psub: 0,
    ssub: 0,
    multi: transaction?.count ?? -1,
    watch: engine.transactions.watches.get(client)?.subscriptions.size ?? 0,
    // A request runs straight from a buffer that all clients share.
    qbuf: client.inputBytes || (client.isRunning ? encodedBytes(call) : 0),
    "qbuf-free": input.capacity - input.length,
    "argv-mem": client.waiter?.args.sizeBytes ?? (client.isRunning ? call.args.sizeBytes : 0),
    "multi-mem": transaction?.sizeBytes ?? 0,
    rbs: reply.capacity,
    rbp: reply.capacity,
    obl: reply.length,
    oll: transport.backlogBytes > 0 ? 1 : 0,
    omem: transport.backlogBytes,
    "tot-mem": clientMemoryBytes(client),
    events: transport.backlogBytes > 0 ? "rw" : "r",
    cmd: client.lastCommand?.name ?? "NULL",
    user: "default",
    redir: -1,
    resp: reply.protocol,
    "lib-name": client.libraryName,
    "lib-ver": client.libraryVersion,
    "io-thread": 0,
    "tot-net-in": client.receivedBytes,
    "tot-net-out": client.sentBytes,
    // A command counts once it has been answered.
    "tot-cmds": client.commandCount - Number(client.waiter !== undefined),
  };
  return Object.assign(fields, ...facts.map((each) => each.fields));
}

/** A client's line in CLIENT LIST, without its end. */
export function describeClient(client: Client): string {
  const fields = clientFields(client);
  const words: string[] = [];
  for (const name in fields) words.push(`${name}=${fields[name]}`);
  return words.join(" ");
}
