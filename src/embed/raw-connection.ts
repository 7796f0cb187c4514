import type { Client } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import { Block } from "../memory/block.ts";
import type { ByteBuilder } from "../memory/builder.ts";
import { LOCAL_ADDRESS } from "./connection.ts";
import { LocalClients, soon } from "./local-clients.ts";

export interface RawListener {
  /** Replies and pushed messages, in RESP. The bytes are the listener's to keep. */
  onData(bytes: Uint8Array): void;
  /** The connection has closed, from either side. */
  onClose?(): void;
}

/** A connection that carries plain RESP, as a socket does. Get one from `connectRaw`. */
export class RawConnection {
  /** @internal */
  readonly client: Client;
  private readonly locals: LocalClients;

  /** @internal */
  constructor(engine: Engine, listener: RawListener) {
    this.locals = engine.service(LocalClients);
    this.client = engine.connect({
      address: LOCAL_ADDRESS,
      localAddress: LOCAL_ADDRESS,
      backlogBytes: 0,
      send: (output) => this.deliver(output, listener),
      close: () => soon(() => listener.onClose?.()),
    });
  }

  /** Takes requests, cut anywhere. A string is sent as UTF-8. */
  write(data: Uint8Array | string): void {
    if (this.client.isClosed) throw new Error("The connection is closed");
    const bytes = typeof data === "string" ? Buffer.from(data) : viewOf(data);
    this.locals.receive(this.client, new Block(bytes), bytes.length, false);
  }

  /** Delivers the replies that are ready, and drops the requests that still wait. */
  close(): void {
    this.client.engine.networking.flush();
    this.client.close();
  }

  private deliver(output: ByteBuilder, listener: RawListener): void {
    const chunk = Buffer.from(output.block.bytes.subarray(0, output.length));
    output.length = 0;
    this.locals.follow(this.client);
    // Listeners may send commands or throw, and neither may happen inside the engine's flush.
    soon(() => listener.onData(chunk));
  }
}

/** @internal */
export function viewOf(bytes: Uint8Array): Buffer {
  if (!ArrayBuffer.isView(bytes)) throw new TypeError("Expected bytes, as a Uint8Array");
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}
