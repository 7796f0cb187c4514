// Primaries and their replicas, from INFO or CLUSTER NODES.
import { type Fields, parsePairs } from "../../client/info.ts";
import { formatCount } from "../../client/text.ts";
import type { ClusterNode } from "../cluster-nodes.ts";
import type { Cluster } from "../protocol.ts";

export const SLOT_COUNT = 16384;

export interface Member {
  address: string;
  isThisServer: boolean;
  isHealthy: boolean;
  state: string;
}

export interface Shard {
  primary: Member;
  replicas: Member[];
  slots: [first: number, last: number][];
}

export function replicationLayout(info: Fields, address: string): Shard[] {
  const offset = Number(info.master_repl_offset ?? 0);
  const self = { address, isThisServer: true, isHealthy: true, state: `offset ${formatCount(offset)}` };
  const replicas = Object.entries(info)
    .filter(([name]) => /^slave\d+$/.test(name))
    .map(([, line = ""]) => {
      const replica = parsePairs(line, ",");
      const state = `${replica.state}, ${formatCount(Math.max(0, offset - Number(replica.offset)))} bytes behind`;
      return {
        address: `${replica.ip}:${replica.port}`,
        isThisServer: false,
        isHealthy: replica.state === "online",
        state,
      };
    });
  const own = { primary: self, replicas, slots: [] };
  if (info.role !== "slave") return [own];
  const link = info.master_link_status;
  const primary = {
    address: `${info.master_host}:${info.master_port}`,
    isThisServer: false,
    isHealthy: link === "up",
    state: `link ${link}`,
  };
  return [{ primary, replicas: [self], slots: [] }, ...(replicas.length > 0 ? [own] : [])];
}

export interface ClusterLayout {
  /** The primaries that have slots, in the order of those. */
  shards: Shard[];
  /** The primaries without slots, such as one that a failover has replaced. */
  spares: Shard[];
  /** The replicas whose primary is not known. */
  strays: Member[];
  /** The slots that have no primary, or one that has failed. */
  unservedSlots: number;
}

export const slotCount = (slots: Shard["slots"]): number =>
  slots.reduce((sum, [first, last]) => sum + last - first + 1, 0);

export function clusterLayout({ nodes, homeAddress }: Cluster): ClusterLayout {
  const memberOf = ({ address, state }: ClusterNode): Member => ({
    address,
    state,
    isThisServer: address === homeAddress,
    isHealthy: state === "connected",
  });
  const primaries = nodes.filter(({ primaryId }) => primaryId === undefined);
  const all = primaries.map(({ id, slots }, i) => ({
    primary: memberOf(primaries[i]),
    replicas: nodes.filter(({ primaryId }) => primaryId === id).map(memberOf),
    slots,
  }));
  const served = primaries.filter(({ state }) => state !== "fail").flatMap(({ slots }) => slots);
  return {
    shards: all.filter(({ slots }) => slots.length > 0).sort((a, b) => a.slots[0][0] - b.slots[0][0]),
    spares: all.filter(({ slots }) => slots.length === 0),
    strays: nodes.filter(({ primaryId }) => primaryId && !primaries.some(({ id }) => id === primaryId)).map(memberOf),
    unservedSlots: SLOT_COUNT - slotCount(served),
  };
}
