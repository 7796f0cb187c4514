import type { Bytes } from "../memory/bytes.ts";
import type { Int64 } from "../memory/integers.ts";
import type { Memory } from "../memory/memory.ts";
import type { ValueType } from "../types/value.ts";
import { AccessClock } from "./access-clock.ts";
import { Database } from "./database.ts";
import type { Entry } from "./entry.ts";
import { EntryStack } from "./entry-stack.ts";
import type { KeyspaceObserver } from "./observer.ts";
import { Propagation } from "./propagation.ts";

/** What a look-up does with a key that is past its deadline. */
export enum ExpiryMode {
  delete,
  /** Treats it as missing but keeps it, as a replica does for its clients. */
  hide,
  /** Treats it as live, as replaying an AOF or a primary's stream must. */
  ignore,
}

/** Keys that a cluster node holds but does not serve. They are not listed, expired or evicted. */
export interface HiddenKeys {
  readonly size: number;
  has(key: Bytes): boolean;
}

/** All the databases of one engine, and what they share. */
export class Keyspace {
  readonly databases: Database[];
  readonly drafts: Database;
  readonly entries = new EntryStack(this);
  readonly propagation = new Propagation();
  readonly access: AccessClock;
  observers: readonly KeyspaceObserver[] = [];
  expiryMode = ExpiryMode.delete;
  hiddenKeys: HiddenKeys | undefined = undefined;
  /** While clients are paused, nothing is expired or evicted. */
  isPaused = false;
  /** Cleared by DEBUG SET-ACTIVE-EXPIRE. */
  expiresActively = true;
  /** The time, which stands still during a command, a transaction or a script. */
  nowMs = Number.NaN;
  /** Counts the changes that commands have made. */
  changes = 0;
  /** False during a write command, whose look-ups are not cache hits or misses. */
  countsHits = true;
  hits = 0;
  misses = 0;
  expiredKeys = 0;
  expiredFields = 0;
  /** Those of them that the sweep found, and no command. */
  sweptKeys = 0;
  sweptFields = 0;

  constructor(
    readonly memory: Memory,
    databaseCount: number,
    readonly isSharded: boolean,
  ) {
    this.access = new AccessClock(memory.random);
    this.databases = Array.from({ length: databaseCount }, (_, index) => new Database(this, index, isSharded));
    this.drafts = new Database(this, -1, false);
  }

  /** Whether what is past its deadline may be deleted now. */
  get deletesExpired(): boolean {
    return this.expiryMode === ExpiryMode.delete && !this.isPaused;
  }

  get ignoresDeadlines(): boolean {
    return this.expiryMode === ExpiryMode.ignore;
  }

  get expiredBeforeMs(): number {
    return this.ignoresDeadlines ? -Infinity : this.nowMs;
  }

  setTime(nowMs: number): void {
    this.nowMs = nowMs;
    this.access.advance(nowMs);
  }

  /** Whether a deadline that a command gives should delete at once. A replica waits for its primary's DEL instead. */
  hasPassed(deadlineMs: Int64): boolean {
    return deadlineMs <= this.nowMs && this.expiryMode === ExpiryMode.delete;
  }

  setObserving(observer: KeyspaceObserver, isObserving: boolean): void {
    if (this.observers.includes(observer) === isObserving) return;
    this.observers = isObserving ? [...this.observers, observer] : this.observers.filter((each) => each !== observer);
  }

  /** Tells the observers that an entry has changed. */
  report(db: Database, entry: Entry, event: string | undefined): void {
    const { observers } = this;
    for (let index = 0; index < observers.length; index++) observers[index].keyChanged?.(db, entry.key);
    if (event !== undefined) this.emit(db, entry.key, event, entry.type);
  }

  /** Tells the observers what a key holds now that a change of it is complete. */
  settled(db: Database, entry: Entry, isGone: boolean): void {
    const { observers } = this;
    for (let index = 0; index < observers.length; index++) {
      observers[index].keySettled?.(db, entry.key, isGone ? undefined : entry);
    }
  }

  emit(db: Database, key: Bytes, event: string, type: ValueType): void {
    const { observers } = this;
    for (let index = 0; index < observers.length; index++) observers[index].keyEvent?.(db, key, event, type);
  }
}
