import type { Engine } from "../engine/engine.ts";
import { formatEndpoint } from "../engine/transport.ts";
import { httpToken } from "../http/settings.ts";
import { Persistence } from "../persistence/persistence.ts";
import type { Caller } from "./caller.ts";
import { Connection } from "./connection.ts";
import type { ConsoleOptions } from "./console.ts";
import * as web from "./console.ts"; // on first use
import { dumpData, replaceData } from "./contents.ts";
import { copyEngine } from "./copy.ts";
import { type Guest, type OpenOptions, type SharedOptions, startGuest } from "./guest.ts";
import { type IoredisOptions, ioredisOptionsFor } from "./ioredis.ts";
import { checkOptionNames } from "./options.ts";
import { listenPrivately, type PrivateSocket } from "./private-socket.ts";
import { RawConnection, type RawListener, viewOf } from "./raw-connection.ts";
import { exportRdb, importRdb } from "./rdb.ts";
import type { SharedMerzdb } from "./shared/database.ts";
import * as sharing from "./shared/database.ts"; // on first use
import { type MessageListener, type Subscription, subscribe } from "./subscription.ts";
import type { Data, DumpOptions } from "./tools/data.ts";
import type { Faults } from "./tools/faults.ts";
import * as live from "./tools/live.ts"; // on first use
import type { CommandPattern } from "./tools/pattern.ts";
import type { Recording } from "./tools/recording.ts";
import type { Argument } from "./values.ts";

const CLOSED = "The merzdb instance is closed";

export interface ListenOptions {
  /** 0, the default, takes a free port. */
  readonly port?: number;
  /** 127.0.0.1 by default. */
  readonly host?: string;
}

/**
 * @example
 * await db.advance(3_600_000, { date: true });
 */
export interface AdvanceOptions {
  /**
   * Moves the program's own `Date` too, until `reset` or `close`. BullMQ's delays need it. It is on by default for the
   * instance of merzdb/vitest, merzdb/jest and merzdb/test.
   */
  readonly date?: boolean;
}

export interface NodeRedisOptions {
  readonly socket: { readonly path: string; readonly tls: false; reconnectStrategy(attempts: number): number | false };
}

/** A server inside this process. Get one from `open`. */
export class Merzdb implements AsyncDisposable {
  private readonly guest: Guest;
  private readonly connection: Connection;
  private privateSocket: Promise<PrivateSocket> | undefined = undefined;
  private isClosed = false;
  /** Ends each console, and each wait for background work, which a closed instance never does. */
  private readonly waits = new Set<() => void>();
  private readonly advanceDefaults: AdvanceOptions;
  private usesLiveTools = false;

  /** @internal */
  constructor(guest: Guest, advanceDefaults: AdvanceOptions = {}) {
    this.guest = guest;
    this.advanceDefaults = advanceDefaults;
    this.connection = this.connect();
    guest.instance.engine.hooks.shutdown.add(() => void this.close().catch(() => {}));
  }

  /**
   * Runs a command on the instance's own connection. Strings come back as UTF-8, integers as
   * numbers (as bigints beyond 2^53), and an error reply rejects with a `CommandError`.
   *
   * @example
   * const visits = await db.call("INCR", "visits");
   */
  call = ((...words: Argument[]) => this.connection.send(words, false)) as Caller;

  /**
   * As `call`, with Buffers in place of strings.
   *
   * @example
   * const image = await db.callBuffer("GET", "logo");
   */
  callBuffer = ((...words: Argument[]) => this.connection.send(words, true)) as Caller<Buffer>;

  /**
   * A further connection, for blocking commands and WATCH.
   *
   * @example
   * const job = await db.connect().call("BLPOP", "jobs", 0);
   */
  connect(): Connection {
    return new Connection(this.openGuest.instance.engine);
  }

  /**
   * As `connect`, but logged in as the instance's own connection is. The recipes use it.
   * @internal
   */
  connectAsSelf(): Connection {
    const connection = this.connect();
    connection.logInAs(this.connection);
    return connection;
  }

