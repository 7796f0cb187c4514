// One folder, many processes. The opener that wins a lock loads the data and serves it on a socket; the others attach.
// The lock and the sockets end with the owner's process, which is how the others learn that one of them must take over.
// A write is in the AOF before its reply, so the next owner loads every write that was acknowledged.
import { resolve } from "node:path";
import { catalog } from "../../features.ts";
import { dbFilename, dir } from "../../persistence/settings.ts";
import { nodeHost } from "../../server/node-host.ts";
import { Config } from "../../settings/config.ts";
import type { ListenOptions, NodeRedisOptions } from "../database.ts";
import { checkOptions, directivesOf, type SharedOptions } from "../guest.ts";
import type { IoredisOptions } from "../ioredis.ts";
import type { MessageListener, Subscription } from "../subscription.ts";
import { addressOf } from "./address.ts";
import { SharedConnection } from "./connection.ts";
import { CLOSED } from "./errors.ts";
import { ioredisOptionsFor } from "./ioredis.ts";
import type { Wrap } from "./owner.ts";
import { Seat } from "./seat.ts";
import { SharedSubscription } from "./subscription.ts";

const RECONNECT_MS = 50;

/** A folder that several processes have open. Get one from `open({ dir, shared: true })`. */
export class SharedMerzdb implements AsyncDisposable {
  /**
   * Runs a command. If the owner ends before the reply, it rejects with the code `MERZDB_OUTCOME_UNKNOWN`.
   *
   * @example
   * const visits = await db.call("INCR", "visits");
   */
  readonly call: SharedConnection["call"];
  /** As `call`, with Buffers in place of strings. */
  readonly callBuffer: SharedConnection["callBuffer"];
  private readonly connection: SharedConnection;

  /** @internal */
  constructor(private readonly seat: Seat) {
    this.connection = this.connect();
    this.call = this.connection.call;
    this.callBuffer = this.connection.callBuffer;
  }

  /** Whether the data is in this process's memory, for this opener. An owner stays one until it closes. */
  get isOwner(): boolean {
    return this.seat.owner !== undefined && !this.seat.isClosed;
  }

  /** A further connection, for blocking commands and WATCH. */
  connect(): SharedConnection {
    return new SharedConnection(this.openSeat);
  }

  /**
   * As `connect`, but logged in as the instance's own connection is. The recipes use it.
   * @internal
   */
  connectAsSelf(): SharedConnection {
    return new SharedConnection(this.openSeat, this.connection.session.login);
  }

  /**
   * Hears what any opener publishes on these channels, from when it resolves.
   *
   * @example
   * const subscription = await db.subscribe("news", (message, channel) => console.log(channel, message));
   */
  async subscribe(channels: string | readonly string[], listener: MessageListener): Promise<Subscription> {
    const { login } = this.connection.session;
    return new SharedSubscription(this.openSeat, login, ["subscribe", ...[channels].flat()], listener).open();
  }

  /** As `subscribe`, with patterns such as "news.*". */
  async psubscribe(patterns: string | readonly string[], listener: MessageListener): Promise<Subscription> {
    const { login } = this.connection.session;
    return new SharedSubscription(this.openSeat, login, ["psubscribe", ...[patterns].flat()], listener).open();
  }

  /**
   * Has the owner serve TCP too, and each later owner while this opener is open. Every opener may ask for the same port.
   *
   * @example
   * await db.listen({ port: 6379 });
   */
  listen(options: ListenOptions = {}): Promise<string> {
    return this.seat.listen(options);
  }

  /**
   * Options that connect ioredis, and BullMQ through it, to each owner in turn.
   *
   * @example
   * const redis = new Redis(db.ioredisOptions());
   */
  ioredisOptions(): IoredisOptions {
    return ioredisOptionsFor(this.seat);
  }

  /**
   * Options that connect node-redis to each owner in turn. It reports each change as an error, so it needs a listener.
   *
   * @example
   * const client = await createClient(await db.nodeRedisOptions()).on("error", console.warn).connect();
   */
  async nodeRedisOptions(): Promise<NodeRedisOptions> {
    const seat = this.openSeat;
    const reconnectStrategy = (attempts: number): number | false => {
      if (seat.isClosed) return false;
      // In case a takeover has failed.
      if (attempts % 20 === 19) seat.rejoin();
      return RECONNECT_MS;
    };
    return { socket: { path: seat.address.dataPath, tls: false, reconnectStrategy } };
  }

  /** Has the owner write all the data, as of one instant, to an RDB file. */
  async backup(file: string): Promise<void> {
    if (typeof file !== "string" || file === "") throw new TypeError("backup() needs the path of a file");
    await this.seat.run({ kind: "backup", file: resolve(file) });
  }

  /** Closes this opener's connections. An owner first lets the others finish their calls, and then hands over. */
  close(): Promise<void> {
    return this.seat.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private get openSeat(): Seat {
    if (this.seat.isClosed) throw new Error(CLOSED);
    return this.seat;
  }
}

/** @internal */
export async function openShared(given: SharedOptions, wrap: Wrap): Promise<SharedMerzdb> {
  checkOptions(given);
  const options = { ...given, shared: false as const };
  // A bad setting must fail now, and not when this opener has to take over.
  const config = new Config(catalog.settingsByName);
  config.load(directivesOf(options));
  if (config.get(dir) === "") throw new TypeError("open() needs a 'dir' to share");
  const address = await addressOf(nodeHost.fileSystem, config.get(dir), config.get(dbFilename));
  // The process may be in another working folder by the time that it takes over.
  const seat = new Seat(address, { ...options, config: { ...options.config, dir: address.folder } }, wrap);
  await seat.role();
  return new SharedMerzdb(seat);
}
