import type { Database } from "../keyspace/database.ts";
import type { KeyspaceObserver } from "../keyspace/observer.ts";
import type { Store } from "../keyspace/store.ts";
import type { Bytes } from "../memory/bytes.ts";
import { NO_REF } from "../memory/heap.ts";
import { ReplyError } from "../protocol/errors.ts";
import { Call } from "./call.ts";
import { BYTES_PER_INTEREST, type Client } from "./client.ts";
import { type Command, Flag, type Task } from "./command.ts";
import type { Engine } from "./engine.ts";
import { KeySubscriptions, type Subscription } from "./key-subscriptions.ts";
import { clientQueryBufferLimit } from "./settings.ts";
import { Transaction } from "./transaction.ts";

/** Finished transactions are kept for reuse: this many, of at most this size. */
const MAX_SPARES = 64;
const MAX_SPARE_BYTES = 8 * 1024;
/** Whatever the setting says, the queue is one buffer. */
const MAX_QUEUE_BYTES = 2 ** 31 - 2 ** 27;
/** A cluster client acts on these, so they reach it unwrapped. */
const CLUSTER_REFUSAL = /^(MOVED|REDIRECT|ASK|TRYAGAIN|CROSSSLOT|CLUSTERDOWN) /;

interface Watch {
  readonly subscriptions: Set<Subscription<Watch>>;
  isBroken: boolean;
}

/** MULTI, EXEC and WATCH. */
export class Transactions implements KeyspaceObserver {
  readonly watches = new Map<Client, Watch>();
  readonly keys = new KeySubscriptions<Watch>((isActive) => this.engine.keyspace.setObserving(this, isActive));
  private maxQueueBytes = 0;
  private readonly spares: Transaction[] = [];

  constructor(private readonly engine: Engine) {
    engine.config.watch(clientQueryBufferLimit, (bytes) => {
      this.maxQueueBytes = Math.min(bytes, MAX_QUEUE_BYTES);
    });
  }

  begin(client: Client): void {
    client.transaction = this.spares.pop() ?? new Transaction();
  }

  enqueue(call: Call): void {
    const { client, command, args, reply } = call;
    const transaction = client.transaction as Transaction;
    if (command.has(Flag.no_multi)) {
      transaction.isDoomed = true;
      return this.engine.dispatcher.writeError(reply, "ERR Command not allowed inside a transaction");
    }
    reply.status("QUEUED");
    if (transaction.isDoomed) return;
    // The AOF and a primary wrap a script's effects in a transaction, which no limit held back when they were made.
    if (!transaction.add(command, args, client.isInternal ? MAX_QUEUE_BYTES : this.maxQueueBytes)) {
      this.engine.networking.inputDisconnections++;
      this.engine.host.log("warning", `Closing client ${client.id}: its transaction exceeds client-query-buffer-limit`);
      return client.close();
    }
    transaction.flags |= command.judgedFor(call).flags;
  }

  /** Dooms the transaction of a client whose command was refused. Returns the error to send. */
  noteRefusal(client: Client, command: Command | undefined, message: string): string {
    if (client.transaction) client.transaction.isDoomed = true;
    if (command?.name !== "exec") return message;
    this.discard(client);
    if (CLUSTER_REFUSAL.test(message)) return message;
    return `EXECABORT Transaction discarded because of: ${message.replace(/^ERR /, "")}`;
  }

  discard(client: Client): void {
    client.transaction = undefined;
    this.unwatch(client);
  }

  exec({ client, reply }: Call, transaction: Transaction): Task | undefined {
    const isBroken = this.isWatchBroken(client);
    this.discard(client);
    if (transaction.isDoomed) throw new ReplyError("EXECABORT Transaction discarded because of previous errors.");
    if (isBroken) {
      reply.nullArray();
      return undefined;
    }
    reply.array(transaction.count);
    const call = new Call(client, "transaction", reply);
    for (let index = 0; index < transaction.count; index++) {
      const task = this.runQueued(call, transaction, index);
      if (task) return this.execRest(call, transaction, index + 1, task);
    }
    this.recycle(transaction);
    return undefined;
  }

  watch(client: Client, key: Bytes): void {
    const watch = this.watches.get(client) ?? { subscriptions: new Set(), isBroken: false };
    this.watches.set(client, watch);
    // A key that has already expired goes now, so that its removal does not break the watch later.
    client.db.peekType(key);
    const subscription = this.keys.add(client.db, key, watch);
    if (!watch.subscriptions.has(subscription)) client.interestBytes += BYTES_PER_INTEREST + key.length;
    watch.subscriptions.add(subscription);
  }

  unwatch(client: Client): void {
    const watch = this.watches.size > 0 ? this.watches.get(client) : undefined;
    if (!watch) return;
    for (const subscription of watch.subscriptions) {
      this.keys.remove(subscription, watch);
      client.interestBytes -= BYTES_PER_INTEREST + subscription.key.length;
    }
    this.watches.delete(client);
  }

  keyChanged(db: Database, key: Bytes): void {
    const subscription = this.keys.get(db, key);
    if (subscription) for (const watch of subscription.subscribers) watch.isBroken = true;
  }

  storeReplaced(db: Database, previous: Store): void {
    for (const { key } of this.keys.allIn(db)) {
      if ([previous, db.store].some((store) => store.table.find(key) !== NO_REF)) this.keyChanged(db, key);
    }
  }

  private isWatchBroken(client: Client): boolean {
    const watch = this.watches.size > 0 ? this.watches.get(client) : undefined;
    if (!watch) return false;
    // Looking a key up expires it if it is due.
    for (const { db, key } of watch.subscriptions) db.peekType(key);
    return watch.isBroken;
  }

  private runQueued(call: Call, transaction: Transaction, index: number): Task | undefined {
    return this.engine.dispatcher.runNested(call, transaction.commandAt(index), transaction.requestAt(index));
  }

  private recycle(transaction: Transaction): void {
    if (this.spares.length === MAX_SPARES || transaction.sizeBytes > MAX_SPARE_BYTES) return;
    transaction.clear();
    this.spares.push(transaction);
  }

  private *execRest(call: Call, transaction: Transaction, next: number, running: Task): Task {
    yield* running;
    for (let index = next; index < transaction.count; index++) yield* this.runQueued(call, transaction, index) ?? [];
  }
}
