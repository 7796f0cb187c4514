import type { Engine } from "../../engine/engine.ts";
import type { InfoFields } from "../../engine/feature.ts";
import { anyText } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import { bytesOfText } from "../../settings/text.ts";
import { MERZDB_VERSION, REDIS_VERSION } from "../../version.ts";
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

/** For what merzdb never does, such as forking. */
function zeros(names: string): InfoFields {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, 0]));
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
    redis_build_id: 0,
    redis_mode: serverMode(engine),
    run_id: runId,
    server_time_usec: keyspace.nowMs * 1000,
    uptime_in_seconds: uptimeSeconds,
    uptime_in_days: Math.floor(uptimeSeconds / 86400),
    hz: TICKS_PER_SECOND,
    configured_hz: TICKS_PER_SECOND,
    lru_clock: Math.floor(keyspace.nowMs / 1000) % 2 ** 24,
    io_threads_active: 0,
    ...zoneField(engine),
  };
}

function clients(engine: Engine): InfoFields {
  const census = engine.service(Meters).clients;
  return {
    connected_clients: engine.clients.size - census.replicaCount,
    cluster_connections: 0,
    client_recent_max_input_buffer: census.buffers.maxInputBytes,
    client_recent_max_output_buffer: census.buffers.maxOutputBytes,
    blocked_clients: engine.blocking.waiters.size + engine.scheduler.postponedCount,
    watching_clients: engine.transactions.watches.size,
    clients_in_timeout_table: census.timedWaiterCount,
    total_watched_keys: census.watchedKeyCount,
    total_blocking_keys: census.blockingKeyCount,
    total_blocking_keys_on_nokey: census.lossKeyCount,
  };
}

function memory(engine: Engine): InfoFields {
  const { usedBytes, reservedBytes, fragmented } = engine.memory;
  const { peakBytes, peakAtMs, startupBytes, clients: census } = engine.service(Meters);
  const datasetBytes = Math.max(usedBytes - startupBytes, 0);
  return {
    ...sizeFields("used_memory", usedBytes),
    ...sizeFields("used_memory_peak", peakBytes),
    used_memory_peak_time: Math.floor(peakAtMs / 1000),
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
    mem_clients_slaves: census.replicaBytes,
    mem_clients_normal: census.normalBytes,
    mem_allocator: "merzdb",
    active_defrag_running: fragmented.size > 0 ? 1 : 0,
    // Dropping a value takes constant time, so nothing is left to a background thread.
    lazyfree_pending_objects: 0,
    lazyfreed_objects: 0,
    ...zeros("allocator_muzzy mem_overhead_db_hashtable_rehashing"),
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
    total_error_replies: statistics.errorReplies,
    total_reads_processed: networking.readCount,
    total_writes_processed: networking.writeCount,
    client_query_buffer_limit_disconnections: networking.inputDisconnections,
    ...zeros("latest_fork_usec total_forks io_threaded_reads_processed io_threaded_writes_processed"),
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
  persistence: () =>
    zeros(`loading async_loading current_cow_peak current_cow_size current_cow_size_age rdb_last_cow_size
      aof_last_cow_size module_fork_in_progress module_fork_last_cow_size`),
  stats,
  errorstats,
  cluster: (engine) => ({ cluster_enabled: serverMode(engine) === "cluster" ? 1 : 0 }),
};
