import { Duplex } from "node:stream";
import type { Client } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import { Block } from "../memory/block.ts";
import type { ByteBuilder } from "../memory/builder.ts";
import { LOCAL_ADDRESS } from "./connection.ts";
import { LocalClients, soon } from "./local-clients.ts";

export interface IoredisOptions {
  /** ioredis's own connector type has private members, so only `never` fits it without importing ioredis. */
  readonly Connector: new (
    options: unknown,
  ) => never;
  readonly retryStrategy: (attempts: number) => number | null;
}

/** As much of a socket as ioredis uses. */
class LocalStream extends Duplex {
  private readonly client: Client;
  private readonly locals: LocalClients;

  constructor(engine: Engine) {
    super({ allowHalfOpen: false });
    this.locals = engine.service(LocalClients);
    this.client = engine.connect({
      address: LOCAL_ADDRESS,
      localAddress: LOCAL_ADDRESS,
      backlogBytes: 0,
      send: (output) => this.deliver(output),
      close: () => soon(() => this.push(null)),
    });
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  ref(): this {
    this.locals.unreferenced.delete(this.client);
    this.locals.follow(this.client);
    return this;
  }

  unref(): this {
    this.locals.unreferenced.add(this.client);
    this.locals.follow(this.client);
    return this;
  }

  override _read(): void {}

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    this.locals.receive(this.client, new Block(chunk), chunk.length, false);
    done();
  }

  override _final(done: () => void): void {
    this.client.endInput();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.client.close();
    done(error);
  }

  private deliver(output: ByteBuilder): void {
    const chunk = Buffer.allocUnsafe(output.length);
    output.block.bytes.copy(chunk, 0, 0, output.length);
    output.length = 0;
    this.locals.follow(this.client);
    // Listeners may send commands or throw, and neither may happen inside the engine's flush.
    soon(() => this.push(chunk));
  }
}

/** @internal */
export function ioredisOptionsFor(engine: Engine, isClosed: () => boolean): IoredisOptions {
  class Connector {
    private stream: LocalStream | undefined;

    check(): boolean {
      return true;
    }

    async connect(): Promise<LocalStream> {
      if (isClosed()) throw new Error("The merzdb instance is closed");
      this.stream = new LocalStream(engine);
      return this.stream;
    }

    disconnect(): void {
      this.stream?.end();
    }
  }
  return {
    Connector: Connector as unknown as IoredisOptions["Connector"],
    // Reconnecting to a closed instance would keep the process alive for nothing.
    retryStrategy: (attempts) => (isClosed() ? null : Math.min(attempts * 50, 2000)),
  };
}
