// The Prometheus endpoint. It is a bundle of its own, loaded only when it is on, so it shares no code with the engine.
import { createServer, type IncomingMessage, type Server } from "node:http";
import { Counter, Gauge, Registry } from "prom-client";
import type { InfoFields } from "../engine/feature.ts";

/** Gives a section of INFO. */
export type ReadInfo = (section: string) => InfoFields;

/** A metric's name, what it means, its INFO field, and what to multiply that by. Those ending in `_total` are counters. */
type Row = [name: string, help: string, field: string, scale?: number];

/** The names are those of redis_exporter, so that its dashboards and alerts carry over. */
const PLAIN: Row[] = [
  ["uptime_in_seconds", "Time since the start", "uptime_in_seconds"],
  ["connected_clients", "Open connections", "connected_clients"],
  ["blocked_clients", "Clients that are waiting", "blocked_clients"],
  ["config_maxclients", "The limit on connections", "maxclients"],
  ["memory_used_bytes", "Memory that the data takes", "used_memory"],
  ["memory_used_rss_bytes", "Resident memory of the process", "used_memory_rss"],
  ["memory_used_peak_bytes", "The most memory that the data has taken", "used_memory_peak"],
  ["memory_max_bytes", "The limit on memory, or 0", "maxmemory"],
  ["mem_fragmentation_ratio", "Resident memory over memory in use", "mem_fragmentation_ratio"],
  ["loading_dump_file", "Whether data is being loaded", "loading"],
  ["rdb_changes_since_last_save", "Changes since the last snapshot", "rdb_changes_since_last_save"],
  ["rdb_bgsave_in_progress", "Whether a snapshot is being saved", "rdb_bgsave_in_progress"],
  ["rdb_last_save_timestamp_seconds", "When the last snapshot was saved", "rdb_last_save_time"],
  ["rdb_last_bgsave_status", "Whether the last snapshot succeeded", "rdb_last_bgsave_status"],
  ["aof_enabled", "Whether the AOF is on", "aof_enabled"],
  ["aof_current_size_bytes", "The size of the AOF", "aof_current_size"],
  ["aof_rewrite_in_progress", "Whether the AOF is being rewritten", "aof_rewrite_in_progress"],
  ["aof_last_write_status", "Whether the last write to the AOF succeeded", "aof_last_write_status"],
  ["connections_received_total", "Accepted connections", "total_connections_received"],
  ["rejected_connections_total", "Refused connections", "rejected_connections"],
  ["commands_processed_total", "Commands run", "total_commands_processed"],
  ["net_input_bytes_total", "Bytes received", "total_net_input_bytes"],
  ["net_output_bytes_total", "Bytes sent", "total_net_output_bytes"],
  ["expired_keys_total", "Keys that expired", "expired_keys"],
  ["evicted_keys_total", "Keys that were evicted", "evicted_keys"],
  ["keyspace_hits_total", "Reads that found their key", "keyspace_hits"],
  ["keyspace_misses_total", "Reads that found no key", "keyspace_misses"],
  ["pubsub_channels", "Channels with subscribers", "pubsub_channels"],
  ["pubsub_patterns", "Patterns with subscribers", "pubsub_patterns"],
  ["connected_slaves", "Connected replicas", "connected_slaves"],
  ["master_link_up", "Whether this replica reaches its primary", "master_link_status"],
  ["master_repl_offset", "The replication offset", "master_repl_offset"],
  ["cpu_sys_seconds_total", "CPU time in the kernel", "used_cpu_sys"],
  ["cpu_user_seconds_total", "CPU time outside the kernel", "used_cpu_user"],
];
const PLAIN_SECTIONS = ["server", "clients", "memory", "persistence", "stats", "replication", "cpu"];
const WORD_VALUES: Record<string, number | undefined> = { ok: 1, up: 1, err: 0, down: 0 };

/** Sections with lines such as `cmdstat_get:calls=1,usec=2`: the label, the prefix before its value, and the metrics. */
const LABELLED: Record<string, [label: string, prefix: string, rows: Row[]]> = {
  keyspace: [
    "db",
    "",
    [
      ["db_keys", "Keys", "keys"],
      ["db_keys_expiring", "Keys with a deadline", "expires"],
    ],
  ],
  errorstats: ["err", "errorstat_", [["errors_total", "Error replies", "count"]]],
  commandstats: [
    "cmd",
    "cmdstat_",
    [
      ["commands_total", "Calls", "calls"],
      ["commands_duration_seconds_total", "Time spent in calls", "usec", 1e-6],
      ["commands_rejected_calls_total", "Calls refused before they ran", "rejected_calls"],
      ["commands_failed_calls_total", "Calls that ran and failed", "failed_calls"],
    ],
  ],
};

/** A new registry for each scrape, since the engine keeps the counts. */
function collect(readInfo: ReadInfo): Registry {
  const registry = new Registry();
  const metric = (name: string, help: string, labelNames: string[] = []): Counter | Gauge =>
    new (name.endsWith("_total") ? Counter : Gauge)({ name: `redis_${name}`, help, labelNames, registers: [registry] });

  const fields: InfoFields = Object.assign({}, ...PLAIN_SECTIONS.map(readInfo));
  const { redis_version, merzdb_version, redis_mode, role } = fields as Record<string, string>;
  const identity = { redis_version, merzdb_version, redis_mode, role };
  metric("up", "Whether the server answers").inc();
  metric("instance_info", "What the server is", Object.keys(identity)).inc(identity);
  for (const [name, help, field] of PLAIN) {
    if (field in fields) metric(name, help).inc(WORD_VALUES[String(fields[field])] ?? Number(fields[field]));
  }

  for (const [section, [label, prefix, rows]] of Object.entries(LABELLED)) {
    const lines = Object.entries(readInfo(section));
    for (const [name, help, part, scale = 1] of rows) {
      const family = metric(name, help, [label]);
      for (const [field, text] of lines) {
        const value = new URLSearchParams(String(text).replaceAll(",", "&")).get(part);
        // Scripts can invent error codes.
        family.inc({ [label]: field.slice(prefix.length).replace(/[^ -~]/g, "_") }, Number(value) * scale);
      }
    }
  }
  return registry;
}

function statusFor({ method, url = "", headers }: IncomingMessage): number {
  // A web page can point its own name at loopback, but cannot change the Host header.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(headers.host ?? "")) return 403;
  if (url.split("?")[0] !== "/metrics") return 404;
  return method === "GET" || method === "HEAD" ? 200 : 405;
}

export function createMetricsServer(readInfo: ReadInfo, warn: (message: string) => void): Server {
  const server = createServer(async (request, response) => {
    const status = statusFor(request);
    if (status !== 200) return void response.writeHead(status).end();
    try {
      const registry = collect(readInfo);
      const body = await registry.metrics();
      response.writeHead(status, { "content-type": registry.contentType }).end(body);
    } catch (error) {
      warn(`Cannot collect the metrics: ${error}`);
      response.writeHead(500).end();
    }
  });
  return server.on("error", (error) => {
    if (server.listening) warn(`Cannot accept a request for metrics: ${error.message}`);
  });
}
