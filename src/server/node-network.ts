import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, Socket } from "node:net";
import type { TlsOptions } from "node:tls";
import type { Engine } from "../engine/engine.ts";
import type { Acceptor, Endpoint, Link, LinkListener, Network } from "../engine/transport.ts";
import { allocateBlock, type Block } from "../memory/block.ts";
import { SettingError } from "../settings/kinds.ts";
import { sourceAddress } from "../settings/source-address.ts";
import { loadTls, outgoingTlsOptions, serverTlsOptions } from "../tls/options.ts";
import { tlsSettings } from "../tls/settings.ts";
import { Network as Listeners } from "./network.ts";
import { tlsPort } from "./network-settings.ts";
import { SocketLink } from "./socket-transport.ts";

const READ_BYTES = 128 * 1024;

/** Links over TCP and TLS. */
export class NodeNetwork implements Network {
  /** Every outgoing link reads into it. */
  private readBlock: Block | undefined;

  constructor(private readonly engine: Engine) {}

  clientPort(isTls: boolean): number {
    return isTls ? this.engine.config.get(tlsPort) : this.engine.service(Listeners).port;
  }

  connect(to: Endpoint, isTls: boolean, listener: LinkListener): Link {
    const socket = this.dial(to, isTls, (block, length) => link.listener?.received(block, length));
    const link = new SocketLink(socket);
    link.listener = listener;
    socket.once(isTls ? "secureConnect" : "connect", () => {
      link.noteAddresses();
      link.listener?.opened?.();
    });
    return link;
  }

  async listen({ host, port }: Endpoint, isTls: boolean, accept: (link: Link) => LinkListener): Promise<Acceptor> {
    const serve = (socket: Socket): void => {
      const link = new SocketLink(socket);
      link.listener = accept(link);
      link.readChunks();
    };
    const server = isTls ? this.createTlsServer(serve) : createServer(serve);
    await once(server.listen({ host, port, ipv6Only: true }), "listening");
    // A connection that cannot be accepted is the peer's to try again.
    server.on("error", () => {});
    return { port: (server.address() as AddressInfo).port, close: () => void server.close() };
  }

  /** Unlike a client, another server must always show a certificate, whatever tls-auth-clients says. */
  private createTlsServer(serve: (socket: Socket) => void): Server {
    const { config } = this.engine;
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
    const localAddress = this.engine.config.get(sourceAddress) || undefined;
    const options = { host, port, localAddress, onread: { buffer: block.bytes, callback } };
    try {
      return isTls ? loadTls().connect({ ...outgoingTlsOptions(this.engine.config), ...options }) : connect(options);
    } catch (error) {
      return new Socket().destroy(error as Error);
    }
  }
}
