import { type Argument, type Connection, type Driver, ignore, type Server } from "./driver.ts";

export interface EmbeddedClient {
  call(command: string, ...args: Argument[]): Promise<unknown>;
  connect(): Connection;
  connectAsSelf?(): Connection;
}

export function embeddedDriver(db: EmbeddedClient): Driver {
  // An instance closes its own connections when it ends.
  const server: Server = {
    identity: db,
    describeClient: () => db.call("CLIENT", "INFO"),
    open: async () => db.connectAsSelf?.() ?? db.connect(),
    onClientEnd: ignore,
  };
  return {
    prefix: "",
    evaluate: (command, script, keys, args) => db.call(command, script, String(keys.length), ...keys, ...args),
    serverFor: async () => server,
  };
}
