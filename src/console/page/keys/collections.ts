// How each kind of collection is read and changed, as rows of cells.
import { type Bytes, escapeBytes, quote, toBytes } from "../../../client/text.ts";
import type { Value } from "../../protocol.ts";
import { asBytes, ask, asList, asPairs, asWords, attempt, errorOf, isUnknownCommand, send } from "../api.ts";
import { dateTime } from "../display.ts";
import { type Change, type Check, type KeyRef, refuse, unchanged, unmoved, vacant } from "./change.ts";

const ROWS_PER_PAGE = 100;
const MAX_ROWS_PER_SEARCH_STEP = 1000;
const BYTES_PER_SEARCH_STEP = 4 * 1024 * 1024;

export interface Page {
  /** The first cell tells a row from the others. */
  rows: Bytes[][];
  /** Where the next page starts, if there is one. */
  next?: string;
  /** For the rows that expire, by their first cell. */
  expiresAtMs?: Map<Bytes, number>;
}

export interface Collection {
  noun: string;
  columns: string[];
  /** What a new row is made from. A saved row is edited by the last of its cells, as many as this has. */
  inputs: string[];
  read(ref: KeyRef, count: number, from?: string): Promise<Page>;
  /** How a text looks inside a cell, where that is not as it is stored. */
  spell?(text: Bytes): Bytes;
  readDeadlines?(ref: KeyRef, names: Bytes[]): Promise<Page["expiresAtMs"]>;
  add?(ref: KeyRef, inputs: Bytes[]): Change | Promise<Change>;
  replace?(ref: KeyRef, row: Bytes[], inputs: Bytes[]): Change | Promise<Change>;
  remove(ref: KeyRef, row: Bytes[]): Change;
}

/** How many rows like these make a step of a search. */
function searchStepAfter(rows: Bytes[][]): number {
  const sizeBytes = rows.flat().reduce((sum, cell) => sum + cell.length, 1);
  return Math.min(MAX_ROWS_PER_SEARCH_STEP, Math.ceil((BYTES_PER_SEARCH_STEP * (rows.length || 1)) / sizeBytes));
}

/** Reads on until it has a page of rows in which some cell holds `text`. */
export async function readPage(
  collection: Collection,
  ref: KeyRef,
  { from, text }: { from?: string; text: Bytes },
  outdated: AbortSignal,
): Promise<Page> {
  const found = new Map<Bytes, Bytes[]>();
  const spelt = collection.spell?.(text) ?? text;
  const hasText = (cell: Bytes): boolean => cell.includes(text) || cell.includes(spelt);
  let next = from;
  let count = ROWS_PER_PAGE;
  do {
    outdated.throwIfAborted();
    const step = await collection.read(ref, count, next);
    for (const row of step.rows) if (row.some(hasText)) found.set(row[0], row);
    next = step.next;
    if (text) count = searchStepAfter(step.rows);
  } while (next !== undefined && found.size < (text ? ROWS_PER_PAGE : 1));
  const expiresAtMs = found.size > 0 ? await collection.readDeadlines?.(ref, [...found.keys()]) : undefined;
  return { rows: [...found.values()], next, expiresAtMs };
}

function scanning(command: string, toRows: (items: Value | undefined) => Bytes[][]): Collection["read"] {
  return async ({ db, key }, count, from = "0") => {
    const [cursor, items] = asList(await ask({ db }, command, key, from, "COUNT", String(count)));
    return { rows: toRows(items), next: cursor === "0" ? undefined : asBytes(cursor) };
  };
}

/** Readers ask for one row more than a page, to learn whether and where another follows. */
const paged = (rows: Bytes[][], count: number, next: string | undefined = rows[count]?.[0]): Page => ({
  rows: rows.slice(0, count),
  next: rows.length > count ? next : undefined,
});