  /**
   * A further connection that carries plain RESP, for MONITOR, RESP3 or a client of your own.
   *
   * @example
   * db.connectRaw({ onData: (bytes) => socket.send(bytes) }).write("PING\r\n");
   */
  connectRaw(listener: RawListener): RawConnection {
    return new RawConnection(this.openGuest.instance.engine, listener);
  }

  /**
   * Hears what is published on these channels, from when it resolves.
   *
   * @example
   * const subscription = await db.subscribe("news", (message, channel) => console.log(channel, message));
   */
  async subscribe(channels: string | readonly string[], listener: MessageListener): Promise<Subscription> {
    return subscribe(this.openGuest.instance.engine, this.connection, "subscribe", [channels].flat(), listener);
  }

  /** As `subscribe`, with patterns such as "news.*". */
  async psubscribe(patterns: string | readonly string[], listener: MessageListener): Promise<Subscription> {
    return subscribe(this.openGuest.instance.engine, this.connection, "psubscribe", [patterns].flat(), listener);
  }

  /**
   * Serves TCP too, and gives the URL. The process then stays alive until `close`.
   *
   * @example
   * const url = await db.listen({ port: 0 }); // "redis://127.0.0.1:41234"
   */
  async listen({ port = 0, host = "127.0.0.1" }: ListenOptions = {}): Promise<string> {
    const { address, family, port: boundPort } = await this.openGuest.instance.network.listen(host, port);
    return `redis://${family === "IPv6" ? `[${address}]` : address}:${boundPort}`;
  }

  /**
   * Serves Upstash's REST API, and gives the URL. It needs the setting `http-token`. The process then stays alive
   * until `close`.
   *
   * @example
   * const redis = new Redis({ url: await db.listenHttp(), token }); // from "@upstash/redis"
   */
  async listenHttp({ port = 0, host = "127.0.0.1" }: ListenOptions = {}): Promise<string> {
    const bound = await this.openGuest.instance.network.listen(host, port, "http");
    return `http://${formatEndpoint({ host: bound.address, port: bound.port })}`;
  }

  /**
   * Answers a request to Upstash's REST API, with no socket. It takes what `fetch` does, and ignores the URL's host.
   * The request must carry the token of the setting `http-token`.
   *
   * @example
   * const response = await db.fetch("http://db/incr/visits", { headers: { authorization: `Bearer ${token}` } });
   */
  fetch = async (input: Request | string | URL, init?: RequestInit): Promise<Response> => {
    const { answer } = await import("./fetch.ts");
    const { engine } = this.openGuest.instance;
    if (engine.config.get(httpToken) === "") throw new Error("fetch() needs a token: set 'http-token'");
    return answer(engine, input instanceof Request && !init ? input : new Request(input, init));
  };

  /**
   * Serves the web console for this instance, and gives its address. The process then stays alive until `close`.
   *
   * @example
   * console.log(await db.console()); // "http://127.0.0.1:41234/3f9c…/"
   */
  async console({ port = 0 }: ConsoleOptions = {}): Promise<string> {
    const { url, close } = await web.serveConsole(this, this.connection, port);
    this.waits.add(close);
    if (this.isClosed) close();
    return url;
  }

  /**
   * Options that connect ioredis, and BullMQ through it, with no socket.
   *
   * @example
   * const redis = new Redis(db.ioredisOptions());
   */
  ioredisOptions(): IoredisOptions {
    return ioredisOptionsFor(this.guest.instance.engine, () => this.isClosed);
  }

  /**
   * Options that connect node-redis through a private local socket.
   *
   * @example
   * const client = await createClient(await db.nodeRedisOptions()).on("error", console.warn).connect();
   */
  async nodeRedisOptions(): Promise<NodeRedisOptions> {
    const { engine } = this.openGuest.instance;
    this.privateSocket ??= listenPrivately(engine);
    const reconnectStrategy = (attempts: number): number | false => !this.isClosed && Math.min(attempts * 50, 2000);
    return { socket: { path: (await this.privateSocket).path, tls: false, reconnectStrategy } };
  }

