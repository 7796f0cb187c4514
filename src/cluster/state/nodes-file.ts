/*
 * A node as one line, for CLUSTER NODES and nodes.conf:
 *
 *   id ip:port@bus[,hostname[,name=value...]] flags primary ping-sent pong-received epoch link slot...
 *
 * It reads the file as merzdb, Valkey and every Redis since 3.0 write it.
 */

import { MAX_PORT } from "../../settings/kinds.ts";
import { splitLines, withoutBom } from "../../settings/text.ts";
import { SLOT_COUNT } from "../../structures/key-slot.ts";
import { BUS_PORT_OFFSET, ClusterNode, isAddress, isHostname, isNodeId, isNodeName, NodeFlag } from "./node.ts";
import { SlotSet } from "./slot-set.ts";
import { MAX_EPOCH, Topology } from "./topology.ts";

const FLAG_WORDS: ReadonlyMap<string, NodeFlag> = new Map([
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

const FIRST_SLOT_WORD = 8;

export class NodesFileError extends Error {}

export interface ParseContext {
  readonly isTls: boolean;
  readonly nowMs: number;
  randomId(): string;
}

function ensure(condition: unknown, complaint: string): asserts condition {
  if (!condition) throw new NodesFileError(complaint);
}

function readNumber(text: string, max: number, what: string): number {
  ensure(/^\d+$/.test(text) && Number(text) <= max, `a bad ${what}`);
  return Number(text);
}

function readEpoch(text = ""): bigint {
  ensure(/^\d{1,20}$/.test(text) && BigInt(text) <= MAX_EPOCH, "a bad epoch");
  return BigInt(text);
}

const readSlot = (text: string): number => readNumber(text, SLOT_COUNT - 1, "slot");
const readPort = (text: string): number => readNumber(text, MAX_PORT, "port");

function readFlags(text: string): number {
  let flags = 0;
  for (const word of text.split(",")) {
    ensure(word === "noflags" || FLAG_WORDS.has(word), "an unknown flag");
    flags |= FLAG_WORDS.get(word) ?? 0;
  }
  return flags;
}

function readNode(words: string[], { isTls, nowMs, randomId }: ParseContext): ClusterNode {
  ensure(words.length >= FIRST_SLOT_WORD, "too few fields");
  const [id, where, flags, , , , epoch] = words;
  const [endpoint, hostname = "", ...pairs] = where.split(",");
  const extras = new Map(pairs.map((pair) => pair.split("=", 2) as [string, string]));
  const [, ip, port, busPort] = /^(.*):(\d+)(?:@(\d+))?$/.exec(endpoint) ?? [];
  const shardId = extras.get("shard-id") ?? randomId();
  const humanName = extras.get("nodename") ?? "";
  ensure(isNodeId(id) && isNodeId(shardId), "a bad identifier");
  ensure(ip !== undefined && isAddress(ip) && isHostname(hostname) && isNodeName(humanName), "a bad address");
  // The port after the address is of the kind that no field names.
  const isFirstTls = extras.has("tcp-port") || (isTls && !extras.has("tls-port"));
  const address = {
    ip,
    tcpPort: readPort(extras.get("tcp-port") ?? (isFirstTls ? "0" : port)),
    tlsPort: readPort(extras.get("tls-port") ?? (isFirstTls ? port : "0")),
    busPort: readPort(busPort ?? String(Number(port) + BUS_PORT_OFFSET)),
  };
  const node = new ClusterNode(id, shardId, readFlags(flags), address, nowMs);
  // Such a node has a made-up identifier, and is left out of the next file.
  ensure(!node.is(NodeFlag.handshake), "the flag 'handshake', which is never saved");
  node.hostname = hostname;
  node.humanName = humanName;
  if (!node.isReplica) node.configEpoch = readEpoch(epoch);
  if (node.is(NodeFlag.failed)) node.failedMs = nowMs;
  return node;
}

/** The parts of a line that refer to other lines. */
function connect(topology: Topology, node: ClusterNode, words: string[]): void {
  const find = (id: string): ClusterNode => {
    const other = topology.nodes.get(id);
    ensure(other, "a reference to an unknown node");
    return other;
  };
  ensure(words[3] !== node.id, "a node that replicates itself");
  if (words[3] !== "-") {
    ensure(node.isReplica && !node.is(NodeFlag.primary), "a primary for a node that is not a replica");
    topology.makeReplica(node, find(words[3]));
  }
  for (const word of words.slice(FIRST_SLOT_WORD)) {
    const open = /^\[(\d+)-([<>])-(\w+)\]$/.exec(word);
    if (open) {
      const { migrating, importing, myself } = topology;
      const slot = readSlot(open[1]);
      ensure(node === myself, "a moving slot of another node");
      ensure(!migrating.has(slot) && !importing.has(slot), "a slot that is moving twice");
      (open[2] === ">" ? migrating : importing).set(slot, find(open[3]));
      continue;
    }
    const [first, last = first, extra] = word.split("-").map(readSlot);
    ensure(first <= last && extra === undefined, "a bad slot");
    for (let slot = first; slot <= last; slot++) {
      ensure(!topology.owners[slot], "a slot with two owners");
      topology.assign(slot, node);
    }
  }
  topology.noteEpoch(node.configEpoch);
}

function readVariables(topology: Topology, words: string[]): void {
  for (let at = 1; at < words.length; at += 2) {
    if (words[at] === "currentEpoch") topology.noteEpoch(readEpoch(words[at + 1]));
    if (words[at] === "lastVoteEpoch") topology.lastVoteEpoch = readEpoch(words[at + 1]);
    if (words[at] !== "inTransit") continue;
    const slots = SlotSet.parse(words[at + 1] ?? "");
    ensure(slots, "a bad slot");
    topology.setInTransit(slots.list(), true);
  }
}

/** Undefined for a blank file. The characters of `text` are bytes. Throws a `NodesFileError` that names the line. */
export function parseNodes(text: string, context: ParseContext): Topology | undefined {
  const lines = splitLines(withoutBom(text)).map((line) => line.split(/[ \t\r\n]+/).filter(Boolean));
  const eachLine = <Result>(read: (words: string[], index: number) => Result): (Result | undefined)[] =>
    lines.map((words, index) => {
      try {
        return words.length > 0 ? read(words, index) : undefined;
      } catch (error) {
        throw error instanceof NodesFileError ? new NodesFileError(`line ${index + 1} has ${error.message}`) : error;
      }
    });
  if (lines.every((words) => words.length === 0)) return undefined;
  const nodes = eachLine((words) => (words[0] === "vars" ? undefined : readNode(words, context)));
  const [myself, second] = nodes.filter((node) => node?.is(NodeFlag.myself));
  ensure(myself && !second, "exactly one line must have the flag 'myself'");
  const topology = new Topology(myself);
  eachLine((_, index) => {
    const node = nodes[index];
    if (!node || node === myself) return;
    ensure(!topology.nodes.has(node.id), "a node that is listed twice");
    topology.add(node);
  });
  eachLine((words, index) => (nodes[index] ? connect(topology, nodes[index], words) : readVariables(topology, words)));
  return topology;
}
