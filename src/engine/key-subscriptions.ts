import type { Database } from "../keyspace/database.ts";
import { OutOfMemoryError } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import { BytesMap } from "../structures/bytes-map.ts";

/** A key takes about 500 bytes of V8's heap, and exhausting that ends the process. */
const MAX_KEYS = 2 ** 20;

/** Those who are interested in one key, in the order they came. */
export interface Subscription<Subscriber> {
  readonly db: Database;
  readonly key: Bytes;
  readonly subscribers: Set<Subscriber>;
}

/** Who is interested in which keys, for WATCH and for blocking. */
export class KeySubscriptions<Subscriber> {
  private keyCount = 0;
  private readonly byDatabase: (BytesMap<Subscription<Subscriber>> | undefined)[] = [];

  /** `setActive` hears when the first key comes and the last one goes. */
  constructor(private readonly setActive: (isActive: boolean) => void) {}

  get size(): number {
    return this.keyCount;
  }

  get(db: Database, key: Bytes): Subscription<Subscriber> | undefined {
    return this.byDatabase[db.index]?.get(key);
  }

  allIn(db: Database): Subscription<Subscriber>[] {
    return Array.from(this.byDatabase[db.index] ?? [], ([, subscription]) => subscription);
  }

  /** Throws unless that many more keys fit. */
  checkRoom(keyCount: number): void {
    if (this.keyCount + keyCount > MAX_KEYS) throw new OutOfMemoryError("too many keys are watched or waited for");
  }

  add(db: Database, key: Bytes, subscriber: Subscriber): Subscription<Subscriber> {
    let subscription = this.get(db, key);
    if (!subscription) {
      subscription = { db, key: key.copy(), subscribers: new Set() };
      this.byDatabase[db.index] ??= new BytesMap(db.keyspace.memory.hasher);
      this.byDatabase[db.index]?.set(subscription.key, subscription);
      if (this.keyCount++ === 0) this.setActive(true);
    }
    subscription.subscribers.add(subscriber);
    return subscription;
  }

  remove({ db, key, subscribers }: Subscription<Subscriber>, subscriber: Subscriber): void {
    if (!subscribers.delete(subscriber) || subscribers.size > 0) return;
    this.byDatabase[db.index]?.delete(key);
    if (--this.keyCount === 0) this.setActive(false);
  }
}
