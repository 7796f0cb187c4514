import { isIP } from "node:net";
import { SlotSet } from "./slot-set.ts";

/** A node's flags, with the values that they have on the bus. */
export enum NodeFlag {
  primary = 1,
  replica = 2,
  /** It has not answered this node in time. */
  suspected = 4,
  /** A majority of the primaries suspects it. */
  failed = 8,
  myself = 16,
  /** Its identifier is made up, until it first answers. */
  handshake = 32,
  noAddress = 64,
  /** It does not know this node yet, and must be asked to. */
  meet = 128,
  /** It has had replicas, so a spare one may move to it. */
  wantsReplicas = 256,
  noFailover = 512,
}

export const UNREACHABLE = NodeFlag.suspected | NodeFlag.failed;

export interface NodeAddress {
  readonly ip: string;
  readonly tcpPort: number;
  readonly tlsPort: number;
  readonly busPort: number;
}

export const NO_ADDRESS: NodeAddress = { ip: "", tcpPort: 0, tlsPort: 0, busPort: 0 };

/** The bus port's usual distance from the client port. */
export const BUS_PORT_OFFSET = 10_000;

export function isSameAddress(a: NodeAddress, b: NodeAddress): boolean {
  return a.ip === b.ip && a.tcpPort === b.tcpPort && a.tlsPort === b.tlsPort && a.busPort === b.busPort;
}

const MAX_NAME_CHARS = 255;
export const MAX_IP_CHARS = 45;

export const isNodeId = (text: string): boolean => /^[a-z\d]{40}$/.test(text);

export const isHostname = (text: string): boolean => text.length <= MAX_NAME_CHARS && /^[a-z\d.-]*$/i.test(text);
export const isNodeName = (text: string): boolean =>
  text.length <= MAX_NAME_CHARS && /^[^\0-\x20\x7f!#$%&()*+:;<>?@[\]^{|}~,="'\\]*$/.test(text);
/** Like Redis, it lets a short host name stand for an address. */
export const isAddress = (text: string): boolean =>
  text.length <= MAX_IP_CHARS && (isIP(text) !== 0 || /^[\w.-]*$/.test(text));

/** What one node knows of another, or of itself. Times are on the steady clock, and 0 is never. */
export class ClusterNode {
  hostname = "";
  humanName = "";
  /** Of a replica, once its primary is known. */
  primary: ClusterNode | undefined = undefined;
  readonly replicas = new Set<ClusterNode>();
  /** The version of a primary's claim to its slots: the higher claim wins. */
  configEpoch = 0n;
  readonly slots = new SlotSet();
  slotCount = 0;
  /** Those of its slots that it has stopped claiming. It keeps them until another node does. */
  disowned: SlotSet | undefined = undefined;
  replicationOffset = 0;
  /** It is merzdb or Redis 8. Valkey would read the secret's extension as an address for clients. */
  takesSecret = false;
  /** When the oldest unanswered ping was sent. */
  pingSentMs = 0;
  pongReceivedMs = 0;
  heardMs = 0;
  failedMs = 0;
  /** When this node last voted for one of its replicas. */
  votedMs = 0;
  /** The primaries that suspect it, and when each last said so. */
  readonly failureReports = new Map<ClusterNode, number>();

  constructor(
    public id: string,
    public shardId: string,
    public flags: number,
    public address: NodeAddress,
    readonly createdMs: number,
  ) {}

  /** Whether it has any of these flags. */
  is(flags: number): boolean {
    return (this.flags & flags) !== 0;
  }

  mark(flags: number, isSet: boolean): void {
    this.flags = isSet ? this.flags | flags : this.flags & ~flags;
  }

  get isReplica(): boolean {
    return this.is(NodeFlag.replica);
  }

  /** Only primaries with slots count towards a majority. */
  get isVoter(): boolean {
    return this.is(NodeFlag.primary) && this.slotCount > 0;
  }

  /** The node whose slots and epoch it stands for. */
  get leader(): ClusterNode {
    return this.primary ?? this;
  }

  clientPort(isTls: boolean): number {
    return isTls ? this.address.tlsPort : this.address.tcpPort;
  }

  toString(): string {
    return this.humanName ? `${this.id} (${this.humanName})` : this.id;
  }
}
