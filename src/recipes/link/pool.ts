import { clearTimeout, setTimeout } from "../timers.ts";
import { type Connection, clientClosed, type Server } from "./driver.ts";

/** Long enough to be reused under load, short enough that nobody needs to close a recipe. */
const IDLE_MS = 250;

/** The recipes' own connections to one server. They end with the user's client. */
export class Pool {
  private readonly server: Server;
  private readonly open = new Set<Connection>();
  private readonly idle = new Map<Connection, NodeJS.Timeout>();
  private clientEnds = 0;

  constructor(server: Server) {
    this.server = server;
    server.onClientEnd(() => {
      this.clientEnds++;
      for (const connection of this.open) this.discard(connection);
    });
  }

  /** Lends a connection to `work`. After a failure its state is unknown, so it is closed. */
  async lend<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = this.takeIdle() ?? (await this.connect());
    try {
      const result = await work(connection);
      if (this.open.has(connection)) {
        const timer = setTimeout(() => this.discard(connection), IDLE_MS);
        this.idle.set(connection, timer.unref());
      }
      return result;
    } catch (error) {
      this.discard(connection);
      throw error;
    }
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
