import type { Database } from "../keyspace/database.ts";
import type { KeyspaceObserver } from "../keyspace/observer.ts";
import type { Bytes } from "../memory/bytes.ts";
import type { Args } from "../protocol/args.ts";
import { ReplyError } from "../protocol/errors.ts";
import type { ValueType } from "../types/value.ts";
import type { Call } from "./call.ts";
import type { Client } from "./client.ts";
import type { Command } from "./command.ts";
import type { Engine } from "./engine.ts";
import { POSTPONE } from "./gate.ts";
import type { Timer } from "./host.ts";
import { KeySubscriptions, type Subscription } from "./key-subscriptions.ts";

export interface Wait {
  /** When one of these changes and holds `type`, the command runs again. With no keys, only `end` or the timeout ends the wait. */
  readonly keys: readonly Bytes[];
  readonly type?: ValueType;
  /** 0 waits for ever. */
  readonly timeoutMs: number;
  /** Runs the command again when a key is deleted or gets another type, too. */
  readonly wakesOnLoss?: boolean;
  /** Runs the command again after this long, though no key has changed. Each run that blocks says it anew. */
  readonly retryAfterMs?: number | undefined;
  /** What to run again, if not the request as it was given. It must own its bytes. */
  readonly args?: Args;
  /** Writes the reply for a timeout. The default is a null array. */
  readonly onTimeout?: (client: Client) => void;
}

export interface Waiter {
  readonly client: Client;
  readonly command: Command;
  readonly args: Args;
  /** Its keys were views of the read buffer. The subscriptions have copies. */
  readonly wait: Omit<Wait, "keys">;
  subscriptions: Subscription<Waiter>[];
  timer: Timer | undefined;
  retryTimer: Timer | undefined;
  /** Cleared before each further run, and set again if that run blocks. */
  isWaiting: boolean;
}

const BAD_TIMEOUT = new ReplyError("ERR timeout is not a float or out of range");
const NEGATIVE_TIMEOUT = new ReplyError("ERR timeout is negative");
const HUGE_TIMEOUT = new ReplyError("ERR timeout is out of range");
const NON_INTEGER_TIMEOUT = new ReplyError("ERR timeout is not an integer or out of range");

/** Rounds up, but not for the error of binary fractions: 2.007 * 1000 is a little over 2007. */
function toWholeMs(seconds: number): number {
  const nearestMs = Math.round(seconds * 1000);
  return nearestMs / 1000 === seconds ? nearestMs : Math.ceil(seconds * 1000);
}

/** Reads a blocking command's timeout, in milliseconds. */
export function readTimeoutMs({ args, nowMs }: Call, index: number, unit: "seconds" | "milliseconds"): number {
  const timeoutMs =
    unit === "seconds" ? toWholeMs(args.float(index, BAD_TIMEOUT)) : args.integer(index, NON_INTEGER_TIMEOUT);
  if (timeoutMs < 0) throw NEGATIVE_TIMEOUT;
  if (timeoutMs + nowMs >= 2 ** 63) throw HUGE_TIMEOUT;
  return timeoutMs;
}

/** Clients that wait in a blocking command. They are served first come, first served, by running the command again. */
export class Blocking implements KeyspaceObserver {
  readonly waiters = new Set<Waiter>();
  readonly keys = new KeySubscriptions<Waiter>((isActive) => this.engine.keyspace.setObserving(this, isActive));
  private readonly ready = new Set<Subscription<Waiter>>();
  private hasReady = false;
  private lossWaiterCount = 0;

  constructor(private readonly engine: Engine) {}