  /**
   * Moves the instance's clock forward: keys expire, notifications fire and blocked clients time out.
   *
   * @example
   * await db.advance(61_000);
   * await db.advance(3_600_000, { date: true }); // and a BullMQ job that was delayed by an hour runs
   */
  async advance(durationMs: number, options: AdvanceOptions = {}): Promise<void> {
    checkOptionNames("advance()", options, ["date"]);
    if (!Number.isSafeInteger(durationMs) || durationMs < 0) {
      throw new RangeError(`The clock advances by a whole number of milliseconds, not by ${durationMs}`);
    }
    const { clock, instance } = this.openGuest;
    const { engine } = instance;
    const movesDate = options.date ?? this.advanceDefaults.date;
    if (movesDate) {
      await live.untilQuiet(this.liveEngine);
      live.moveDate(this.liveEngine, durationMs);
    }
    clock.advance(movesDate ? 0 : durationMs);
    const expiry = engine.scheduler.betweenCommands(() => {
      // A key lives through the millisecond of its deadline, but advancing by its TTL should end it.
      engine.keyspace.setTime(clock.nowMs() + 1);
      // The first pass may have been under way before the clock moved.
      for (let pass = 0; pass < 2; pass++) while (engine.housekeeping.expire());
      engine.refreshTime();
    });
    if (!(await this.finishesBeforeClose(expiry))) return;
    engine.networking.flush();
    await new Promise<void>((resolve) => engine.host.defer(resolve));
  }

  /**
   * Outages, latency, errors and lost replies on demand.
   *
   * @example
   * db.faults.failNext("GET user:*");
   */
  get faults(): Faults {
    // Those of a closed instance can still be cleared.
    this.usesLiveTools = true;
    return this.guest.instance.engine.service(live.Faults);
  }

  /**
   * Notes the commands that clients run from now on, or those that match. It leaves out what scripts call, and unless
   * asked for by name what clients send as they connect: HELLO, AUTH, SELECT, CLIENT and INFO.
   *
   * @example
   * const { commands } = db.record("GET");
   */
  record(command: CommandPattern = "*"): Recording {
    return this.liveEngine.service(live.Recorder).start(command);
  }

  /**
   * The keys and their values as plain objects, sorted, and the same on every run. `open({ data })` takes the result.
   *
   * @example
   * expect(await db.dump()).toEqual({ visits: "1", "user:1": { name: "Ada" } });
   */
  async dump(options: DumpOptions = {}): Promise<Data> {
    return this.beforeClose(dumpData(this.openGuest.instance.engine, options));
  }

  /**
   * Goes back to the `data` that it was opened with, or to the given one. It ends faults and recordings, and takes back
   * `advance`. Clients stay connected, and scripts, functions, users and settings stay.
   *
   * @example
   * beforeEach(() => db.reset({ data: { "user:1": { name: "Ada" } } }));
   */
  async reset(options: { readonly data?: Data } = {}): Promise<void> {
    checkOptionNames("reset()", options, ["data"]);
    const { clock, instance, options: opened } = this.openGuest;
    const { engine } = instance;
    if (engine.service(Persistence).hasFolder)
      throw new Error("reset() does not wipe an instance with a folder. FLUSHALL does");
    this.endLiveTools();
    clock.rewind();
    // What the last test has sent must not land in the next.
    if (engine.clients.size > 1) await live.untilQuiet(engine);
    await this.beforeClose(replaceData(engine, options.data ?? opened.data ?? {}));
  }

