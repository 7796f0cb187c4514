import { SLOT_COUNT } from "../../structures/key-slot.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import { NodeFlag, UNREACHABLE } from "../state/node.ts";

const RESTART_DELAY_MS = 2000;
const MIN_REJOIN_DELAY_MS = 500;
const MAX_REJOIN_DELAY_MS = 5000;

/** Whether this node may serve keys: `cluster_state`. */
export class Health {
  isUp = false;
  /** A primary that was away waits until then, to hear whether it has been replaced. */
  private waitsUntilMs: number;

  constructor(private readonly cluster: ClusterState) {
    this.waitsUntilMs = cluster.topology.peers.length > 0 ? cluster.host.nowMs() + RESTART_DELAY_MS : 0;
  }

  update(): void {
    const { topology, myself, host, saveFailure } = this.cluster;
    const { nodeTimeoutMs, requiresFullCoverage } = host.options;
    const { voters } = topology;
    const servedSlots = voters.reduce((sum, node) => sum + (node.is(NodeFlag.failed) ? 0 : node.slotCount), 0);
    const hasMajority = voters.filter((node) => !node.is(UNREACHABLE)).length * 2 > voters.length;
    if (!hasMajority && voters.length > 0) {
      const delayMs = Math.min(Math.max(nodeTimeoutMs, MIN_REJOIN_DELAY_MS), MAX_REJOIN_DELAY_MS);
      this.waitsUntilMs = Math.max(this.waitsUntilMs, host.nowMs() + delayMs);
    }
    const isWaiting = !this.isUp && myself.is(NodeFlag.primary) && host.nowMs() < this.waitsUntilMs;
    const isUp = hasMajority && (servedSlots === SLOT_COUNT || !requiresFullCoverage) && !isWaiting && !saveFailure;
    if (isUp === this.isUp) return;
    this.isUp = isUp;
    host.log("notice", `Cluster state changed: ${isUp ? "ok" : "fail"}`);
    host.data.routesChanged();
  }
}
