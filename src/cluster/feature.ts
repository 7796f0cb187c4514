import type { Feature } from "../engine/feature.ts";
import * as connection from "./commands/connection.ts";
import * as nodes from "./commands/nodes.ts";
import * as reports from "./commands/reports.ts";
import * as slots from "./commands/slots.ts";
import { ClusterService } from "./service.ts";
import { clusterSettings } from "./settings.ts";

/** The commands, and the node's identity and role. It opens before the data is loaded. */
export const cluster: Feature = {
  commands: [connection, nodes, reports, slots].flatMap((each) => Object.values(each)),
  settings: clusterSettings,
  info: {
    memory(engine) {
      const running = engine.keyspace.isSharded ? engine.service(ClusterService).running : undefined;
      return { mem_cluster_links: running?.cluster.bus.backlogBytes ?? 0 };
    },
  },
  describeClient(client) {
    const { engine } = client;
    const isReader = engine.keyspace.isSharded && engine.service(ClusterService).running?.router.readers.has(client);
    return isReader ? { flags: "r" } : undefined;
  },
  async open(engine) {
    if (engine.keyspace.isSharded) await engine.service(ClusterService).load();
  },
};
