import { hostOf } from "../../engine/transport.ts";
import type { BusLink } from "../bus/bus.ts";
import { type Body, type GossipEntry, type Header, type Heartbeat, isHeartbeat, MessageFlag } from "../bus/message.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import { ClusterNode, isSameAddress, NO_ADDRESS, type NodeAddress, NodeFlag, UNREACHABLE } from "../state/node.ts";
import type { FailureDetector } from "./failure-detector.ts";
import type { Gossip } from "./gossip.ts";

const MIN_HANDSHAKE_TIMEOUT_MS = 1000;
/** Gossip of a pong from further in the future than this comes from a wrong clock. */
const MAX_CLOCK_LEAD_MS = 500;
const FLAGS_FROM_GOSSIP =
  NodeFlag.primary | NodeFlag.replica | NodeFlag.noFailover | NodeFlag.suspected | NodeFlag.failed;

/** Which nodes are in the cluster, and where. A node joins by a MEET, or by gossip from a member. */
export class Membership {
  private wasIpAnnounced = false;

  constructor(
    private readonly cluster: ClusterState,
    private readonly gossip: Gossip,
    private readonly failures: FailureDetector,
  ) {}

  tick(nowMs: number): void {
    const { topology, bus, host } = this.cluster;
    const timeoutMs = Math.max(host.options.nodeTimeoutMs, MIN_HANDSHAKE_TIMEOUT_MS);
    this.refreshMyself();
    for (const node of topology.peers) {
      if (node.is(NodeFlag.handshake) && nowMs - node.createdMs > timeoutMs) this.remove(node);
      else if (!node.is(NodeFlag.noAddress) && !bus.outbound.has(node)) this.dial(node);
    }
    for (const [id, endMs] of this.cluster.bans) if (endMs <= nowMs) this.cluster.bans.delete(id);
    bus.closeSilentStrangers(nowMs);
  }

  /** Brings this node's own entry in line with the settings. */
  refreshMyself(): void {
    const { topology, myself, host } = this.cluster;
    const { options } = host;
    const { tcpPort, tlsPort, busPort } = host.ports();
    const address = {
      // Once an announced address is withdrawn, the next ping shows the real one.
      ip: options.announcedIp || (this.wasIpAnnounced ? "" : myself.address.ip),
      tcpPort: options.announcedPort || tcpPort,
      tlsPort: options.announcedTlsPort || tlsPort,
      busPort: options.announcedBusPort || busPort,
    };
    this.wasIpAnnounced = options.announcedIp !== "";
    if (myself.hostname !== options.announcedHostname) this.gossip.announceSoon();
    if (!isSameAddress(address, myself.address)) topology.update(myself, "address", address);
    topology.update(myself, "hostname", options.announcedHostname);
    topology.update(myself, "humanName", options.announcedName);
    topology.mark(myself, NodeFlag.noFailover, options.neverFailsOver);
  }

  /** Starts a handshake. With `NodeFlag.meet`, the other node is asked to add this one too. */
  meet(address: NodeAddress, flags: number): void {
    const { topology, host } = this.cluster;
    if (topology.peers.some((node) => node.is(NodeFlag.handshake) && isSameAddress(node.address, address))) return;
    this.add(host.randomId(), NodeFlag.handshake | flags, address);
  }

  /** Adds a node that a member has told of. */
  private admit({ id, flags, address }: GossipEntry): void {
    if (flags & (NodeFlag.noAddress | NodeFlag.handshake) || address.ip === "" || this.cluster.bans.has(id)) return;
    this.add(id, flags & FLAGS_FROM_GOSSIP, address);
  }

  forget(node: ClusterNode, banSeconds = Infinity): void {
    const { host } = this.cluster;
    this.cluster.bans.set(node.id, host.nowMs() + Math.min(banSeconds, host.options.banSeconds) * 1000);
    this.remove(node);
  }

  /** Leaves the cluster. A hard reset also takes a new identity. */
  reset(isHard: boolean): void {
    const { topology, myself, host } = this.cluster;
    if (isHard || myself.isReplica) myself.shardId = host.randomId();
    topology.makePrimary(myself);
    topology.closeSlots();
    topology.releaseSlots(myself);
    for (const node of topology.peers) this.remove(node);
    this.cluster.bans.clear();
    if (!isHard) return;
    topology.currentEpoch = topology.lastVoteEpoch = myself.configEpoch = 0n;
    topology.rename(myself, host.randomId());
  }

  move(node: ClusterNode, address: NodeAddress): void {
    const { topology, bus, host } = this.cluster;
    if (address.ip === "" || isSameAddress(node.address, address)) return;
    host.log("notice", `Node ${node} is now at ${address.ip}:${address.tcpPort || address.tlsPort}`);
    topology.update(node, "address", address);
    topology.mark(node, NodeFlag.noAddress, false);
    bus.close(bus.outbound.get(node));
  }

