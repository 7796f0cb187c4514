export type Argument = string | Buffer;

/** A connection of the recipes' own. It speaks RESP2, adds no key prefix and never reconnects, which would drop a WATCH. */
export interface Connection {
  call(command: string, ...args: Argument[]): Promise<unknown>;
  close(): void;
}

/** One server, as the user's client knows it. */
export interface Server {
  /** The same object for as long as the client talks to this server. */
  readonly identity: object;
  /** CLIENT INFO on the user's own connection. A cluster client has no one connection that SELECT or AUTH could change. */
  readonly describeClient: (() => Promise<unknown>) | undefined;
  open(): Promise<Connection>;
  onClientEnd(listener: () => void): void;
}

/** What differs between client libraries. */
export interface Driver {
  /** The client's `keyPrefix`. */
  readonly prefix: string;
  /** Runs a script on the user's own connection. The keys come without the prefix. */
  evaluate(command: "eval" | "evalsha", script: string, keys: string[], args: Argument[]): Promise<unknown>;
  /** The primary that holds a key, given with its prefix. */
  serverFor(fullKey: string): Promise<Server>;
}

export function ignore(): void {}

export function clientClosed(): Error {
  return new Error("The client is closed");
}

export function slotNotServed(slot: number): Error {
  return new Error(`CLUSTERDOWN The client knows no primary for slot ${slot}`);
}
