import { Bus, type BusHandler, type BusLink } from "./bus/bus.ts";
import { type Body, type Header, type Heartbeat, isHeartbeat, type Message, MessageFlag } from "./bus/message.ts";
import type { ClusterHost } from "./host.ts";
import { Election } from "./protocol/election.ts";
import { FailureDetector } from "./protocol/failure-detector.ts";
import { Gossip } from "./protocol/gossip.ts";
import { Health } from "./protocol/health.ts";
import { ManualFailover } from "./protocol/manual-failover.ts";
import { Membership } from "./protocol/membership.ts";
import { Ownership } from "./protocol/ownership.ts";
import { ReplicaMigration } from "./protocol/replica-migration.ts";
import { considerVote } from "./protocol/voting.ts";
import { describeNodes, type LineStyle } from "./state/describe.ts";
import { ClusterNode, NO_ADDRESS, type NodeAddress, NodeFlag } from "./state/node.ts";
import { parseNodes } from "./state/parse.ts";
import { Topology } from "./state/topology.ts";

export const TICK_MS = 100;

/**
 * One node's part in the cluster protocol, with no sockets, files or timers of its own.
 *
 * Every event (a packet, a tick, a command) changes the topology in memory and queues messages. Then `settle`
 * saves the topology, and only after that sends the messages and changes the server's role. So no vote or epoch is
 * ever acted on that a crash could make this node forget.
 */
export class Cluster implements BusHandler {
  readonly topology: Topology;
  readonly myself: ClusterNode;
  readonly bus: Bus;
  readonly health: Health;
  readonly membership = new Membership(this);
  readonly gossip = new Gossip(this);
  readonly failures = new FailureDetector(this);
  readonly ownership = new Ownership(this);
  readonly election = new Election(this);
  readonly manualFailover = new ManualFailover(this);
  private readonly migration = new ReplicaMigration(this);
  /** What nodes log in to each other with. Each makes one up, and all come to keep the lowest. */
  secret: string;
  /** Why the topology could not be saved. Until it can, the node is silent and serves no keys. */
  saveFailure: Error | undefined = undefined;
  /** The primary that the server was last told to follow. Clearing it has a replica told again. */
  replicated: NodeAddress | undefined = undefined;

  /** `savedText` is nodes.conf, or empty. Throws `NodesFileError`. */
  constructor(
    readonly host: ClusterHost,
    savedText: string,
  ) {
    const nowMs = host.nowMs();
    const randomId = (): string => host.randomId();
    this.topology =
      parseNodes(savedText, { isTls: host.options.isTls, nowMs, randomId }) ??
      new Topology(new ClusterNode(randomId(), randomId(), NodeFlag.myself | NodeFlag.primary, NO_ADDRESS, nowMs));
    this.myself = this.topology.myself;
    this.secret = randomId();
    this.bus = new Bus(host, this);
    this.health = new Health(this);
    this.membership.refreshMyself();
  }

  /** Call it every `TICK_MS`. */
  tick(): void {
    const nowMs = this.host.nowMs();
    this.membership.tick(nowMs);
    this.failures.tick(nowMs);
    this.gossip.tick(nowMs);
    this.ownership.leaveReplicaChain();
    this.manualFailover.advance();
    this.election.advance();
    this.migration.tick(nowMs);
    this.health.update();
    this.save();
    this.settle();
  }

  settle(): void {
    // After a failure, only ticks try again.
    if (!this.saveFailure) this.save();
    if (this.saveFailure) this.bus.discardOutbox();
    else this.bus.flush();
  }

  /** Saves the topology if it has changed, and then brings the server in line with it. */
  save(): void {
    const { topology, host } = this;
    if (!topology.isChanged) return;
    try {
      host.save(describeNodes(topology, this.lineStyle(host.options.isTls, true)));
      topology.isChanged = false;
      this.saveFailure = undefined;
    } catch (error) {
      if (!this.saveFailure) host.log("warning", `This node is down until it can save its cluster state: ${error}`);
      this.saveFailure = error as Error;
    }
    this.health.update();
    if (this.saveFailure) return;
    this.applyRole();
    host.data.routesChanged();
  }

