import { ExpiryMode } from "../../../../src/keyspace/keyspace.ts";
import { StagedData } from "../../../../src/persistence/load/staged-data.ts";
import { type KeyRecord, RdbReader } from "../../../../src/persistence/rdb/reader.ts";
import { ManualEngine } from "../../../support/manual-engine.ts";
import { FrameParser, toValue } from "../../../support/resp.ts";

export interface RecordedKey {
  db: number;
  key: string;
  deadlineMs: number;
  kind: string;
  items: unknown[];
  stream?: {
    counters: unknown[];
    groups: { name: string; lastId: string; pending: unknown[]; consumers: unknown[] }[];
  };
}

/** Notes the keys in the order of the file. */
class Listing extends StagedData {
  readonly listed = new Map<string, { db: number; key: string; deadlineMs: number }>();
  readonly sources: string[] = [];
  private db = 0;

  override library(source: string) {
    this.sources.push(source);
    super.library(source);
  }

  override database(index: number) {
    this.db = index;
    super.database(index);
  }

  override key(record: KeyRecord) {
    const key = String(record.key);
    this.listed.set(`${this.db}/${key}`, { db: this.db, key, deadlineMs: Math.max(Number(record.deadlineMs), 0) });
    super.key(record);
  }
}

const pairsOf = (flat) => flat.flatMap((item, index) => (index % 2 === 0 ? [[item, flat[index + 1]]] : []));
const fieldsOf = (flat) => Object.fromEntries(pairsOf(flat));

function streamOf(info) {
  const groups = info.groups.map(fieldsOf).map((group) => ({
    name: group.name,
    lastId: group["last-delivered-id"],
    pending: group.pending.map(([id, , deliveredMs, count]) => [id, deliveredMs, count]),
    consumers: group.consumers
      .map(fieldsOf)
      .map((each) => [each.name, each["seen-time"], each["active-time"], each.pending.map(([id]) => id)]),
  }));
  const counters = [info["last-generated-id"], info["max-deleted-entry-id"], String(info["entries-added"])];
  return { items: info.entries, stream: { counters, groups } };
}

function contentsOf(call, key: string, kind: string) {
  if (kind === "string") return { items: [call("GET", key)] };
  if (kind === "list") return { items: call("LRANGE", key, 0, -1) };
  if (kind === "set") return { items: call("SMEMBERS", key).sort() };
  if (kind === "stream") return streamOf(fieldsOf(call("XINFO", "STREAM", key, "FULL", "COUNT", 0)));
  if (kind === "zset") {
    const scored = pairsOf(call("ZRANGE", key, 0, -1, "WITHSCORES"));
    return { items: scored.map(([member, score]) => [member, Number(score.replace("inf", "Infinity"))]) };
  }
  if (kind !== "hash") return { items: [call("DUMP", key)] };
  const fields = pairsOf(call("HGETALL", key)).sort(([a], [b]) => (a < b ? -1 : 1));
  const deadlines = call("HPEXPIRETIME", key, "FIELDS", fields.length, ...fields.map(([field]) => field));
  return { items: fields.map(([field, value], index) => [field, value, Math.max(deadlines[index], 0)]) };
}

/** Loads a dump into an engine in which nothing expires. Sets and hashes come sorted. */
export function readRdb(file: Buffer, chunkBytes = file.length) {
  const server = new ManualEngine();
  server.nowMs = 0;
  server.engine.keyspace.expiryMode = ExpiryMode.ignore;
  const listing = new Listing(server.engine);
  const reader = new RdbReader(listing);
  for (let at = 0; at < file.length; at += chunkBytes) reader.push(file.subarray(at, at + chunkBytes));
  reader.end();
  listing.install();
  const call = (...words) => toValue(new FrameParser().push(server.raw(...words))[0]);
  return {
    auxFields: listing.auxFields,
    libraries: listing.sources,
    get keys(): RecordedKey[] {
      return [...listing.listed.values()].flatMap((listed) => {
        call("SELECT", listed.db);
        const kind = call("TYPE", listed.key) as string;
        return kind === "none" ? [] : [{ ...listed, kind, ...contentsOf(call, listed.key, kind) }];
      });
    },
  };
}
