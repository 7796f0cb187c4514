import type { Config } from "../settings/config.ts";
import { anyText, integer, type Kind, memorySize, oneOf, portNumber, SettingError, yesNo } from "../settings/kinds.ts";
import { inert, limited, type Setting, setting } from "../settings/setting.ts";
import { isAddress, isHostname, isNodeName, MAX_IP_CHARS } from "./state/node.ts";

function textThat(isValid: (text: string) => boolean, complaint: string): Kind<string> {
  return {
    parse(text) {
      if (isValid(text)) return text;
      throw new SettingError(complaint);
    },
    format: (text) => text,
  };
}

const flag = (name: string, value: string, summary: string, rest: Partial<Setting<boolean>> = {}): Setting<boolean> =>
  setting({ name, summary, kind: yesNo, default: value, ...rest });
const port = (name: string, summary: string, isFixed = false): Setting<number> =>
  setting({ name, summary, kind: portNumber, default: "0", isFixed });

export const clusterEnabled = flag("cluster-enabled", "no", "Makes the server a node of a cluster.", { isFixed: true });

export const clusterConfigFile = setting({
  name: "cluster-config-file",
  summary: "The file in which a node keeps its view of the cluster. A relative path starts in dir.",
  kind: textThat((text) => text !== "", "the file needs a name"),
  default: "nodes.conf",
  isFixed: true,
});

export const clusterPort = port("cluster-port", "The port of the cluster bus. 0 is the client port plus 10000.", true);

export const tlsCluster = flag("tls-cluster", "no", "Uses TLS on the cluster bus and for MIGRATE.");

const SLOT_STATS = ["cpu", "net", "mem"] as const;

export const slotStatsEnabled = setting<readonly (typeof SLOT_STATS)[number][]>({
  name: "cluster-slot-stats-enabled",
  summary: "What CLUSTER SLOT-STATS reports beside keys: `yes`, `no`, or any of `cpu`, `net` and `mem`.",
  kind: {
    parse(text) {
      const words = text.split(" ").map(oneOf("no", "yes", ...SLOT_STATS).parse);
      return SLOT_STATS.filter((each) => words.includes(each) || words.includes("yes"));
    },
    format: (kinds) => (kinds.length === SLOT_STATS.length ? "yes" : kinds.join(" ") || "no"),
    takesWords: true,
  },
  default: "no",
});

export const compatibilitySampleRatio = setting({
  name: "cluster-compatibility-sample-ratio",
  summary:
    "On a standalone server, the percentage of commands that are checked for `cluster_incompatible_ops` in INFO.",
  kind: integer(0, 100),
  default: "0",
});

