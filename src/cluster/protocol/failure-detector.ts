import type { ClusterState } from "../state/cluster-state.ts";
import { type ClusterNode, NodeFlag, UNREACHABLE } from "../state/node.ts";

/** In node timeouts: how long a report counts. */
const REPORT_LIFE = 2;
/** In node timeouts: how long a failed primary stays so though it answers, to give an election time to end. */
const FAILURE_HOLD = 2;

/** A node that does not answer is suspected. Once a majority of the primaries suspects it, it has failed. */
export class FailureDetector {
  constructor(private readonly cluster: ClusterState) {}

  tick(nowMs: number): void {
    const { topology, bus, host } = this.cluster;
    const { nodeTimeoutMs } = host.options;
    for (const node of topology.peers) {
      if (node.is(NodeFlag.noAddress)) node.pingSentMs ||= nowMs;
      if (node.pingSentMs === 0 || node.is(NodeFlag.handshake)) continue;
      const silenceMs = nowMs - Math.max(node.pingSentMs, node.heardMs);
      const link = bus.outbound.get(node);
      // The fault may be the link's alone, so a new one gets a chance.
      if (link && silenceMs > nodeTimeoutMs / 2 && nowMs - link.createdMs > nodeTimeoutMs) bus.close(link);
      if (silenceMs <= nodeTimeoutMs || node.is(UNREACHABLE)) continue;
      node.mark(NodeFlag.suspected, true);
      this.judge(node);
    }
  }

  notePong(node: ClusterNode): void {
    const { topology, host } = this.cluster;
    node.pongReceivedMs = host.nowMs();
    node.pingSentMs = 0;
    node.mark(NodeFlag.suspected, false);
    if (!node.is(NodeFlag.failed)) return;
    if (node.isVoter && node.pongReceivedMs - node.failedMs <= host.options.nodeTimeoutMs * FAILURE_HOLD) return;
    host.log("notice", `Node ${node} is reachable again`);
    topology.mark(node, NodeFlag.failed, false);
  }

  hearReport(reporter: ClusterNode, node: ClusterNode, isAccused: boolean): void {
    if (isAccused && reporter.is(NodeFlag.primary)) {
      node.failureReports.set(reporter, this.cluster.host.nowMs());
      this.judge(node);
    } else if (node.failureReports.size > 0) node.failureReports.delete(reporter);
  }

  /** Another node has seen a majority. */
  hearVerdict(id: string): void {
    const node = this.cluster.topology.nodes.get(id);
    if (node && !node.is(NodeFlag.failed | NodeFlag.myself)) this.markFailed(node);
  }

  countReports({ failureReports }: ClusterNode): number {
    if (failureReports.size === 0) return 0;
    const { host } = this.cluster;
    const oldestMs = host.nowMs() - host.options.nodeTimeoutMs * REPORT_LIFE;
    for (const [reporter, reportedMs] of failureReports) if (reportedMs < oldestMs) failureReports.delete(reporter);
    return failureReports.size;
  }

  private judge(node: ClusterNode): void {
    const { topology, myself, bus } = this.cluster;
    if (!node.is(NodeFlag.suspected) || node.is(NodeFlag.failed)) return;
    this.countReports(node);
    const accusers = [myself, ...node.failureReports.keys()].filter((each) => each.isVoter);
    if (accusers.length < topology.quorum) return;
    this.markFailed(node);
    bus.sendTo(this.cluster.members, { type: "fail", id: node.id });
  }

  private markFailed(node: ClusterNode): void {
    const { topology, host } = this.cluster;
    host.log("notice", `Node ${node} has failed`);
    node.failedMs = host.nowMs();
    node.mark(NodeFlag.suspected, false);
    topology.mark(node, NodeFlag.failed, true);
  }
}
