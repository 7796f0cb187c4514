// All that replication and the cluster know of the network. A simulation supplies its own.
import type { Block } from "../../memory/block.ts";

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

/** It is never called from inside a method of the link, nor after the link's `close`. */
export interface LinkListener {
  /** An outgoing link has reached its peer. */
  opened?(): void;
  /** The bytes are valid only during the call. */
  received(block: Block, length: number): void;
  /** The link failed, or the peer closed it. */
  closed(reason: string): void;
}

/** An ordered stream of bytes to and from another server. */
export interface Link {
  /** As `host:port`. Both are known once the link is open. */
  readonly address: string;
  readonly localAddress: string;
  /** Bytes that were sent but that the peer has not taken. */
  readonly backlogBytes: number;
  /** The link keeps the bytes. They may be sent before it is open. */
  send(bytes: Uint8Array): void;
  /** While paused it delivers next to nothing, and the peer's bytes back up. */
  setPaused(isPaused: boolean): void;
  /** Closes at once, dropping the backlog. */
  close(): void;
}

export interface Acceptor {
  /** A free one, if port 0 was asked for. */
  readonly port: number;
  /** Stops listening. The accepted links stay open. */
  close(): void;
}

export interface LinkNetwork {
  /** It never throws and never times out: a failure goes to `closed`, and the caller keeps the time. */
  connect(to: Endpoint, isTls: boolean, listener: LinkListener): Link;
  listen(at: Endpoint, isTls: boolean, accept: (link: Link) => LinkListener): Promise<Acceptor>;
}

/** A host may bring a network of its own. */
export interface HostWithNetwork {
  readonly linkNetwork?: LinkNetwork;
}

/** A socket that is not connected has neither part. */
export function formatEndpoint({ host = "", port = 0 }: Partial<Endpoint>): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** The host of an address that is written as `host:port`. */
export function hostOf(address: string): string {
  return address.slice(0, address.lastIndexOf(":")).replace(/^\[|\]$/g, "");
}