  header({ type }: Body): Header {
    const { myself, topology, host, manualFailover } = this;
    const isForced = type === "auth-req" && manualFailover.isReady;
    return {
      senderId: myself.id,
      address: { ...myself.address, ip: host.options.announcedIp },
      nodeFlags: myself.flags,
      primaryId: myself.primary?.id,
      currentEpoch: topology.currentEpoch,
      configEpoch: myself.leader.configEpoch,
      replicationOffset: host.data.replicationOffset(),
      slots: myself.leader.slots,
      isMerzdb: true,
      isClusterUp: this.health.isUp,
      messageFlags: (manualFailover.isPaused ? MessageFlag.paused : 0) | (isForced ? MessageFlag.forced : 0),
    };
  }

  opened(link: BusLink): void {
    this.gossip.ping(link);
  }

  received(link: BusLink, { header, body }: Message): void {
    if (!body) return;
    const sender = this.membership.senderOf(link, header, body);
    if (sender) {
      this.topology.noteEpoch(header.currentEpoch);
      sender.replicationOffset = header.replicationOffset;
      this.act(link, sender, header, body);
      this.manualFailover.hear(sender, header);
    }
    if (body.type === "ping" || body.type === "meet") this.gossip.pong(link);
  }

  /** Passes a message on: to every node, or for a shard channel to this node's shard. */
  publish(channel: Buffer, message: Buffer, isShard: boolean): void {
    const audience = isShard ? this.shardPeers : this.members;
    this.bus.sendTo(audience, { type: isShard ? "publishshard" : "publish", channel, message });
  }

  /** The other nodes that have completed a handshake. */
  get members(): ClusterNode[] {
    return this.topology.peers.filter((node) => !node.is(NodeFlag.handshake));
  }

  get shardPeers(): ClusterNode[] {
    const { leader } = this.myself;
    return [leader, ...leader.replicas].filter((node) => node !== this.myself);
  }

  toUnixMs(steadyMs: number): number {
    return steadyMs === 0 ? 0 : Math.round(steadyMs + this.host.unixMs() - this.host.nowMs());
  }

  lineStyle(isTls: boolean, isForFile: boolean): LineStyle {
    return { isTls, isForFile, toUnixMs: (ms) => this.toUnixMs(ms), isConnected: (node) => this.bus.isConnected(node) };
  }

  private act(link: BusLink, sender: ClusterNode, header: Header, body: Body): void {
    if (isHeartbeat(body)) {
      if (body.type === "pong" && !link.isInbound) this.failures.notePong(sender);
      this.ownership.hear(sender, header);
      this.membership.hear(link, sender, header, body);
      this.hearSecret(sender, header, body);
      return this.gossip.hear(sender, body.gossip);
    }
    switch (body.type) {
      case "fail":
        return this.failures.hearVerdict(body.id);
      case "update":
        return this.ownership.hearUpdate(body);
      case "auth-req":
        return considerVote(this, sender, header);
      case "auth-ack":
        return this.election.countVote(sender, header.currentEpoch);
      case "mfstart":
        return this.manualFailover.yieldTo(sender);
      case "publish":
      case "publishshard":
        return this.host.data.deliver(body.channel, body.message, body.type === "publishshard");
    }
  }

  private hearSecret(sender: ClusterNode, { isMerzdb }: Header, { secret }: Heartbeat): void {
    const tookSecret = sender.takesSecret;
    sender.takesSecret = isMerzdb || secret !== undefined;
    if (secret !== undefined && secret < this.secret) {
      this.secret = secret;
      this.gossip.announceSoon();
    } else if (sender.takesSecret && secret !== this.secret && (secret !== undefined || !tookSecret)) {
      this.gossip.announce([sender]);
    }
  }

  private applyRole(): void {
    const { myself, replicated } = this;
    const wanted = myself.primary?.address;
    // A replica whose primary has no address keeps the link that it has.
    if (myself.isReplica && !wanted?.ip) return;
    if (wanted === replicated) return;
    this.replicated = wanted;
    this.host.data.replicate(wanted);
  }
}
