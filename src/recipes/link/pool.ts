import { messageOf } from "../errors.ts";
import { clearTimeout, setTimeout } from "../timers.ts";
import { type Connection, clientClosed, type Server } from "./driver.ts";

/** Long enough to be reused under load, short enough that nobody needs to close a recipe. */
const IDLE_MS = 250;

const REFUSAL = /^(NOAUTH|WRONGPASS|NOPERM|ERR unknown (sub)?command)/i;

/** What SELECT and AUTH have made of a connection. */
interface Session {
  readonly db: string | undefined;
  readonly user: string | undefined;
}

/** Stands for whatever the client's options give. */
const AS_CONFIGURED: Session = { db: undefined, user: undefined };

function sessionOf(clientInfo: unknown): Session {
  const field = (name: string): string | undefined => new RegExp(` ${name}=(\\S+)`).exec(String(clientInfo))?.[1];
  return { db: field("db"), user: field("user") };
}

function undefinedIfRefused(error: unknown): undefined {
  if (!REFUSAL.test(messageOf(error))) throw error;
}

/** The recipes' own connections to one server. They follow the user's client into its database, and end with it. */
export class Pool {
  private readonly server: Server;
  private readonly open = new Set<Connection>();
  private readonly idle = new Map<Connection, NodeJS.Timeout>();
  private clientEnds = 0;
  /** That of the idle connections. */
  private session = AS_CONFIGURED;
  /** Cleared when the session is one that the client's options cannot reach. */
  private canCopy = true;
  private canDescribe = true;

  constructor(server: Server) {
    this.server = server;
    server.onClientEnd(() => {
      this.clientEnds++;
      for (const connection of this.open) this.discard(connection);
    });
  }

  /** Lends a connection to `work`. After a failure its state is unknown, so it is closed. */
  async lend<T>(work: (connection: Connection | undefined) => Promise<T>): Promise<T> {
    const session = await this.followClient();
    const connection = session && (this.takeIdle() ?? (await this.connectInto(session)));
    if (!connection) return work(undefined);
    try {
      const result = await work(connection);
      if (session !== this.session) this.discard(connection);
      else if (this.open.has(connection)) {
        const timer = setTimeout(() => this.discard(connection), IDLE_MS);
        this.idle.set(connection, timer.unref());
      }
      return result;
    } catch (error) {
      this.discard(connection);
      throw error;
    }
  }

  /** Undefined if no copy can share the client's session. */
  private async followClient(): Promise<Session | undefined> {
    if (!this.server.describeClient) return AS_CONFIGURED;
    const info = this.canDescribe ? await this.server.describeClient().catch(undefinedIfRefused) : undefined;
    this.canDescribe = info !== undefined;
    if (!this.canDescribe) return undefined;
    const session = sessionOf(info);
    if (session.db !== this.session.db || session.user !== this.session.user) {
      for (const connection of this.idle.keys()) this.discard(connection);
      this.session = session;
      this.canCopy = true;
    }
    return this.canCopy ? this.session : undefined;
  }

  private async connectInto(session: Session): Promise<Connection | undefined> {
    let connection: Connection | undefined;
    try {
      connection = await this.connect();
      const own = session === AS_CONFIGURED ? session : sessionOf(await connection.call("CLIENT", "INFO"));
      if (own.user === session.user) {
        if (own.db !== session.db) await connection.call("SELECT", session.db as string);
        return connection;
      }
    } catch (error) {
      if (connection) this.discard(connection);
      if (session === AS_CONFIGURED) throw error;
      undefinedIfRefused(error);
    }
    if (connection) this.discard(connection);
    if (session === this.session) this.canCopy = false;
    return undefined;
  }

  private takeIdle(): Connection | undefined {
    const [connection] = this.idle.keys();
    if (connection) this.endIdling(connection);
    return connection;
  }

  private async connect(): Promise<Connection> {
    const endsBefore = this.clientEnds;
    const connection = await this.server.open();
    if (this.clientEnds !== endsBefore) {
      connection.close();
      throw clientClosed();
    }
    this.open.add(connection);
    return connection;
  }

  private endIdling(connection: Connection): void {
    clearTimeout(this.idle.get(connection));
    this.idle.delete(connection);
  }

  private discard(connection: Connection): void {
    this.endIdling(connection);
    if (this.open.delete(connection)) connection.close();
  }
}
