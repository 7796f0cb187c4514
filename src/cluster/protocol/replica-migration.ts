import type { ClusterState } from "../state/cluster-state.ts";
import { type ClusterNode, NodeFlag, UNREACHABLE } from "../state/node.ts";
import type { Health } from "./health.ts";
import type { Ownership } from "./ownership.ts";

/** After a failover, the other replicas need a moment to find their new primary. */
const ORPHAN_DELAY_MS = 5000;

const replicasOf = (node: ClusterNode, unfitFlags: number): ClusterNode[] =>
  [...node.replicas].filter((replica) => !replica.is(unfitFlags));

/**
 * Moves a spare replica to a primary that has lost all of its own. Without a vote, every node picks the same one:
 * the lowest identifier among the replicas of the best-covered primaries.
 */
export class ReplicaMigration {
  private orphan: { node: ClusterNode; sinceMs: number } | undefined = undefined;

  constructor(
    private readonly cluster: ClusterState,
    private readonly health: Health,
    private readonly ownership: Ownership,
  ) {}

  tick(nowMs: number): void {
    const node = this.findOrphan();
    if (node !== this.orphan?.node) this.orphan = node && { node, sinceMs: nowMs };
    if (this.orphan && nowMs - this.orphan.sinceMs > ORPHAN_DELAY_MS && this.isChosen()) {
      this.ownership.follow(this.orphan.node);
    }
  }

  private findOrphan(): ClusterNode | undefined {
    const { topology, myself, host } = this.cluster;
    const { allowsReplicaMigration, migrationBarrier } = host.options;
    if (!allowsReplicaMigration || !this.health.isUp || !myself.primary) return undefined;
    if (replicasOf(myself.primary, UNREACHABLE).length <= Math.max(migrationBarrier, 1)) return undefined;
    return topology.voters.find(
      (node) =>
        node.is(NodeFlag.wantsReplicas) && !node.is(NodeFlag.failed) && replicasOf(node, NodeFlag.failed).length === 0,
    );
  }

  private isChosen(): boolean {
    const { topology, myself } = this.cluster;
    const groups = topology.peers
      .filter((node) => !node.is(NodeFlag.failed))
      .map((node) => replicasOf(node, NodeFlag.failed));
    const most = Math.max(...groups.map((group) => group.length));
    const spares = groups.filter((group) => group.length === most).flat();
    return spares.includes(myself) && spares.every((node) => node.id >= myself.id);
  }
}
