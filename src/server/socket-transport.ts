import { writeSync } from "node:fs";
import type { Socket } from "node:net";
import type { Client, Transport } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import { Block } from "../memory/block.ts";
import type { ByteBuilder } from "../memory/builder.ts";
import { formatEndpoint } from "../replication/link/link.ts";
import { readIntoSharedBuffer } from "./shared-read.ts";

/** Less than this is copied for the socket's queue. More takes its whole buffer along. */
const COPIED_BYTES = 64 * 1024;
/** How long a closing client may take to read the rest of its replies. */
const LINGER_MS = 60_000;

export class SocketTransport implements Transport {
  readonly address: string;
  readonly localAddress: string;
  backlogBytes = 0;
  readonly client: Client;

  /** With `fd` -1, every write goes through the stream. */
  constructor(
    engine: Engine,
    readonly socket: Socket,
    readonly fd: number,
    unixPath?: string,
  ) {
    this.address = unixPath ? `${unixPath}:0` : formatEndpoint({ host: socket.remoteAddress, port: socket.remotePort });
    this.localAddress = unixPath ? this.address : formatEndpoint({ host: socket.localAddress, port: socket.localPort });
    this.client = engine.connect(this);
    socket.setNoDelay(true);
    for (const event of ["end", "error", "close"]) {
      socket.on(event, () => {
        engine.networking.readBatch.run();
        if (event === "end") this.client.endInput();
        else this.client.close();
      });
    }
  }

  send(output: ByteBuilder): void {
    const { block, length } = output;
    output.length = 0;
    const written = this.writeDirectly(block.bytes, length);
    if (written === length) return;
    let rest = block.bytes.subarray(written, length);
    if (rest.length < COPIED_BYTES) rest = Buffer.from(rest);
    else output.release();
    this.enqueue(rest);
  }

  lend(bytes: Buffer): void {
    const written = this.writeDirectly(bytes, bytes.length);
    if (written < bytes.length) this.enqueue(bytes.subarray(written));
  }

  close(discard: boolean): void {
    if (discard) this.socket.destroy();
    else
      this.socket
        .setTimeout(LINGER_MS, () => this.socket.destroy())
        .unref()
        .destroySoon();
  }

  private enqueue(bytes: Buffer): void {
    this.backlogBytes += bytes.length;
    this.socket.write(bytes, () => {
      this.backlogBytes -= bytes.length;
      if (this.backlogBytes === 0) this.client.wake();
    });
  }

  /** Skips the stream's bookkeeping. On any failure the stream tries again, and then waits or reports it. */
  private writeDirectly(bytes: Buffer, length: number): number {
    if (this.socket.destroyed) return length;
    if (this.fd < 0 || this.backlogBytes > 0) return 0;
    try {
      return writeSync(this.fd, bytes, 0, length);
    } catch {
      return 0;
    }
  }
}

/** Serves a plain socket that a server with `pauseOnConnect` accepted. */
export function serveAccepted(engine: Engine, accepted: Socket, unixPath?: string): SocketTransport {
  const { socket, fd } = readIntoSharedBuffer(accepted, (block, length) =>
    engine.networking.readBatch.receive(transport.client, block, length),
  );
  const transport = new SocketTransport(engine, socket, fd, unixPath);
  return transport;
}

/** Serves any socket through its stream events, as TLS needs. */
export function serveStream(engine: Engine, socket: Socket): Client {
  const { client } = new SocketTransport(engine, socket, -1);
  socket.on("data", (chunk: Buffer) => engine.networking.readBatch.receive(client, new Block(chunk), chunk.length));
  return client;
}
