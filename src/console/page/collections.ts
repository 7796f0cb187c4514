// How each kind of collection is read and changed, as rows of cells.
import { type Bytes, escapeBytes, quote, toBytes } from "../../client/text.ts";
import type { Value } from "../protocol.ts";
import { asBytes, asList, asPairs, send, sendIfUnchanged } from "./api.ts";

const ROWS_PER_PAGE = 100;

export interface KeyRef {
  db: number;
  key: Bytes;
}

export interface Page {
  rows: Bytes[][];
  /** Where the next page starts, if there is one. */
  next?: string;
}

export interface Collection {
  /** The length command, and the name of one row. */
  length: string;
  noun: string;
  columns: string[];
  /** What a new row is made from. A saved row is edited by the last of its cells, as many as this has. */
  inputs: string[];
  read(ref: KeyRef, from?: string): Promise<Page>;
  add(key: Bytes, inputs: Bytes[]): Bytes[];
  remove(ref: KeyRef, row: Bytes[]): Promise<unknown>;
  replace?(ref: KeyRef, row: Bytes[], inputs: Bytes[]): Promise<unknown>;
}

function scanning(command: string, toRows: (items: Value | undefined) => Bytes[][]): Collection["read"] {
  return async ({ db, key }, from = "0") => {
    const [cursor, items] = asList((await send(db, [command, key, from, "COUNT", String(ROWS_PER_PAGE)]))[0]);
    return { rows: toRows(items), next: cursor === "0" ? undefined : asBytes(cursor) };
  };
}

/** Asks for one row more than a page, to learn whether another page follows. */
function ranging(
  command: string,
  flags: string[],
  toRows: (items: Value | undefined, start: number) => Bytes[][],
): Collection["read"] {
  return async ({ db, key }, from = "0") => {
    const end = String(Number(from) + ROWS_PER_PAGE);
    const rows = toRows((await send(db, [command, key, from, end, ...flags]))[0], Number(from));
    return { rows: rows.slice(0, ROWS_PER_PAGE), next: rows.length > ROWS_PER_PAGE ? end : undefined };
  };
}

/** The new member is added before the old one goes: an emptied key would lose its time to live. */
function replacing(add: Collection["add"], readCommand: string, removeCommand: string): Collection["replace"] {
  // A set's row has no value, and SISMEMBER gives 1.
  return ({ db, key }, [old = "", value = "1"], inputs) => {
    const writes = [add(key, inputs), ...(inputs[0] === old ? [] : [[removeCommand, key, old]])];
    return sendIfUnchanged(db, [readCommand, key, old], value, writes);
  };
}

const removing =
  (command: string): Collection["remove"] =>
  ({ db, key }, [name = ""]) =>
    send(db, [command, key, name]);

/** Pushes and pops move a list's items, so an index from the screen may mean another item by now. */
function setItem(
  { db, key }: KeyRef,
  [index = "", old = ""]: Bytes[],
  value: Bytes,
  ...then: Bytes[][]
): Promise<void> {
  return sendIfUnchanged(db, ["LINDEX", key, index], old, [["LSET", key, index, value], ...then]);
}

const addField: Collection["add"] = (key, inputs) => ["HSET", key, ...inputs];
const addMember: Collection["add"] = (key, inputs) => ["SADD", key, ...inputs];

const addScored: Collection["add"] = (key, [member = "", score = ""]) => {
  const underflows = Number(score) === 0 && /^[^e]*[1-9]/i.test(score);
  const isNumber = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(score) && Number.isFinite(Number(score)) && !underflows;
  if (!isNumber && !/^[+-]?inf$/i.test(score)) throw new Error("The score must be a number.");
  return ["ZADD", key, score, member];
};

function streamRow(entry: Value): Bytes[] {
  const [id, fields] = asList(entry);
  const pairs = asPairs(fields).map(([name, value]) => `${escapeBytes(name)}=${quote(value)}`);
  return [asBytes(id), toBytes(pairs.join("  "))];
}

export const COLLECTIONS = new Map<string, Collection>(
  Object.entries({
    hash: {
      length: "HLEN",
      noun: "field",
      columns: ["Field", "Value"],
      inputs: ["Field", "Value"],
      read: scanning("HSCAN", asPairs),
      add: addField,
      remove: removing("HDEL"),
      replace: replacing(addField, "HGET", "HDEL"),
    },
    list: {
      length: "LLEN",
      noun: "item",
      columns: ["Index", "Value"],
      inputs: ["Value"],
      read: ranging("LRANGE", [], (items, start) => asList(items).map((item, i) => [String(start + i), asBytes(item)])),
      add: (key, inputs) => ["RPUSH", key, ...inputs],
      remove(ref, row) {
        const marker = crypto.randomUUID();
        return setItem(ref, row, marker, ["LREM", ref.key, "1", marker]);
      },
      replace: (ref, row, [value = ""]) => setItem(ref, row, value),
    },
    set: {
      length: "SCARD",
      noun: "member",
      columns: ["Member"],
      inputs: ["Member"],
      read: scanning("SSCAN", (items) => asList(items).map((item) => [asBytes(item)])),
      add: addMember,
      remove: removing("SREM"),
      replace: replacing(addMember, "SISMEMBER", "SREM"),
    },
    zset: {
      length: "ZCARD",
      noun: "member",
      columns: ["Member", "Score"],
      inputs: ["Member", "Score"],
      read: ranging("ZRANGE", ["WITHSCORES"], asPairs),
      add: addScored,
      remove: removing("ZREM"),
      replace: replacing(addScored, "ZSCORE", "ZREM"),
    },
    stream: {
      length: "XLEN",
      noun: "entry",
      columns: ["ID, newest first", "Fields"],
      inputs: ["Field", "Value"],
      async read({ db, key }, from = "+") {
        const [entries] = await send(db, ["XREVRANGE", key, from, "-", "COUNT", String(ROWS_PER_PAGE + 1)]);
        const rows = asList(entries).map(streamRow);
        return { rows: rows.slice(0, ROWS_PER_PAGE), next: rows[ROWS_PER_PAGE]?.[0] };
      },
      add: (key, inputs) => ["XADD", key, "*", ...inputs],
      remove: removing("XDEL"),
    },
  } satisfies Record<string, Collection>),
);
