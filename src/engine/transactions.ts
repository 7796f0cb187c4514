import type { Database } from "../keyspace/database.ts";
import type { KeyspaceObserver } from "../keyspace/observer.ts";
import type { Store } from "../keyspace/store.ts";
import type { Bytes } from "../memory/bytes.ts";
import { NO_REF } from "../memory/heap.ts";
import type { Args } from "../protocol/args.ts";
import { ReplyError } from "../protocol/errors.ts";
import { Call } from "./call.ts";
import type { Client } from "./client.ts";
import { type Command, Flag, type Task } from "./command.ts";
import type { Engine } from "./engine.ts";
import { KeySubscriptions, type Subscription } from "./key-subscriptions.ts";
import { clientQueryBufferLimit } from "./settings.ts";

/** About what a queued argument costs on V8's heap, so that many tiny ones meet the limit too. */
const WORD_OVERHEAD_BYTES = 80;

/** The commands queued since MULTI. */
export class Transaction {
  readonly commands: Command[] = [];
  readonly requests: Args[] = [];
  /** The flags of all the queued commands, for gates that judge EXEC by them. */
  flags = 0;
  sizeBytes = 0;
  /** A command was refused while queueing, so EXEC must fail. */
  isDoomed = false;
}

interface Watch {
  readonly subscriptions: Set<Subscription<Watch>>;
  isBroken: boolean;
}

/** MULTI, EXEC and WATCH. */
export class Transactions implements KeyspaceObserver {
  readonly watches = new Map<Client, Watch>();
  readonly keys = new KeySubscriptions<Watch>((isActive) => this.engine.keyspace.setObserving(this, isActive));
  private maxQueueBytes = 0;

  constructor(private readonly engine: Engine) {
    engine.config.watch(clientQueryBufferLimit, (bytes) => {
      this.maxQueueBytes = bytes;
    });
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
    transaction.sizeBytes += args.sizeBytes + args.count * WORD_OVERHEAD_BYTES;
    if (transaction.sizeBytes > this.maxQueueBytes) {
      this.engine.host.log("warning", `Closing client ${client.id}: its transaction exceeds client-query-buffer-limit`);
      return client.close();
    }
    transaction.commands.push(command);
    transaction.requests.push(args.copy());
    transaction.flags |= command.judgedFor(call).flags;
  }

  /** Dooms the transaction of a client whose command was refused. Returns the error to send. */
  noteRefusal(client: Client, command: Command | undefined, message: string): string {
    if (client.transaction) client.transaction.isDoomed = true;
    if (command?.name !== "exec") return message;
    this.discard(client);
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
    reply.array(transaction.commands.length);
    const call = new Call(client, "transaction", reply);
    for (let index = 0; index < transaction.commands.length; index++) {
      const task = this.runQueued(call, transaction, index);
      if (task) return this.execRest(call, transaction, index + 1, task);
    }
    return undefined;
  }

  watch(client: Client, key: Bytes): void {
    const watch = this.watches.get(client) ?? { subscriptions: new Set(), isBroken: false };
    this.watches.set(client, watch);
    // A key that has already expired goes now, so that its removal does not break the watch later.
    client.db.peekType(key);
    watch.subscriptions.add(this.keys.add(client.db, key, watch));
  }

  unwatch(client: Client): void {
    const watch = this.watches.get(client);
    if (!watch) return;
    for (const subscription of watch.subscriptions) this.keys.remove(subscription, watch);
    this.watches.delete(client);
  }

  keyChanged(db: Database, key: Bytes): void {
    const subscription = this.keys.get(db, key);
    if (subscription) for (const watch of subscription.subscribers) watch.isBroken = true;
  }

  storeReplaced(db: Database, previous: Store): void {
    for (const { key } of this.keys.allIn(db)) {
      if ([previous, db.store].some((store) => store.shardOf(key).table.find(key) !== NO_REF)) this.keyChanged(db, key);
    }
  }

  private isWatchBroken(client: Client): boolean {
    const watch = this.watches.get(client);
    if (!watch) return false;
    // Looking a key up expires it if it is due.
    for (const { db, key } of watch.subscriptions) db.peekType(key);
    return watch.isBroken;
  }

  private runQueued(call: Call, { commands, requests }: Transaction, index: number): Task | undefined {
    return this.engine.dispatcher.runNested(call, commands[index], requests[index]);
  }

  private *execRest(call: Call, transaction: Transaction, next: number, running: Task): Task {
    yield* running;
    for (let index = next; index < transaction.commands.length; index++)
      yield* this.runQueued(call, transaction, index) ?? [];
  }
}
