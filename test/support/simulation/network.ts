import { formatEndpoint, type Link, type LinkListener, type Network } from "../../../src/engine/transport.ts";
import { Block } from "../../../src/memory/block.ts";
import type { ByteBuilder } from "../../../src/memory/builder.ts";
import type { Random } from "../random.ts";
import type { Clock } from "./clock.ts";

export const CLIENT_PORT = 6379;
/** What the two systems' buffers take before a sender sees a backlog. */
const WINDOW_BYTES = 64 * 1024;
/** How soon bytes that could not be delivered are tried again. */
const RETRANSMIT_MS = 200;

/** What travels in order from one end to the other. */
type Packet = Buffer | "open" | "accepted" | "end";

/** One end of a connection. Like TCP, it delivers in order and in pieces of any size, or breaks. */
export class SimulatedLink implements Link {
  listener: LinkListener | undefined;
  peer = undefined as unknown as SimulatedLink;
  private readonly packets: Packet[] = [];
  private flyingBytes = 0;
  private isMoving = false;
  private isPaused = false;
  private isClosed = false;

  constructor(
    private readonly network: SimulatedNetwork,
    readonly host: string,
    readonly localAddress: string,
  ) {
    network.links.add(this);
  }

  get address() {
    return this.peer.localAddress;
  }

  get backlogBytes() {
    return Math.max(this.flyingBytes - WINDOW_BYTES, 0);
  }

  send(output: ByteBuilder) {
    this.lend(output.block.bytes.subarray(0, output.length));
    output.length = 0;
  }

  lend(bytes: Buffer) {
    if (this.isClosed) return;
    this.flyingBytes += bytes.length;
    this.post(Buffer.from(bytes));
  }

  setPaused(isPaused: boolean) {
    this.isPaused = isPaused;
  }

  setIdle() {}

  close(discard = true) {
    while (discard && this.backlogBytes > 0) this.flyingBytes -= (this.packets.pop() as Buffer).length;
    this.end();
  }

  /** Closes once what was sent has arrived. */
  end() {
    if (this.isClosed) return;
    this.isClosed = true;
    this.listener = undefined;
    this.network.links.delete(this);
    this.post("end");
  }

  /** Loses what is on its way from here, and tells the owner. */
  fail(reason: string) {
    const { listener } = this;
    this.packets.length = this.flyingBytes = 0;
    this.end();
    listener?.closed(reason);
  }

  post(packet: Packet) {
    this.packets.push(packet);
    this.move(this.network.delayMs());
  }

  private move(delayMs: number) {
    if (this.isMoving || this.packets.length === 0) return;
    this.isMoving = true;
    this.network.clock.after(delayMs, () => {
      this.isMoving = false;
      if (this.peer.isPaused || !this.network.reaches(this.host, this.peer.host)) return this.move(RETRANSMIT_MS);
      this.deliver();
      this.move(this.network.delayMs());
    });
  }

  private deliver() {
    const { packets, peer, network } = this;
    if (Buffer.isBuffer(packets[0])) return this.deliverBytes();
    const packet = packets.shift();
    if (packet === "end") peer.fail("the peer closed the connection");
    else if (packet === "accepted") peer.listener?.opened?.();
    else if (packet === "open") {
      const accept = network.acceptors.get(peer.localAddress);
      if (!accept || peer.isClosed) return this.fail("connection refused");
      peer.post("accepted");
      peer.listener = accept(peer);
    }
  }

  private deliverBytes() {
    const { packets, network } = this;
    const { random } = network;
    const count = packets.findIndex((packet) => typeof packet === "string");
    const all = Buffer.concat(packets.splice(0, count < 0 ? packets.length : count) as Buffer[]);
    const length = random.chance(network.splitRate) ? random.int(1, all.length) : all.length;
    if (length < all.length) packets.unshift(all.subarray(length));
    const hadBacklog = this.backlogBytes > 0;
    this.flyingBytes -= length;
    const bytes = Buffer.from(all.subarray(0, length));
    this.peer.listener?.received(new Block(bytes), length);
    // The receiver may not keep them.
    bytes.fill("?");
    if (hadBacklog && this.backlogBytes === 0) this.listener?.drained?.();
  }
}

/** Hosts joined by links that a test can delay, starve and cut. */
export class SimulatedNetwork {
  minDelayMs = 1;
  maxDelayMs = 5;
  /** How often only a part of the waiting bytes is delivered. */
  splitRate = 0.3;
  readonly links = new Set<SimulatedLink>();
  readonly acceptors = new Map<string, (link: SimulatedLink) => LinkListener>();
  private readonly blocked = new Set<string>();
  private lastPort = 40_000;

  constructor(
    readonly clock: Clock,
    readonly random: Random,
  ) {}

  /** The network as one process sees it. Once `isAlive` is false, it opens nothing more. */
  viewFrom(host: string, isAlive = () => true): Network {
    return {
      clientPort: () => CLIENT_PORT,
      connect: (to, _isTls, listener) => {
        const link = new SimulatedLink(this, host, `${host}:${++this.lastPort}`);
        link.peer = new SimulatedLink(this, to.host, formatEndpoint(to));
        link.peer.peer = link;
        link.listener = listener;
        if (isAlive()) link.post("open");
        else link.close();
        return link;
      },
      listen: async ({ port }, _isTls, accept) => {
        const address = `${host}:${port}`;
        this.acceptors.set(address, accept);
        return { port, close: () => void (this.acceptors.get(address) === accept && this.acceptors.delete(address)) };
      },
    };
  }

  delayMs() {
    return this.random.int(this.minDelayMs, this.maxDelayMs);
  }

  reaches(from: string, to: string) {
    return !this.blocked.has(`${from} ${to}`);
  }

  /** Silently loses all that goes one way, until `heal`. Links that outlive this carry on, as with TCP. */
  block(from: string, to: string) {
    this.blocked.add(`${from} ${to}`);
  }

  partition(side: readonly string[], otherSide: readonly string[]) {
    for (const a of side) {
      for (const b of otherSide) {
        this.block(a, b);
        this.block(b, a);
      }
    }
  }

  heal() {
    this.blocked.clear();
  }

  /** Resets the links between two hosts, losing what is on its way. */
  cut(a: string, b: string) {
    const ends = [...this.links].filter(({ host, peer }) =>
      host === a ? peer.host === b : host === b && peer.host === a,
    );
    for (const link of ends) link.fail("connection reset");
  }

  /** The process on a host has died. */
  closeAllOf(host: string) {
    for (const address of this.acceptors.keys()) if (address.startsWith(`${host}:`)) this.acceptors.delete(address);
    for (const link of this.links) if (link.host === host) link.close();
  }
}
