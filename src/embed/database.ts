import { catalog } from "../features.ts";
import { Instance } from "../server/instance.ts";
import { nodeHost } from "../server/node-host.ts";
import { type Argument, Connection } from "./connection.ts";

export interface OpenOptions {
  /** The folder to keep the data in. Without one, it stays in memory. */
  readonly dir?: string;
  /** Settings under their redis.conf names. */
  readonly config?: Readonly<Record<string, string | number>>;
}

export interface ListenOptions {
  /** 0, the default, takes a free port. */
  readonly port?: number;
  readonly host?: string;
}

/** A server inside this process. */
export class Merzdb {
  private readonly connection: Connection;

  constructor(private readonly instance: Instance) {
    this.connection = this.connect();
  }

  call(...words: Argument[]): Promise<unknown> {
    return this.connection.call(...words);
  }

  callBuffer(...words: Argument[]): Promise<unknown> {
    return this.connection.callBuffer(...words);
  }

  /** A further connection, for WATCH and blocking commands. */
  connect(): Connection {
    return new Connection(this.instance.engine);
  }

  /** Serves TCP too, and gives the URL. */
  async listen({ port = 0, host = "127.0.0.1" }: ListenOptions = {}): Promise<string> {
    const { address, family, port: boundPort } = await this.instance.network.listen(host, port);
    return `redis://${family === "IPv6" ? `[${address}]` : address}:${boundPort}`;
  }

  close(): Promise<void> {
    return this.instance.close();
  }
}

export async function open({ dir = "", config = {} }: OpenOptions = {}): Promise<Merzdb> {
  const directives = Object.entries({ dir, ...config }).map(([name, value]) => ({
    name,
    words: [String(value)],
    source: "open()",
  }));
  const instance = new Instance(catalog, directives, nodeHost);
  await instance.open().catch(async (error) => {
    await instance.close();
    throw error;
  });
  return new Merzdb(instance);
}
