import type { Database } from "../../keyspace/database.ts";
import type { KeyspaceObserver } from "../../keyspace/observer.ts";
import { Bytes } from "../../memory/bytes.ts";
import type { ReplyValue } from "../../protocol/reply.ts";
import { integer } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import type { Call } from "../call.ts";
import { BYTES_PER_INTEREST, type Client } from "../client.ts";
import { Flag } from "../command.ts";
import type { Engine } from "../engine.ts";
import type { Tracer } from "../gate.ts";
import { TrackingTable } from "./tracking-table.ts";

export const trackingTableMaxKeys = setting({
  name: "tracking-table-max-keys",
  summary: "How many keys CLIENT TRACKING remembers, or 0 for no limit. Beyond it the oldest are invalidated.",
  kind: integer(0, 2 ** 63),
  default: "1000000",
});

const INVALIDATION_CHANNEL = "__redis__:invalidate";
const NOBODY = 0;
const MAX_PLAIN_NAME_BYTES = 16_000;
const HASH_DIGITS = 8;

function keyNamed(name: string): string {
  return name.length > MAX_PLAIN_NAME_BYTES ? name.slice(HASH_DIGITS) : name;
}

/** Which keys a client hears of: all that it reads, those that it chooses, or all that have its prefixes. */
export type TrackingMode = "default" | "optin" | "optout" | "bcast";

/** A client with tracking on. */
export class Tracker {
  mode: TrackingMode = "default";
  /** The client that gets its messages, or 0 for itself. */
  redirectId = NOBODY;
  isRedirectBroken = false;
  /** NOLOOP. */
  skipsOwnChanges = false;
  /** CLIENT CACHING was given for the next command or transaction. */
  hasChosen = false;
  readonly prefixes = new Set<string>();

  constructor(readonly client: Client) {}
}

interface Broadcast {
  readonly trackers: Set<Tracker>;
  /** The keys changed in this turn of the event loop, each with the one client that changed it, or NOBODY. */
  readonly changes: Map<string, number>;
}

/** Client-side caching. It observes and traces only while some client has tracking on. */
export class Tracking implements KeyspaceObserver, Tracer {
  /** By client ID. */
  readonly trackers = new Map<number, Tracker>();
  /** By prefix. */
  readonly broadcasts = new Map<string, Broadcast>();
  table = new TrackingTable();
  private maxKeys = 0;
  private runningId = NOBODY;
  /** FLUSHALL replaces many stores, and one message covers them all. */
  private isFlushAnnounced = false;

  constructor(private readonly engine: Engine) {
    engine.hooks.clientReset.add((client) => this.disable(client));
    engine.hooks.sending.add(() => this.broadcast());
    engine.hooks.tick.add(() => this.table.trim());
    engine.config.watch(trackingTableMaxKeys, (count) => {
      this.maxKeys = count;
      this.evictSurplus();
    });
  }

  /** Turns tracking on, or leaves it on, and adds to the client's prefixes. */
  enable(client: Client, prefixes: readonly string[]): Tracker {
    const tracker = this.trackers.get(client.id) ?? new Tracker(client);
    this.trackers.set(client.id, tracker);
    for (const prefix of prefixes) {
      const broadcast = this.broadcasts.get(prefix) ?? { trackers: new Set(), changes: new Map() };
      this.broadcasts.set(prefix, broadcast);
      broadcast.trackers.add(tracker);
      if (!tracker.prefixes.has(prefix)) client.interestBytes += BYTES_PER_INTEREST + prefix.length;
      tracker.prefixes.add(prefix);
    }
    if (this.trackers.size === 1) this.setActive(true);
    return tracker;
  }

  disable(client: Client): void {
    const tracker = this.trackers.get(client.id);
    if (!tracker) return;
    for (const prefix of tracker.prefixes) {
      const { trackers } = this.broadcasts.get(prefix) as Broadcast;
      trackers.delete(tracker);
      client.interestBytes -= BYTES_PER_INTEREST + prefix.length;
      if (trackers.size === 0) this.broadcasts.delete(prefix);
    }
    this.trackers.delete(client.id);
    if (this.trackers.size > 0) return;
    this.setActive(false);
    this.table = new TrackingTable();
    this.runningId = NOBODY;
  }

  before({ client }: Call): void {
    this.runningId = client.id;
  }

