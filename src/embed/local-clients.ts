import { clearInterval, setInterval } from "node:timers";
import type { Client } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import type { Block } from "../memory/block.ts";

/** Replies through microtasks alone would starve the host's timers and sockets. */
const MAX_MICROTASK_MS = 1;
const MAX_CALLS_PER_READING = 16;
const RESOLVED = Promise.resolve();

/** Runs `task` as a microtask. Unlike `queueMicrotask`, this is never faked. */
export function soon(task: () => void): void {
  void RESOLVED.then(task);
}

/** Gives the function that lets it end again. */
export function keepProcessAlive(): () => void {
  const timer = setInterval(() => {}, 2 ** 30);
  return () => clearInterval(timer);
}

/** Serves the clients that live in this process, without waiting for the event loop where it can. */
export class LocalClients {
  /** Set during an outage that a test has asked for. */
  isDown = false;
  /** The clients that a fault has closed, each with what gives a successor its login and database. */
  readonly dropped = new WeakMap<Client, (successor: Client) => void>();
  /** Those whose wait does not keep the process alive. */
  readonly unreferenced = new WeakSet<Client>();
  private readonly waiting = new Set<Client>();
  private letProcessEnd: (() => void) | undefined = undefined;
  private isFlushQueued = false;
  private hasTurnStarted = false;
  private turnEndsMs = 0;
  private callsUntilReading = 0;
  private dateAtReadingMs = 0;

  constructor(private readonly engine: Engine) {
    engine.hooks.clientClosed.add((client) => this.follow(client));
  }

  /** A client that passes replies on in chunks gains from getting those of a burst together, and is not `isEager`. */
  receive(client: Client, block: Block, length: number, isEager: boolean): void {
    const { host, networking, keyspace } = this.engine;
    if (!this.hasTurnStarted) {
      this.hasTurnStarted = true;
      this.turnEndsMs = host.elapsedMs() + MAX_MICROTASK_MS;
      host.defer(this.endTurn);
    }
    networking.receive(client, block, length);
    this.follow(client);
    // Otherwise the engine's own flush answers, at the end of this turn of the loop.
    if (this.isFlushQueued || this.isTurnOver()) return;
    // Changes wait for the rest of their burst, to be logged in one write.
    if (isEager && keyspace.propagation.pendingBytes === 0) return networking.flush();
    this.isFlushQueued = true;
    soon(this.flush);
  }

  /** Keeps the process alive while a client waits for a reply. Call it whenever that may have changed. */
  follow(client: Client): void {
    // Input that has yet to run may block without any output to tell of it.
    const isWaiting = (client.isHeld || client.inputBytes > 0) && !client.isClosed && !this.unreferenced.has(client);
    if (!isWaiting && this.letProcessEnd === undefined) return;
    if (isWaiting) this.waiting.add(client);
    else this.waiting.delete(client);
    if (this.waiting.size > 0) this.letProcessEnd ??= keepProcessAlive();
    else {
      this.letProcessEnd?.();
      this.letProcessEnd = undefined;
    }
  }

  /** Reading the clock takes a tenth of a call. The engine has read the date, which tells as much unless it is faked. */
  private isTurnOver(): boolean {
    const { host, keyspace } = this.engine;
    if (keyspace.nowMs === this.dateAtReadingMs && --this.callsUntilReading > 0) return false;
    if (host.elapsedMs() > this.turnEndsMs) return true;
    this.dateAtReadingMs = keyspace.nowMs;
    this.callsUntilReading = MAX_CALLS_PER_READING;
    return false;
  }

  private readonly endTurn = (): void => {
    this.hasTurnStarted = false;
  };

  private readonly flush = (): void => {
    this.isFlushQueued = false;
    this.engine.networking.flush();
  };
}