  /** The member that sent a message. A stranger's message can only start a handshake. */
  senderOf(link: BusLink, header: Header, body: Body): ClusterNode | undefined {
    const { topology, bus, myself } = this.cluster;
    if (isHeartbeat(body)) {
      const hasFlag = (header.messageFlags & MessageFlag.extensions) !== 0;
      link.takesNewExtensions = body.shardId !== undefined || (hasFlag && body.hostname === "");
    }
    if (!link.isInbound) return this.checkAnswer(link.node as ClusterNode, header);
    if (body.type === "meet" || myself.address.ip === "") this.learnOwnIp(link);
    const sender = topology.nodes.get(header.senderId);
    if (!sender && body.type === "meet") this.meet(addressOf(link, header), 0);
    if (!sender || sender.is(NodeFlag.handshake | NodeFlag.myself)) return undefined;
    if (!link.node) bus.identify(link, sender);
    return sender;
  }

  /** Takes in what a member's heartbeat says of its address and names, and of forgotten nodes. */
  hear(link: BusLink, sender: ClusterNode, header: Header, body: Heartbeat): void {
    const { topology, myself } = this.cluster;
    if (link.isInbound && body.type !== "pong") this.move(sender, addressOf(link, header));
    topology.mark(sender, NodeFlag.noFailover, (header.nodeFlags & NodeFlag.noFailover) !== 0);
    topology.update(sender, "hostname", body.hostname);
    topology.update(sender, "humanName", body.humanName);
    if (body.shardId && !sender.primary) topology.update(sender, "shardId", body.shardId);
    if (sender === myself.primary) topology.update(myself, "shardId", sender.shardId);
    for (const { id, seconds } of body.forgotten) {
      const node = topology.nodes.get(id);
      if (node && node !== myself && node !== myself.primary && node !== sender) this.forget(node, seconds);
    }
  }

  /** Takes in what a member says of third nodes. */
  hearGossip(sender: ClusterNode, gossip: readonly GossipEntry[]): void {
    const { topology, myself, host } = this.cluster;
    const nowMs = host.nowMs();
    const unixMs = host.unixMs();
    for (const entry of gossip) {
      const node = topology.nodes.get(entry.id);
      if (!node) this.admit(entry);
      if (!node || node === myself) continue;
      const isAccused = (entry.flags & UNREACHABLE) !== 0;
      this.failures.hearReport(sender, node, isAccused);
      if (isAccused) continue;
      if (node.is(UNREACHABLE | NodeFlag.noAddress) && !(entry.flags & NodeFlag.noAddress))
        this.move(node, entry.address);
      // Another node's recent pong saves a ping, unless there is any doubt of the node.
      const ageMs = unixMs - entry.pongReceivedSeconds * 1000;
      const isInDoubt = node.pingSentMs !== 0 || node.is(UNREACHABLE) || this.failures.countReports(node) > 0;
      if (!isInDoubt && ageMs >= -MAX_CLOCK_LEAD_MS) node.pongReceivedMs = Math.max(node.pongReceivedMs, nowMs - ageMs);
    }
  }

  /** Checks who answers at the address of `node`. */
  private checkAnswer(node: ClusterNode, header: Header): ClusterNode | undefined {
    const { topology, bus, host } = this.cluster;
    if (node.id === header.senderId) return node;
    if (!node.is(NodeFlag.handshake)) {
      host.log("notice", `Another node answers at the address of ${node}`);
      topology.update(node, "address", NO_ADDRESS);
      topology.mark(node, NodeFlag.noAddress, true);
      bus.close(bus.outbound.get(node));
      return undefined;
    }
    const address = { ...header.address, ip: header.address.ip || node.address.ip };
    const known = topology.nodes.get(header.senderId);
    if (known) {
      this.remove(node);
      if (known.is(NodeFlag.noAddress | NodeFlag.suspected | NodeFlag.failed)) this.move(known, address);
      return undefined;
    }
    topology.rename(node, header.senderId);
    topology.mark(node, NodeFlag.handshake | NodeFlag.meet, false);
    node.address = { ...address, ip: node.address.ip, busPort: node.address.busPort };
    return node;
  }

  private learnOwnIp(link: BusLink): void {
    const { topology, myself, host } = this.cluster;
    const ip = host.options.announcedIp || hostOf(link.wire.localAddress);
    if (ip !== "" && ip !== myself.address.ip) topology.update(myself, "address", { ...myself.address, ip });
  }

  private add(id: string, flags: number, address: NodeAddress): void {
    const { topology, host } = this.cluster;
    const node = new ClusterNode(id, host.randomId(), flags, address, host.nowMs());
    topology.add(node);
    this.dial(node);
  }

  private dial(node: ClusterNode): void {
    // A node that cannot be reached must time out as one that does not answer would.
    node.pingSentMs ||= this.cluster.host.nowMs();
    // An empty host would mean this machine.
    if (node.address.ip !== "") this.cluster.bus.dial(node);
  }

  private remove(node: ClusterNode): void {
    this.cluster.bus.disconnect(node);
    this.cluster.topology.remove(node);
  }
}

function addressOf(link: BusLink, { address }: Header): NodeAddress {
  return address.ip ? address : { ...address, ip: hostOf(link.wire.address) };
}
