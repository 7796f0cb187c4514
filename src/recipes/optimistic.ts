import { ConflictError, messageOf } from "./errors.ts";
import { integer, text } from "./input.ts";
import type { Argument } from "./link/driver.ts";
import { type Link, linkTo, type RecipeClient } from "./link/index.ts";
import { Script } from "./script.ts";
import { sleep } from "./timers.ts";
import { Turns } from "./turns.ts";
import { type Words, watchByValue, watchOn } from "./watch.ts";

export interface OptimisticOptions {
  /** How often an update runs before it rejects with a `ConflictError`. Default 20. */
  maxAttempts?: number;
  /** How many updates run at once, each on a connection of its own. Default 8. */
  concurrency?: number;
}

type Value = string | number | bigint | Buffer;

/** One attempt of an update. Each command takes one key, as its first argument, and that key must be watched. */
export interface Transaction {
  /** Runs a command now. The reply has the RESP2 shape: a string, a number, null or an array. */
  read(command: string, key: string, ...args: Value[]): Promise<unknown>;
  /** Queues a command. The queue runs as a whole, and only if no watched key has changed. */
  write(command: string, key: string, ...args: Value[]): void;
}

const MAX_BACKOFF_MS = 100;
/** Redirections, which a server sends in place of running a command. */
const REDIRECTION = /^(MOVED|ASK|TRYAGAIN) /;
/** Sent through the user's cluster client, this makes it learn where a slot has gone. */
const VISIT = new Script("return {}");

/**
 * Reads, decides and writes under WATCH, and starts again when another client got in between.
 * @example await updater.update(["n"], async (tx) => tx.write("SET", "n", 2 * Number(await tx.read("GET", "n"))));
 */
export class OptimisticUpdater {
  private readonly link: Link;
  private readonly maxAttempts: number;
  private readonly connections: Turns;
  /** Updates of the same keys could only spoil each other's attempts. */
  private readonly sameKeys = new Turns(1);

  constructor(client: RecipeClient, { maxAttempts = 20, concurrency = 8 }: OptimisticOptions = {}) {
    this.link = linkTo(client);
    this.maxAttempts = integer("maxAttempts", maxAttempts, 1);
    this.connections = new Turns(integer("concurrency", concurrency, 1));
  }

  /** Gives what `decide` returned in the attempt that committed. `decide` may run several times. */
  async update<T>(keys: string[], decide: (transaction: Transaction) => T | Promise<T>): Promise<T> {
    if (!Array.isArray(keys) || keys.length === 0) throw new TypeError("keys must be an array of at least one key");
    for (const key of keys) text("A key", key);
    return this.sameKeys.run(JSON.stringify(keys.toSorted()), async () => {
      let cause: unknown;
      for (let attempt = 0; attempt < this.maxAttempts; attempt++) {
        if (attempt > 0) await sleep(Math.random() * Math.min(2 ** attempt, MAX_BACKOFF_MS));
        try {
          const committed = await this.connections.run("", () => this.attempt(keys, decide));
          if (committed) return committed.result;
        } catch (error) {
          if (!REDIRECTION.test(messageOf(error))) throw error;
          cause = error;
          await VISIT.run(this.link, keys.slice(0, 1));
        }
      }
      throw new ConflictError(`${JSON.stringify(keys)} changed during each of ${this.maxAttempts} attempts`, { cause });
    });
  }

  private attempt<T>(
    keys: string[],
    decide: (transaction: Transaction) => T | Promise<T>,
  ): Promise<{ result: T } | undefined> {
    const { prefix } = this.link.driver;
    const watched = new Set(keys);
    return this.link.withConnection(prefix + keys[0], async (connection) => {
      const writes: Words[] = [];
      let deciding = true;
      const words = (command: string, key: string, args: Value[]): Words => {
        if (!deciding) throw new Error("The transaction is over: await every read before returning");
        if (!watched.has(key)) throw new Error(`${JSON.stringify(key)} is not among the watched keys`);
        // ioredis reshapes the replies of some commands, but only under their lower-case names.
        return [command.toUpperCase(), prefix + key, ...args.map(argument)];
      };
      const fullKeys = keys.map((key) => prefix + key);
      const watch = await (connection ? watchOn(connection, fullKeys) : watchByValue(this.link, keys));
      let result: T;
      try {
        result = await decide({
          read: async (command, key, ...args) => watch.read(words(command, key, args)),
          write: (command, key, ...args) => void writes.push(words(command, key, args)),
        });
      } finally {
        deciding = false;
      }
      return (await watch.commit(writes)) ? { result } : undefined;
    });
  }
}

function argument(value: Value): Argument {
  if (Buffer.isBuffer(value)) return value;
  if (typeof value === "string" || typeof value === "bigint" || (typeof value === "number" && !Number.isNaN(value))) {
    return String(value);
  }
  throw new TypeError(`An argument must be a string, number, bigint or Buffer, not ${String(value)}`);
}