function ranging(
  command: string,
  flags: string[],
  toRows: (items: Value, start: number) => Bytes[][],
): Collection["read"] {
  return async ({ db, key }, count, from = "0") => {
    const end = String(Number(from) + count);
    return paged(toRows(await ask({ db }, command, key, from, end, ...flags), Number(from)), count, end);
  };
}

/** For a collection whose rows have unique names. `put` stores a row, which was called `oldName` before. */
function named(
  readCommand: string,
  removeCommand: string,
  put: (ref: KeyRef, inputs: Bytes[], oldName: Bytes) => Change | Promise<Change>,
): Pick<Collection, "add" | "replace" | "remove"> {
  // A set's row has no value, and SISMEMBER gives 1 or 0.
  const absent = readCommand === "SISMEMBER" ? "0" : null;
  const isShown = (key: Bytes, [name, value = "1"]: Bytes[]): Check =>
    unchanged([readCommand, key, name], value, absent);
  const store = async (ref: KeyRef, row: Bytes[] | undefined, inputs: Bytes[]): Promise<Change> => {
    const [name] = inputs;
    const { checks = [], writes } = await put(ref, inputs, row?.[0] ?? name);
    if (row?.[0] !== name) checks.unshift(vacant([readCommand, ref.key, name], name, absent));
    if (row) checks.unshift(isShown(ref.key, row));
    // The new member is added before the old one goes: an emptied key would lose its time to live.
    if (row && row[0] !== name) writes.push([removeCommand, ref.key, row[0]]);
    return { checks, writes };
  };
  return {
    add: (ref, inputs) => store(ref, undefined, inputs),
    replace: store,
    remove: ({ key }, row) => ({ checks: [isShown(key, row)], writes: [[removeCommand, key, row[0]]] }),
  };
}

/** HSET drops a field's deadline, so it is set again. */
async function putField({ db, key }: KeyRef, [field, value]: Bytes[], oldField: Bytes): Promise<Change> {
  const read = ["HPEXPIRETIME", key, "FIELDS", "1", oldField];
  const writes = [["HSET", key, field, value]];
  const [reply] = await attempt({ db }, read);
  if (isUnknownCommand(errorOf(reply))) return { writes };
  if (errorOf(reply)) throw new Error(errorOf(reply));
  const [deadline = null] = asWords(reply);
  if (deadline && Number(deadline) > 0) writes.push(["HPEXPIREAT", key, deadline, "FIELDS", "1", field]);
  return { checks: [{ read, expected: deadline, question: () => refuse("The field has just changed") }], writes };
}

function putScored({ key }: KeyRef, [member, score]: Bytes[]): Change {
  const underflows = Number(score) === 0 && /^[^e]*[1-9]/i.test(score);
  const isNumber = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(score) && Number.isFinite(Number(score)) && !underflows;
  if (!isNumber && !/^[+-]?inf$/i.test(score)) throw new Error("The score must be a number.");
  return { writes: [["ZADD", key, score, member]] };
}

export const HASH: Collection = {
  noun: "field",
  columns: ["Field", "Value"],
  inputs: ["Field", "Value"],
  read: scanning("HSCAN", asPairs),
  async readDeadlines({ db, key }, fields) {
    const [ttls] = await attempt({ db }, ["HPTTL", key, "FIELDS", String(fields.length), ...fields]);
    return new Map(asWords(ttls).flatMap((ms, i) => (Number(ms) < 0 ? [] : [[fields[i], Date.now() + Number(ms)]])));
  },
  ...named("HGET", "HDEL", putField),
};

export const LIST: Collection = {
  noun: "item",
  columns: ["Index", "Value"],
  inputs: ["Value"],
  read: ranging("LRANGE", [], (items, start) => asWords(items).map((item, i) => [String(start + i), item])),
  add: ({ key }, [value]) => ({ writes: [["RPUSH", key, value]] }),
  replace: ({ key }, [index, old], [value]) => ({
    checks: [unmoved(["LINDEX", key, index], old)],
    writes: [["LSET", key, index, value]],
  }),
  remove({ key }, [index, old]) {
    const marker = `removed by the console ${crypto.getRandomValues(new Uint32Array(4))}`;
    // Pushes and pops move the items, so an index from the screen may mean another item by now.
    const question = (): never => refuse("The list has changed");
    return {
      checks: [{ read: ["LINDEX", key, index], expected: old, question }],
      writes: [
        ["LSET", key, index, marker],
        ["LREM", key, "1", marker],
      ],
    };
  },
};

