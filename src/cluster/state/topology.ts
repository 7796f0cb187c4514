import { SLOT_COUNT } from "../../structures/key-slot.ts";
import { type ClusterNode, NodeFlag } from "./node.ts";
import { SlotSet } from "./slot-set.ts";

/** The bus and nodes.conf have no room for a later one. */
export const MAX_EPOCH = 2n ** 64n - 1n;

/** One node's view of the cluster: all that nodes.conf holds. */
export class Topology {
  readonly nodes = new Map<string, ClusterNode>();
  readonly owners = new Array<ClusterNode | undefined>(SLOT_COUNT).fill(undefined);
  /** Slots on their way out, with their targets. */
  readonly migrating = new Map<number, ClusterNode>();
  /** Slots on their way in, with their sources. */
  readonly importing = new Map<number, ClusterNode>();
  /** Slots whose keys here are only a copy unless this shard owns them: they are being imported whole, or have gone. */
  readonly inTransit = new SlotSet();
  /** The cluster's logical clock. */
  currentEpoch = 0n;
  lastVoteEpoch = 0n;
  /** Set by every change that must reach the disk before another node hears of it. */
  isChanged = true;
  private cachedPeers: ClusterNode[] | undefined = undefined;

  constructor(readonly myself: ClusterNode) {
    this.add(myself);
  }

  /** Every node but this one. The list stays as it is while nodes come and go. */
  get peers(): readonly ClusterNode[] {
    this.cachedPeers ??= [...this.nodes.values()].filter((node) => node !== this.myself);
    return this.cachedPeers;
  }

  get voters(): ClusterNode[] {
    return [...this.nodes.values()].filter((node) => node.isVoter);
  }

  get quorum(): number {
    return (this.voters.length >>> 1) + 1;
  }

  add(node: ClusterNode): void {
    this.nodes.set(node.id, node);
    this.cachedPeers = undefined;
    this.isChanged ||= !node.is(NodeFlag.handshake);
  }

  remove(node: ClusterNode): void {
    this.releaseSlots(node);
    for (const open of [this.migrating, this.importing]) {
      for (const [slot, other] of open) if (other === node) open.delete(slot);
    }
    for (const other of this.peers) other.failureReports.delete(node);
    for (const replica of node.replicas) replica.primary = undefined;
    node.primary?.replicas.delete(node);
    this.nodes.delete(node.id);
    this.cachedPeers = undefined;
    this.isChanged ||= !node.is(NodeFlag.handshake);
  }

  rename(node: ClusterNode, id: string): void {
    this.nodes.delete(node.id);
    this.nodes.set(id, node);
    this.update(node, "id", id);
  }

  update<Field extends keyof ClusterNode>(node: ClusterNode, field: Field, value: ClusterNode[Field]): void {
    if (node[field] === value) return;
    node[field] = value;
    this.isChanged = true;
  }

  mark(node: ClusterNode, flags: number, isSet: boolean): void {
    this.update(node, "flags", isSet ? node.flags | flags : node.flags & ~flags);
  }

  assign(slot: number, owner: ClusterNode | undefined): void {
    const previous = this.owners[slot];
    if (previous) {
      previous.slots.delete(slot);
      previous.disowned?.delete(slot);
      previous.slotCount--;
    }
    this.owners[slot] = owner;
    this.isChanged = true;
    if (!owner) return;
    owner.slots.add(slot);
    if (++owner.slotCount === 1 && this.peers.some((node) => node.primary)) owner.mark(NodeFlag.wantsReplicas, true);
  }

  releaseSlots(node: ClusterNode): void {
    if (node.slotCount > 0) for (const slot of node.slots.list()) this.assign(slot, undefined);
  }

  /** The owner of a slot, unless it has stopped claiming it. */
  claimantOf(slot: number): ClusterNode | undefined {
    const owner = this.owners[slot];
    return owner?.disowned?.has(slot) ? undefined : owner;
  }

  makePrimary(node: ClusterNode): void {
    if (node.is(NodeFlag.primary)) return;
    if (node.primary) node.mark(NodeFlag.wantsReplicas, true);
    this.attach(node, undefined);
    this.update(node, "flags", (node.flags & ~NodeFlag.replica) | NodeFlag.primary);
  }

  /** `primary` is undefined while it is unknown. */
  makeReplica(node: ClusterNode, primary: ClusterNode | undefined): void {
    this.releaseSlots(node);
    this.update(node, "flags", (node.flags & ~(NodeFlag.primary | NodeFlag.wantsReplicas)) | NodeFlag.replica);
    this.attach(node, primary);
    if (!primary) return;
    primary.mark(NodeFlag.wantsReplicas, true);
    this.update(node, "shardId", primary.shardId);
  }

  setInTransit(slots: readonly number[], isInTransit: boolean): void {
    for (const slot of slots) {
      this.isChanged ||= this.inTransit.has(slot) !== isInTransit;
      if (isInTransit) this.inTransit.add(slot);
      else this.inTransit.delete(slot);
    }
  }

  closeSlots(): void {
    this.migrating.clear();
    this.importing.clear();
    this.isChanged = true;
  }

  noteEpoch(epoch: bigint): void {
    if (epoch <= this.currentEpoch) return;
    this.currentEpoch = epoch;
    this.isChanged = true;
  }

  /** Gives this node's claims a version above all that it has seen. False if there is none. */
  takeNewEpoch(): boolean {
    if (this.currentEpoch === MAX_EPOCH) return false;
    this.noteEpoch(this.currentEpoch + 1n);
    this.myself.configEpoch = this.currentEpoch;
    return true;
  }

  /** `takeNewEpoch`, unless this node has the newest already. Tells whether it took one. */
  bumpEpoch(): boolean {
    const isBehind = this.myself.configEpoch === 0n || this.myself.configEpoch < this.currentEpoch;
    return isBehind && this.takeNewEpoch();
  }

  private attach(node: ClusterNode, primary: ClusterNode | undefined): void {
    if (node.primary === primary) return;
    node.primary?.replicas.delete(node);
    primary?.replicas.add(node);
    this.update(node, "primary", primary);
  }
}
