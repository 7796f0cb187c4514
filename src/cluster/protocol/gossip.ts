import type { BusLink } from "../bus/bus.ts";
import type { GossipEntry, Header, Heartbeat } from "../bus/message.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import { type ClusterNode, NodeFlag } from "../state/node.ts";

const RANDOM_PING_EVERY_MS = 1000;
const RANDOM_PING_CANDIDATES = 5;
const MIN_GOSSIP = 3;

/** Heartbeats: when to send them, and which nodes they tell of. */
export class Gossip {
  private randomPingMs = 0;
  private hasNews = false;

  constructor(private readonly cluster: ClusterState) {}

  tick(nowMs: number): void {
    const { topology, bus, host } = this.cluster;
    const intervalMs = host.options.pingIntervalMs || host.options.nodeTimeoutMs / 2;
    if (this.hasNews) this.announce();
    if (nowMs - this.randomPingMs >= RANDOM_PING_EVERY_MS) {
      this.randomPingMs = nowMs;
      const candidates = this.sample(RANDOM_PING_CANDIDATES, (node) => node.pingSentMs === 0 && bus.isConnected(node));
      const [stalest] = candidates.sort((a, b) => a.pongReceivedMs - b.pongReceivedMs);
      this.ping(bus.outbound.get(stalest));
    }
    for (const node of topology.peers) {
      if (node.pingSentMs === 0 && nowMs - node.pongReceivedMs > intervalMs) this.ping(bus.outbound.get(node));
    }
  }

  /** `link` is an outbound one. */
  ping(link: BusLink | undefined): void {
    if (!link?.node) return;
    link.node.pingSentMs ||= this.cluster.host.nowMs();
    this.send(link, link.node.is(NodeFlag.meet) ? "meet" : "ping");
  }

  pong(link: BusLink): void {
    this.send(link, "pong");
  }

  /** Tells nodes of this one's role, slots and offset now, with a pong that nobody asked for. */
  announce(audience?: readonly ClusterNode[]): void {
    if (!audience) this.hasNews = false;
    for (const node of audience ?? this.cluster.members) {
      const link = this.cluster.bus.outbound.get(node);
      if (link?.isOpen) this.pong(link);
    }
  }

  /** Tells all nodes at the next tick, so that a run of changes costs one round of messages. */
  announceSoon(): void {
    this.hasNews = true;
  }

  hearSecret(sender: ClusterNode, { isMerzdb }: Header, { secret }: Heartbeat): void {
    const tookSecret = sender.takesSecret;
    sender.takesSecret = isMerzdb || secret !== undefined;
    if (secret !== undefined && secret < this.cluster.secret) {
      this.cluster.secret = secret;
      this.announceSoon();
    } else if (sender.takesSecret && secret !== this.cluster.secret && (secret !== undefined || !tookSecret)) {
      this.announce([sender]);
    }
  }

  private send(link: BusLink, type: Heartbeat["type"]): void {
    const { bus, myself, bans, host, secret } = this.cluster;
    const isNew = link.takesNewExtensions;
    const secondsUntil = (endMs: number): number => Math.max(Math.floor((endMs - host.nowMs()) / 1000), 0);
    bus.send(link, {
      type,
      gossip: this.gossipFor(link.node),
      hostname: myself.hostname,
      humanName: isNew ? myself.humanName : "",
      shardId: isNew ? myself.shardId : undefined,
      secret: link.node?.takesSecret ? secret : undefined,
      forgotten: isNew ? [...bans].map(([id, endMs]) => ({ id, seconds: secondsUntil(endMs) })) : [],
    });
  }

  /** Some nodes at random, and every suspected one, so that a majority's reports meet quickly. */
  private gossipFor(receiver: ClusterNode | undefined): GossipEntry[] {
    const { cluster } = this;
    const { topology, bus } = cluster;
    const isWorthTelling = (node: ClusterNode): boolean =>
      node !== receiver && !node.is(NodeFlag.handshake | NodeFlag.noAddress);
    const chosen = this.sample(
      Math.max(Math.floor((topology.nodes.size * cluster.host.options.gossipPercentage) / 100), MIN_GOSSIP),
      (node) => isWorthTelling(node) && !node.is(NodeFlag.suspected) && (node.slotCount > 0 || bus.isConnected(node)),
    );
    for (const node of topology.peers) if (node.is(NodeFlag.suspected) && isWorthTelling(node)) chosen.push(node);
    return chosen.map((node) => ({
      id: node.id,
      address: node.address,
      flags: node.flags,
      pingSentSeconds: Math.floor(cluster.toUnixMs(node.pingSentMs) / 1000),
      pongReceivedSeconds: Math.floor(cluster.toUnixMs(node.pongReceivedMs) / 1000),
    }));
  }

  /** Up to `count` different peers that `isWanted` accepts. */
  private sample(count: number, isWanted: (node: ClusterNode) => boolean): ClusterNode[] {
    const pool = this.cluster.topology.peers.slice();
    const chosen: ClusterNode[] = [];
    for (let left = pool.length; left > 0 && chosen.length < count; left--) {
      const index = this.cluster.host.random.below(left);
      if (isWanted(pool[index])) chosen.push(pool[index]);
      pool[index] = pool[left - 1];
    }
    return chosen;
  }
}
