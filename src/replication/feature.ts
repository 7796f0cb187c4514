import type { Feature } from "../engine/feature.ts";
import { roleCommands } from "./commands/roles.ts";
import { syncCommands } from "./commands/sync.ts";
import { memoryInfo, replicationInfo, statsInfo } from "./info.ts";
import { Replica } from "./primary/replica.ts";
import { capa } from "./redirects.ts";
import { Replication } from "./replication.ts";
import { replicationSettings } from "./settings.ts";
import { waitCommands } from "./wait.ts";

export const replication: Feature = {
  commands: [...roleCommands, ...syncCommands, ...waitCommands, capa],
  settings: replicationSettings,
  info: { replication: replicationInfo, stats: statsInfo, memory: memoryInfo },
  describeClient(client) {
    if (client.takeover instanceof Replica) return { type: "replica", flags: "S" };
    const { upstream, redirects } = client.engine.service(Replication);
    if (upstream?.session?.client === client) return { type: "master", flags: "M" };
    return {
      flags: redirects.readers.has(client) ? "r" : "",
      fields: redirects.followers.has(client) ? { capa: "r" } : undefined,
    };
  },
  start: (engine) => void engine.service(Replication),
  open: async (engine) => engine.service(Replication).open(),
  close: async (engine) => engine.service(Replication).close(),
};
