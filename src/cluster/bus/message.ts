/*
 * Redis's cluster bus, version 1. Numbers are big-endian, and text is padded with zeros.
 *
 *   header:     | "RCmb" | length 4 | version 2 | port 2 | type 2 | gossip 2 | current epoch 8 | config epoch 8 |
 *               | offset 8 | sender 40 | slots 2048 | primary 40 | ip 46 | extensions 2 | unused 28 | mark 2 |
 *               | other port 2 | bus port 2 | node flags 2 | state 1 | message flags 3 |
 *   heartbeat:  | header | gossip... | extension... |
 *   gossip:     | id 40 | ping sent 4 | pong received 4 | ip 46 | port 2 | bus port 2 | flags 2 | other port 2 | unused 2 |
 *   extension:  | length 4 | type 2 | unused 2 | data, padded to a multiple of 8 |
 *   fail:       | header | id 40 |
 *   publish:    | header | channel length 4 | message length 4 | channel | message |
 *   update:     | header | config epoch 8 | id 40 | slots 2048 |
 *
 * "Port" is the TLS port on a TLS bus and the plain one otherwise, and "other port" is the other.
 */
import type { NodeAddress } from "../state/node.ts";
import type { SlotSet } from "../state/slot-set.ts";

export const SIGNATURE = 0x52436d62;
export const VERSION = 1;
export const HEADER_BYTES = 2256;
export const GOSSIP_ENTRY_BYTES = 104;
export const EXTENSION_HEADER_BYTES = 8;
export const ID_BYTES = 40;
export const IP_BYTES = 46;
export const UNUSED_HEADER_BYTES = 28;
/** "mz", in bytes that Redis and Valkey leave zero and never read. */
export const MERZDB_MARK = 0x6d7a;

/** In the order of their numbers, by the names that CLUSTER INFO gives them. */
export const MESSAGE_TYPES = [
  "ping",
  "pong",
  "meet",
  "fail",
  "publish",
  "auth-req",
  "auth-ack",
  "update",
  "mfstart",
  "module",
  "publishshard",
] as const;
export type MessageType = (typeof MESSAGE_TYPES)[number];

export enum MessageFlag {
  /** The primary holds back writes for a manual failover, so its offset is final. */
  paused = 1,
  /** Asks for a vote though the primary has not failed. */
  forced = 2,
  extensions = 4,
}

export enum ExtensionType {
  hostname,
  humanName,
  forgottenNode,
  shardId,
  /** Redis 8's. Valkey has a shorter one of this number. */
  secret,
}

/** What every message says of its sender. A replica gives its primary's slots and config epoch. */
export interface Header {
  readonly senderId: string;
  /** The ip is empty unless the sender announces one. */
  readonly address: NodeAddress;
  readonly nodeFlags: number;
  readonly primaryId: string | undefined;
  readonly currentEpoch: bigint;
  readonly configEpoch: bigint;
  readonly replicationOffset: number;
  readonly slots: SlotSet;
  readonly isMerzdb: boolean;
  readonly isClusterUp: boolean;
  readonly messageFlags: number;
}

/** What the sender knows of a third node. Times are in Unix seconds. */
export interface GossipEntry {
  readonly id: string;
  readonly address: NodeAddress;
  readonly flags: number;
  readonly pingSentSeconds: number;
  readonly pongReceivedSeconds: number;
}

export interface Heartbeat {
  readonly type: "ping" | "pong" | "meet";
  readonly gossip: readonly GossipEntry[];
  readonly hostname: string;
  /** Redis 7.0 knows none of the rest. */
  readonly humanName: string;
  readonly shardId: string | undefined;
  readonly secret: string | undefined;
  readonly forgotten: readonly { readonly id: string; readonly seconds: number }[];
}

export interface Update {
  readonly type: "update";
  readonly id: string;
  readonly configEpoch: bigint;
  readonly slots: SlotSet;
}

export type Body =
  | Heartbeat
  | Update
  | { readonly type: "fail"; readonly id: string }
  | { readonly type: "publish" | "publishshard"; readonly channel: Buffer; readonly message: Buffer }
  | { readonly type: "auth-req" | "auth-ack" | "mfstart" | "module" };

export interface Message {
  readonly header: Header;
  /** Undefined for a type from a later version. */
  readonly body: Body | undefined;
}

export function isHeartbeat(body: Body): body is Heartbeat {
  return body.type === "ping" || body.type === "pong" || body.type === "meet";
}
