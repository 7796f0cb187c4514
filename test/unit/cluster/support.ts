import { ClusterService } from "../../../src/cluster/service.ts";
import { splitSlots } from "../../../src/cluster/state/slot-set.ts";
import { Bytes } from "../../../src/memory/bytes.ts";
import { slotOfKey } from "../../../src/structures/key-slot.ts";
import { CLIENT_PORT, type SimulatedNode, Simulation } from "../../support/simulation/simulation.ts";
import { isCaughtUp } from "../replication/support.ts";

export const clusterOf = (node: SimulatedNode) => node.engine.service(ClusterService).running.cluster;

/** Real engines on a simulated network: the primaries first, and then their replicas in turn. */
export async function startCluster(shards: number, replicas: number, settings: Record<string, string> = {}, seed = 1) {
  const simulation = new Simulation(seed);
  const { clock, network, nodes } = simulation;
  for (let index = 0; index < shards * (replicas + 1); index++) {
    const node = await simulation.start({ "cluster-enabled": "yes", "cluster-node-timeout": "2000", ...settings });
    await node.engine.service(ClusterService).listen([node.host]);
    await node.call("CLUSTER", "SET-CONFIG-EPOCH", index + 1);
    if (index < shards) await node.call("CLUSTER", "ADDSLOTSRANGE", ...splitSlots(shards)[index]);
    for (const { host } of nodes.slice(0, index)) await node.call("CLUSTER", "MEET", host, CLIENT_PORT);
  }
  await clock.until(() => nodes.every((node) => clusterOf(node).members.length === nodes.length - 1));
  for (const [index, replica] of nodes.slice(shards).entries()) {
    await replica.call("CLUSTER", "REPLICATE", clusterOf(nodes[index % shards]).myself.id);
    await clock.until(() => isCaughtUp(nodes[index % shards], replica));
  }
  await clock.until(() => nodes.every((node) => clusterOf(node).health.isUp));

  /** Runs a command whose first argument is a key, as a cluster client does. */
  async function call(name: string, key: string, ...rest: (string | number)[]) {
    const slot = slotOfKey(Bytes.from(key));
    for (let triesLeft = 100; ; triesLeft--) {
      const owner = nodes.find((node) => node.isAlive && clusterOf(node).myself.slots.has(slot));
      try {
        if (owner) return await owner.call(name, key, ...rest);
      } catch (error) {
        if (!/^(MOVED|CLUSTERDOWN)/.test(error.message)) throw error;
      }
      if (triesLeft === 0) throw new Error(`Nobody serves ${key}`);
      await clock.run(100);
    }
  }
  return { simulation, clock, network, nodes, call };
}
