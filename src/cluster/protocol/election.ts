import type { ClusterState } from "../state/cluster-state.ts";
import { type ClusterNode, NodeFlag } from "../state/node.ts";
import { MAX_EPOCH } from "../state/topology.ts";
import type { Gossip } from "./gossip.ts";
import type { Ownership } from "./ownership.ts";

/** Time for the news of the failure to reach the voters. As much again is added at random, to part the candidates. */
const START_DELAY_MS = 500;
/** For each replica that has more of the data, so that it stands first. */
const RANK_DELAY_MS = 1000;
const MIN_VOTING_MS = 2000;

interface Candidacy {
  /** When it may ask for votes, but for its rank. */
  readonly earliestMs: number;
  ballot?: { readonly epoch: bigint; readonly askedMs: number; readonly voters: Set<ClusterNode> };
}

/** A replica's bid to replace its primary. It wins with the votes of a majority of the primaries, in a new epoch. */
export class Election {
  /** Set by a manual failover: it stands at once, though its primary has not failed. */
  isManual = false;
  private candidacy: Candidacy | undefined = undefined;
  private hasComplained = false;

  constructor(
    private readonly cluster: ClusterState,
    private readonly gossip: Gossip,
    private readonly ownership: Ownership,
  ) {
    ownership.roleChanged.add(() => this.startAfresh());
  }

  /** Drops any bid under way. */
  startAfresh(): void {
    this.candidacy = undefined;
  }

  advance(): void {
    const { host } = this.cluster;
    const nowMs = host.nowMs();
    const ballot = this.candidacy?.ballot;
    // Voters refuse a second bid for one primary for as long as a vote lasts, so the next waits that out.
    if (ballot && nowMs - ballot.askedMs <= this.votingMs * 2) return;
    const mayStand = this.mayStand();
    if (ballot || !mayStand) this.candidacy = undefined;
    if (!mayStand) return;
    if (this.isOutOfEpochs) return;
    if (!this.candidacy) {
      this.candidacy = { earliestMs: nowMs + START_DELAY_MS + host.random.below(START_DELAY_MS) };
      this.gossip.announce(this.cluster.shardPeers);
    }
    if (this.isManual || nowMs >= this.candidacy.earliestMs + this.rank() * RANK_DELAY_MS) {
      this.askForVotes(this.candidacy);
    }
  }

  countVote(voter: ClusterNode, epoch: bigint): void {
    const { topology, myself, host } = this.cluster;
    const ballot = this.candidacy?.ballot;
    if (!ballot || epoch < ballot.epoch || !voter.isVoter || host.nowMs() - ballot.askedMs > this.votingMs) return;
    ballot.voters.add(voter);
    if (ballot.voters.size < topology.quorum || !this.mayStand()) return;
    host.log("notice", `Won the election of epoch ${ballot.epoch}`);
    topology.update(myself, "configEpoch", ballot.epoch);
    // It is a voter from now on, and must not help another to the epoch that it has just taken.
    if (topology.lastVoteEpoch < ballot.epoch) topology.lastVoteEpoch = ballot.epoch;
    this.ownership.replacePrimary();
  }

  private get isOutOfEpochs(): boolean {
    return this.cluster.topology.currentEpoch === MAX_EPOCH && this.candidacy?.ballot?.epoch !== MAX_EPOCH;
  }

  private get votingMs(): number {
    return Math.max(this.cluster.host.options.nodeTimeoutMs * 2, MIN_VOTING_MS);
  }

  private mayStand(): boolean {
    const { myself, host } = this.cluster;
    if (!myself.primary?.isVoter || this.isOutOfEpochs) return false;
    if (this.isManual) return true;
    if (!myself.primary.is(NodeFlag.failed) || host.options.neverFailsOver) return false;
    const flaw = this.flawInData();
    if (flaw && !this.hasComplained) host.log("warning", `Not standing for election: ${flaw}`);
    this.hasComplained = flaw !== undefined;
    return flaw === undefined;
  }

  private flawInData(): string | undefined {
    if (this.cluster.host.data.isHalted()) return "replication has stopped";
    return this.isDataFresh() ? undefined : "the data is older than cluster-replica-validity-factor allows";
  }

  private isDataFresh(): boolean {
    const { options, data } = this.cluster.host;
    if (options.validityFactor === 0) return true;
    // The first node timeout went on noticing the failure.
    const limitMs = data.pingPeriodMs() + options.nodeTimeoutMs * (options.validityFactor + 1);
    return data.primarySilenceMs() <= limitMs;
  }

  private rank(): number {
    const { shardPeers, myself, host } = this.cluster;
    const offset = host.data.replicationOffset();
    const rivals = shardPeers.filter((node) => node !== myself.primary && !node.is(NodeFlag.noFailover));
    return rivals.filter((node) => node.replicationOffset > offset).length;
  }

  private askForVotes(candidacy: Candidacy): void {
    const { topology, bus, host } = this.cluster;
    topology.noteEpoch(topology.currentEpoch + 1n);
    candidacy.ballot = { epoch: topology.currentEpoch, askedMs: host.nowMs(), voters: new Set() };
    host.log("notice", `Standing for election in epoch ${topology.currentEpoch}`);
    bus.sendTo(this.cluster.members, { type: "auth-req" });
  }
}
