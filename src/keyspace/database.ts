import { Bytes } from "../memory/bytes.ts";
import { NO_REF, type Ref } from "../memory/heap.ts";
import type { Int64 } from "../memory/integers.ts";
import type { Memory } from "../memory/memory.ts";
import { Str } from "../types/string.ts";
import type { LargeValue, ValueType, View } from "../types/value.ts";
import { type Entry, Pending } from "./entry.ts";
import type { Keyspace } from "./keyspace.ts";
import { LARGE_INDEX_BYTES, NO_DEADLINE } from "./layout.ts";
import { Audience } from "./propagation.ts";
import { Store } from "./store.ts";

/** On a replica every key may be past its deadline, and none can be deleted. */
const MAX_HIDDEN_PICKS = 100;

/** Drafts are named by how many keys are open. */
const draftKeys: Bytes[] = [];

/** The entry behind a view, for its key and deadline. */
export function entryOf(view: View): Entry {
  return view.cell as Entry;
}

/** What a command's handler may do with its database. The rest is the engine's. */
export type Keys = Pick<
  Database,
  | "index"
  | "size"
  | "memory"
  | "isSharded"
  | "deletesExpired"
  | "countKeysInSlot"
  | "keysInSlot"
  | "holdsLive"
  | "read"
  | "update"
  | "write"
  | "replace"
  | "replaceWithLarge"
  | "draft"
  | "moveIn"
  | "copyIn"
  | "find"
  | "use"
  | "edit"
  | "exists"
  | "peek"
  | "peekType"
  | "scan"
  | "random"
  | "delete"
  | "remove"
  | "announce"
  | "announceMove"
  | "changedQuietly"
  | "countChanges"
>;

/**
 * The one door to the data. What it opens stays valid until the command ends, and so must the
 * `key` passed in. Then each entry that reported a change is announced, and emptied ones are dropped.
 */
export class Database {
  store: Store;

  /** A negative index is the keyspace's drafts. */
  constructor(
    readonly keyspace: Keyspace,
    readonly index: number,
    isSharded: boolean,
  ) {
    this.store = new Store(keyspace.memory, isSharded);
  }

  /** It counts keys that are past their deadlines until they are deleted, as Redis does. */
  get size(): number {
    return this.store.size;
  }

  get memory(): Memory {
    return this.keyspace.memory;
  }

  get isSharded(): boolean {
    return this.store.isSharded;
  }

  get deletesExpired(): boolean {
    return this.keyspace.deletesExpired;
  }

  countKeysInSlot(slot: number): number {
    return this.store.countKeysInSlot(slot);
  }

  keysInSlot(slot: number, limit: number): Bytes[] {
    return this.store.keysInSlot(slot, limit);
  }

  /** For routing: whether the key is there and not past its deadline. Nothing is counted or deleted. */
  holdsLive(key: Bytes): boolean {
    const ref = this.store.table.find(key);
    return ref !== NO_REF && !this.keyspace.entries.peek().attach(this.store, ref, key).isExpired;
  }

  /** Opens a key of any type for reading. It does not count as a use of the key. */
  find(key: Bytes): Entry | undefined {
    const { keyspace } = this;
    const entry = this.lookUp(key);
    if (entry !== undefined) keyspace.entries.push();
    if (!keyspace.countsHits) return entry;
    if (entry !== undefined) keyspace.hits++;
    else {
      keyspace.misses++;
      keyspace.emit(this, key, "keymiss", Str);
    }
    return entry;
  }

  /** Opens a key of any type for reading. */
  use(key: Bytes): Entry | undefined {
    const entry = this.find(key);
    if (entry !== undefined) this.keyspace.access.touch(entry);
    return entry;
  }

  /** Opens a key of any type for a change. */
  edit(key: Bytes): Entry | undefined {
    const entry = this.use(key);
    entry?.preserve();
    return entry;
  }

  /** Opens a value for reading. Like the next two, it throws WRONGTYPE. */
  read<V extends View>(key: Bytes, type: ValueType<V>): V | undefined {
    return this.use(key)?.as(type);
  }

  /** Opens a value for a change, if it exists. */
  update<V extends View>(key: Bytes, type: ValueType<V>): V | undefined {
    return this.edit(key)?.as(type);
  }

  /** Opens a value for a change, making an empty one if it is missing. */
  write<V extends View>(key: Bytes, type: ValueType<V>): V {
    return (this.openExisting(key) ?? this.create(key, type, 0, NO_DEADLINE)).as(type);
  }

  /** Discards whatever the key holds, for a value of `length` unspecified packed bytes. */
  replace<V extends View>(key: Bytes, type: ValueType<V>, length: number, deadlineMs: Int64): V {
    let entry = this.openExisting(key);
    if (entry === undefined) entry = this.create(key, type, length, deadlineMs);
    else entry.reset(type, length, deadlineMs);
    entry.changed();
    return entry.as(type);
  }

