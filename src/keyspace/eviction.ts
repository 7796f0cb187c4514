/*
 * Chooses keys to evict. Each database has a hand that goes round its table, as SCAN does, and
 * offers a few keys to a pool for each eviction. Unlike random samples, a hand sees every key once
 * in a round, and reads neighbouring slots.
 */
import { offsetOf, type Ref } from "../memory/heap.ts";
import type { Database } from "./database.ts";
import type { Entry } from "./entry.ts";
import { type Candidate, EvictionPool } from "./eviction-pool.ts";
import type { Keyspace } from "./keyspace.ts";

export const EVICTION_POLICIES = [
  "volatile-lru",
  "volatile-lfu",
  "volatile-random",
  "volatile-ttl",
  "volatile-lrm",
  "allkeys-lru",
  "allkeys-lfu",
  "allkeys-random",
  "allkeys-lrm",
  "noeviction",
] as const;
export type EvictionPolicy = (typeof EVICTION_POLICIES)[number];

/** When fewer than one key in this many has a deadline, the hand skips to the groups that hold some. */
const RARE_DEADLINE_RATIO = 16;
/** One step gives up on filling its sample after this many moves of the hand. */
const MAX_MOVES = 16;
/** The samples of several evictions are taken together, so that their cache misses overlap. */
const BATCH_KEYS = 40;

export class Eviction {
  evictedKeys = 0;
  sampleCount = 1;
  private policy: EvictionPolicy = "noeviction";
  private isVolatileOnly = false;
  private order = "";
  private readonly pool = new EvictionPool();
  /** A cursor for each database. */
  private readonly hands: Float64Array;
  /** The keys that past evictions have yet to sample. */
  private owedSamples = 0;
  /** Only keeps the loads that warm the cache alive. */
  warmth = 0;
  /** The state of `moveHand`. */
  private db: Database;
  private wanted = 0;

  constructor(private readonly keyspace: Keyspace) {
    this.hands = new Float64Array(keyspace.databases.length);
    this.db = keyspace.databases[0];
  }

  setPolicy(policy: EvictionPolicy): void {
    this.policy = policy;
    this.isVolatileOnly = policy.startsWith("volatile");
    this.order = ["lru", "lrm", "lfu", "ttl"].find((order) => policy.endsWith(order)) ?? "random";
    const { access } = this.keyspace;
    access.isByFrequency = this.order === "lfu";
    access.isByModification = this.order === "lrm";
    access.isEvictedBy = access.isByFrequency || access.isByModification || this.order === "lru";
    this.keyspace.setObserving(access.modifications, access.isByModification);
    access.advance(this.keyspace.nowMs);
    this.pool.clear();
  }

  /** Evicts at most one key, in bounded time. Returns false when the policy leaves none to evict. */
  step(): boolean {
    if (this.policy === "noeviction") return false;
    this.owedSamples += this.sampleCount;
    if (this.owedSamples < BATCH_KEYS && this.evictBest()) return true;
    const wanted = Math.max(this.owedSamples, BATCH_KEYS);
    this.owedSamples = 0;
    let hasCandidates = false;
    for (const db of this.keyspace.databases) {
      const count = this.isVolatileOnly ? db.store.deadlineCount : db.store.size;
      if (count <= (this.keyspace.hiddenKeys?.size ?? 0)) continue;
      hasCandidates = true;
      this.sample(db, Math.min(wanted, count));
    }
    this.evictBest();
    return hasCandidates;
  }

  private evictBest(): boolean {
    for (let best = this.pool.takeBest(); best !== undefined; best = this.pool.takeBest()) {
      if (this.evict(best)) return true;
    }
    return false;
  }

  private sample(db: Database, count: number): void {
    const { hands } = this;
    this.db = db;
    this.wanted = count;
    for (let moves = MAX_MOVES; moves > 0 && this.wanted > 0; moves--) {
      hands[db.index] = this.moveHand(hands[db.index]);
    }
  }

  private moveHand(from: number): number {
    const { db, isVolatileOnly, keyspace } = this;
    const found: Ref[] = [];
    const { size, deadlineCount, heap, table, deadlines } = db.store;
    const skips = isVolatileOnly && deadlineCount * RARE_DEADLINE_RATIO < size;
    const count = isVolatileOnly ? Math.ceil((this.wanted * size) / deadlineCount) : this.wanted;
    const next = skips ? deadlines.takeNext(from, found) : table.scan(from, count, found);
    const { depth } = keyspace.entries;
    let warmth = 0;
    for (const ref of found) warmth |= heap.blockOf(ref).bytes[offsetOf(ref)];
    this.warmth = warmth;
    for (const ref of found) {
      const entry = db.visit(ref);
      if (!isVolatileOnly || entry.hasDeadline) {
        if (skips) deadlines.note(table.positionOf(entry.key), entry.deadlineMs);
        const rank = this.rankOf(entry);
        if (this.pool.wants(rank) && !keyspace.hiddenKeys?.has(entry.key))
          this.pool.add(rank, db.index, table.positionOf(entry.key), ref);
        this.wanted--;
      }
      keyspace.entries.settle(depth, undefined);
    }
    return next;
  }

  /** It does not rise with time alone, so ranks taken at different times compare. */
  private rankOf(entry: Entry): number {
    const { access, nowMs, memory } = this.keyspace;
    if (this.order === "lru" || this.order === "lrm") return Math.floor(nowMs / 1000) - access.idleSeconds(entry);
    if (this.order === "lfu") return access.frequency(entry);
    return this.order === "ttl" ? entry.deadlineMs : memory.random.fraction();
  }

  /** Spares a key that has been used, or has lost its deadline, since it was seen. */
  private evict({ rank, dbIndex, position, ref }: Candidate): boolean {
    const { databases, entries } = this.keyspace;
    const db = databases[dbIndex];
    if (!db.store.table.holds(position, ref)) return false;
    const { depth } = entries;
    const entry = db.visit(ref);
    const isStillDue =
      (entry.hasDeadline || !this.isVolatileOnly) && (this.order === "random" || this.rankOf(entry) <= rank);
    if (isStillDue) {
      db.discard(entry, "evicted");
      this.evictedKeys++;
    }
    entries.settle(depth, undefined);
    return isStillDue;
  }
}
