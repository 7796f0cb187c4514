import { startConsole } from "../console/main.ts";
import type { Connection } from "./connection.ts";
import type { Merzdb } from "./database.ts";
import type { RawConnection, RawListener } from "./raw-connection.ts";

export interface ConsoleOptions {
  /** On 127.0.0.1. 0, the default, takes a free port. */
  readonly port?: number;
}

/**
 * The console's connections need no socket, and are logged in as `model` is.
 * @internal
 */
export function serveConsole(db: Merzdb, model: Connection, port: number): ReturnType<typeof startConsole> {
  const dial = (listener: RawListener): RawConnection => {
    const connection = db.connectRaw(listener);
    model.lendUserTo(connection.client);
    return connection;
  };
  return startConsole(
    { host: "embedded", port: 0, db: 0, protocol: 2, dial },
    port,
    "Choose another, or 0 for any free one.",
  );
}
