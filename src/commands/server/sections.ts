import type { Client } from "../../engine/client.ts";
import { clientType } from "../../engine/client-facts.ts";
import type { Engine } from "../../engine/engine.ts";
import type { InfoFields } from "../../engine/feature.ts";
import { anyText } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import { bytesOfText } from "../../settings/text.ts";
import { MERZDB_VERSION, REDIS_VERSION } from "../../version.ts";
import { clientMemoryBytes } from "../connection/description.ts";
import { Meters } from "./meters.ts";
import { ratio, sizeFields } from "./units.ts";

const TICKS_PER_SECOND = 10;

export const availabilityZone = setting({
  name: "availability-zone",
  summary: "Where the server runs. INFO and HELLO give it, so that a client can read from a replica nearby.",
  kind: anyText,
  default: "",
});

export function zoneField({ config }: Engine): InfoFields {
  return config.get(availabilityZone) ? { availability_zone: bytesOfText(config.get(availabilityZone)) } : {};
}

export function serverMode({ keyspace }: Engine): "cluster" | "standalone" {
  return keyspace.databases[0].store.isSharded ? "cluster" : "standalone";
}

function server(engine: Engine): InfoFields {
  const { keyspace, runId, startedMs } = engine;
  const uptimeSeconds = Math.floor((keyspace.nowMs - startedMs) / 1000);
  return {
    redis_version: REDIS_VERSION,
    merzdb_version: MERZDB_VERSION,
    // As in a Redis that was not built from a checkout.
    redis_git_sha1: "00000000",
    redis_git_dirty: 0,
    redis_mode: serverMode(engine),
    run_id: runId,
    server_time_usec: keyspace.nowMs * 1000,
    uptime_in_seconds: uptimeSeconds,
    uptime_in_days: Math.floor(uptimeSeconds / 86400),
    hz: TICKS_PER_SECOND,
    lru_clock: Math.floor(keyspace.nowMs / 1000) % 2 ** 24,
    io_threads_active: 0,
    ...zoneField(engine),
  };
}

function clients(engine: Engine): InfoFields {
  const { blocking, transactions } = engine;
  const all = [...engine.clients.values()];
  const largest = (sizeOf: (client: Client) => number): number =>
    all.reduce((most, client) => Math.max(most, sizeOf(client)), 0);
  const waiters = [...blocking.waiters];
  const keysOfLossWaiters = waiters.flatMap(({ wait, subscriptions }) => (wait.wakesOnLoss ? subscriptions : []));
  return {
    connected_clients: all.filter((client) => clientType(client) !== "replica").length,
    client_recent_max_input_buffer: largest(({ input }) => input.capacity),
    client_recent_max_output_buffer: largest(({ reply, transport }) => reply.capacity + transport.backlogBytes),
    blocked_clients: waiters.length + engine.scheduler.postponedCount,
    watching_clients: transactions.watches.size,
    clients_in_timeout_table: waiters.filter(({ timer }) => timer).length,
    total_watched_keys: new Set([...transactions.watches.values()].flatMap((each) => [...each.subscriptions])).size,
    total_blocking_keys: new Set(waiters.flatMap(({ subscriptions }) => subscriptions)).size,
    total_blocking_keys_on_nokey: new Set(keysOfLossWaiters).size,
  };
}

function memory(engine: Engine): InfoFields {
  const { usedBytes, reservedBytes, fragmented } = engine.memory;
  const { peakBytes, startupBytes } = engine.service(Meters);
  const datasetBytes = Math.max(usedBytes - startupBytes, 0);
  const bufferBytes = { normal: 0, replica: 0 };
  for (const client of engine.clients.values()) {
    bufferBytes[clientType(client) === "replica" ? "replica" : "normal"] += clientMemoryBytes(client);
  }
  return {
    ...sizeFields("used_memory", usedBytes),
    ...sizeFields("used_memory_peak", peakBytes),
    used_memory_peak_perc: `${ratio(usedBytes, peakBytes, 100)}%`,
    used_memory_overhead: usedBytes - datasetBytes,
    used_memory_startup: startupBytes,
    used_memory_dataset: datasetBytes,
    used_memory_dataset_perc: `${ratio(datasetBytes, usedBytes, 100)}%`,
    allocator_allocated: usedBytes,
    allocator_active: reservedBytes,
    allocator_frag_ratio: ratio(reservedBytes, usedBytes),
    allocator_frag_bytes: reservedBytes - usedBytes,
    ...sizeFields("maxmemory", 0),
    maxmemory_policy: "noeviction",
    mem_clients_slaves: bufferBytes.replica,
    mem_clients_normal: bufferBytes.normal,
    mem_allocator: "merzdb",
    active_defrag_running: fragmented.size > 0 ? 1 : 0,
    // Dropping a value takes constant time, so nothing is left to a background thread.
    lazyfree_pending_objects: 0,
    lazyfreed_objects: 0,
  };
}

function stats(engine: Engine): InfoFields {
  const { statistics, networking } = engine;
  const meters = engine.service(Meters);
  return {
    total_connections_received: statistics.connections,
    total_commands_processed: statistics.totalCalls,
    instantaneous_ops_per_sec: Math.round(meters.perSecond("commands")),
    total_net_input_bytes: networking.receivedBytes,
    total_net_output_bytes: networking.sentBytes,
    instantaneous_input_kbps: (meters.perSecond("receivedBytes") / 1024).toFixed(2),
    instantaneous_output_kbps: (meters.perSecond("sentBytes") / 1024).toFixed(2),
    rejected_connections: 0,
    evicted_keys: 0,
    latest_fork_usec: 0,
    total_forks: 0,
    total_error_replies: statistics.errorReplies,
    client_output_buffer_limit_disconnections: engine.outputLimits.disconnections,
  };
}

function errorstats({ statistics }: Engine): InfoFields {
  const byCode = [...statistics.errorsByCode].sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(
    byCode.map(([code, count]) => [`errorstat_${code.replace(/[#:]/g, "_")}`, `count=${count}`]),
  );
}

/** The engine's own fields, and those of a server with no limit or log, for other features to replace. */
export const sections: Record<string, (engine: Engine) => InfoFields> = {
  server,
  clients,
  memory,
  persistence: () => ({ loading: 0, async_loading: 0 }),
  stats,
  errorstats,
  cluster: (engine) => ({ cluster_enabled: serverMode(engine) === "cluster" ? 1 : 0 }),
};
