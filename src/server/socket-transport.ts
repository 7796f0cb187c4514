import { writeSync } from "node:fs";
import type { Socket } from "node:net";
import type { Client } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import { formatEndpoint, type Link, type LinkListener } from "../engine/transport.ts";
import { Block } from "../memory/block.ts";
import type { ByteBuilder } from "../memory/builder.ts";
import { decryptIntoSharedBuffer, readIntoSharedBuffer } from "./shared-read.ts";

/** Less than this is copied for the socket's queue. More takes its whole buffer along. */
const COPIED_BYTES = 64 * 1024;
/** How long a closing client may take to read the rest of its replies. */
const LINGER_MS = 60_000;

/** A link over a TCP, TLS or Unix socket, accepted or dialled. */
export class SocketLink implements Link {
  address = "";
  localAddress = "";
  backlogBytes = 0;
  listener: LinkListener | undefined = undefined;

  /** With `fd` -1, every write goes through the stream. */
  constructor(
    readonly socket: Socket,
    readonly fd = -1,
    unixPath?: string,
  ) {
    if (unixPath) this.address = this.localAddress = `${unixPath}:0`;
    else this.noteAddresses();
    socket.setNoDelay(true);
    socket.on("error", (error: NodeJS.ErrnoException) => this.fail(error.message || String(error.code)));
    socket.on("close", () => this.fail("the peer closed the connection"));
  }

  noteAddresses(): void {
    const { socket } = this;
    this.address = formatEndpoint({ host: socket.remoteAddress, port: socket.remotePort });
    this.localAddress = formatEndpoint({ host: socket.localAddress, port: socket.localPort });
  }

  /** Reads through the socket's stream events. */
  readChunks(): void {
    this.socket.on("data", (chunk: Buffer) => this.listener?.received(new Block(chunk), chunk.length));
  }

  setPaused(isPaused: boolean): void {
    if (isPaused) this.socket.pause();
    else this.socket.resume();
  }

  setIdle(isIdle: boolean): void {
    if (isIdle) this.socket.unref();
    else this.socket.ref();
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
    this.listener = undefined;
    if (discard) this.socket.destroy();
    else
      this.socket
        .setTimeout(LINGER_MS, () => this.socket.destroy())
        .unref()
        .destroySoon();
  }

  private fail(reason: string): void {
    const { listener } = this;
    this.listener = undefined;
    this.backlogBytes = 0;
    listener?.closed(reason);
  }

  private enqueue(bytes: Buffer): void {
    this.backlogBytes += bytes.length;
    this.socket.write(bytes, () => {
      if (this.socket.destroyed) return;
      this.backlogBytes -= bytes.length;
      if (this.backlogBytes === 0) this.listener?.drained?.();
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

function serve(engine: Engine, link: SocketLink): Client {
  const client = engine.connect(link);
  const { readBatch } = engine.networking;
  link.listener = {
    received: (block, length) => readBatch.receive(client, block, length),
    drained: () => client.wake(),
    closed() {
      readBatch.run();
      // Requests that waited only for it to read its replies still run, as they would have in Redis.
      if (client.inputBytes > 0 && !client.isHeld) client.endInput();
      else client.close();
    },
  };
  link.socket.on("end", () => {
    readBatch.run();
    client.endInput();
  });
  return client;
}

/** Serves a plain socket that a server with `pauseOnConnect` accepted. It goes on as the socket that is returned. */
export function serveAccepted(engine: Engine, accepted: Socket, unixPath?: string): { socket: Socket; client: Client } {
  const shared = readIntoSharedBuffer(accepted, (block, length) =>
    engine.networking.readBatch.receive(client, block, length),
  );
  const link = new SocketLink(shared?.socket ?? accepted, shared?.fd, unixPath);
  const client = serve(engine, link);
  if (shared === undefined) {
    // A client that has ended its input is still answered.
    accepted.allowHalfOpen = true;
    link.readChunks();
    accepted.resume();
  }
  return { socket: link.socket, client };
}

/** Serves a TLS socket whose handshake has just ended. */
export function serveSecured(engine: Engine, socket: Socket): Client {
  const link = new SocketLink(socket);
  if (!decryptIntoSharedBuffer(socket, (block, length) => link.listener?.received(block, length))) link.readChunks();
  return serve(engine, link);
}
