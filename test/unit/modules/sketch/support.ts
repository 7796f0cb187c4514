import { Bytes } from "../../../../src/memory/bytes.ts";
import { writeFooter } from "../../../../src/persistence/rdb/payload.ts";
import { RdbOutput } from "../../../../src/rdb/output.ts";
import { range } from "../../../support/recording-engine.ts";

const BATCH = 1000;
const FOOTER_BYTES = 10;

/** Sends the words in batches after `head`, and joins the replies. A batch holds whole pairs. */
export function inBatches(server, head, words) {
  const batches = range(Math.ceil(words.length / BATCH), (index) => words.slice(index * BATCH, (index + 1) * BATCH));
  return batches.flatMap((batch) => server.call(...head, ...batch));
}

/** Items whose frequencies fall as 1/rank, and how often each is among them. */
export function zipfStream(random, length, distinct) {
  const items = range(length, () => `item:${Math.floor(distinct ** random.float())}`);
  const counts = new Map();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return { items, counts };
}

export const bodyOf = (payload) => payload.slice(0, -FOOTER_BYTES);

/** A payload for RESTORE, with the right checksum. */
export function payloadOf(body) {
  const rdb = new RdbOutput();
  rdb.append(Bytes.from(body).block, 0, body.length);
  writeFooter(rdb, 10);
  return rdb.block.bytes.toString("latin1", 0, rdb.length);
}

/** For each type, commands that make a key of about that many kilobytes, change it and read it. */
export const KINDS = {
  "MBbloom--": {
    create: (key, size) => ["BF.RESERVE", key, 0.01, Math.ceil(size * 700)],
    change: (key, numbers) => ["BF.MADD", key, ...numbers],
    read: (key) => ["BF.MEXISTS", key, ...range(50, String)],
  },
  MBbloomCF: {
    create: (key, size) => ["CF.RESERVE", key, Math.ceil(size * 1000), "EXPANSION", 2],
    change: (key, numbers) => ["CF.INSERT", key, "ITEMS", ...numbers],
    read: (key) => ["CF.MEXISTS", key, ...range(50, String)],
  },
  "CMSk-TYPE": {
    create: (key, size) => ["CMS.INITBYDIM", key, Math.ceil(size * 80), 3],
    change: (key, numbers) => ["CMS.INCRBY", key, ...numbers.flatMap((number) => [number, 2])],
    read: (key) => ["CMS.QUERY", key, ...range(50, String)],
  },
  "TopK-TYPE": {
    create: (key, size) => ["TOPK.RESERVE", key, 3 + Math.ceil(size), Math.ceil(size * 40), 3, 0.9],
    change: (key, numbers) => ["TOPK.ADD", key, ...numbers],
    read: (key) => ["TOPK.LIST", key, "WITHCOUNT"],
  },
  "TDIS-TYPE": {
    create: (key, size) => ["TDIGEST.CREATE", key, "COMPRESSION", Math.ceil(size * 100)],
    change: (key, numbers) => ["TDIGEST.ADD", key, ...numbers],
    read: (key) => ["TDIGEST.QUANTILE", key, 0, 0.1, 0.5, 0.99, 1],
  },
};
