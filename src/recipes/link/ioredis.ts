import { type Argument, clientClosed, type Driver, type Server, slotNotServed } from "./driver.ts";

/** An ioredis `Redis` or `Cluster`. */
export interface IoredisClient {
  readonly status: string;
  readonly options: { keyPrefix?: string | undefined };
  call(command: string, ...args: Argument[]): Promise<unknown>;
}

interface Standalone extends IoredisClient {
  readonly options: { keyPrefix?: string; host?: string; port?: number };
  duplicate(overrides: object): Standalone;
  connect(): Promise<void>;
  disconnect(): void;
  on(event: string, listener: (error: Error) => void): unknown;
}

interface Cluster extends IoredisClient {
  readonly slots: string[][];
  nodes(role: "master"): Standalone[];
}

const OWN_CONNECTION = {
  keyPrefix: "",
  protocol: 2,
  replyMapping: "legacy",
  stringNumbers: false,
  lazyConnect: true,
  retryStrategy: null,
  reconnectOnError: null,
  maintNotifications: "disabled",
  enableAutoPipelining: false,
  // These would cut a blocking read short.
  commandTimeout: undefined,
  socketTimeout: undefined,
};

export function ioredisDriver(client: IoredisClient): Driver {
  return {
    prefix: String(client.options.keyPrefix ?? ""),
    // ioredis finds a script's keys itself, to prefix and route them.
    evaluate: (command, script, keys, args) => client.call(command, script, String(keys.length), ...keys, ...args),
    async serverFor(fullKey) {
      if (client.status === "end") throw clientClosed();
      if ("slots" in client) return serverOf(await primaryFor(client as Cluster, fullKey));
      return serverOf(client as Standalone, () => client.call("CLIENT", "INFO"));
    },
  };
}

async function primaryFor(cluster: Cluster, fullKey: string): Promise<Standalone> {
  const slot = Number(await cluster.call("cluster", "keyslot", fullKey));
  const address = cluster.slots[slot]?.[0];
  const node = cluster.nodes("master").find(({ options }) => `${options.host}:${options.port}` === address);
  if (!node) throw slotNotServed(slot);
  return node;
}

function serverOf(client: Standalone, describeClient?: Server["describeClient"]): Server {
  return {
    identity: client,
    describeClient,
    onClientEnd: (listener) => client.on("end", listener),
    async open() {
      const own = client.duplicate(OWN_CONNECTION);
      // `connect` rejects with "Connection is closed"; the event says why.
      let cause: Error | undefined;
      own.on("error", (error) => {
        cause = error;
      });
      await own.connect().catch((error: unknown) => {
        own.disconnect();
        throw cause ?? error;
      });
      return { call: (command, ...args) => own.call(command, ...args), close: () => own.disconnect() };
    },
  };
}
