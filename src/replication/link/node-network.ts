import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, Socket } from "node:net";
import type { TlsOptions } from "node:tls";
import { allocateBlock, Block } from "../../memory/block.ts";
import type { Config } from "../../settings/config.ts";
import { SettingError } from "../../settings/kinds.ts";
import { sourceAddress } from "../../settings/source-address.ts";
import { loadTls, outgoingTlsOptions, serverTlsOptions } from "../../tls/options.ts";
import { tlsSettings } from "../../tls/settings.ts";
import {
  type Acceptor,
  type Endpoint,
  formatEndpoint,
  type Link,
  type LinkListener,
  type LinkNetwork,
} from "./link.ts";

const READ_BYTES = 128 * 1024;

class SocketLink implements Link {
  listener: LinkListener | undefined;
  private reason = "the peer closed the connection";

  constructor(private readonly socket: Socket) {
    socket.setNoDelay(true);
    socket.on("error", (error: NodeJS.ErrnoException) => {
      this.reason = error.message || String(error.code);
    });
    socket.on("close", () => this.listener?.closed(this.reason));
  }

  get address(): string {
    return formatEndpoint({ host: this.socket.remoteAddress, port: this.socket.remotePort });
  }

  get localAddress(): string {
    return formatEndpoint({ host: this.socket.localAddress, port: this.socket.localPort });
  }

  get backlogBytes(): number {
    return this.socket.writableLength;
  }

  send(bytes: Uint8Array): void {
    if (this.socket.writable) this.socket.write(bytes);
  }

  setPaused(isPaused: boolean): void {
    if (isPaused) this.socket.pause();
    else this.socket.resume();
  }

  close(): void {
    this.listener = undefined;
    this.socket.destroy();
  }
}

/** Links over TCP and TLS. */
export class NodeNetwork implements LinkNetwork {
  /** Every outgoing link reads into it. */
  private readBlock: Block | undefined;

  constructor(private readonly config: Config) {}

  connect(to: Endpoint, isTls: boolean, listener: LinkListener): Link {
    const socket = this.dial(to, isTls, (block, length) => link.listener?.received(block, length));
    const link = new SocketLink(socket);
    link.listener = listener;
    socket.once(isTls ? "secureConnect" : "connect", () => link.listener?.opened?.());
    return link;
  }

  async listen({ host, port }: Endpoint, isTls: boolean, accept: (link: Link) => LinkListener): Promise<Acceptor> {
    const serve = (socket: Socket): void => {
      const link = new SocketLink(socket);
      link.listener = accept(link);
      socket.on("data", (chunk: Buffer) => link.listener?.received(new Block(chunk), chunk.length));
    };
    const server = isTls ? this.createTlsServer(serve) : createServer(serve);
    await once(server.listen({ host, port, ipv6Only: true }), "listening");
    // A connection that cannot be accepted is the peer's to try again.
    server.on("error", () => {});
    return { port: (server.address() as AddressInfo).port, close: () => void server.close() };
  }

  /** Unlike a client, another server must always show a certificate, whatever tls-auth-clients says. */
  private createTlsServer(serve: (socket: Socket) => void): Server {
    const { config } = this;
    const options = (): TlsOptions => ({ ...serverTlsOptions(config), ca: outgoingTlsOptions(config).ca });
    const server = loadTls().createServer({ ...options(), requestCert: true, rejectUnauthorized: true }, serve);
    const reload = (): void => {
      try {
        if (server.listening) server.setSecureContext(options());
      } catch (error) {
        throw new SettingError(`Unable to configure TLS: ${(error as Error).message}`);
      }
    };
    for (const setting of tlsSettings) config.watch(setting, reload);
    return server.on("tlsClientError", (_, socket) => socket.destroy());
  }

  private dial({ host, port }: Endpoint, isTls: boolean, onRead: LinkListener["received"]): Socket {
    this.readBlock ??= allocateBlock(READ_BYTES);
    const block = this.readBlock;
    const callback = (length: number): boolean => {
      onRead(block, length);
      return true;
    };
    const localAddress = this.config.get(sourceAddress) || undefined;
    const options = { host, port, localAddress, onread: { buffer: block.bytes, callback } };
    try {
      return isTls ? loadTls().connect({ ...outgoingTlsOptions(this.config), ...options }) : connect(options);
    } catch (error) {
      return new Socket().destroy(error as Error);
    }
  }
}
