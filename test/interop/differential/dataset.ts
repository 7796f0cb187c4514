// Reads a server's whole data set through ordinary commands, so that any two servers can be compared.
import { isDeepStrictEqual } from "node:util";
import { quote } from "../../support/cases.ts";
import type { Client } from "../../support/client.ts";
import { isError, toValue, type Value } from "../../support/resp.ts";
import { roundedBloomHeader } from "./normalisers.ts";

interface Contents {
  value: Value;
  /** Of a hash's fields, in order. */
  fieldDeadlinesMs?: number[];
}

export interface Entry extends Contents {
  db: number;
  key: string;
  type: string;
  deadlineMs: number;
}

/** By database and key. */
export type Dataset = Map<string, Entry>;

const pairsOf = (flat: Value): string[][] =>
  (flat as string[]).flatMap((item, index, all) => (index % 2 === 0 ? [[item, all[index + 1]]] : []));

const fieldsOf = (flat: Value, ...names: string[]): string[][] =>
  pairsOf(flat).filter(([name]) => names.includes(name));

async function readHash(client: Client, key: string): Promise<Contents> {
  const pairs = pairsOf(await client.call("HGETALL", key)).sort(([a], [b]) => (a < b ? -1 : 1));
  const fields = pairs.map(([field]) => field);
  const [reply] = await client.pipeline([["HPEXPIRETIME", key, "FIELDS", fields.length].concat(fields)]);
  if (isError(reply) && !reply.raw.startsWith("-ERR unknown command")) throw toValue(reply);
  // A server without the command has no field deadlines.
  const deadlines = isError(reply) ? fields.map(() => -1) : (toValue(reply) as number[]);
  return { value: pairs, fieldDeadlinesMs: deadlines.map(Number) };
}

/** Leaves out idle times and the sizes of internal structures. */
async function readStream(client: Client, key: string): Promise<Contents> {
  const info = await client.call("XINFO", "STREAM", key);
  const value = [
    await client.call("XRANGE", key, "-", "+"),
    fieldsOf(info, "length", "last-generated-id", "max-deleted-entry-id", "entries-added"),
  ];
  for (const group of (await client.call("XINFO", "GROUPS", key)) as Value[]) {
    const [[, name]] = fieldsOf(group, "name");
    const consumers = (await client.call("XINFO", "CONSUMERS", key, name)) as Value[];
    const pending = (await client.call("XPENDING", key, name, "-", "+", 2 ** 31 - 1)) as Value[][];
    value.push([
      fieldsOf(group, "name", "last-delivered-id"),
      consumers.map((consumer) => fieldsOf(consumer, "name", "pending")),
      pending.map(([id, consumer, , deliveries]) => [id, consumer, deliveries]),
    ]);
  }
  return { value };
}

async function readChunks(client: Client, command: string, key: string): Promise<Contents> {
  const chunks: Value[] = [];
  let iterator = 0;
  do {
    const [next, chunk] = (await client.call(command, key, iterator)) as [number, string];
    chunks.push([next, command === "BF.SCANDUMP" && iterator === 0 ? roundedBloomHeader(chunk) : chunk]);
    iterator = next;
  } while (iterator !== 0);
  return { value: chunks };
}

/** The last digits of an estimate depend on the processor. */
async function readDigest(client: Client, key: string): Promise<Contents> {
  const quantiles = (await client.call("TDIGEST.QUANTILE", key, 0, 0.01, 0.3, 0.5, 0.9, 1)) as string[];
  const figures = fieldsOf(await client.call("TDIGEST.INFO", key), "Compression", "Observations");
  return { value: [figures, quantiles.map((text) => Number(text).toPrecision(8))] };
}

