// All that the engine knows of the network. Clients, replication, the cluster bus and MIGRATE share it.
import type { Block } from "../memory/block.ts";
import type { ByteBuilder } from "../memory/builder.ts";

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

/** The sending side of a connection, over a socket or within the process. */
export interface Transport {
  /** As `host:port`. Both are known once the connection is open. */
  readonly address: string;
  readonly localAddress: string;
  readonly fd?: number;
  /** Bytes that were sent but that the peer has not taken. When they drain, a client's transport calls `Client.wake`. */
  readonly backlogBytes: number;
  /** Sends all of `output` and empties it. A transport that keeps the memory calls `output.release()`. */
  send(output: ByteBuilder): void;
  /** Sends without a copy. The caller leaves the bytes alone until the backlog has drained. */
  lend?(bytes: Buffer): void;
  /** Closes once the backlog has drained, or at once with `discard`. */
  close(discard: boolean): void;
}

/** A transport over the network. It takes bytes to send even before it is open. */
export interface Link extends Transport {
  lend(bytes: Buffer): void;
  /** While paused it delivers next to nothing, and the peer's bytes back up. */
  setPaused(isPaused: boolean): void;
  /** An idle link does not keep the process alive. */
  setIdle(isIdle: boolean): void;
}

/** The receiving side of a link. It is never called from inside a method of the link, nor after `close`. */
export interface LinkListener {
  /** An outgoing link has reached its peer. */
  opened?(): void;
  /** The bytes are valid only during the call. */
  received(block: Block, length: number): void;
  /** The link's backlog is gone. */
  drained?(): void;
  /** The link failed, or the peer closed it. */
  closed(reason: string): void;
}

export interface Acceptor {
  /** A free one, if port 0 was asked for. */
  readonly port: number;
  /** Stops listening. The accepted links stay open. */
  close(): void;
}

/** How an engine reaches other servers, and they reach it. */
export interface Network {
  /** The port where the engine serves clients, or 0. */
  clientPort(isTls: boolean): number;
  /** It never throws and never times out: a failure goes to `closed`, and the caller keeps the time. */
  connect(to: Endpoint, isTls: boolean, listener: LinkListener): Link;
  listen(at: Endpoint, isTls: boolean, accept: (link: Link) => LinkListener): Promise<Acceptor>;
}

/** For a client whose replies nobody reads, such as the one that runs a primary's stream. */
export function silentTransport(like?: Transport, close = (): void => {}): Transport {
  const send = (output: ByteBuilder): void => {
    output.length = 0;
  };
  return { address: like?.address ?? "", localAddress: like?.localAddress ?? "", backlogBytes: 0, send, close };
}

/** A socket that is not connected has neither part. */
export function formatEndpoint({ host = "", port = 0 }: Partial<Endpoint>): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** The host of an address that is written as `host:port`. */
export function hostOf(address: string): string {
  return address.slice(0, address.lastIndexOf(":")).replace(/^\[|\]$/g, "");
}
