import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { ReplyError } from "../../protocol/errors.ts";
import {
  ADDS_TO_KEY,
  ITEM_EXISTS,
  NO_ROOM_FOR_FILTER,
  NOT_FOUND,
  propagateAccepted,
  propagateHeader,
  requireRoom,
  roomFor,
  UPDATES_KEY,
} from "../sketch/commands.ts";
import { Cuckoo, type CuckooValue } from "./filter.ts";
import { type CuckooShape, Header } from "./header.ts";
import { command, defaultShape, readInsertion, readReservation } from "./options.ts";
import { maxExpansions } from "./settings.ts";

const REFUSALS = { full: new ReplyError("Filter is full"), tooLarge: new ReplyError("ERR Insufficient memory") };
const TOO_MANY_TABLES = new ReplyError("Maximum expansions reached");
const NOTHING_TO_DELETE_FROM = new ReplyError("Not found");
const NOTHING_TO_COMPACT = new ReplyError("Cuckoo filter was not found");

/** A command that began below `cf-max-expansions` may pass it, but each table makes every further item slower. */
const MAX_TABLES_WITHIN_COMMAND = 1024;

function create(call: Call, shape: CuckooShape): CuckooValue {
  const header = Header.ofShape(shape);
  requireRoom(call, header.tableSizes, NO_ROOM_FOR_FILTER);
  const filter = call.db.write(call.args.at(1), Cuckoo);
  filter.create(header);
  propagateHeader(call, "CF.LOADCHUNK", header.bytes);
  return filter;
}

/** A primary has judged its command by its own limit. */
function tableLimitOf({ client, engine }: Call): number {
  return client.isInternal ? Infinity : engine.config.get(maxExpansions);
}

function openForItems(call: Call, creates: boolean, capacity: number | undefined): CuckooValue {
  const filter = call.db.update(call.args.at(1), Cuckoo);
  if (!filter && !creates) throw NOT_FOUND;
  const tables = filter ? filter.header.tables : 1;
  if (tables >= tableLimitOf(call)) throw TOO_MANY_TABLES;
  return filter ?? create(call, defaultShape(call.engine.config, capacity));
}

/** A key of another type counts as missing. */
function openExisting({ args, db }: Call, missing: ReplyError): CuckooValue {
  const entry = db.edit(args.at(1));
  if (entry?.type !== Cuckoo) throw missing;
  return entry.as(Cuckoo);
}

export const reserve = command({
  name: "cf.reserve",
  summary: "Creates a cuckoo filter for a number of items.",
  complexity: "O(1)",
  arguments: "key capacity [BUCKETSIZE bucketsize] [MAXITERATIONS maxiterations] [EXPANSION expansion]",
  arity: -3,
  flags: ["write", "denyoom", "fast"],
  keys: ADDS_TO_KEY,
  run(call) {
    const shape = readReservation(call.args, call.engine.config);
    if (call.db.read(call.args.at(1), Cuckoo)) throw ITEM_EXISTS;
    create(call, shape);
    call.reply.ok();
  },
});

function adding(name: string, summary: string, isOnlyIfNew: boolean): Command {
  return command({
    name,
    summary,
    complexity: "O(N) for N tables",
    arguments: "key item",
    arity: 3,
    flags: ["write", "denyoom"],
    isProportional: true,
    keys: ADDS_TO_KEY,
    run(call) {
      const addition = openForItems(call, true, undefined).add(call.args.at(2), isOnlyIfNew, () => roomFor(call));
      if (addition === "full" || addition === "tooLarge") throw REFUSALS[addition];
      propagateAccepted(call, 2);
      call.reply.boolean(addition === "added");
    },
  });
}

export const add = adding("cf.add", "Adds an item to a cuckoo filter, even if it is there already.", false);
export const addnx = adding("cf.addnx", "Adds an item to a cuckoo filter unless it may be there already.", true);

function inserting(name: string, summary: string, isOnlyIfNew: boolean): Command {
  return command({
    name,
    summary,
    complexity: "O(N) for each item, for N tables",
    arguments: "key [CAPACITY capacity] [NOCREATE] ITEMS item [item ...]",
    arity: -4,
    flags: ["write", "denyoom"],
    keys: ADDS_TO_KEY,
    run(call) {
      const { args, reply } = call;
      const { creates, capacity, firstItem } = readInsertion(call);
      const filter = openForItems(call, creates, capacity);
      const tableLimit = Math.max(tableLimitOf(call), MAX_TABLES_WITHIN_COMMAND);
      const room = (): number => roomFor(call);
      let refused: Set<number> | undefined;
      reply.array(args.count - firstItem);
      for (let index = firstItem; index < args.count; index++) {
        const addition = filter.header.tables < tableLimit ? filter.add(args.at(index), isOnlyIfNew, room) : "tooLarge";
        if (addition === "tooLarge") refused = (refused ?? new Set()).add(index);
        if (reply.protocol === 3 && !isOnlyIfNew) reply.boolean(addition === "added");
        else reply.integer(addition === "added" ? 1 : addition === "present" ? 0 : -1);
      }
      propagateAccepted(call, firstItem, refused);
    },
  });
}

export const insert = inserting("cf.insert", "Adds items to a cuckoo filter, with options for creating it.", false);
export const insertnx = inserting("cf.insertnx", "As CF.INSERT, but leaves out items that may be there already.", true);

export const del = command({
  name: "cf.del",
  summary: "Deletes one occurrence of an item from a cuckoo filter.",
  complexity: "O(N) for N tables",
  arguments: "key item",
  arity: 3,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW access delete")],
  run(call) {
    call.reply.boolean(openExisting(call, NOTHING_TO_DELETE_FROM).delete(call.args.at(2)));
  },
});

export const compact = command({
  name: "cf.compact",
  summary: "Moves a cuckoo filter's items to its older tables, and frees the newest ones that become empty.",
  complexity: "O(N) for a capacity of N",
  arguments: "key",
  arity: 2,
  flags: ["write"],
  keys: UPDATES_KEY,
  run(call) {
    openExisting(call, NOTHING_TO_COMPACT).compact(true);
    call.reply.ok();
  },
});
