import type { LogLevel } from "../engine/host.ts";
import type { Network } from "../engine/transport.ts";
import type { Random } from "../memory/random.ts";
import type { ClusterOptions } from "./settings.ts";
import type { NodeAddress } from "./state/node.ts";

/** The data that a node serves, and its replication. */
export interface DataPlane {
  replicationOffset(): number;
  /** How long a replica has not heard its present primary's stream. Infinite if it never has. */
  primarySilenceMs(): number;
  /** A replica has met something that it cannot apply, and follows no further. */
  isHalted(): boolean;
  /** How often a primary writes to an idle stream. */
  pingPeriodMs(): number;
  /** Becomes a replica of the node at this address, or with none a primary. */
  replicate(primary: NodeAddress | undefined): void;
  /** Holds back writes. `onPaused` runs once none is under way. */
  pauseWrites(durationMs: number, onPaused: () => void): void;
  resumeWrites(): void;
  hasKeys(slot: number): boolean;
  /** The bytes are valid only during the call. */
  deliver(channel: Buffer, message: Buffer, isShard: boolean): void;
  /** The topology or the cluster's health has changed. */
  routesChanged(): void;
}

/** All that the cluster protocol knows of the world. A simulation supplies its own. */
export interface ClusterHost {
  readonly options: ClusterOptions;
  readonly network: Network;
  readonly data: DataPlane;
  readonly random: Random;
  /** A steady clock, always above 0. Every timeout runs on it. */
  nowMs(): number;
  /** The wall clock, which only reports and gossip use. */
  unixMs(): number;
  randomId(): string;
  /** The ports that this node really listens on. */
  ports(): Omit<NodeAddress, "ip">;
  /** Replaces nodes.conf. It returns once that would survive a power cut, or throws. */
  save(text: string): void;
  log(level: LogLevel, message: string): void;
}