  /** Discards whatever the key holds, for a large value. */
  replaceWithLarge<V extends View>(key: Bytes, type: ValueType<V>, value: LargeValue, deadlineMs: Int64): V {
    const view = this.replace(key, type, LARGE_INDEX_BYTES, deadlineMs);
    view.cell.setLarge(value);
    return view;
  }

  /** An empty value under no key, to build a result in. It is dropped with the command, unless `moveIn` takes it. */
  draft<V extends View>(type: ValueType<V>): V {
    const { drafts, entries } = this.keyspace;
    draftKeys[entries.depth] ??= Bytes.from(String(entries.depth));
    return drafts.write(draftKeys[entries.depth], type);
  }

  /** Moves the value of another key, or of a draft, to `key`. `sourceEvent` announces that the source is gone. */
  moveIn(key: Bytes, source: Entry, deadlineMs: Int64, sourceEvent?: string): Entry {
    source.preserve();
    const target = this.install(key, source, source.large, deadlineMs);
    source.takeLarge();
    source.db.remove(source, sourceEvent);
    if (source.db.index < 0) return target;
    target.type.moved?.(target.view, source.db === this ? source.key : undefined);
    target.pending |= Pending.counted;
    return target;
  }

  /** Copies the value of another key to `key`. */
  copyIn(key: Bytes, source: Entry, deadlineMs: Int64): Entry {
    const target = this.install(key, source, source.large?.clone(this.keyspace.memory), deadlineMs);
    target.type.moved?.(target.view, undefined);
    return target;
  }

  exists(key: Bytes): boolean {
    if (this.find(key) === undefined) return false;
    this.keyspace.entries.depth--;
    return true;
  }

  /** A key for reading, until the next is opened. It counts as neither a use, a hit nor a miss. */
  peek(key: Bytes): Entry | undefined {
    return this.lookUp(key);
  }

  peekType(key: Bytes): ValueType | undefined {
    return this.lookUp(key)?.type;
  }

  /**
   * Looks at about `count` keys from `cursor` on, and visits the live ones that match, each open only during its visit.
   * Returns the next cursor, which is 0 at the end.
   */
  scan(
    cursor: number,
    count: number,
    visit: (entry: Entry) => unknown,
    filter?: { matches(key: Bytes): boolean },
  ): number {
    const { entries } = this.keyspace;
    const { depth } = entries;
    const found: Ref[] = [];
    const next = this.store.table.scan(cursor, count, found);
    const key = new Bytes();
    for (const ref of found) {
      if (filter && !filter.matches(this.store.table.keyOf(ref, key))) continue;
      const entry = this.visit(ref);
      if (this.isLive(entry)) visit(entry);
      entries.settle(depth, undefined);
    }
    return next;
  }

  /** Opens a key at random, for reading. */
  random(): Entry | undefined {
    const { keyspace } = this;
    const hiddenCount = keyspace.hiddenKeys?.size ?? 0;
    for (let picks = 1; this.store.size > hiddenCount; picks++) {
      const entry = this.visit(this.store.table.random());
      const isLastPick = picks >= MAX_HIDDEN_PICKS && !keyspace.deletesExpired;
      if (!keyspace.hiddenKeys?.has(entry.key) && (isLastPick || this.isLive(entry))) return entry;
      keyspace.entries.depth--;
    }
    return undefined;
  }

  /** Tells whether the key existed. */
  delete(key: Bytes): boolean {
    const entry = this.lookUp(key);
    if (entry !== undefined) this.remove(entry, "del");
    return entry !== undefined;
  }

  /** Deletes an open entry. */
  remove(entry: Entry, event: string | undefined): void {
    entry.preserve();
    if (this.index >= 0) {
      this.keyspace.changes++;
      this.keyspace.report(this, entry, event);
      this.keyspace.settled(this, entry, true);
    }
    entry.erase();
  }

  /** Deletes an entry that no command asked to delete, and propagates a DEL for it. */
  discard(entry: Entry, event: "expired" | "evicted"): void {
    const { keyspace } = this;
    const { propagation } = keyspace;
    entry.preserve();
    if (event === "expired") keyspace.expiredKeys++;
    if (propagation.isActive) {
      // A script that keeps its own writes from replicas must not leave them with a key that is gone.
      const audience = propagation.setAudience(Audience.everyone);
      propagation.effect(this.index, ["DEL", entry.key]);
      propagation.setAudience(audience);
    }
    keyspace.report(this, entry, event);
    keyspace.settled(this, entry, true);
    // Time stands still during a command, so nothing can have opened an expired key. Eviction runs between commands.
    entry.eraseAlone();
  }

