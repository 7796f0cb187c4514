import type { Bytes } from "../../../../src/memory/bytes.ts";
import { RdbReader } from "../../../../src/persistence/rdb/reader.ts";
import type { KeyRecord, RdbSink, StreamSink } from "../../../../src/persistence/rdb/sink.ts";
import type { ModuleValue } from "../../../../src/rdb/module-format.ts";

export interface RecordedKey {
  db: number;
  key: string;
  deadlineMs: number;
  kind: string;
  items: unknown[];
  stream?: {
    counters: unknown[];
    groups: { name: string; lastId: string; pending: unknown[]; consumers: unknown[] }[];
    activeTimes?: string;
  };
}

/** Keeps what a reader delivers as plain data. */
export class RecordingSink implements RdbSink {
  readonly keys: RecordedKey[] = [];
  readonly auxFields: Record<string, string> = {};
  readonly libraries: string[] = [];
  current: RecordedKey = { db: 0, key: "", deadlineMs: 0, kind: "", items: [] };
  private db = 0;
  private record: KeyRecord | undefined;

  aux(name: string, value: string) {
    this.auxFields[name] = value;
  }
  library(source: string) {
    this.libraries.push(source);
  }
  database(index: number) {
    this.db = index;
  }
  databaseSize() {}
  resume() {}
  complete() {}
  key(record: KeyRecord) {
    this.record = record;
  }
  string(value: Bytes) {
    this.begin("string");
    this.current.items.push(String(value));
    this.end();
  }
  knowsModule(name: string) {
    return name === "MBbloom--";
  }
  module(value: ModuleValue) {
    this.begin("module");
    this.current.items.push(value);
    this.end();
  }
  begin(kind: string) {
    this.current = { db: this.db, key: "", deadlineMs: 0, kind, items: [] };
  }
  listItem(item: Bytes) {
    this.current.items.push(String(item));
  }
  setMember(member: Bytes) {
    this.current.items.push(String(member));
  }
  scoredMember(member: Bytes, score: number) {
    this.current.items.push([String(member), score]);
  }
  hashField(field: Bytes, value: Bytes, deadlineMs: number) {
    this.current.items.push([String(field), String(value), Math.max(deadlineMs, 0)]);
  }
  beginStream(): StreamSink {
    this.begin("stream");
    const stream: RecordedKey["stream"] = { counters: [], groups: [] };
    let ownedIds: string[] = [];
    this.current.stream = stream;
    return {
      entry: (id, items) => this.current.items.push([String(id), items.texts(0)]),
      counters: (...counters) => stream.counters.push(...counters.map(String)),
      group: (name, lastId) =>
        stream.groups.push({ name: String(name), lastId: String(lastId), pending: [], consumers: [] }),
      pendingEntry: (id, ...rest) => stream.groups.at(-1).pending.push([String(id), ...rest]),
      consumer(name, seenMs, activeMs) {
        ownedIds = [];
        stream.groups.at(-1).consumers.push([String(name), seenMs, activeMs, ownedIds]);
      },
      ownedEntry: (id) => ownedIds.push(String(id)),
      end: (activeTimes) => Object.assign(stream, { activeTimes }),
    };
  }
  end() {
    this.keys.push({
      ...this.current,
      key: String(this.record?.key),
      deadlineMs: Math.max(Number(this.record?.deadlineMs), 0),
    });
  }
}

export function readRdb(file: Buffer, chunkBytes = file.length) {
  const sink = new RecordingSink();
  const reader = new RdbReader(sink);
  for (let at = 0; at < file.length; at += chunkBytes) reader.push(file.subarray(at, at + chunkBytes));
  reader.end();
  return sink;
}
