/*
 * A node as one line, for CLUSTER NODES and nodes.conf:
 *
 *   id ip:port@bus[,hostname[,name=value...]] flags primary ping-sent pong-received epoch link slot...
 */
import { type ClusterNode, NodeFlag } from "./node.ts";
import type { Topology } from "./topology.ts";

export const FLAG_WORDS: ReadonlyMap<string, NodeFlag> = new Map([
  ["myself", NodeFlag.myself],
  ["master", NodeFlag.primary],
  ["slave", NodeFlag.replica],
  ["fail?", NodeFlag.suspected],
  ["fail", NodeFlag.failed],
  ["handshake", NodeFlag.handshake],
  ["noaddr", NodeFlag.noAddress],
  ["nofailover", NodeFlag.noFailover],
]);

export interface LineStyle {
  /** Which of a node's client ports comes first. */
  readonly isTls: boolean;
  /** Adds the fields that only the file has. */
  readonly isForFile: boolean;
  toUnixMs(steadyMs: number): number;
  isConnected(node: ClusterNode): boolean;
}

function describeAddress(node: ClusterNode, { isTls, isForFile }: LineStyle): string {
  const { ip, busPort } = node.address;
  const parts = [`${ip}:${node.clientPort(isTls)}@${busPort}`];
  if (node.hostname || isForFile) parts.push(node.hostname);
  if (isForFile) {
    parts.push(`${isTls ? "tcp" : "tls"}-port=${node.clientPort(!isTls)}`);
    if (node.humanName) parts.push(`nodename=${node.humanName}`);
    parts.push(`shard-id=${node.shardId}`);
  }
  return parts.join(",");
}

function describeOpenSlots({ migrating, importing }: Topology): string[] {
  return [...new Set([...migrating.keys(), ...importing.keys()])]
    .sort((a, b) => a - b)
    .map((slot) =>
      migrating.has(slot) ? `[${slot}->-${migrating.get(slot)?.id}]` : `[${slot}-<-${importing.get(slot)?.id}]`,
    );
}

export function describeNode(topology: Topology, node: ClusterNode, style: LineStyle): string {
  const isMyself = node === topology.myself;
  const flags = [...FLAG_WORDS].flatMap(([word, flag]) => (node.is(flag) ? word : []));
  const ranges = node.slotCount > 0 ? node.slots.ranges() : [];
  return [
    node.id,
    describeAddress(node, style),
    flags.join(",") || "noflags",
    node.primary?.id ?? "-",
    style.toUnixMs(node.pingSentMs),
    style.toUnixMs(node.pongReceivedMs),
    node.leader.configEpoch,
    isMyself || style.isConnected(node) ? "connected" : "disconnected",
    ...ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)),
    ...(isMyself ? describeOpenSlots(topology) : []),
  ].join(" ");
}

export function describeNodes(topology: Topology, style: LineStyle): string {
  const nodes = [...topology.nodes.values()].filter((node) => !(style.isForFile && node.is(NodeFlag.handshake)));
  const lines = nodes.map((node) => `${describeNode(topology, node, style)}\n`);
  if (!style.isForFile) return lines.join("");
  const { currentEpoch, lastVoteEpoch } = topology;
  // Redis passes over a variable that it does not know.
  const inTransit = String(topology.inTransit).replaceAll(" ", ",");
  lines.push(
    `vars currentEpoch ${currentEpoch} lastVoteEpoch ${lastVoteEpoch}${inTransit && ` inTransit ${inTransit}`}\n`,
  );
  return lines.join("");
}