  /**
   * An independent copy in memory, with the same data, scripts, functions, users, settings and clock.
   *
   * @example
   * await using db = await seeded.clone();
   */
  async clone(): Promise<Merzdb> {
    const { options, clock, instance } = this.openGuest;
    await instance.engine.host.fetchCode?.();
    const copy = await startGuest({ ...options, dir: undefined }, { clock, hasher: instance.engine.memory.hasher });
    try {
      const isCopied =
        !this.isClosed && (await this.finishesBeforeClose(copyEngine(instance.engine, copy.instance.engine)));
      if (!isCopied) throw new Error(CLOSED);
    } catch (error) {
      await copy.instance.close();
      throw error;
    }
    const clone = new Merzdb(copy);
    clone.connection.logInAs(this.connection);
    return clone;
  }

  /**
   * Writes all the data, as of one instant, to an RDB file. It has every write that was acknowledged before the call,
   * and commands go on meanwhile. `merzdb restore` puts it back.
   *
   * @example
   * await db.backup("backups/monday.rdb");
   */
  async backup(file: string): Promise<void> {
    if (typeof file !== "string" || file === "") throw new TypeError("backup() needs the path of a file");
    await this.openGuest.instance.engine.service(Persistence).backUp(file);
  }

  /**
   * All the data, as of one instant, as the bytes of an RDB file.
   *
   * @example
   * const file = new Blob([await db.exportRdb()]);
   */
  async exportRdb(): Promise<Uint8Array<ArrayBuffer>> {
    return exportRdb(this.openGuest.instance.engine);
  }

  /**
   * Replaces all keys and functions with those of an RDB file, from merzdb or Redis. A damaged file changes nothing.
   * With a folder, it resolves once they are on disk.
   *
   * @example
   * await db.importRdb(await (await fetch("seed.rdb")).arrayBuffer());
   */
  async importRdb(file: Uint8Array | ArrayBuffer): Promise<void> {
    const bytes = viewOf(file instanceof ArrayBuffer ? new Uint8Array(file) : file);
    const isDone = await this.finishesBeforeClose(importRdb(this.openGuest.instance.engine, bytes));
    if (!isDone) throw new Error(CLOSED);
  }

  /** Closes every client and socket. With a folder, it resolves once the data is on disk. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.endLiveTools();
    for (const endWait of this.waits) endWait();
    try {
      await this.guest.instance.close();
    } finally {
      await this.privateSocket?.then((socket) => socket.close());
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private get liveEngine(): Engine {
    this.usesLiveTools = true;
    return this.openGuest.instance.engine;
  }

  private endLiveTools(): void {
    if (!this.usesLiveTools) return;
    const { engine } = this.guest.instance;
    this.faults.clear();
    engine.service(live.Recorder).stopAll();
    live.restoreDate(engine);
  }

  private async beforeClose<Result>(work: Promise<Result>): Promise<Result> {
    if (!(await this.finishesBeforeClose(work))) throw new Error(CLOSED);
    return work;
  }

  private finishesBeforeClose(work: Promise<unknown>): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const endWait = (): void => resolve(false);
      this.waits.add(endWait);
      work.then(() => resolve(true), reject).finally(() => this.waits.delete(endWait));
    });
  }

  private get openGuest(): Guest {
    if (this.isClosed) throw new Error(CLOSED);
    return this.guest;
  }
}

/**
 * Opens a folder that other processes may have open too, as under Next.js, pm2 or node:cluster.
 *
 * @example
 * const db = await open({ dir: "./data", shared: true });
 */
export function open(options: SharedOptions): Promise<SharedMerzdb>;
// This signature is last, since `ReturnType<typeof open>` and `Parameters` see only that one.
/**
 * Opens an instance: in memory, or durable with `dir`.
 *
 * @example
 * await using db = await open({ dir: "./data" });
 */
export function open(options?: OpenOptions): Promise<Merzdb>;
export async function open(options: OpenOptions | SharedOptions = {}): Promise<Merzdb | SharedMerzdb> {
  if (options.shared) return sharing.openShared(options, (guest) => new Merzdb(guest));
  const db = new Merzdb(await startGuest(options));
  try {
    if (options.data !== undefined) await db.reset();
    return db;
  } catch (error) {
    await db.close();
    throw error;
  }
}
