import type { Feature } from "../engine/feature.ts";
import * as connection from "./commands/connection.ts";
import { MigrateConnections, migrateCommand } from "./commands/migrate.ts";
import * as migration from "./commands/migration.ts";
import * as nodes from "./commands/nodes.ts";
import * as reports from "./commands/reports.ts";
import { slotStats } from "./commands/slot-stats.ts";
import * as slots from "./commands/slots.ts";
import { NodeConnections } from "./node-connections.ts";
import { ClusterService, runningOf } from "./service.ts";
import { clusterSettings } from "./settings.ts";

/** The commands, and the node's identity and role. It opens before the data is loaded. */
export const cluster: Feature = {
  commands: [connection, migration, nodes, reports, slots]
    .flatMap((each) => Object.values(each))
    .concat(migrateCommand, slotStats),
  settings: clusterSettings,
  info: {
    clients: (engine) => ({ cluster_connections: runningOf(engine)?.cluster.bus.linkCount ?? 0 }),
    stats: (engine) => ({
      migrate_cached_sockets: engine.service(MigrateConnections).size,
    }),
    memory: (engine) => ({ mem_cluster_links: runningOf(engine)?.cluster.bus.backlogBytes ?? 0 }),
  },
  describeClient(client) {
    const running = runningOf(client.engine);
    if (!running) return undefined;
    const { task } = running.migrations;
    if (task?.has(client))
      return task.operation === "import" ? { type: "master", flags: "o" } : { type: "replica", flags: "g" };
    return client.engine.service(NodeConnections).has(client) ? { flags: "I" } : undefined;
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
