import { type Header, MessageFlag } from "../bus/message.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import type { ClusterNode } from "../state/node.ts";
import type { Election } from "./election.ts";
import type { Gossip } from "./gossip.ts";
import type { Ownership } from "./ownership.ts";

export type FailoverMode = "agreed" | "force" | "takeover";

/**
 * CLUSTER FAILOVER. The replica asks its primary to pause, the primary tells its final offset, and the replica
 * stands for election once it has applied that much. So no acknowledged write is lost.
 */
export class ManualFailover {
  private hasPaused = false;
  private endMs = 0;
  private successor: ClusterNode | undefined = undefined;
  private finalOffset: number | undefined = undefined;

  constructor(
    private readonly cluster: ClusterState,
    private readonly gossip: Gossip,
    private readonly ownership: Ownership,
    private readonly election: Election,
  ) {
    ownership.roleChanged.add(() => this.end());
  }

  /** On the primary: no write is under way, and none will be taken for as long as a failover can last. */
  get isPaused(): boolean {
    return this.hasPaused && this.cluster.host.nowMs() < this.endMs - this.timeoutMs;
  }

  private get timeoutMs(): number {
    return this.cluster.host.options.manualFailoverTimeoutMs;
  }

  /** This node is a replica with a known primary. */
  begin(mode: FailoverMode): void {
    const { topology, myself, bus, host } = this.cluster;
    this.end();
    if (mode === "takeover") {
      topology.takeNewEpoch();
      return this.ownership.replacePrimary();
    }
    this.endMs = host.nowMs() + this.timeoutMs;
    this.election.startAfresh();
    if (mode === "force") this.stand();
    else bus.sendTo([myself.leader], { type: "mfstart" });
  }

  yieldTo(replica: ClusterNode): void {
    const { myself, host } = this.cluster;
    if (replica.primary !== myself) return;
    host.log("notice", `Pausing writes for a manual failover to ${replica}`);
    // It stays paused well after the replica has given up, so that it takes no write that a late win would lose.
    const pauseMs = 2 * this.timeoutMs;
    this.endMs = host.nowMs() + pauseMs;
    this.successor = replica;
    host.data.pauseWrites(pauseMs, () => {
      this.hasPaused = this.successor !== undefined;
      this.advance();
    });
  }

  hear(sender: ClusterNode, header: Header): void {
    if (this.endMs === 0 || sender !== this.cluster.myself.primary || !(header.messageFlags & MessageFlag.paused))
      return;
    this.finalOffset = header.replicationOffset;
    this.advance();
  }

  advance(): void {
    if (this.endMs === 0) return;
    const { host, bus } = this.cluster;
    if (host.nowMs() > this.endMs) {
      host.log("warning", "The manual failover timed out");
      this.end();
    } else if (this.successor) this.gossip.ping(bus.outbound.get(this.successor));
    else if (!this.election.isManual && this.finalOffset === host.data.replicationOffset()) this.stand();
  }

  end(): void {
    if (this.successor) this.cluster.host.data.resumeWrites();
    this.election.isManual = this.hasPaused = false;
    this.endMs = 0;
    this.successor = this.finalOffset = undefined;
  }

  private stand(): void {
    this.election.isManual = true;
    this.election.advance();
  }
}