async function readContents(client: Client, key: string, type: string): Promise<Contents> {
  switch (type) {
    case "string":
      return { value: await client.call("GET", key) };
    case "list":
      return { value: await client.call("LRANGE", key, 0, -1) };
    case "set":
      return { value: ((await client.call("SMEMBERS", key)) as string[]).sort() };
    case "zset": {
      const pairs = pairsOf(await client.call("ZRANGE", key, 0, -1, "WITHSCORES"));
      // Adding 0 turns -0 into 0: Redis keeps the sign only in its large encoding.
      return { value: pairs.map(([member, score]) => [member, Number(score.replace("inf", "Infinity")) + 0]) };
    }
    case "hash":
      return readHash(client, key);
    case "stream":
      return readStream(client, key);
    case "array":
      return { value: [await client.call("ARSCAN", key, 0, "18446744073709551614"), await client.call("ARNEXT", key)] };
    case "MBbloom--":
      return readChunks(client, "BF.SCANDUMP", key);
    case "MBbloomCF":
      return readChunks(client, "CF.SCANDUMP", key);
    case "CMSk-TYPE": {
      const items = Array.from({ length: 300 }, (_, index) => `item ${index}`);
      return { value: [await client.call("CMS.INFO", key), await client.call("CMS.QUERY", key, ...items)] };
    }
    case "TopK-TYPE":
      return { value: [await client.call("TOPK.INFO", key), await client.call("TOPK.LIST", key, "WITHCOUNT")] };
    case "TSDB-TYPE": {
      const shown = "totalSamples retentionTime chunkCount chunkType duplicatePolicy labels sourceKey rules";
      const info = fieldsOf(await client.call("TS.INFO", key), ...shown.split(" "));
      return { value: [info, await client.call("TS.RANGE", key, "-", "+")] };
    }
    case "ReJSON-RL":
      return { value: await client.call("JSON.GET", key) };
    case "vectorset": {
      const elements = (await client.call("VRANGE", key, "-", "+")) as string[];
      const read = (element: string) => ["VEMB", "VGETATTR"].map((name) => client.call(name, key, element));
      return { value: [elements, await Promise.all(elements.flatMap(read))] };
    }
    case "TDIS-TYPE":
      return readDigest(client, key);
    default:
      return { value: await client.call("DUMP", key) };
  }
}

const KEYS_AT_ONCE = 200;

/** Takes a RESP2 connection, and leaves it on database 0. A cluster node has `databaseCount` 1. */
export async function dumpDataset(client: Client, databaseCount = 16): Promise<Dataset> {
  const dataset: Dataset = new Map();
  for (let db = databaseCount - 1; db >= 0; db--) {
    await client.call("SELECT", db);
    const readKey = async (key: string): Promise<void> => {
      const type = String(await client.call("TYPE", key));
      const deadlineMs = Number(await client.call("PEXPIRETIME", key));
      dataset.set(`${db} ${key}`, { db, key, type, deadlineMs, ...(await readContents(client, key, type)) });
    };
    const keys = (await client.call("KEYS", "*")) as string[];
    while (keys.length > 0) await Promise.all(keys.splice(-KEYS_AT_ONCE).map(readKey));
  }
  return dataset;
}

export interface Difference {
  key: string;
  description: string;
}

export const shorten = (text: string): string =>
  text.length > 400 ? `${text.slice(0, 400)}... (${text.length} characters)` : text;

/** Deadlines must be equal, unless each server ran the commands by its own clock: then give a tolerance. */
export function differences(actual: Dataset, expected: Dataset, toleranceMs = 0): Difference[] {
  const deadlinesOf = (entry: Entry): number[] => [entry.deadlineMs, ...(entry.fieldDeadlinesMs ?? [])];
  const agree = (a: Entry, b: Entry): boolean => {
    const others = deadlinesOf(b);
    return (
      isDeepStrictEqual([a.type, a.value], [b.type, b.value]) &&
      deadlinesOf(a).every((deadlineMs, index) => Math.abs(deadlineMs - others[index]) <= toleranceMs)
    );
  };
  const show = (entry?: Entry): string =>
    entry ? `${entry.type}, deadlines ${shorten(`${deadlinesOf(entry)}`)}, ${shorten(quote(entry.value))}` : "no key";
  return [...new Map([...actual, ...expected])].flatMap(([id, { db, key }]) => {
    const [a, b] = [actual.get(id), expected.get(id)];
    if (a && b && agree(a, b)) return [];
    return { key, description: `${quote(key)} in database ${db}\n  actual:   ${show(a)}\n  expected: ${show(b)}` };
  });
}

/** Throws unless both hold the same data. Each is a RESP2 connection or an earlier dump. */
export async function assertSameData(
  actual: Client | Dataset,
  expected: Client | Dataset,
  toleranceMs = 0,
): Promise<void> {
  const dump = async (source: Client | Dataset): Promise<Dataset> =>
    source instanceof Map ? source : dumpDataset(source);
  const found = differences(await dump(actual), await dump(expected), toleranceMs);
  const examples = found.slice(0, 5).map(({ description }) => description);
  if (found.length > 0) throw new Error(`${found.length} keys differ:\n${examples.join("\n")}`);
}
