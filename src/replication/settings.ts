import type { Endpoint } from "../engine/transport.ts";
import { propagationErrorBehavior } from "../persistence/aof/replay.ts";
import { rdbDialect } from "../persistence/rdb/dialect.ts";
import { anyText, integer, type Kind, memorySize, oneOf, portNumber, SettingError, yesNo } from "../settings/kinds.ts";
import { inert, type Setting, setting } from "../settings/setting.ts";
import { sourceAddress } from "../settings/source-address.ts";

/** A host that is shown in INFO, whose fields are split at commas and line ends. */
export const HOST_PATTERN = /^[!-+\--~]{1,255}$/;

const endpointOrNone: Kind<Endpoint | undefined> = {
  parse(text) {
    if (text === "" || text.toLowerCase() === "no one") return undefined;
    const [host, port, ...rest] = text.split(" ");
    if (port === undefined || rest.length > 0 || !HOST_PATTERN.test(host)) {
      throw new SettingError("arguments must be a host and a port, or 'no one'");
    }
    return { host, port: portNumber.parse(port) };
  },
  format: (endpoint) => (endpoint ? `${endpoint.host} ${endpoint.port}` : ""),
  formatLines: (endpoint) => (endpoint ? [[endpoint.host, String(endpoint.port)]] : []),
  takesWords: true,
};

export const replicaOf = setting({
  name: "replicaof",
  aliases: ["slaveof"],
  summary: "The host and port of the primary to follow. The REPLICAOF command changes it.",
  kind: endpointOrNone,
  default: "",
  isFixed: true,
});

export const masterAuth = setting({
  name: "masterauth",
  aliases: ["primaryauth"],
  summary: "The password that a replica gives to its primary.",
  kind: anyText,
  default: "",
  isSecret: true,
});

export const masterUser = setting({
  name: "masteruser",
  aliases: ["primaryuser"],
  summary: "The user that a replica logs in as, if not the default one.",
  kind: anyText,
  default: "",
  isSecret: true,
});

export const tlsReplication = setting({
  name: "tls-replication",
  summary: "A replica connects to its primary over TLS.",
  kind: yesNo,
  default: "no",
});

export const serveStaleData = setting({
  name: "replica-serve-stale-data",
  aliases: ["slave-serve-stale-data"],
  summary: "A replica answers reads while its link to the primary is down.",
  kind: yesNo,
  default: "yes",
});

export const readOnly = setting({
  name: "replica-read-only",
  aliases: ["slave-read-only"],
  summary: "A replica refuses its clients' writes. With `no` it takes them, and they stay local until a full sync.",
  kind: yesNo,
  default: "yes",
});

export const ignoresDiskErrors = setting({
  name: "replica-ignore-disk-write-errors",
  summary: "A replica follows its primary even while its AOF cannot be written. With `no`, it waits for the disk.",
  kind: yesNo,
  default: "yes",
});

export const disklessSync = setting({
  name: "repl-diskless-sync",
  summary: "A full sync is sent while its snapshot is taken. With `no`, it is sent afterwards, with its size.",
  kind: yesNo,
  default: "yes",
});

export const pingPeriod = setting({
  name: "repl-ping-replica-period",
  aliases: ["repl-ping-slave-period"],
  summary: "The seconds between a primary's pings to its replicas.",
  kind: integer(1),
  default: "10",
});

export const timeout = setting({
  name: "repl-timeout",
  summary: "The seconds of silence after which either side drops a replication link.",
  kind: integer(1),
  default: "60",
});

export const backlogSize = setting({
  name: "repl-backlog-size",
  summary: "How much of the stream is kept, so that a replica can resume after a break.",
  kind: memorySize(1),
  default: "10mb",
});

export const backlogTtl = setting({
  name: "repl-backlog-ttl",
  summary: "The seconds without a replica after which a primary frees its backlog. 0 is never.",
  kind: integer(0, 2 ** 63),
  default: "3600",
});

export const priority = setting({
  name: "replica-priority",
  aliases: ["slave-priority"],
  summary: "Sentinel promotes the replica with the lowest priority, and never one with 0.",
  kind: integer(),
  default: "100",
});

export const announced = setting({
  name: "replica-announced",
  summary: "Sentinel names this replica to its clients.",
  kind: yesNo,
  default: "yes",
});

export const announceIp = setting({
  name: "replica-announce-ip",
  aliases: ["slave-announce-ip"],
  summary: "The address that a replica gives as its own, if not the one that it connects from.",
  kind: anyText,
  default: "",
});

export const announcePort = setting({
  name: "replica-announce-port",
  aliases: ["slave-announce-port"],
  summary: "The port that a replica gives as its own, if not the one that it listens on.",
  kind: portNumber,
  default: "0",
});

export const minReplicas = setting({
  name: "min-replicas-to-write",
  aliases: ["min-slaves-to-write"],
  summary: "A primary refuses writes while fewer replicas than this are in touch.",
  kind: integer(),
  default: "0",
});

export const maxLag = setting({
  name: "min-replicas-max-lag",
  aliases: ["min-slaves-max-lag"],
  summary: "The seconds since its last acknowledgement within which a replica is in touch. 0 turns the check off.",
  kind: integer(),
  default: "10",
});

export const disklessLoad = setting({
  name: "repl-diskless-load",
  summary: "`swapdb` loads a full sync beside the old data even beyond `maxmemory`. All other values act alike.",
  kind: oneOf("disabled", "on-empty-db", "swapdb", "flushdb", "flush-before-load"),
  default: "disabled",
});

export const shutdownTimeout = setting({
  name: "shutdown-timeout",
  summary: "The most seconds that a primary waits at shutdown for its replicas to catch up.",
  kind: integer(),
  default: "10",
});

export const replicationSettings: Setting[] = [
  replicaOf,
  masterAuth,
  masterUser,
  tlsReplication,
  serveStaleData,
  disklessSync,
  disklessLoad,
  pingPeriod,
  timeout,
  backlogSize,
  backlogTtl,
  priority,
  announced,
  announceIp,
  announcePort,
  minReplicas,
  maxLag,
  shutdownTimeout,
  sourceAddress,
  rdbDialect,
  readOnly,
  propagationErrorBehavior,
  ignoresDiskErrors,
  inert("repl-diskless-sync-delay", integer(), "5"),
  inert("repl-diskless-sync-max-replicas", integer(), "0"),
  inert("repl-rdb-channel", yesNo, "yes"),
  inert("replica-full-sync-buffer-limit", memorySize(), "0"),
  inert("repl-disable-tcp-nodelay", yesNo, "no"),
];
