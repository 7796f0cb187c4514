import { Hook } from "../../engine/hook.ts";
import type { Header, Update } from "../bus/message.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import { type ClusterNode, NodeFlag } from "../state/node.ts";
import type { SlotSet } from "../state/slot-set.ts";
import type { Gossip } from "./gossip.ts";

/** Who serves each slot, and who replicates whom. Of two claims to a slot, the one with the higher epoch wins. */
export class Ownership {
  /** This node has become a primary, or the replica of another. */
  readonly roleChanged = new Hook();

  constructor(
    private readonly cluster: ClusterState,
    private readonly gossip: Gossip,
  ) {}

  /** Takes in the role and the slots in a member's heartbeat. */
  hear(sender: ClusterNode, header: Header): void {
    if (header.primaryId === undefined) this.hearPrimary(sender, header);
    else this.hearReplica(sender, this.cluster.topology.nodes.get(header.primaryId), header);
    // A replica that has missed its primary's last epoch would be refused every vote.
    const { slots, configEpoch } = sender.leader;
    if (header.configEpoch < configEpoch || !slots.equals(header.slots)) this.correct(sender, header);
  }

  /** A third node tells of a newer claim than this one knew. */
  hearUpdate({ id, configEpoch, slots }: Omit<Update, "type">): void {
    const { topology, myself } = this.cluster;
    const owner = topology.nodes.get(id);
    if (!owner || owner === myself || owner.configEpoch >= configEpoch) return;
    topology.makePrimary(owner);
    this.weighClaim(owner, configEpoch, slots);
  }

  /** Makes this node a replica. */
  follow(primary: ClusterNode): void {
    const { topology, myself, host } = this.cluster;
    host.log("notice", `Becoming a replica of ${primary}`);
    topology.closeSlots();
    topology.makeReplica(myself, primary);
    this.roleChanged.run();
    this.gossip.announceSoon();
  }

  /** Takes the place of this node's primary. The caller has given it the epoch to do so. */
  replacePrimary(): void {
    const { topology, myself, host } = this.cluster;
    const former = myself.leader;
    host.log("notice", `Replacing ${former} as primary, in epoch ${myself.configEpoch}`);
    const slots = former.slots.list().filter((slot) => topology.claimantOf(slot));
    topology.makePrimary(myself);
    for (const slot of slots) topology.assign(slot, myself);
    this.roleChanged.run();
    this.gossip.announce();
  }

  /** A replica whose primary has become a replica follows that one's primary. */
  leaveReplicaChain(): void {
    const { myself } = this.cluster;
    const next = myself.primary?.primary;
    if (next && next !== myself && next.is(NodeFlag.primary)) this.follow(next);
  }

  private hearPrimary(sender: ClusterNode, { configEpoch, slots }: Header): void {
    const { topology, myself } = this.cluster;
    // The two links of a pair can deliver out of order.
    if (configEpoch < sender.configEpoch && sender.slotCount > 0) return;
    topology.makePrimary(sender);
    this.weighClaim(sender, configEpoch, slots);
    // Epochs must differ for conflicts to have a winner. Of two equal ones, that of the lower identifier moves on.
    if (myself.is(NodeFlag.primary) && configEpoch === myself.configEpoch && myself.id < sender.id) {
      if (topology.takeNewEpoch()) this.gossip.announceSoon();
    }
  }

  private hearReplica(sender: ClusterNode, primary: ClusterNode | undefined, { configEpoch, slots }: Header): void {
    if (primary && sender.slotCount > 0 && primary.shardId === sender.shardId) {
      // It was sent before its sender's promotion.
      if (configEpoch < sender.configEpoch) return;
      // The loser of a failover may be heard before the winner, and the slots should not go unserved meanwhile.
      this.hearUpdate({ id: primary.id, configEpoch, slots });
    }
    this.cluster.topology.makeReplica(sender, primary);
  }

  private weighClaim(claimant: ClusterNode, epoch: bigint, claimed: SlotSet): void {
    const { topology, myself, host } = this.cluster;
    topology.update(claimant, "configEpoch", epoch);
    topology.noteEpoch(epoch);
    claimant.disowned = undefined;
    if (claimed.equals(claimant.slots)) return;
    claimant.disowned = claimant.slots.without(claimed);

    const { leader } = myself;
    const lost: number[] = [];
    for (const slot of claimed.without(claimant.slots).list()) {
      const rival = topology.claimantOf(slot);
      // An import is ended by the operator alone.
      if (topology.importing.has(slot) || (rival && rival.configEpoch >= epoch)) continue;
      if (topology.owners[slot] === leader) lost.push(slot);
      topology.assign(slot, claimant);
    }
    if (lost.length === 0) return;
    const isFailover = lost.length === claimant.slotCount;
    if (leader.slotCount === 0 && (isFailover || host.options.allowsReplicaMigration)) this.follow(claimant);
    else
      topology.setInTransit(
        lost.filter((slot) => host.data.hasKeys(slot)),
        true,
      );
  }

  /** Tells a node whose claim is out of date of a newer one. */
  private correct(sender: ClusterNode, { configEpoch, slots }: Header): void {
    const { topology, bus } = this.cluster;
    for (const slot of slots.list()) {
      const owner = topology.claimantOf(slot);
      if (!owner || owner === sender || owner.configEpoch <= configEpoch) continue;
      const claimed = owner.disowned ? owner.slots.without(owner.disowned) : owner.slots;
      return bus.sendTo([sender], { type: "update", id: owner.id, configEpoch: owner.configEpoch, slots: claimed });
    }
  }
}
