import type { Call } from "../../engine/call.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Tracer } from "../../engine/gate.ts";
import type { Database } from "../../keyspace/database.ts";
import { ExpiryMode } from "../../keyspace/keyspace.ts";
import { Bytes } from "../../memory/bytes.ts";

const CHECKS_PER_TICK = 1000;

const isLocalWrite = ({ command, client }: Call): boolean => command.isWrite && !client.isInternal;

/** Expiry for what clients write to a writable replica. The primary knows nothing of it, and will send no deletion. */
export class LocalWrites implements Tracer {
  /** The keys that clients have written and that have deadlines. */
  private readonly expiring = new Map<Database, Set<string>>();
  private outerMode = ExpiryMode.hide;

  constructor(private readonly engine: Engine) {
    engine.hooks.tick.add(() => this.sweep());
  }

  get trackedKeys(): number {
    return [...this.expiring.values()].reduce((sum, keys) => sum + keys.size, 0);
  }

  before(call: Call): void {
    const { keyspace } = this.engine;
    if (!isLocalWrite(call)) return;
    this.outerMode = keyspace.expiryMode;
    keyspace.expiryMode = ExpiryMode.delete;
  }

  after(call: Call): void {
    const { command, args } = call;
    const { db } = call.client;
    if (!isLocalWrite(call)) return;
    const keys = this.expiring.get(db) ?? new Set();
    this.expiring.set(db, keys);
    command.visitKeys(args, (index) => {
      if (this.willExpire(db, args.at(index))) keys.add(args.text(index));
    });
    this.engine.keyspace.expiryMode = this.outerMode;
  }

  private sweep(): void {
    const { keyspace, role } = this.engine;
    const { expiryMode } = keyspace;
    if (role !== "replica") this.expiring.clear();
    if (expiryMode !== ExpiryMode.hide) return;
    keyspace.expiryMode = ExpiryMode.delete;
    for (const [db, keys] of this.expiring) {
      let checksLeft = Math.min(keys.size, CHECKS_PER_TICK);
      for (const key of keys) {
        if (checksLeft-- === 0) break;
        // A key that stays goes to the back, so that all take turns.
        keys.delete(key);
        if (this.willExpire(db, Bytes.from(key)) || keyspace.isPaused) keys.add(key);
      }
    }
    keyspace.expiryMode = expiryMode;
  }

  /** The look-up deletes a key that is past its deadline. */
  private willExpire(db: Database, key: Bytes): boolean {
    const { keyspace } = this.engine;
    const { depth } = keyspace.entries;
    keyspace.countsHits = false;
    const hasDeadline = db.find(key)?.hasDeadline === true;
    keyspace.entries.settle(depth, undefined);
    return hasDeadline;
  }
}
