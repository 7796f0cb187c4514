import type { Engine } from "../../engine/engine.ts";
import type { Catalog, LoadedState } from "../../engine/feature.ts";
import { Entry } from "../../keyspace/entry.ts";
import { Store } from "../../keyspace/store.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { DamageError } from "../../rdb/damage.ts";
import { CACHE_AUX } from "../../rdb/format.ts";
import type { Config } from "../../settings/config.ts";
import { ValueTarget, type Workspace } from "../../types/codec.ts";
import type { ValueType, View } from "../../types/value.ts";
import { replaceLibraries } from "../rdb/libraries.ts";
import { type KeyRecord, type RdbSink, UNKNOWN } from "../rdb/reader.ts";
import type { AuxFields } from "../snapshot/snapshotter.ts";
import { addKey, KeyBatch } from "./key-batch.ts";

const MAX_AUX_FIELDS = 1024;

/** Gives the engine other keys, and the features the states that go with them. Returns the stores that it had. */
export function replaceData(
  engine: Engine,
  stores: readonly Store[],
  states: readonly LoadedState[],
  cachePieces?: ReadonlyMap<string, Buffer[]>,
): Store[] {
  const { savedStates } = engine.catalog;
  for (const state of savedStates) state.clear(engine);
  const previous = engine.keyspace.databases.map((db) => db.replaceStore(stores[db.index]));
  for (const install of states) install(engine);
  for (const { name, cache } of savedStates) cache?.install(engine, cachePieces?.get(name) ?? []);
  return previous;
}

/** A dump loaded into stores of its own, which nobody sees until `install`. Keys past their deadlines are kept. */
export class StagedData extends ValueTarget implements RdbSink {
  readonly auxFields: AuxFields = Object.create(null);
  /** Has it drop the keys that it has so far, for a dump that is only being checked. */
  forgetsAtNextKey = false;
  hasForgotten = false;
  private readonly libraries: string[] = [];
  private readonly states: LoadedState[] = [];
  /** By the name of their state. */
  private readonly cachePieces = new Map<string, Buffer[]>();
  readonly workspace: Workspace;
  readonly catalog: Catalog;
  readonly config: Config;
  private stores: Store[];
  private store: Store;
  private readonly entry: Entry;
  private readonly batch: KeyBatch;
  private record = undefined as unknown as KeyRecord;
  private isValueOpen = false;
  private auxCount = 0;

  constructor(private readonly engine: Engine) {
    super();
    this.catalog = engine.catalog;
    this.config = engine.config;
    this.stores = engine.keyspace.databases.map(({ store }) => new Store(engine.memory, store.isSharded));
    this.store = this.stores[0];
    this.entry = new Entry(engine.keyspace);
    this.workspace = this.batch = new KeyBatch(this.entry, this.store);
  }

  /** Replaces all the engine's data, function libraries and features' state. If it throws, nothing has changed. */
  install(): void {
    for (const store of this.swapIn()) store.release();
  }

  /** Leaves the engine with no keys. If it throws, as for a library that `install` would refuse, nothing has changed. */
  clearEngine(): void {
    replaceLibraries(this.engine, this.libraries);
    new StagedData(this.engine).install();
  }

  /** Like `install`, but returns the old stores for the caller to release. */
  swapIn(): Store[] {
    if (this.stores.length === 0) throw new Error("The dump has been discarded");
    replaceLibraries(this.engine, this.libraries);
    const previous = replaceData(this.engine, this.stores.splice(0), this.states, this.cachePieces);
    this.cachePieces.clear();
    return previous;
  }

  discard(): void {
    for (const store of this.stores) store.release();
    this.stores = [];
  }

  aux(name: string, value: string): void {
    if (name.startsWith(CACHE_AUX)) return this.keepCachePiece(name.slice(CACHE_AUX.length), value);
    // Redis 4 to 6 kept a replica's cached scripts here, one field each.
    if (name !== "lua" && this.auxCount++ < MAX_AUX_FIELDS) this.auxFields[name] = value;
  }

  library(source: string): void {
    this.libraries.push(source);
  }

  state(loaded: LoadedState): void {
    this.states.push(loaded);
  }

  database(index: number): void {
    const count = this.stores.length;
    if (index >= count) throw new DamageError(`database ${index}, but this server has ${count} (see 'databases'),`);
    this.store = this.stores[index];
    this.batch.switchTo(this.store);
  }

  key(record: KeyRecord): void {
    this.record = record;
    if (this.forgetsAtNextKey) this.forgetKeys();
  }

  /** Compaction may have moved the entry. */
  resume(): void {
    const { entry } = this;
    if (this.isValueOpen) entry.load(entry.store.table.find(entry.key));
  }

  complete(): void {
    this.batch.flush();
  }

  override put(type: ValueType, packed: Bytes, variant: boolean): void {
    const { key, deadlineMs, idleSeconds, frequency } = this.record;
    const isPlain = packed.length > 0 && idleSeconds === UNKNOWN && frequency === UNKNOWN;
    if (!isPlain || !this.batch.add(key, type, packed, variant, deadlineMs)) super.put(type, packed, variant);
  }

  close(): void {
    const { entry, record } = this;
    this.isValueOpen = false;
    this.engine.keyspace.access.restore(entry, record.idleSeconds, record.frequency);
    // Old versions of Redis could save an empty collection.
    if (entry.isEmpty) entry.erase();
  }

  open<V extends View>(type: ValueType<V>, length: number): V {
    const { key, deadlineMs } = this.record;
    this.isValueOpen = true;
    return addKey(this.entry, this.store, key, type, length, deadlineMs).as(type);
  }

  private forgetKeys(): void {
    const { stores, batch } = this;
    const dbIndex = stores.indexOf(this.store);
    batch.flush();
    for (const [index, store] of stores.entries()) {
      if (store.size === 0) continue;
      stores[index] = new Store(store.memory, store.isSharded);
      store.release();
    }
    this.database(dbIndex);
    this.forgetsAtNextKey = false;
    this.hasForgotten = true;
  }

  private keepCachePiece(stateName: string, piece: string): void {
    const pieces = this.cachePieces.get(stateName) ?? [];
    pieces.push(Buffer.from(piece, "latin1"));
    this.cachePieces.set(stateName, pieces);
  }
}