  /** Makes the client wait. The handler has written no reply, and has checked `call.mayBlock`. */
  block({ client, command, args }: Call, wait: Wait): void {
    if (client.waiter) {
      client.waiter.isWaiting = true;
      return this.retryLater(client.waiter, wait);
    }
    if (client.hasInputEnded) return client.closeAfterReply();
    this.keys.checkRoom(wait.keys.length);
    const waiter: Waiter = {
      client,
      command,
      args: wait.args ?? args.copy(),
      wait,
      subscriptions: [],
      timer: undefined,
      retryTimer: undefined,
      isWaiting: true,
    };
    waiter.subscriptions = wait.keys.map((key) => this.keys.add(client.db, key, waiter));
    if (wait.timeoutMs > 0) waiter.timer = this.engine.host.setTimer(wait.timeoutMs, () => this.timeOut(client));
    this.retryLater(waiter, wait);
    this.waiters.add(waiter);
    if (wait.wakesOnLoss) this.lossWaiterCount++;
    client.waiter = waiter;
    client.hold();
  }

  /** Ends a wait whose reply the caller has written. */
  end(client: Client): void {
    const { waiter } = client;
    if (!waiter) return;
    for (const subscription of waiter.subscriptions) this.keys.remove(subscription, waiter);
    waiter.timer?.cancel();
    waiter.retryTimer?.cancel();
    this.waiters.delete(waiter);
    if (waiter.wait.wakesOnLoss) this.lossWaiterCount--;
    client.waiter = undefined;
    client.release();
  }

  timeOut(client: Client): void {
    const onTimeout = client.waiter?.wait.onTimeout;
    if (onTimeout) onTimeout(client);
    else client.call.reply.nullArray();
    this.end(client);
  }

  fail(client: Client, message: string): void {
    this.engine.statistics.failedCalls[(client.waiter as Waiter).command.id]++;
    this.engine.dispatcher.writeError(client.call.reply, message);
    this.end(client);
  }

  /** Ends the wait of a client that has gone, and runs nothing more of it. */
  abandon(client: Client): void {
    if (!client.waiter) return;
    this.end(client);
    client.closeAfterReply();
  }

  keyChanged(db: Database, key: Bytes): void {
    const subscription = this.keys.get(db, key);
    if (subscription) this.markReady(subscription);
  }

  storeReplaced(db: Database): void {
    for (const subscription of this.keys.allIn(db)) this.markReady(subscription);
  }

  /** Called between top-level commands. */
  serveReady(): void {
    if (this.hasReady && !this.engine.scheduler.isSuspended) this.serveAll();
  }

  private retryLater(waiter: Waiter, { retryAfterMs }: Wait): void {
    if (retryAfterMs === undefined) return;
    waiter.retryTimer?.cancel();
    waiter.retryTimer = this.engine.host.setTimer(retryAfterMs, () => this.markReady(waiter.subscriptions[0]));
  }

  private markReady(subscription: Subscription<Waiter>): void {
    this.ready.add(subscription);
    this.hasReady = true;
  }

  private serveAll(): void {
    let postponed: Subscription<Waiter>[] | undefined;
    // Serving one key can make another ready, and the loop then reaches that too.
    for (const subscription of this.ready) {
      this.ready.delete(subscription);
      const { db, key, subscribers } = subscription;
      let type = db.peekType(key);
      for (const waiter of subscribers) {
        if (type === undefined && this.lossWaiterCount === 0) break;
        if (type !== waiter.wait.type && !waiter.wait.wakesOnLoss) continue;
        if (!this.runAgain(waiter)) {
          postponed ??= [];
          postponed.push(subscription);
          break;
        }
        type = db.peekType(key);
      }
    }
    this.hasReady = false;
    // They are tried again after each command and each tick.
    if (postponed) for (const subscription of postponed) this.markReady(subscription);
  }

  /** Returns false if a gate postponed it. */
  private runAgain(waiter: Waiter): boolean {
    const { client, command, args } = waiter;
    const { dispatcher, statistics } = this.engine;
    const refusal = dispatcher.admit(client.call, command, args);
    if (refusal !== undefined) {
      if (typeof refusal === "string") this.fail(client, refusal);
      return refusal !== POSTPONE;
    }
    waiter.isWaiting = false;
    // It was counted when it first ran.
    statistics.calls[command.id] = Math.max(statistics.calls[command.id] - 1, 0);
    client.commandCount--;
    dispatcher.runUnit(client.call);
    if (!waiter.isWaiting) this.end(client);
    return true;
  }
}
