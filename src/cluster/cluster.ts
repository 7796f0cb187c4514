import { Bus, type BusHandler, type BusLink } from "./bus/bus.ts";
import { type Body, type Header, isHeartbeat, type Message, MessageFlag } from "./bus/message.ts";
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
import { ClusterState } from "./state/cluster-state.ts";
import type { ClusterNode, NodeAddress } from "./state/node.ts";
import { describeNodes, type LineStyle } from "./state/nodes-file.ts";

export const TICK_MS = 100;

/**
 * One node's part in the cluster protocol, with no sockets, files or timers of its own.
 *
 * Every event (a packet, a tick, a command) changes the topology in memory and queues messages. Then `settle`
 * saves the topology, and only after that sends the messages and changes the server's role. So no vote or epoch is
 * ever acted on that a crash could make this node forget.
 */
export class Cluster extends ClusterState implements BusHandler {
  readonly bus: Bus = new Bus(this.host, this);
  readonly health = new Health(this);
  readonly gossip = new Gossip(this);
  readonly failures = new FailureDetector(this);
  readonly membership = new Membership(this, this.gossip, this.failures);
  readonly ownership = new Ownership(this, this.gossip);
  readonly election = new Election(this, this.gossip, this.ownership);
  readonly manualFailover = new ManualFailover(this, this.gossip, this.ownership, this.election);
  private readonly migration = new ReplicaMigration(this, this.health, this.ownership);
  /** The primary that the server was last told to follow. Clearing it has a replica told again. */
  replicated: NodeAddress | undefined = undefined;

  constructor(host: ClusterHost, savedText: string) {
    super(host, savedText);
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
    const isForced = type === "auth-req" && this.election.isManual;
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

  lineStyle(isTls: boolean, isForFile: boolean): LineStyle {
    return { isTls, isForFile, toUnixMs: (ms) => this.toUnixMs(ms), isConnected: (node) => this.bus.isConnected(node) };
  }

  private act(link: BusLink, sender: ClusterNode, header: Header, body: Body): void {
    if (isHeartbeat(body)) {
      if (body.type === "pong" && !link.isInbound) this.failures.notePong(sender);
      this.ownership.hear(sender, header);
      this.membership.hear(link, sender, header, body);
      this.gossip.hearSecret(sender, header, body);
      return this.membership.hearGossip(sender, body.gossip);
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