/** The settings that a running node consults, by the names that the code uses. */
const tunables = {
  isTls: tlsCluster,
  nodeTimeoutMs: setting({
    name: "cluster-node-timeout",
    summary: "The milliseconds of silence after which a node is suspected to have failed.",
    kind: integer(0, 2 ** 63),
    default: "15000",
  }),
  pingIntervalMs: setting({
    name: "cluster-ping-interval",
    summary: "The milliseconds after which a quiet node is pinged. 0 is half of cluster-node-timeout.",
    kind: integer(0, 2 ** 63),
    default: "0",
    isHidden: true,
  }),
  validityFactor: setting({
    name: "cluster-replica-validity-factor",
    aliases: ["cluster-slave-validity-factor"],
    summary: "A replica out of touch for more than this many node timeouts does not stand for election. 0 is no limit.",
    kind: integer(),
    default: "10",
  }),
  migrationBarrier: setting({
    name: "cluster-migration-barrier",
    summary: "How many working replicas a primary keeps when one of them moves to a primary that has none.",
    kind: integer(),
    default: "1",
  }),
  allowsReplicaMigration: flag(
    "cluster-allow-replica-migration",
    "yes",
    "Lets spare replicas move to primaries that have none, and an emptied primary become a replica.",
  ),
  requiresFullCoverage: flag("cluster-require-full-coverage", "yes", "Stops serving keys while any slot is unserved."),
  neverFailsOver: flag("cluster-replica-no-failover", "no", "Keeps a replica from standing for election unasked.", {
    aliases: ["cluster-slave-no-failover"],
  }),
  allowsReadsWhenDown: flag("cluster-allow-reads-when-down", "no", "Serves reads while the cluster is down."),
  allowsChannelsWhenDown: flag(
    "cluster-allow-pubsubshard-when-down",
    "yes",
    "Serves shard channels while the cluster is down.",
  ),
  manualFailoverTimeoutMs: setting({
    name: "cluster-manual-failover-timeout",
    summary: "The milliseconds after which CLUSTER FAILOVER is given up. The primary holds writes for twice as long.",
    kind: integer(1),
    default: "5000",
  }),
  banSeconds: setting({
    name: "cluster-blacklist-ttl",
    summary: "The seconds for which gossip does not bring a forgotten node back.",
    kind: integer(0, 2 ** 63),
    default: "60",
  }),
  gossipPercentage: setting({
    name: "cluster-message-gossip-perc",
    summary: "The percentage of the nodes that each heartbeat tells of.",
    kind: integer(1, 100),
    default: "10",
    isHidden: true,
  }),
  handoffLagBytes: setting({
    name: "cluster-slot-migration-handoff-max-lag-bytes",
    summary: "The source of a slot migration pauses writes and hands over once the destination is within this of it.",
    kind: memorySize(),
    default: "1mb",
  }),
  handoffTimeoutMs: setting({
    name: "cluster-slot-migration-write-pause-timeout",
    summary: "The milliseconds for which the source pauses writes, waiting for the destination to take the slots.",
    kind: integer(0, 2 ** 63),
    default: "10000",
  }),
  drainTimeoutMs: setting({
    name: "cluster-slot-migration-sync-buffer-drain-timeout",
    summary: "The least milliseconds that the destination of a slot migration gets to catch up after the snapshot.",
    kind: integer(0, 2 ** 63),
    default: "60000",
    isHidden: true,
  }),
  archivedMigrations: setting({
    name: "cluster-slot-migration-max-archived-tasks",
    summary: "How many finished slot migrations CLUSTER MIGRATION STATUS remembers.",
    kind: integer(1),
    default: "32",
    isHidden: true,
  }),
  linkLimitBytes: setting({
    name: "cluster-link-sendbuf-limit",
    summary: "Closes a bus link that has more unsent bytes than this. 0 is no limit.",
    kind: memorySize(),
    default: "0",
  }),
  endpointType: setting({
    name: "cluster-preferred-endpoint-type",
    summary: "How redirections name a node: `ip`, `hostname` or `unknown-endpoint`.",
    kind: oneOf("ip", "hostname", "unknown-endpoint"),
    default: "ip",
  }),
  announcedIp: setting({
    name: "cluster-announce-ip",
    summary: "The address at which others reach this node, if not the one that they see.",
    kind: textThat(isAddress, `argument must be an IP address, or a host name of at most ${MAX_IP_CHARS} characters`),
    default: "",
  }),
  announcedHostname: setting({
    name: "cluster-announce-hostname",
    summary: "The host name that clients are given for this node.",
    kind: textThat(isHostname, "Hostnames may only contain up to 255 alphanumeric characters, hyphens or dots"),
    default: "",
  }),
  announcedName: setting({
    name: "cluster-announce-human-nodename",
    summary: "A name for this node in the other nodes' logs.",
    kind: textThat(
      (text) => isNodeName(text) && /^[!-~]*$/.test(text),
      "Announced human node name contained invalid character",
    ),
    default: "",
  }),
  announcedPort: port("cluster-announce-port", "The client port that others are told, if not the real one."),
  announcedTlsPort: port("cluster-announce-tls-port", "The TLS port that others are told, if not the real one."),
  announcedBusPort: port("cluster-announce-bus-port", "The bus port that others are told, if not the real one."),
};

export type ClusterOptions = {
  -readonly [Name in keyof typeof tunables]: (typeof tunables)[Name] extends Setting<infer Value> ? Value : never;
};

/** Options that stay up to date with the settings. */
export function followOptions(config: Config): ClusterOptions {
  const options: Record<string, unknown> = Object.fromEntries(Object.keys(tunables).map((name) => [name, undefined]));
  for (const [name, each] of Object.entries<Setting>(tunables)) {
    config.watch(each, (value) => {
      options[name] = value;
    });
  }
  return options as ClusterOptions;
}

const ONE_ADDRESS = "Clients and nodes are told one address: use cluster-announce-ip, -hostname, -port and -tls-port.";

export const clusterSettings: Setting[] = [
  clusterEnabled,
  clusterConfigFile,
  clusterPort,
  slotStatsEnabled,
  compatibilitySampleRatio,
  ...Object.values(tunables),
  limited("cluster-databases", ["1"], "A cluster has one database.", true),
  ...["ipv4", "ipv6"].map((kind) => limited(`cluster-announce-client-${kind}`, [""], ONE_ADDRESS)),
  ...["port", "tls-port"].map((kind) => limited(`cluster-announce-client-${kind}`, ["0"], ONE_ADDRESS)),
  inert("cluster-config-save-behavior", oneOf("sync", "best-effort"), "sync"),
  inert("cluster-slot-migration-log-max-len", integer(0, 2 ** 63), "1000"),
  inert("slot-migration-max-failover-repl-bytes", anyText, "0"),
];
