import { type Argument, clientClosed, type Driver, ignore, type Server, slotNotServed } from "./driver.ts";

/** The result of node-redis's `createClient` or `createCluster`. */
export interface NodeRedisClient {
  readonly isOpen: boolean;
  sendCommand(...args: never[]): Promise<unknown>;
}

interface Common {
  readonly isOpen: boolean;
  readonly _keyPrefix?: Argument;
}

interface Standalone extends Common {
  readonly options?: { socket?: object };
  sendCommand(args: Argument[], options?: object): Promise<unknown>;
  duplicate(overrides: object): Standalone;
  connect(): Promise<unknown>;
  /** Before node-redis 5 there is only `disconnect`. */
  destroy?(): void;
  disconnect(): Promise<void>;
  on(event: string, listener: () => void): unknown;
}

interface Cluster extends Common {
  readonly slots: { master: object }[];
  sendCommand(firstKey: string | undefined, isReadonly: boolean, args: Argument[], options?: object): Promise<unknown>;
  nodeClient(node: object): Promise<Standalone>;
}

/** Undoes the user's type mapping, so that strings arrive as strings. */
const PLAIN_REPLIES = { typeMapping: {} };

export function nodeRedisDriver(given: NodeRedisClient): Driver {
  const client = given as Standalone | Cluster;
  // `sendCommand` leaves the prefix to its caller.
  const prefix = String(client._keyPrefix ?? "");
  return {
    prefix,
    evaluate(command, script, keys, args) {
      const fullKeys = keys.map((key) => prefix + key);
      const words = [command, script, String(keys.length), ...fullKeys, ...args];
      return "nodeClient" in client
        ? client.sendCommand(fullKeys[0], false, words, PLAIN_REPLIES)
        : client.sendCommand(words, PLAIN_REPLIES);
    },
    async serverFor(fullKey) {
      if (!client.isOpen) throw clientClosed();
      if ("nodeClient" in client) return serverOf(await primaryFor(client, fullKey));
      return serverOf(client, () => client.sendCommand(["CLIENT", "INFO"], PLAIN_REPLIES));
    },
  };
}

async function primaryFor(cluster: Cluster, fullKey: string): Promise<Standalone> {
  const slot = Number(await cluster.sendCommand(fullKey, false, ["CLUSTER", "KEYSLOT", fullKey], PLAIN_REPLIES));
  const shard = cluster.slots[slot];
  if (!shard) throw slotNotServed(slot);
  return cluster.nodeClient(shard.master);
}

function serverOf(client: Standalone, describeClient?: Server["describeClient"]): Server {
  return {
    identity: client,
    describeClient,
    onClientEnd: (listener) => client.on("end", listener),
    async open() {
      const own = client.duplicate({
        RESP: 2,
        clientSideCache: undefined,
        emitInvalidate: false,
        maintNotifications: "disabled",
        commandOptions: PLAIN_REPLIES,
        socket: { ...client.options?.socket, reconnectStrategy: false, socketTimeout: undefined },
      });
      // Failures reach the caller through the commands that they reject.
      own.on("error", ignore);
      await own.connect();
      return {
        call: (command, ...args) => own.sendCommand([command, ...args]),
        close() {
          if (!own.isOpen) return;
          if (own.destroy) own.destroy();
          else own.disconnect().catch(ignore);
        },
      };
    },
  };
}
