import type { Call } from "../../../engine/call.ts";
import type { Engine } from "../../../engine/engine.ts";
import type { Tracer } from "../../../engine/gate.ts";
import type { Database } from "../../../keyspace/database.ts";
import type { Entry } from "../../../keyspace/entry.ts";
import type { KeyspaceObserver } from "../../../keyspace/observer.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { POSITION_COUNT } from "../../../structures/table.ts";
import type { Schema } from "../schema/schema.ts";
import { cleanIntervalSeconds, cleanThreshold } from "../settings.ts";
import { Dictionaries } from "../suggestions/dictionaries.ts";
import { NewShards } from "./new-shards.ts";
import { SearchIndex, WARMED_DOCS } from "./search-index.ts";

export const UNKNOWN_INDEX = new ReplyError("Unknown index name");
/** Redis's commands have several wordings for this. */
export const missingIndex = (name: string): ReplyError => new ReplyError(`${name}: no such index`);
export const noSuchIndex = (name: string): ReplyError => new ReplyError(`No such index ${name}`);
const NO_PERMISSION = new ReplyError("NOPERM User does not have the required permissions to query the index");

/** A database this small is indexed before FT.CREATE answers. */
const SCAN_AT_ONCE_KEYS = 256;
const SCAN_STEP_KEYS = 8;
/** Linking a vector can take a millisecond, so an index with vectors takes this many times fewer keys at a time. */
const VECTOR_COST = 8;
const SWEEP_STEP_POSTINGS = 8192;
/** The periodic sweep rewrites every list, so it waits until one document in this many is dead. */
const SWEEP_FROM_ONE_IN = 16;

/** An engine's indexes. It keeps them in step with database 0. */
export class Indexes implements KeyspaceObserver {
  readonly byName = new Map<string, SearchIndex>();
  /** The name of the index behind each alias. */
  readonly aliases = new Map<string, string>();
  readonly dictionaries: Dictionaries;
  private all: SearchIndex[] = [];
  /** Where each index that is being built has got to among the keys. */
  private readonly scanCursors = new Map<SearchIndex, number>();
  private readonly lastUsedMs = new Map<Schema, number>();
  private lastSweepMs: number;
  /** The write that is under way, if there is an index. */
  private writer: Call | undefined = undefined;
  private readonly tracer: Tracer = {
    before: (call) => {
      if (call.command.isWrite) this.writer = call;
    },
    after: () => {
      this.writer = undefined;
    },
  };

  constructor(private readonly engine: Engine) {
    this.dictionaries = new Dictionaries(engine.memory);
    this.lastSweepMs = engine.keyspace.nowMs;
    engine.keyspace.setObserving(this, true);
    engine.hooks.tick.add((nowMs) => this.tick(nowMs));
    const newShards = new NewShards(engine);
    engine.hooks.tick.add((nowMs) => newShards.tick(nowMs));
  }

  /** By name or alias. */
  find(name: string): SearchIndex | undefined {
    return (
      this.byName.get(name) ?? (this.aliases.has(name) ? this.byName.get(this.aliases.get(name) as string) : undefined)
    );
  }

  /** The index that a command names. Its user must be allowed to read every key that it may cover. */
  use(call: Call, name: string, unknown = missingIndex(name)): SearchIndex {
    const index = this.find(name);
    if (index === undefined) throw unknown;
    checkAccess(call, index.schema, "access");
    index.statistics.uses++;
    if (index.schema.idleMs !== undefined) this.lastUsedMs.set(index.schema, call.nowMs);
    return index;
  }

  /** As `use`, for a query: the index has every key, and none that has expired. */
  query(call: Call, name: string, unknown = noSuchIndex(name)): SearchIndex {
    const index = this.use(call, name, unknown);
    this.complete(index);
    return index;
  }

  get isBuilding(): boolean {
    return this.scanCursors.size > 0;
  }

  /** Indexes a few more keys for an index that is being built, and tells whether it was. */
  buildStep(name: string): boolean {
    const index = this.find(name);
    if (index === undefined || !this.scanCursors.has(index)) return false;
    this.scanStep(index);
    return true;
  }

  complete(index: SearchIndex): void {
    while (this.scanCursors.has(index)) this.scanStep(index);
    index.followExpiry();
  }

  add(schema: Schema, scans: boolean): SearchIndex {
    const index = new SearchIndex(this.engine, schema);
    this.byName.set(schema.name, index);
    this.listAll();
    for (const alias of schema.aliases) this.aliases.set(alias, schema.name);
    if (schema.idleMs !== undefined) this.lastUsedMs.set(schema, this.engine.keyspace.nowMs);
    if (scans) this.scan(index);
    return index;
  }

  /** Indexes the keys that exist, in the background unless they are few. */
  scan(index: SearchIndex): void {
    this.scanCursors.set(index, 0);
    if (this.db.store.size <= SCAN_AT_ONCE_KEYS / costOf(index)) this.complete(index);
    else this.engine.scheduler.run(this.work);
  }

