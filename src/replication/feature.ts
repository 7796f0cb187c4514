import type { Engine } from "../engine/engine.ts";
import type { Feature, InfoFields } from "../engine/feature.ts";
import { roleCommands } from "./commands/roles.ts";
import { syncCommands } from "./commands/sync.ts";
import { Failover } from "./failover.ts";
import type { History } from "./history.ts";
import { Replica } from "./primary/replica.ts";
import { capa } from "./redirects.ts";
import type { Upstream } from "./replica/upstream.ts";
import { Replication } from "./replication.ts";
import { announced, backlogSize, priority, readOnly, replicationSettings } from "./settings.ts";
import { waitCommands } from "./wait.ts";

function upstreamFields({ config, host }: Engine, upstream: Upstream, { offset, divergence }: History): InfoFields {
  const { primary, session, isUp, isHalted, failure } = upstream;
  const secondsSince = (thenMs: number | undefined): number =>
    thenMs === undefined ? -1 : Math.max(Math.floor((host.nowMs() - thenMs) / 1000), 0);
  const isSyncing = upstream.state === "sync";
  const { totalBytes = -1, receivedBytes = 0 } = session?.receiver ?? {};
  return {
    master_host: primary.host,
    master_port: primary.port,
    master_link_status: isUp ? "up" : "down",
    master_last_io_seconds_ago: secondsSince(isUp ? session?.lastHeardMs : undefined),
    master_sync_in_progress: Number(isSyncing),
    slave_read_repl_offset: offset + (session?.unappliedBytes ?? 0),
    slave_repl_offset: offset,
    // A full sync uses one connection, so no writes wait beside it.
    replica_full_sync_buffer_size: 0,
    replica_full_sync_buffer_peak: 0,
    master_current_sync_attempts: upstream.currentAttempts,
    master_total_sync_attempts: upstream.attempts,
    ...(isSyncing && {
      master_sync_total_bytes: totalBytes,
      master_sync_read_bytes: receivedBytes,
      master_sync_left_bytes: totalBytes - receivedBytes,
      master_sync_perc: (totalBytes > 0 ? (100 * receivedBytes) / totalBytes : 0).toFixed(2),
      master_sync_last_io_seconds_ago: secondsSince(session?.lastHeardMs),
    }),
    ...(isUp && { master_link_up_since_seconds: secondsSince(upstream.upSinceMs), master_client_io_thread: 0 }),
    ...(!isUp && { master_link_down_since_seconds: secondsSince(upstream.downSinceMs) }),
    total_disconnect_time_sec:
      Math.floor(upstream.earlierDownMs / 1000) + Math.max(secondsSince(upstream.downSinceMs), 0),
    ...(failure !== undefined && { master_link_error: failure }),
    ...(divergence !== undefined && { replica_divergence: divergence }),
    replica_halted: Number(isHalted),
    // Sentinel must not promote a replica that has stopped following.
    slave_priority: isHalted ? 0 : config.get(priority),
    slave_read_only: Number(config.get(readOnly)),
    replica_announced: Number(config.get(announced)),
  };
}

function replicaLine({ host, port, state, ackedOffset, lagSeconds }: Replica): string {
  const lag = state === "online" ? lagSeconds : 0;
  return `ip=${host},port=${port},state=${state},offset=${Math.max(ackedOffset, 0)},lag=${lag}`;
}

function replicationInfo(engine: Engine): InfoFields {
  const { upstream, replicas, history, offset, goodReplicaCount } = engine.service(Replication);
  const { backlog } = history;
  return {
    role: upstream ? "slave" : "master",
    ...(upstream && upstreamFields(engine, upstream, history)),
    connected_slaves: replicas.all.length,
    ...(goodReplicaCount !== undefined && { min_slaves_good_slaves: goodReplicaCount }),
    ...Object.fromEntries(replicas.all.map((replica, index) => [`slave${index}`, replicaLine(replica)])),
    master_failover_state: engine.service(Failover).state,
    master_replid: history.id,
    master_replid2: history.previousId,
    master_repl_offset: offset,
    second_repl_offset: history.branchByte,
    repl_backlog_active: Number(history.isRecording),
    repl_backlog_size: engine.config.text(backlogSize),
    repl_backlog_first_byte_offset: backlog ? offset + 1 - backlog.sizeBytes : 0,
    repl_backlog_histlen: backlog?.sizeBytes ?? 0,
  };
}

function statsInfo(engine: Engine): InfoFields {
  const { replicas, localWrites } = engine.service(Replication);
  const { counts, traffic } = replicas;
  return {
    total_net_repl_input_bytes: traffic.receivedBytes,
    total_net_repl_output_bytes: traffic.sentBytes,
    sync_full: counts.fullSyncs,
    sync_partial_ok: counts.resumed,
    sync_partial_err: counts.refusedResumes,
    slave_expires_tracked_keys: localWrites?.trackedKeys ?? 0,
    unexpected_error_replies: traffic.failedCommands,
  };
}

function memoryInfo(engine: Engine): InfoFields {
  const { history, replicas } = engine.service(Replication);
  const backlogBytes = history.backlog?.reservedBytes ?? 0;
  return {
    mem_replication_backlog: backlogBytes,
    mem_total_replication_buffers: replicas.all.reduce((sum, { outputBytes }) => sum + outputBytes, backlogBytes),
  };
}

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
