import type { Feature } from "../engine/feature.ts";
import * as connection from "./commands/connection.ts";
import { MigrateConnections, migrateCommand } from "./commands/migrate.ts";
import * as nodes from "./commands/nodes.ts";
import * as reports from "./commands/reports.ts";
import * as slots from "./commands/slots.ts";
import { NodeConnections } from "./node-connections.ts";
import { ClusterService, runningOf } from "./service.ts";
import { clusterSettings } from "./settings.ts";

/** The commands, and the node's identity and role. It opens before the data is loaded. */
export const cluster: Feature = {
  commands: [connection, nodes, reports, slots].flatMap((each) => Object.values(each)).concat(migrateCommand),
  settings: clusterSettings,
  info: {
    stats: (engine) => ({ migrate_cached_sockets: engine.service(MigrateConnections).size }),
    memory: (engine) => ({ mem_cluster_links: runningOf(engine)?.cluster.bus.backlogBytes ?? 0 }),
  },
  describeClient(client) {
    const running = runningOf(client.engine);
    const isNode = running && client.engine.service(NodeConnections).has(client);
    return running && { flags: (running.router.readers.has(client) ? "r" : "") + (isNode ? "I" : "") };
  },
  authenticate(call, name, password) {
    const { engine } = call;
    return engine.service(NodeConnections).authenticate(call, name, password, runningOf(engine)?.cluster.secret);
  },
  async open(engine) {
    if (engine.keyspace.isSharded) await engine.service(ClusterService).load();
  },
  async close(engine) {
    engine.service(MigrateConnections).close();
    engine.service(NodeConnections).close();
  },
};