  /** Emits a keyspace event now, in place of the command's own. For commands with several events. */
  announce(entry: Entry, event: string): void {
    if (this.keyspace.observers.length === 0) return;
    this.announceIfNew(entry);
    this.keyspace.emit(this, entry.key, event, entry.type);
    entry.pending |= Pending.announced;
  }

  /** Emits the events of a move from one value to another, which counts as one change. */
  announceMove(source: Entry, sourceEvent: string, target: Entry, targetEvent: string): void {
    this.announce(target, targetEvent);
    this.announce(source, sourceEvent);
    if (source !== target) source.pending |= Pending.counted;
  }

  /** Reports a change to what a value keeps beside its contents, such as a stream's groups. It breaks no WATCH and wakes no reader. */
  changedQuietly(key: Bytes, type: ValueType, event?: string): void {
    this.keyspace.changes++;
    if (event !== undefined) this.keyspace.emit(this, key, event, type);
  }

  /** For the `save` rules, which count as Redis does: the change of one key stands for this many, if that is more. */
  countChanges(count: number): void {
    if (count > 1) this.keyspace.changes += count - 1;
  }

  /** Opens an entry that a walk of this database's table found. It may be past its deadline. */
  visit(ref: Ref): Entry {
    const entry = this.keyspace.entries.peek().visit(this.store, ref);
    entry.db = this;
    this.keyspace.entries.push();
    return entry;
  }

  /** Whether commands may see an entry. One that is past its deadline is deleted here, or on a replica hidden. */
  isLive(entry: Entry, mayHide = true): boolean {
    if (!entry.isExpired) return true;
    if (this.keyspace.ignoresDeadlines || this.keyspace.hiddenKeys?.has(entry.key)) return true;
    if (this.keyspace.deletesExpired || !mayHide) this.discard(entry, "expired");
    return false;
  }

  /** The second step of a change, which the entry stack takes when the entry is closed. */
  commit(entry: Entry, event: string | undefined): void {
    const { pending } = entry;
    if (entry.ref === NO_REF) return;
    if (this.index < 0 || (pending & (Pending.created | Pending.changed)) === Pending.created) return entry.erase();
    if (pending & Pending.outgrown) entry.type.annexed?.moveOut?.(entry);
    if ((pending & Pending.changed) === 0) return;
    const { keyspace } = this;
    if ((pending & Pending.counted) === 0) keyspace.changes++;
    if (keyspace.observers.length > 0) {
      this.announceIfNew(entry);
      keyspace.report(this, entry, pending & Pending.announced ? undefined : event);
    }
    const { isEmpty } = entry;
    keyspace.settled(this, entry, isEmpty);
    if (!isEmpty) return;
    keyspace.emit(this, entry.key, "del", entry.type);
    entry.erase();
  }

  /** Gives the database other contents, and returns what it had. The caller releases or reuses that. */
  replaceStore(store: Store): Store {
    const previous = this.store;
    this.store = store;
    this.keyspace.changes += previous.size + 1;
    for (const observer of this.keyspace.observers) observer.storeReplaced(this, previous);
    return previous;
  }

  flush(): void {
    this.replaceStore(new Store(this.keyspace.memory, this.store.isSharded)).release();
  }

  /** Every look-up passes here, so expiry is handled once. The result is not yet on the stack. */
  private lookUp(key: Bytes, mayHide = true): Entry | undefined {
    const ref = this.store.table.find(key);
    if (ref === NO_REF) return undefined;
    const { keyspace } = this;
    const entry = keyspace.entries.peek().attach(this.store, ref, key);
    if (entry.db !== this) entry.db = this;
    return !entry.hasDeadline || this.isLive(entry, mayHide) ? entry : undefined;
  }

  private openExisting(key: Bytes): Entry | undefined {
    const entry = this.lookUp(key, false);
    if (entry === undefined) return undefined;
    this.keyspace.entries.push();
    this.keyspace.access.touch(entry);
    entry.preserve();
    return entry;
  }

  private create(key: Bytes, type: ValueType, length: number, deadlineMs: Int64): Entry {
    const { entries } = this.keyspace;
    const entry = entries.peek().create(this.store, key, type, length, deadlineMs);
    entry.db = this;
    entries.push();
    return entry;
  }

  private install(key: Bytes, source: Entry, large: LargeValue | undefined, deadlineMs: Int64): Entry {
    const { type, packed } = source;
    const view = large
      ? this.replaceWithLarge(key, type, large, deadlineMs)
      : this.replace(key, type, packed.length, deadlineMs);
    const target = entryOf(view);
    if (!large) target.copyPacked(source);
    target.variant = source.variant;
    const parts = target.expiringParts;
    if (parts !== undefined) target.noteDeadline(parts.earliestDeadlineMs);
    return target;
  }

  private announceIfNew(entry: Entry): void {
    if ((entry.pending & (Pending.created | Pending.announced)) !== Pending.created) return;
    this.keyspace.emit(this, entry.key, "new", entry.type);
  }
}