  after(call: Call): void {
    const { client, command } = call;
    const isTopLevel = call.origin === "client";
    this.isFlushAnnounced = false;
    if (isTopLevel) this.runningId = NOBODY;
    const tracker = this.trackers.get(client.id);
    if (tracker === undefined || tracker.mode === "bcast") return;
    const isWanted = tracker.mode === "default" || tracker.hasChosen === (tracker.mode === "optin");
    // A script's own reads are traced, so the keys that it declares do not count.
    if (isWanted && command.has(Flag.readonly) && command.group !== "scripting") this.remember(call);
    if (!isTopLevel || !tracker.hasChosen || client.transaction || command.name.startsWith("client|")) return;
    // A blocked read runs again, and must be remembered then too.
    tracker.hasChosen = isWanted && client.waiter?.isWaiting === true;
  }

  keyChanged(_db: Database, key: Bytes): void {
    if (this.table.keyCount === 0 && this.broadcasts.size === 0) return;
    const name = this.nameOf(key);
    this.noteForBroadcast(name, this.runningId);
    this.invalidate(name, this.runningId);
  }

  keyEvent(_db: Database, key: Bytes, event: string): void {
    // The client whose command came upon such a key did not change it.
    if (event === "expired" || event === "evicted") this.noteForBroadcast(this.nameOf(key), NOBODY);
  }

  storeReplaced(): void {
    if (this.isFlushAnnounced) return;
    this.isFlushAnnounced = true;
    this.table = new TrackingTable();
    for (const tracker of this.trackers.values()) this.send(tracker, null);
  }

  /** V8 hashes a long string by its length alone. With a hash in front, long keys at least differ early. */
  private nameOf(key: Bytes): string {
    if (key.length <= MAX_PLAIN_NAME_BYTES) return key.toString();
    return (this.engine.memory.hasher.hash(key) >>> 0).toString(16).padStart(HASH_DIGITS, "0") + key;
  }

  private setActive(isActive: boolean): void {
    this.engine.keyspace.setObserving(this, isActive);
    this.engine.dispatcher.setTracer(this, isActive);
  }

  private remember({ args, client, command }: Call): void {
    command.visitKeys(args, (index) => this.table.add(this.nameOf(args.at(index)), client.id));
    this.evictSurplus();
  }

  private evictSurplus(): void {
    for (let key = this.table.surplusKey(this.maxKeys); key !== undefined; key = this.table.surplusKey(this.maxKeys)) {
      this.invalidate(key, NOBODY);
    }
  }

  private invalidate(key: string, writerId: number): void {
    for (const id of this.table.take(key) ?? []) {
      const tracker = this.trackers.get(id);
      if (tracker && tracker.mode !== "bcast" && !(tracker.skipsOwnChanges && id === writerId))
        this.send(tracker, [keyNamed(key)]);
    }
  }

  private noteForBroadcast(key: string, writerId: number): void {
    for (const [prefix, { changes }] of this.broadcasts) {
      if (!keyNamed(key).startsWith(prefix)) continue;
      changes.set(key, (changes.get(key) ?? writerId) === writerId ? writerId : NOBODY);
      this.engine.networking.deferFlush();
    }
  }

  private broadcast(): void {
    for (const { trackers, changes } of this.broadcasts.values()) {
      if (changes.size === 0) continue;
      const all = [...changes.keys()].sort();
      for (const tracker of trackers) {
        const { id, user } = tracker.client;
        let keys = (tracker.skipsOwnChanges ? all.filter((name) => changes.get(name) !== id) : all).map(keyNamed);
        // A prefix must not show the names of keys that the user may not read.
        if (user && !user.isUnrestricted) keys = keys.filter((key) => user.mayRead(Bytes.from(key)));
        if (keys.length > 0) this.send(tracker, keys);
      }
      changes.clear();
    }
  }

  /** `null` stands for all keys. */
  private send(tracker: Tracker, keys: readonly string[] | null): void {
    const { client, redirectId } = tracker;
    const target = redirectId === NOBODY ? client : this.engine.clients.get(redirectId);
    if (!target) {
      tracker.isRedirectBroken = true;
      if (client.reply.protocol === 3) push(client, ["tracking-redir-broken", redirectId]);
    } else if (target.reply.protocol === 3) push(target, ["invalidate", keys]);
    else if (redirectId !== NOBODY && target.subscriptions) push(target, ["message", INVALIDATION_CHANNEL, keys]);
  }
}

function push(client: Client, items: readonly ReplyValue[]): void {
  const output = client.beginPush();
  output?.push(items.length);
  for (const item of items) output?.value(item);
}
