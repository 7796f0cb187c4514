import type { Link, LinkListener } from "../../engine/transport.ts";
import type { Block } from "../../memory/block.ts";
import type { ClusterHost } from "../host.ts";
import type { ClusterNode } from "../state/node.ts";
import { decode, Framer, MalformedPacket } from "./decode.ts";
import { encode } from "./encode.ts";
import type { Body, Header, Message, MessageType } from "./message.ts";

/** A link that no known node has spoken on is closed after this much silence. */
const STRANGER_TIMEOUT_MS = 60_000;

export interface BusHandler {
  /** What this node says of itself at the moment. */
  header(body: Body): Header;
  opened(link: BusLink): void;
  received(link: BusLink, message: Message): void;
  /** Ends each event on a link. */
  settle(): void;
}

export class BusLink {
  wire = undefined as unknown as Link;
  readonly framer = new Framer();
  /** Cleared when the peer turns out to be Redis 7.0, which logs a warning for each extension that it does not know. */
  takesNewExtensions = true;
  isClosed = false;
  heardMs: number;

  constructor(
    readonly isInbound: boolean,
    public isOpen: boolean,
    /** Of an inbound link, once a known node has spoken on it. */
    public node: ClusterNode | undefined,
    readonly createdMs: number,
    readonly createdUnixMs: number,
  ) {
    this.heardMs = createdMs;
  }
}

export class BusStatistics {
  readonly sent = new Map<MessageType, number>();
  readonly received = new Map<MessageType, number>();
  overfullLinks = 0;
}

/**
 * The links of one node. Each pair of nodes has two, and each node pings on the one that it opened.
 * Messages wait in an outbox until `flush`, so that the state which they reveal can be saved first.
 */
export class Bus {
  readonly outbound = new Map<ClusterNode, BusLink>();
  readonly inbound = new Map<ClusterNode, BusLink>();
  statistics = new BusStatistics();
  private readonly strangers = new Set<BusLink>();
  private outbox: { link: BusLink; packet: Buffer }[] = [];

  constructor(
    private readonly host: ClusterHost,
    private readonly handler: BusHandler,
  ) {}

  /** The bytes that wait to be sent to known nodes. */
  get backlogBytes(): number {
    return [...this.outbound.values(), ...this.inbound.values()].reduce((sum, { wire }) => sum + wire.backlogBytes, 0);
  }

  get linkCount(): number {
    return this.outbound.size + this.inbound.size;
  }

  isConnected(node: ClusterNode): boolean {
    return this.outbound.get(node)?.isOpen === true;
  }

  dial(node: ClusterNode): void {
    const { network, options } = this.host;
    const link = new BusLink(false, false, node, this.host.nowMs(), this.host.unixMs());
    this.outbound.set(node, link);
    link.wire = network.connect(
      { host: node.address.ip, port: node.address.busPort },
      options.isTls,
      this.listenTo(link),
    );
  }

  accept(wire: Link): LinkListener {
    const link = new BusLink(true, true, undefined, this.host.nowMs(), this.host.unixMs());
    link.wire = wire;
    this.strangers.add(link);
    return this.listenTo(link);
  }

  /** Records whose an inbound link is. It replaces the node's earlier one. */
  identify(link: BusLink, node: ClusterNode): void {
    this.close(this.inbound.get(node));
    this.strangers.delete(link);
    this.inbound.set(node, link);
    link.node = node;
  }

  send(link: BusLink | undefined, body: Body): void {
    if (link) this.enqueue([link], body);
  }

  sendTo(nodes: readonly ClusterNode[], body: Body): void {
    this.enqueue(
      nodes.flatMap((node) => this.outbound.get(node) ?? []),
      body,
    );
  }

  flush(): void {
    if (this.outbox.length === 0) return;
    const { linkLimitBytes } = this.host.options;
    for (const { link, packet } of this.outbox.splice(0)) {
      if (link.isClosed) continue;
      link.wire.lend(packet);
      if (linkLimitBytes === 0 || link.wire.backlogBytes <= linkLimitBytes) continue;
      this.host.log(
        "warning",
        `Closing the bus link with ${link.node ?? link.wire.address}: it exceeds cluster-link-sendbuf-limit`,
      );
      this.statistics.overfullLinks++;
      this.close(link);
    }
  }

  discardOutbox(): void {
    this.outbox = [];
  }

  close(link: BusLink | undefined): void {
    if (!link || link.isClosed) return;
    link.isClosed = true;
    link.wire.close(true);
    if (link.node) (link.isInbound ? this.inbound : this.outbound).delete(link.node);
    else this.strangers.delete(link);
  }

  disconnect(node: ClusterNode): void {
    this.close(this.outbound.get(node));
    this.close(this.inbound.get(node));
  }

  closeSilentStrangers(nowMs: number): void {
    for (const link of this.strangers) if (nowMs - link.heardMs > STRANGER_TIMEOUT_MS) this.close(link);
  }

  closeAll(): void {
    for (const link of [...this.outbound.values(), ...this.inbound.values(), ...this.strangers]) this.close(link);
  }

  private enqueue(links: BusLink[], body: Body): void {
    if (links.length === 0) return;
    const packet = encode(this.handler.header(body), body, this.host.options.isTls);
    for (const link of links) this.outbox.push({ link, packet });
    count(this.statistics.sent, body.type, links.length);
  }

  private listenTo(link: BusLink): LinkListener {
    return {
      opened: () => {
        link.isOpen = true;
        this.handler.opened(link);
        this.handler.settle();
      },
      received: (block, length) => {
        this.read(link, block, length);
        this.handler.settle();
      },
      closed: () => this.close(link),
    };
  }

  private read(link: BusLink, block: Block, length: number): void {
    link.heardMs = this.host.nowMs();
    // A large message that is still arriving shows as well as a pong does that its sender lives.
    if (link.node) link.node.heardMs = link.heardMs;
    try {
      for (const packet of link.framer.split(block.bytes.subarray(0, length))) {
        const message = decode(packet, this.host.options.isTls);
        if (message.body) count(this.statistics.received, message.body.type, 1);
        this.handler.received(link, message);
        if (link.isClosed) return;
      }
    } catch (error) {
      if (!(error instanceof MalformedPacket)) throw error;
      this.host.log("warning", `Closing the bus link with ${link.wire.address} after a bad packet: ${error.message}`);
      this.close(link);
    }
  }
}

function count(counts: Map<MessageType, number>, type: MessageType, amount: number): void {
  counts.set(type, (counts.get(type) ?? 0) + amount);
}
