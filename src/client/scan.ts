import { type Command, type Connection, refusal } from "./connection.ts";
import { bytesOf, itemsOf, type Reply } from "./reply.ts";
import type { Bytes } from "./text.ts";

export const SCAN_START = "0";
export const SCAN_COUNT = 1000;

export interface KeyPage {
  /** `SCAN_START` again once the scan is complete. */
  cursor: string;
  keys: Bytes[];
}

export interface SizedKey {
  key: Bytes;
  type: string;
  size: number;
}

export const LENGTH_OF_TYPE = new Map([
  ["string", { command: "STRLEN", unit: "bytes" }],
  ["list", { command: "LLEN", unit: "items" }],
  ["hash", { command: "HLEN", unit: "fields" }],
  ["set", { command: "SCARD", unit: "members" }],
  ["zset", { command: "ZCARD", unit: "members" }],
  ["stream", { command: "XLEN", unit: "entries" }],
]);

export async function scanOnce(
  connection: Connection,
  cursor: string,
  pattern: Bytes,
  count: number,
): Promise<KeyPage> {
  const [next, keys] = itemsOf(await connection.call("SCAN", cursor, "MATCH", pattern, "COUNT", String(count)));
  return { cursor: bytesOf(next), keys: itemsOf(keys).map(bytesOf) };
}

/** Scans until about `wanted` keys match, the keys run out or the time does, so that it is quick at any size. */
export async function scanBriefly(
  connection: Connection,
  from: string,
  pattern: Bytes,
  wanted: number,
): Promise<KeyPage> {
  const deadlineMs = performance.now() + 250;
  const keys: Bytes[] = [];
  let cursor = from;
  do {
    const page = await scanOnce(connection, cursor, pattern, SCAN_COUNT);
    cursor = page.cursor;
    keys.push(...page.keys);
  } while (cursor !== SCAN_START && keys.length < wanted && performance.now() < deadlineMs);
  return { cursor, keys };
}

export type Batcher = Pick<Connection, "batch">;

/** A key that changed type or slot since the scan is passed over. Any other error would repeat for every key. */
async function askAboutKeys(connection: Batcher, commands: Command[]): Promise<Reply[]> {
  return (await connection.batch(commands)).map((reply) => {
    if (!(reply instanceof Error)) return reply;
    if (/^(WRONGTYPE|MOVED|ASK) /.test(reply.message)) return null;
    throw refusal(reply);
  });
}

/** The command that measures a key, or none if its size is not wanted or not known. */
export type Measure = (key: Bytes, type: string) => Command | undefined;

export const byLength: Measure = (key, type) => {
  const length = LENGTH_OF_TYPE.get(type);
  return length && [length.command, key];
};

export const byMemory =
  (samples?: number): Measure =>
  (key) => ["MEMORY", "USAGE", key, ...(samples === undefined ? [] : ["SAMPLES", String(samples)])];

/** Finds the types and sizes of keys in two round trips, leaving out the keys that are gone. */
export async function measureKeys(connection: Batcher, keys: Bytes[], measure: Measure): Promise<SizedKey[]> {
  const typeCommands = keys.map((key) => ["TYPE", key]);
  const types = await askAboutKeys(connection, typeCommands);
  const found = keys.map((key, i) => ({ key, type: String(types[i] ?? "none"), size: 0 }));
  const present = found.filter(({ type }) => type !== "none");
  const commands: Command[] = [];
  const measured = present.filter(({ key, type }) => {
    const command = measure(key, type);
    return command && commands.push(command);
  });
  const sizes = await askAboutKeys(connection, commands);
  for (const [i, entry] of measured.entries()) entry.size = Number(sizes[i]);
  return present;
}
