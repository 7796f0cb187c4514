import { type Command, Connection, ConnectionLost, encode } from "./connection.ts";
import { Failure } from "./failure.ts";
import { parseAddress } from "./info.ts";
import type { Reply } from "./reply.ts";
import { addressOf, type Target } from "./target.ts";

const MAX_REDIRECTS = 16;

export const nameOf = (command: Command): string => command[0]?.toLowerCase() ?? "";

export const isExit = (command: Command): boolean => /^(exit|quit)$/.test(nameOf(command));

/** Whether the server goes on sending after this command until the connection ends. */
export const isEndless = (command: Command): boolean => /^([ps]?subscribe|monitor)$/.test(nameOf(command));

/** What to ask a person before running a command that deletes everything. */
export function questionBefore(command: Command, target: Target): string | undefined {
  const scope = new Map([
    ["flushall", "every database"],
    ["flushdb", `database ${target.db}`],
  ]).get(nameOf(command));
  return scope && `Delete all keys in ${scope} of ${addressOf(target)}?`;
}

/** A person's conversation with a server. A new connection gets the login, database and protocol of the last. */
export class Session {
  onPush: (frame: Reply) => void = () => {};
  onRedirect: (slot: string) => void = () => {};
  /** Where a redirection to `address` leads. Without an answer, it is not followed. */
  locate = async (address: string, from: Target): Promise<Target | undefined> => {
    const { host, port } = parseAddress(address);
    return { ...from, host: host || from.host, port, socketPath: undefined };
  };
  private connection: Connection | undefined;
  private inTransaction = false;
  private isWatching = false;
  private closings = 0;
  private queued: Command[] = [];

  constructor(
    public target: Target,
    private readonly followsRedirects: boolean,
  ) {}

  get prompt(): string {
    const { db } = this.target;
    const isQueueing = this.inTransaction && this.isConnected;
    return `${addressOf(this.target)}${db === 0 ? "" : `[${db}]`}${isQueueing ? "(TX)" : ""}> `;
  }

  get isConnected(): boolean {
    return this.connection?.isOpen ?? false;
  }

  async connect(): Promise<Connection> {
    if (this.connection?.isOpen) return this.connection;
    if (this.inTransaction || this.isWatching) {
      // Carrying on would run the rest of the transaction unprotected.
      this.endTransaction();
      throw new Failure("The connection was closed, and its MULTI or WATCH with it. Start the transaction again.");
    }
    const closings = this.closings;
    const connection = await Connection.open(this.target);
    // A command that was abandoned while it waited must not be sent, nor displace the connection of a later one.
    if (closings === this.closings) this.connection = connection;
    else connection.close();
    connection.onPush = (frame) => this.onPush(frame);
    return connection;
  }

  /** Runs a command, shows each frame of its answer, and returns the last. */
  async run(command: Command, show: (frame: Reply) => void): Promise<Reply> {
    if (/^p?sync$/.test(nameOf(command))) throw new Failure("SYNC and PSYNC are for replicas. Use REPLICAOF.");
    let isAsking = false;
    for (let redirects = 0; ; redirects++) {
      const closings = this.closings;
      const connection = await this.connect();
      if (isAsking) await connection.call("ASKING");
      const reply = await this.exchange(connection, command, show);
      if (reply === undefined) return null;
      const follows = this.followsRedirects && !this.inTransaction && redirects < MAX_REDIRECTS;
      const redirect = follows && reply instanceof Error && /^(MOVED|ASK) (\d+) (\S+)$/.exec(reply.message);
      const [, kind, slot = "", address] = redirect || [];
      const next = address && (await this.locate(address, this.target));
      if (!next || closings !== this.closings) {
        this.track(command, reply);
        show(reply);
        return reply;
      }
      this.close();
      this.target = next;
      isAsking = kind === "ASK";
      this.onRedirect(slot);
    }
  }

  /** Abandons a running command. The next one connects again. */
  close(): void {
    this.closings++;
    this.connection?.close();
  }

  /** Shows every frame but the last, which it returns. A SHUTDOWN that works has none. */
  private async exchange(
    connection: Connection,
    command: Command,
    show: (frame: Reply) => void,
  ): Promise<Reply | undefined> {
    const unsubscribes = /^[ps]?unsubscribe$/.test(nameOf(command));
    let expected = 1;
    if (!this.inTransaction && unsubscribes) expected = Math.max(1, command.length - 1);
    if (!this.inTransaction && isEndless(command)) expected = Number.POSITIVE_INFINITY;
    let last: Reply | undefined;
    const read = (frame: Reply): boolean => {
      if (--expected === 0 || frame instanceof Error) last = frame;
      else show(frame);
      return last !== undefined;
    };
    try {
      await connection.exchange(encode(command), read, unsubscribes || isEndless(command));
    } catch (error) {
      if (!(error instanceof ConnectionLost && nameOf(command) === "shutdown")) throw error;
    }
    return last;
  }

  private track(command: Command, reply: Reply): void {
    const name = nameOf(command);
    if (this.inTransaction && reply === "QUEUED") return void this.queued.push(command);
    if (this.inTransaction && name === "exec") {
      const { queued } = this;
      this.endTransaction();
      if (Array.isArray(reply)) for (const [i, each] of queued.entries()) this.track(each, reply[i] ?? null);
    }
    if (reply instanceof Error) return;
    if (name === "multi") this.inTransaction = true;
    if (name === "watch" || name === "unwatch") this.isWatching = name === "watch";
    if (name === "discard" || name === "reset") this.endTransaction();
    this.target = targetAfter(command, this.target);
  }

  private endTransaction(): void {
    this.inTransaction = false;
    this.isWatching = false;
    this.queued = [];
  }
}

/** The same object, unless the command changed what a new connection has to repeat. */
function targetAfter(command: Command, target: Target): Target {
  switch (nameOf(command)) {
    case "select":
      return { ...target, db: Number(command[1]) };
    case "auth":
      return { ...target, user: command.length > 2 ? command[1] : undefined, password: command.at(-1) };
    case "reset":
      return { ...target, db: 0, protocol: 2, user: undefined, password: undefined };
    case "hello": {
      if (command.length === 1) return target;
      const at = command.findIndex((word, i) => word.toLowerCase() === "auth" && i % 2 === 0);
      const login = at > 0 && { user: command[at + 1], password: command[at + 2] };
      return { ...target, ...login, protocol: command[1] === "3" ? 3 : 2 };
    }
    default:
      return target;
  }
}
