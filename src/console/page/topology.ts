// Primaries and their replicas, from INFO or CLUSTER NODES.
import { type Fields, parsePairs } from "../../client/info.ts";
import { formatCount } from "../../client/text.ts";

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

export function clusterLayout(report: string): Shard[] {
  const nodes = report
    .trim()
    .split(/\r?\n/)
    .map((line) => {
      const [id, endpoint = "", flagList = "", primaryId, , , , link = "", ...ranges] = line.split(" ");
      const flags = flagList.split(",");
      const trouble = flags.find((flag) => /^(fail\??|handshake|noaddr)$/.test(flag));
      const isHealthy = !trouble && link === "connected";
      const member = {
        address: endpoint.replace(/@.*/, ""),
        isThisServer: flags.includes("myself"),
        isHealthy,
        state: trouble ?? link,
      };
      // A range in brackets is a slot on the move, which its owner lists too.
      const bounds = ranges.filter((range) => /^\d/.test(range)).map((range) => range.split("-").map(Number));
      return {
        id,
        primaryId,
        member,
        slots: bounds.map(([first = 0, last = first]): [number, number] => [first, last]),
      };
    });
  const ids = new Set(nodes.map(({ id }) => id));
  const shards = nodes
    .filter(({ primaryId }) => !ids.has(primaryId))
    .map(({ id, member, slots }) => ({
      primary: member,
      slots,
      replicas: nodes.filter(({ primaryId }) => primaryId === id).map((node) => node.member),
    }));
  return shards.sort((a, b) => (a.slots[0]?.[0] ?? SLOT_COUNT) - (b.slots[0]?.[0] ?? SLOT_COUNT));
}
