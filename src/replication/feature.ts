import type { Feature } from "../engine/feature.ts";
import { roleCommands } from "./commands/roles.ts";
import { syncCommands } from "./commands/sync.ts";
import { memoryInfo, replicationInfo, statsInfo } from "./info.ts";
import { Replica } from "./primary/replica.ts";
import { Replication } from "./replication.ts";
import { replicationSettings } from "./settings.ts";
import { waitCommands } from "./wait.ts";

export const replication: Feature = {
  commands: [...roleCommands, ...syncCommands, ...waitCommands],
  settings: replicationSettings,
  info: { replication: replicationInfo, stats: statsInfo, memory: memoryInfo },
  describeClient(client) {
    if (client.takeover instanceof Replica) return { type: "replica", flags: "S" };
    const isPrimary = client.isInternal && client.engine.service(Replication).upstream?.session?.client === client;
    return isPrimary ? { type: "master", flags: "M" } : undefined;
  },
  start: (engine) => void engine.service(Replication),
  open: async (engine) => engine.service(Replication).open(),
  close: async (engine) => engine.service(Replication).close(),
};
