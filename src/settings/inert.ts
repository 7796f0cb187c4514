import { anyText, integer, type Kind, memorySize, oneOf, portNumber, wordList, yesNo } from "./kinds.ts";
import { inert, limited, type Setting, unsupported } from "./setting.ts";

const INT_MIN = -(2 ** 31);
const LONG_MAX = 2 ** 63;
const count = integer(0, LONG_MAX);

const fixed = <Value>(names: string, kind: Kind<Value>, byDefault: string): Setting =>
  inert(names, kind, byDefault, true);

/** Redis takes any `hz`, and brings it into range. */
const frequency: Kind<number> = { ...integer(), parse: (text) => Math.min(Math.max(integer().parse(text), 1), 500) };

const hidden = (setting: Setting): Setting => ({ ...setting, isHidden: true });

/** Settings that tune the internals of Redis or Valkey, with their defaults and ranges. */
export const inertSettings: Setting[] = [
  // Encodings
  inert("hash-max-listpack-entries hash-max-ziplist-entries", count, "512"),
  inert("hash-max-listpack-value hash-max-ziplist-value", memorySize(), "64"),
  inert("list-max-listpack-size list-max-ziplist-size", integer(INT_MIN), "-2"),
  hidden(inert("list-max-ziplist-entries", count, "512")),
  hidden(inert("list-max-ziplist-value", memorySize(), "64")),
  inert("list-compress-depth", integer(), "0"),
  inert("set-max-intset-entries", count, "512"),
  inert("set-max-listpack-entries", count, "128"),
  inert("set-max-listpack-value", count, "64"),
  inert("zset-max-listpack-entries zset-max-ziplist-entries", count, "128"),
  inert("zset-max-listpack-value zset-max-ziplist-value", memorySize(), "64"),
  hidden(inert("lua-replicate-commands", yesNo, "yes")),
  inert("hash-min-template-entries", count, "0"),
  inert("hash-max-template-entries", count, "0"),
  inert("hash-rdb-load-min-template-entries", count, "0"),
  inert("hash-rdb-load-max-template-entries", count, "0"),
  inert("hash-rdb-load-template-disassembly-threshold", count, "0"),
  inert("array-slice-size", integer(256, 65_536), "4096"),
  inert("array-sparse-kmax", integer(0, 256), "10"),
  inert("array-sparse-kmin", integer(0, 256), "5"),
  inert("sanitize-dump-payload", oneOf("no", "yes", "clients"), "no"),

  // Background work
  inert("hz", frequency, "10"),
  inert("dynamic-hz", yesNo, "yes"),
  inert("activerehashing", yesNo, "yes"),
  inert("active-expire-effort", integer(1, 10), "1"),
  hidden(inert("lazyexpire-nested-arbitrary-keys", yesNo, "yes")),
  inert("lazyfree-lazy-eviction", yesNo, "no"),
  inert("lazyfree-lazy-expire", yesNo, "no"),
  inert("lazyfree-lazy-server-del", yesNo, "no"),
  inert("lazyfree-lazy-user-del", yesNo, "no"),
  inert("lazyfree-lazy-user-flush", yesNo, "no"),
  inert("replica-lazy-flush slave-lazy-flush", yesNo, "no"),
  inert("rdb-del-sync-files", yesNo, "no"),
  inert("aof-rewrite-incremental-fsync", yesNo, "yes"),
  inert("rdb-save-incremental-fsync", yesNo, "yes"),
  inert("loading-process-events-interval-bytes", integer(1024), "524288"),

  // The allocator
  inert("activedefrag", yesNo, "no"),
  inert("active-defrag-ignore-bytes", memorySize(1), "100mb"),
  inert("active-defrag-threshold-lower", integer(0, 1000), "10"),
  inert("active-defrag-threshold-upper", integer(0, 1000), "100"),
  inert("active-defrag-cycle-min", integer(1, 99), "1"),
  inert("active-defrag-cycle-max", integer(1, 99), "25"),
  inert("active-defrag-cycle-us", integer(0, 100_000), "500"),
  inert("active-defrag-max-scan-fields", integer(1, LONG_MAX), "1000"),
  inert("jemalloc-bg-thread", yesNo, "yes"),
  fixed("disable-thp", yesNo, "yes"),

  // Threads and the event loop
  fixed("io-threads", integer(1, 128), "1"),
  hidden(fixed("io-threads-do-reads", yesNo, "no")),
  hidden(inert("events-per-io-thread", integer(), "2")),
  inert("lookahead", integer(1), "16"),
  hidden(inert("io-threads-always-active", yesNo, "no")),
  hidden(inert("min-io-threads-avoid-copy-reply", integer(), "7")),
  hidden(inert("min-string-size-avoid-copy-reply", integer(), "16384")),
  hidden(inert("min-string-size-avoid-copy-reply-threaded", integer(), "65536")),
  inert("prefetch-batch-max-size", integer(0, 128), "16"),
  inert("max-new-connections-per-cycle", integer(1, 1000), "10"),
  inert("max-new-tls-connections-per-cycle", integer(1, 1000), "1"),
  fixed("bio-cpulist bio_cpulist", anyText, ""),
  fixed("aof-rewrite-cpulist aof_rewrite_cpulist", anyText, ""),
  fixed("bgsave-cpulist bgsave_cpulist", anyText, ""),

  // Redis's own start-up checks and crash reports
  fixed("always-show-logo", yesNo, "no"),
  inert("ignore-warnings", anyText, ""),
  inert("crash-log-enabled", yesNo, "yes"),
  inert("crash-memcheck-enabled", yesNo, "yes"),
  inert("hide-user-data-from-log", yesNo, "no"),
  inert("extended-redis-compatibility", yesNo, "no"),
  // These guard an interpreter that all users share. Here no script can reach the environment of another.
  hidden(fixed("lua-enable-deprecated-api lua-enable-insecure-api", yesNo, "no")),

  // Aids for testing Redis itself
  ...[
    inert("rdb-key-save-delay", integer(INT_MIN), "0"),
    inert("key-load-delay", integer(INT_MIN), "0"),
    inert("watchdog-period", integer(), "0"),
    inert("use-exit-on-panic", yesNo, "no"),
    fixed("enable-debug-assert", yesNo, "no"),
    inert("debug-context", anyText, ""),
  ].map(hidden),

  // Transports
  inert("dual-channel-replication-enabled", yesNo, "no"),
  unsupported("mptcp", yesNo, "no", "Node has no Multipath TCP, so clients get plain TCP"),
  unsupported("repl-mptcp", yesNo, "no", "Node has no Multipath TCP, so replication uses plain TCP"),
  unsupported("socket-mark-id", integer(0, 2 ** 32 - 1), "0", "Node cannot mark sockets"),
  unsupported("rdma-port", portNumber, "0", "Node has no RDMA"),
  fixed("rdma-bind", wordList, ""),
  fixed("rdma-rx-size", integer(65_536, 2 ** 24), "1048576"),
  fixed("rdma-completion-vector", integer(-1, 1024), "-1"),
  {
    ...unsupported("hash-seed", anyText, "", "a SCAN cursor is valid only on the server that gave it"),
    isSecret: true,
  },
];

/** Features that merzdb lacks, and that affect data or access. Each is accepted only at the value that turns it off. */
export const limitedSettings: Setting[] = [
  hidden(limited("gopher-enabled", ["no"], "There is no Gopher protocol, as in Redis since 7.0.")),
  limited("import-mode", ["no"], "Keys always expire and are evicted. To import from a live server, use REPLICAOF."),
];
