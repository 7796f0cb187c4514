import { anyText, integer, type Kind, memorySize, oneOf, SettingError, wordList, yesNo } from "./kinds.ts";
import { inert, limited, type Setting } from "./setting.ts";

const INT_MIN = -(2 ** 31);
const LONG_MAX = 2 ** 63;
const count = integer(0, LONG_MAX);

const fixed = <Value>(names: string, kind: Kind<Value>, byDefault: string): Setting =>
  inert(names, kind, byDefault, true);

/** Redis takes any `hz`, and brings it into range. */
const frequency: Kind<number> = { ...integer(), parse: (text) => Math.min(Math.max(integer().parse(text), 1), 500) };

const threeScores: Kind<string[]> = {
  ...wordList,
  parse(text) {
    const words = wordList.parse(text);
    if (words.length !== 3) throw new SettingError("wrong number of arguments");
    if (words.every((word) => /^-?\d+$/.test(word) && Math.abs(Number(word)) <= 2000)) return words;
    throw new SettingError("Invalid oom-score-adj-values, elements must be between -2000 and 2000.");
  },
};

/** Settings that tune the internals of Redis or Valkey, with their defaults and ranges. */
export const inertSettings: Setting[] = [
  // Encodings
  inert("hash-max-listpack-entries hash-max-ziplist-entries", count, "512"),
  inert("hash-max-listpack-value hash-max-ziplist-value", memorySize(), "64"),
  inert("list-max-listpack-size list-max-ziplist-size", integer(INT_MIN), "-2"),
  inert("list-max-ziplist-entries", count, "512"),
  inert("list-max-ziplist-value", memorySize(), "64"),
  inert("list-compress-depth", integer(), "0"),
  inert("set-max-intset-entries", count, "512"),
  inert("set-max-listpack-entries", count, "128"),
  inert("set-max-listpack-value", count, "64"),
  inert("zset-max-listpack-entries zset-max-ziplist-entries", count, "128"),
  inert("zset-max-listpack-value zset-max-ziplist-value", memorySize(), "64"),
  inert("lua-replicate-commands", yesNo, "yes"),
  inert("sanitize-dump-payload", oneOf("no", "yes", "clients"), "no"),

  // Background work
  inert("hz", frequency, "10"),
  inert("dynamic-hz", yesNo, "yes"),
  inert("activerehashing", yesNo, "yes"),
  inert("active-expire-effort", integer(1, 10), "1"),
  inert("lazyfree-lazy-eviction", yesNo, "no"),
  inert("lazyfree-lazy-expire", yesNo, "no"),
  inert("lazyfree-lazy-server-del", yesNo, "no"),
  inert("lazyfree-lazy-user-del", yesNo, "no"),
  inert("lazyfree-lazy-user-flush", yesNo, "no"),
  inert("replica-lazy-flush slave-lazy-flush", yesNo, "no"),
  inert("rdb-del-sync-files", yesNo, "no"),
  inert("aof-rewrite-incremental-fsync", yesNo, "yes"),
  inert("rdb-save-incremental-fsync", yesNo, "yes"),
  inert("loading-process-events-interval-bytes", integer(1024), "2097152"),

  // The allocator
  inert("activedefrag", yesNo, "no"),
  inert("active-defrag-ignore-bytes", memorySize(1), "100mb"),
  inert("active-defrag-threshold-lower", integer(0, 1000), "10"),
  inert("active-defrag-threshold-upper", integer(0, 1000), "100"),
  inert("active-defrag-cycle-min", integer(1, 99), "1"),
  inert("active-defrag-cycle-max", integer(1, 99), "25"),
  inert("active-defrag-max-scan-fields", integer(1, LONG_MAX), "1000"),
  inert("jemalloc-bg-thread", yesNo, "yes"),
  fixed("disable-thp", yesNo, "yes"),

  // Threads and the event loop
  fixed("io-threads", integer(1, 128), "1"),
  fixed("io-threads-do-reads", yesNo, "no"),
  inert("events-per-io-thread", integer(), "2"),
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

  // Aids for testing Redis itself
  ...[
    inert("rdb-key-save-delay", integer(INT_MIN), "0"),
    inert("key-load-delay", integer(INT_MIN), "0"),
    inert("watchdog-period", integer(), "0"),
    inert("use-exit-on-panic", yesNo, "no"),
  ].map((setting) => ({ ...setting, isHidden: true })),

  // These matter only beside a setting that merzdb refuses
  inert("oom-score-adj-values", threeScores, "0 200 800"),
  fixed("syslog-ident", anyText, "redis"),
  fixed("syslog-facility", oneOf("user", ...Array.from({ length: 8 }, (_, index) => `local${index}`)), "local0"),
];

/** Features of Redis that merzdb lacks. Each is accepted only at the values that turn it off. */
export const limitedSettings: Setting[] = [
  limited("syslog-enabled", ["no"], "There is no syslog output: use logfile or standard output.", true),
  limited("oom-score-adj", ["no"], "The OOM score is left alone: set it in the service manager."),
  limited(
    "server-cpulist server_cpulist",
    [""],
    "The process is not pinned: use taskset or the service manager.",
    true,
  ),
  limited("socket-mark-id", ["0"], "Sockets are not marked.", true),
  limited("locale-collate", ["", "C", "POSIX"], "Strings are compared byte by byte."),
  {
    ...limited("loadmodule", [""], "Modules cannot be loaded. Bloom filters and CL.THROTTLE are built in.", true),
    isHidden: true,
  },
  limited("dual-channel-replication-enabled", ["no"], "A replica syncs over one connection."),
  limited("enable-module-command", ["no"], "Modules cannot be loaded.", true),
];
