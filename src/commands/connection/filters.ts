// The filters of CLIENT LIST and CLIENT KILL: Redis's, and those that Valkey has added.
import { Access } from "../../engine/acl/access.ts";
import type { Call } from "../../engine/call.ts";
import type { Client } from "../../engine/client.ts";
import { clientType } from "../../engine/client-facts.ts";
import { parseInt64 } from "../../memory/integers.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { clientFields, FLAG_ORDER } from "./description.ts";

export type Filter = (client: Client) => boolean;

/** Reads the value at `index`. `label` is the option's name for errors, in upper case. */
type FilterReader = (call: Call, index: number, label: string) => Filter;

export const FILTER_SYNTAX = `[ID client-id [client-id ...]] [TYPE <NORMAL | MASTER | SLAVE | REPLICA | PUBSUB>]
  [USER username] [ADDR ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE seconds] [NAME name] [IDLE seconds]
  [FLAGS flags] [LIB-NAME libname] [LIB-VER libver] [DB index] [CAPA capa] [IP ip]`.replace(/\s+/g, " ");

const TYPE_ALIASES = { slave: "replica", primary: "master" } as const;

function equalTo(textOf: (client: Client) => string): FilterReader {
  return ({ args }, index) => {
    const wanted = args.text(index);
    return (client) => textOf(client) === wanted;
  };
}

/** Matches the clients whose field has every letter given. */
function withLetters(field: string, known: string): FilterReader {
  return ({ args }, index, label) => {
    const letters = [...args.text(index)];
    if (letters.some((letter) => !known.includes(letter))) {
      const which = label.startsWith("NOT-") && field === "flags" ? label : "provided";
      throw new ReplyError(`ERR Unknown ${field} found in the ${which} filter: ${args.text(index)}`);
    }
    return (client) => letters.every((letter) => String(clientFields(client)[field] ?? "").includes(letter));
  };
}

function atLeastSecondsSince(name: string, timeOf: (client: Client) => number): FilterReader {
  return ({ args, nowMs }, index) => {
    const seconds = args.integer(index, new ReplyError(`ERR ${name} is not an integer or out of range`));
    if (seconds <= 0) throw new ReplyError(`ERR ${name} should be greater than 0`);
    return (client) => nowMs - timeOf(client) >= seconds * 1000;
  };
}

/** Each of these may be turned round by NOT- before its name. */
const REVERSIBLE: Record<string, FilterReader> = {
  type({ args }, index) {
    const name = args.findOption(index, ["normal", "master", "primary", "replica", "slave", "pubsub"]);
    if (!name) throw new ReplyError(`ERR Unknown client type '${args.text(index)}'`);
    const type = name === "slave" || name === "primary" ? TYPE_ALIASES[name] : name;
    return (client) => clientType(client) === type;
  },
  user({ args, engine }, index) {
    const name = args.text(index);
    if (!engine.service(Access).find(name)) throw new ReplyError(`ERR No such user '${name}'`);
    return ({ user, isInternal }) => user?.name === name && !isInternal;
  },
  db({ args, engine }, index, label) {
    const last = engine.keyspace.databases.length - 1;
    const wanted = args.integer(index, new ReplyError(`ERR ${label} is not an integer or out of range`));
    if (wanted < 0 || wanted > last) throw new ReplyError(`ERR ${label} number should be between 0 and ${last}`);
    return ({ db }) => db.index === wanted;
  },
  addr: equalTo(({ transport }) => transport.address),
  laddr: equalTo(({ transport }) => transport.localAddress),
  ip: equalTo(({ transport }) => transport.address.replace(/^\[|]?:\d+$/g, "")),
  name: equalTo(({ name }) => name),
  "lib-name": equalTo(({ libraryName }) => libraryName),
  "lib-ver": equalTo(({ libraryVersion }) => libraryVersion),
  flags: withLetters("flags", `${FLAG_ORDER}iEN`),
  capa: withLetters("capa", "r"),
};

const READERS = new Map<string, FilterReader>([
  ...Object.entries(REVERSIBLE),
  ["maxage", atLeastSecondsSince("maxage", ({ createdMs }) => createdMs)],
  ["idle", atLeastSecondsSince("idle", ({ lastActiveMs }) => lastActiveMs)],
  ["skipme", (call, index) => (call.args.option(index, ["yes", "no"]) === "yes" ? isNotCaller(call) : () => true)],
]);

function isNotCaller({ client: caller }: Call): Filter {
  return (client) => client !== caller;
}

export const byAddress = REVERSIBLE.addr;

/** Reads the ids from `first` on: one, and as many integers as follow it. */
function readIds({ args }: Call, first: number, readId: (index: number) => number): number[] {
  const ids = [readId(first)];
  while (first + ids.length < args.count && parseInt64(args.at(first + ids.length)) !== undefined) {
    ids.push(readId(first + ids.length));
  }
  return ids;
}

/** The clients that pass every filter from the third word on. A filter given twice replaces the earlier one. */
export function matchingClients(call: Call, readId: (index: number) => number, skipsCaller: boolean): Client[] {
  const { args, engine } = call;
  const filters = new Map<string, Filter>(skipsCaller ? [["skipme", isNotCaller(call)]] : []);
  const ids = new Map<string, Set<number>>();
  for (let index = 2; index < args.count; index += 2) {
    const option = args.text(index).toLowerCase();
    const valueIndex = args.require(index + 1);
    const reversed = option.slice("not-".length);
    if (option === "id" || option === "not-id") {
      const given = readIds(call, valueIndex, readId);
      const known = ids.get(option) ?? new Set();
      for (const id of given) ids.set(option, known.add(id));
      index += given.length - 1;
    } else if (option.startsWith("not-") && Object.hasOwn(REVERSIBLE, reversed)) {
      const matches = REVERSIBLE[reversed](call, valueIndex, option.toUpperCase());
      filters.set(option, (client) => !matches(client));
    } else {
      const read = READERS.get(option);
      if (!read) throw SYNTAX_ERROR;
      filters.set(option, read(call, valueIndex, option.toUpperCase()));
    }
  }
  const wanted = ids.get("id");
  const candidates = wanted ? [...wanted].flatMap((id) => engine.clients.get(id) ?? []) : [...engine.clients.values()];
  const all = [...filters.values()];
  return candidates.filter((client) => !ids.get("not-id")?.has(client.id) && all.every((matches) => matches(client)));
}