  /** From 0 to 1, or undefined if the index is complete. */
  progressOf(index: SearchIndex): number | undefined {
    const cursor = this.scanCursors.get(index);
    return cursor === undefined ? undefined : cursor / POSITION_COUNT;
  }

  /** Drops an index, and propagates that. */
  drop(index: SearchIndex, deletesKeys: boolean): void {
    const { keyspace } = this.engine;
    const propagate = (...words: (string | Bytes)[]) =>
      keyspace.propagation.isActive && keyspace.propagation.effect(0, words);
    if (deletesKeys) this.complete(index);
    this.detach(index);
    try {
      if (deletesKeys) this.forEachKey(index, (key) => this.db.delete(key) && propagate("DEL", key));
    } finally {
      index.release();
    }
    propagate("_FT._DROPINDEXIFX", index.schema.name, "_FORCEKEEPDOCS");
    keyspace.changes++;
  }

  clear(): void {
    for (const index of this.all) this.forget(index);
  }

  keySettled(db: Database, key: Bytes, entry: Entry | undefined): void {
    if (db.index !== 0) return;
    const { all } = this;
    for (let at = 0; at < all.length; at++) {
      if (!all[at].covers(key)) continue;
      // However small the change, the whole document is indexed again.
      this.writer?.noteWork(Infinity);
      all[at].update(key, entry);
    }
  }

  flushing(db: Database): void {
    if (db.index !== 0) return;
    this.clear();
    this.dictionaries.clear();
  }

  storeReplaced(db: Database): void {
    if (db.index !== 0) return;
    for (const index of this.all) {
      this.forget(index);
      this.add(index.schema, true);
    }
  }

  private get db(): Database {
    return this.engine.keyspace.databases[0];
  }

  private listAll(): void {
    this.all = [...this.byName.values()];
    this.engine.dispatcher.setTracer(this.tracer, this.all.length > 0);
    if (this.all.length === 0) this.writer = undefined;
  }

  private forEachKey(index: SearchIndex, visit: (key: Bytes) => void): void {
    const { documents } = index;
    const key = new Bytes();
    for (let doc = 1; doc <= documents.lastDoc; ) {
      const batch: { doc: number }[] = [];
      for (; doc <= documents.lastDoc && batch.length < WARMED_DOCS; doc++)
        if (documents.isLive(doc)) batch.push({ doc });
      index.warm(batch, 0, true);
      for (const each of batch) visit(documents.keyOf(each.doc, key));
    }
  }

  private forget(index: SearchIndex): void {
    this.detach(index);
    index.release();
  }

  /** It no longer follows the keys. */
  private detach(index: SearchIndex): void {
    const { schema } = index;
    for (const alias of schema.aliases) this.aliases.delete(alias);
    this.byName.delete(schema.name);
    this.listAll();
    this.scanCursors.delete(index);
    this.lastUsedMs.delete(schema);
  }

  private scanStep(index: SearchIndex): void {
    const cursor = this.db.scan(this.scanCursors.get(index) ?? 0, SCAN_STEP_KEYS / costOf(index), (entry) => {
      if (index.covers(entry.key)) index.update(entry.key, entry);
    });
    if (cursor === 0) this.scanCursors.delete(index);
    else this.scanCursors.set(index, cursor);
  }

  private readonly work = (): boolean => {
    const [scanned] = this.scanCursors.keys();
    if (scanned !== undefined) this.scanStep(scanned);
    const swept = this.all.find((index) => index.isSweeping);
    swept?.sweep(SWEEP_STEP_POSTINGS);
    return scanned !== undefined || swept !== undefined;
  };

  private tick(nowMs: number): void {
    const { config, scheduler, keyspace } = this.engine;
    if (nowMs - this.lastSweepMs >= config.get(cleanIntervalSeconds) * 1000) {
      this.lastSweepMs = nowMs;
      for (const index of this.all) {
        const { deadCount, size } = index.documents;
        const isDue = deadCount > 0 && deadCount >= Math.max(config.get(cleanThreshold), size / SWEEP_FROM_ONE_IN);
        if (isDue && !index.isSweeping) index.renumber();
      }
    }
    if (this.all.some((index) => index.isSweeping)) scheduler.run(this.work);
    if (!keyspace.deletesExpired) return;
    for (const [{ name, idleMs = Infinity }, usedMs] of this.lastUsedMs) {
      if (nowMs - usedMs >= idleMs) this.drop(this.byName.get(name) as SearchIndex, true);
    }
  }
}

function costOf({ schema }: SearchIndex): number {
  return schema.fields.some(({ type }) => type.name === "VECTOR") ? VECTOR_COST : 1;
}

/** `flags` are those of a key spec. */
export function checkAccess({ client }: Call, schema: Schema, flags: "access" | "delete"): void {
  const { user } = client;
  if (user !== undefined && !schema.prefixes.every((prefix) => user.allowsPrefix(Bytes.from(prefix), flags)))
    throw NO_PERMISSION;
}
