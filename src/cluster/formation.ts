// Makes a cluster of new nodes, with the commands that an operator would send.
import timers from "node:timers";
import { splitSlots } from "./state/slot-set.ts";

/** Every pair of nodes has two links, and here one machine holds both ends of them all. */
export const MAX_LOCAL_NODES = 100;

const POLL_MS = 20;
const TIMEOUT_MS = 60_000;

// Captured now, so that a test's fake timers do not stop it.
const { setTimeout } = timers;

export interface Recruit {
  readonly host: string;
  readonly port: number;
  readonly busPort: number;
  /** Gives the reply as text, and rejects on an error reply. */
  call(...words: (string | number)[]): Promise<string>;
}

async function waitUntilAll(
  nodes: readonly Recruit[],
  what: string,
  holds: (node: Recruit) => Promise<boolean>,
): Promise<void> {
  let pollsLeft = TIMEOUT_MS / POLL_MS;
  for (const node of nodes) {
    while (!(await holds(node))) {
      if (pollsLeft-- === 0) throw new Error(`The node on port ${node.port} did not ${what} within a minute`);
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }
}

async function countNodes(node: Recruit, flag: RegExp): Promise<number> {
  const lines = (await node.call("CLUSTER", "NODES")).split("\n");
  return lines.filter((line) => flag.test(line.split(" ")[2] ?? "")).length;
}

export function waitUntilUp(nodes: readonly Recruit[]): Promise<void> {
  const isUp = async (node: Recruit): Promise<boolean> =>
    (await node.call("CLUSTER", "INFO")).includes("cluster_state:ok");
  return waitUntilAll(nodes, "find every slot served", isUp);
}

/** The first `shardCount` nodes become primaries, and the rest their replicas in turn. It can finish an interrupted run. */
export async function formCluster(nodes: readonly Recruit[], shardCount: number): Promise<void> {
  const ranges = splitSlots(shardCount);
  const replicas = nodes.slice(shardCount);
  for (const [index, node] of nodes.entries()) {
    const info = await node.call("CLUSTER", "INFO");
    if (!info.includes("cluster_known_nodes:1\r")) continue;
    if (info.includes("cluster_my_epoch:0\r")) await node.call("CLUSTER", "SET-CONFIG-EPOCH", index + 1);
    if (index < shardCount && info.includes("cluster_size:0\r"))
      await node.call("CLUSTER", "ADDSLOTSRANGE", ...ranges[index]);
  }
  // Gossip would introduce them all in the end, but only after seconds.
  for (const [index, node] of nodes.entries()) {
    for (const { host, port, busPort } of nodes.slice(0, index))
      await node.call("CLUSTER", "MEET", host, port, busPort);
  }
  await waitUntilAll(
    nodes,
    "meet the others",
    async (node) => (await countNodes(node, /master|slave/)) === nodes.length,
  );
  for (const [index, replica] of replicas.entries()) {
    await replica.call("CLUSTER", "REPLICATE", await nodes[index % shardCount].call("CLUSTER", "MYID"));
  }
  await waitUntilAll(nodes, "learn the roles", async (node) => (await countNodes(node, /slave/)) === replicas.length);
  const isSynced = async (node: Recruit): Promise<boolean> =>
    (await node.call("INFO", "replication")).includes("master_link_status:up");
  await waitUntilAll(replicas, "sync with its primary", isSynced);
  await waitUntilUp(nodes);
}
