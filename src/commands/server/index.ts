import type { Feature } from "../../engine/feature.ts";
import { MERZDB_VERSION, REDIS_VERSION } from "../../version.ts";
import * as config from "./config.ts";
import { info } from "./info.ts";
import { time } from "./time.ts";

export const administration: Feature = {
  commands: [info, time, ...Object.values(config)],
  info: {
    server: ({ keyspace, runId, startedMs }) => ({
      redis_version: REDIS_VERSION,
      merzdb_version: MERZDB_VERSION,
      redis_mode: keyspace.databases[0].store.isSharded ? "cluster" : "standalone",
      run_id: runId,
      uptime_in_seconds: Math.floor((keyspace.nowMs - startedMs) / 1000),
    }),
    clients: ({ clients, blocking }) => ({ connected_clients: clients.size, blocked_clients: blocking.waiters.size }),
    memory: ({ memory }) => ({ used_memory: memory.usedBytes }),
    stats: ({ statistics }) => ({
      total_connections_received: statistics.connections,
      total_commands_processed: statistics.calls.reduce((sum, calls) => sum + calls),
      total_error_replies: statistics.errorReplies,
    }),
  },
};
