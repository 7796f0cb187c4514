import type { Bus } from "../bus/bus.ts";
import type { ClusterHost } from "../host.ts";
import { ClusterNode, NO_ADDRESS, NodeFlag } from "./node.ts";
import { parseNodes } from "./nodes-file.ts";
import { Topology } from "./topology.ts";

/** What all the parts of the protocol share. */
export abstract class ClusterState {
  abstract readonly bus: Bus;
  readonly topology: Topology;
  readonly myself: ClusterNode;
  /** When the ban on each forgotten node ends. */
  readonly bans = new Map<string, number>();
  /** What nodes log in to each other with. Each makes one up, and all come to keep the lowest. */
  secret: string;
  /** Why the topology could not be saved. Until it can, the node is silent and serves no keys. */
  saveFailure: Error | undefined = undefined;

  /** `savedText` is nodes.conf, or empty. Throws `NodesFileError`. */
  constructor(
    readonly host: ClusterHost,
    savedText: string,
  ) {
    const nowMs = host.nowMs();
    const randomId = (): string => host.randomId();
    this.topology =
      parseNodes(savedText, { isTls: host.options.isTls, nowMs, randomId }) ??
      new Topology(new ClusterNode(randomId(), randomId(), NodeFlag.myself | NodeFlag.primary, NO_ADDRESS, nowMs));
    this.myself = this.topology.myself;
    this.secret = randomId();
  }

  /** The other nodes that have completed a handshake. */
  get members(): ClusterNode[] {
    return this.topology.peers.filter((node) => !node.is(NodeFlag.handshake));
  }

  get shardPeers(): ClusterNode[] {
    const { leader } = this.myself;
    return [leader, ...leader.replicas].filter((node) => node !== this.myself);
  }

  toUnixMs(steadyMs: number): number {
    return steadyMs === 0 ? 0 : Math.round(steadyMs + this.host.unixMs() - this.host.nowMs());
  }
}
