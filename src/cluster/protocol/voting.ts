import { type Header, MessageFlag } from "../bus/message.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import { type ClusterNode, NodeFlag } from "../state/node.ts";

/** In node timeouts: how long the winner has to make itself known before its shard gets another vote. */
const VOTE_PAUSE = 2;

function objectionTo({ topology, host }: ClusterState, { primary }: ClusterNode, request: Header): string | undefined {
  if (request.currentEpoch < topology.currentEpoch) return "its epoch has passed";
  if (topology.lastVoteEpoch >= topology.currentEpoch) return "this epoch's vote has been given";
  if (!primary) return "it is not known as a replica";
  if (!primary.is(NodeFlag.failed) && !(request.messageFlags & MessageFlag.forced)) return "its primary has not failed";
  if (primary.votedMs !== 0 && host.nowMs() - primary.votedMs < host.options.nodeTimeoutMs * VOTE_PAUSE) {
    return "its shard has just had a vote";
  }
  const hasNewerOwner = (slot: number): boolean => (topology.claimantOf(slot)?.configEpoch ?? 0n) > request.configEpoch;
  return request.slots.list().some(hasNewerOwner) ? "its slots have a newer owner" : undefined;
}

/** A primary has one vote in each epoch. A refusal is silent. */
export function considerVote(cluster: ClusterState, candidate: ClusterNode, request: Header): void {
  const { topology, myself, bus, host } = cluster;
  if (!myself.isVoter) return;
  const objection = objectionTo(cluster, candidate, request);
  if (objection) return host.log("notice", `No vote for ${candidate} in epoch ${request.currentEpoch}: ${objection}`);
  topology.lastVoteEpoch = topology.currentEpoch;
  topology.isChanged = true;
  candidate.leader.votedMs = host.nowMs();
  host.log("notice", `Voting for ${candidate} in epoch ${request.currentEpoch}`);
  bus.sendTo([candidate], { type: "auth-ack" });
}