export const SET: Collection = {
  noun: "member",
  columns: ["Member"],
  inputs: ["Member"],
  read: scanning("SSCAN", (items) => asWords(items).map((item) => [item])),
  ...named("SISMEMBER", "SREM", ({ key }, [member]) => ({ writes: [["SADD", key, member]] })),
};

export const SORTED_SET: Collection = {
  noun: "member",
  columns: ["Member", "Score"],
  inputs: ["Member", "Score"],
  read: ranging("ZRANGE", ["WITHSCORES"], asPairs),
  ...named("ZSCORE", "ZREM", putScored),
};

function streamRow(entry: Value): Bytes[] {
  const [id, fields] = asList(entry);
  const pairs = asPairs(fields).map(([name, value]) => `${escapeBytes(name)}=${quote(value)}`);
  return [asBytes(id), toBytes(pairs.join("  "))];
}

export const STREAM: Collection = {
  noun: "entry",
  columns: ["ID, newest first", "Fields"],
  inputs: ["Field", "Value"],
  async read({ db, key }, count, from = "+") {
    const entries = await ask({ db }, "XREVRANGE", key, from, "-", "COUNT", String(count + 1));
    return paged(asList(entries).map(streamRow), count);
  },
  spell: (text) => toBytes(quote(text).slice(1, -1)),
  add: ({ key }, inputs) => ({ writes: [["XADD", key, "*", ...inputs]] }),
  remove: ({ key }, [id]) => ({ writes: [["XDEL", key, id]] }),
};

export const SERIES: Collection = {
  noun: "sample",
  columns: ["Timestamp, newest first", "Time", "Value"],
  inputs: ["Timestamp in ms, or empty for now", "Number"],
  async read({ db, key }, count, from = "+") {
    const samples = asList(await ask({ db }, "TS.REVRANGE", key, "-", from, "COUNT", String(count + 1))).map(asWords);
    return paged(
      samples.map(([atMs, value]) => [atMs, dateTime(Number(atMs)), value]),
      count,
    );
  },
  // The series' own policy might overwrite a sample.
  add: ({ key }, [atMs, value]) => ({ writes: [["TS.ADD", key, atMs || "*", value, "ON_DUPLICATE", "BLOCK"]] }),
  remove: ({ key }, [atMs]) => ({ writes: [["TS.DEL", key, atMs, atMs]] }),
};

const isElementShown = (key: Bytes, [name, attributes]: Bytes[]): Check[] => [
  unchanged(["VISMEMBER", key, name], "1", "0"),
  { ...unchanged(["VGETATTR", key, name], attributes, ""), expected: attributes || null },
];

export const VECTORS: Collection = {
  noun: "element",
  columns: ["Element", "Attributes"],
  inputs: ["Attributes"],
  async read({ db, key }, count, from) {
    const start = from === undefined ? "-" : `[${from}`;
    const names = asWords(await ask({ db }, "VRANGE", key, start, "+", String(count + 1)));
    const attributes = await send({ db }, ...names.map((name) => ["VGETATTR", key, name]));
    return paged(
      names.map((name, i) => [name, asBytes(attributes[i])]),
      count,
    );
  },
  replace: ({ key }, row, [attributes]) => ({
    checks: isElementShown(key, row),
    writes: [["VSETATTR", key, row[0], attributes]],
  }),
  remove: ({ key }, row) => ({ checks: isElementShown(key, row), writes: [["VREM", key, row[0]]] }),
};
