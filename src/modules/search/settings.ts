import { anyText, integer, type Kind, oneOf, SettingError, yesNo } from "../../settings/kinds.ts";
import { inert, limited, type Setting, setting } from "../../settings/setting.ts";

const INT64 = 2 ** 63;
const UINT32 = 2 ** 32 - 1;

export const SCORER_NAMES = [
  "BM25STD",
  "BM25STD.TANH",
  "BM25STD.NORM",
  "BM25",
  "TFIDF",
  "TFIDF.DOCNORM",
  "DISMAX",
  "DOCSCORE",
  "HAMMING",
] as const;
export type ScorerName = (typeof SCORER_NAMES)[number];

const scorerName: Kind<ScorerName> = {
  parse(text) {
    const name = SCORER_NAMES.find((each) => each === text);
    if (name === undefined) throw new SettingError("Invalid default scorer value");
    return name;
  },
  format: (name) => name,
};

function count(name: string, byDefault: number, min: number, max: number, summary: string): Setting<number> {
  return setting({ name: `search-${name}`, summary, kind: integer(min, max), default: String(byDefault) });
}

export const defaultDialect = count("default-dialect", 1, 1, 4, "The dialect of a query that names none.");
export const timeoutMs = count("timeout", 500, 0, INT64, "Milliseconds that a query may run. 0 is no limit.");
export const maxSearchResults = count("max-search-results", 1e6, 0, 2 ** 31, "The most results of an FT.SEARCH.");
export const maxAggregateResults = count(
  "max-aggregate-results",
  2 ** 31,
  0,
  2 ** 31,
  "The most rows of an FT.AGGREGATE.",
);
export const maxExpansions = count("max-prefix-expansions", 200, 1, INT64, "The most terms that a pattern stands for.");
export const minPrefix = count("min-prefix", 2, 1, INT64, "The fewest bytes in a prefix, suffix or infix of a query.");
export const minStemLength = count(
  "min-stem-len",
  4,
  2,
  UINT32,
  "Words of fewer bytes are indexed without their stems.",
);
export const minPhoneticLength = count("min-phonetic-term-len", 3, 1, INT64, "Words of fewer bytes have no sound.");
export const tanhFactor = count("bm25std-tanh-factor", 4, 1, 10_000, "What BM25STD.TANH divides a score by.");
export const cursorMaxIdleMs = count(
  "cursor-max-idle",
  300_000,
  1,
  INT64,
  "Milliseconds that a cursor may lie unread.",
);
export const indexCursorLimit = count("index-cursor-limit", 128, 0, INT64, "The most cursors that an index may have.");
export const cleanThreshold = count("fork-gc-clean-threshold", 100, 0, INT64, "Fewer deleted documents are not swept.");
export const cleanIntervalSeconds = count("fork-gc-run-interval", 30, 1, INT64, "Seconds between sweeps of an index.");
export const multiTextSlop = {
  ...count("multi-text-slop", 100, 0, UINT32, "How many words apart the strings of a JSON array count as."),
  isFixed: true,
};

export const onTimeout = setting({
  name: "search-on-timeout",
  summary: "Whether a query that runs out of time fails, or returns what it has found.",
  kind: oneOf("return", "fail"),
  default: "fail",
});

export const onFullMemory = setting({
  name: "search-on-oom",
  summary: "Whether a query runs, fails or returns nothing while memory is over maxmemory.",
  kind: oneOf("return", "fail", "ignore"),
  default: "ignore",
});

export const defaultScorer = setting({
  name: "search-default-scorer",
  summary: "The scorer of a query that names none.",
  kind: scorerName,
  default: "BM25STD",
});

export const printsProfileClock = setting({
  name: "search-_print-profile-clock",
  summary: "Whether FT.PROFILE reports times.",
  kind: yesNo,
  default: "yes",
});

const FIXED = true;

/** A name, a default, the least and the most, and whether it is fixed at start. */
const INERT_COUNTS: [string, number, number, number, boolean?][] = [
  ["_numeric-ranges-parents", 0, 0, 2],
  ["_bg-index-mem-pct-thr", 100, 0, 100],
  ["_bg-index-oom-pause-time", 0, 0, UINT32],
  ["_min-trim-delay-ms", 2000, 1, UINT32],
  ["_max-trim-delay-ms", 5000, 1, UINT32],
  ["_trimming-state-check-delay-ms", 100, 1, UINT32],
  ["bg-index-sleep-gap", 100, 1, UINT32, FIXED],
  ["bg-index-sleep-duration-us", 1, 1, 999_999],
  ["conn-per-shard", 0, 0, UINT32],
  ["connect-timeout", 10_000, 0, INT64],
  ["cursor-reply-threshold", 1, 1, INT64],
  ["fork-gc-retry-interval", 5, 1, INT64],
  ["fork-gc-sleep-before-exit", 0, 0, INT64],
  ["gc-scan-size", 100, 1, INT64],
  ["indexer-yield-every-ops", 1000, 1, UINT32],
  ["io-threads", 1, 1, 256, FIXED],
  ["max-doctablesize", 1e6, 1, 1e8, FIXED],
  ["min-operation-workers", 4, 0, 8192],
  ["threads", 20, 1, INT64, FIXED],
  ["tiered-hnsw-buffer-limit", 1024, 0, INT64, FIXED],
  ["topology-validation-timeout", 30_000, 0, INT64],
  ["union-iterator-heap", 20, 1, INT64],
  ["vss-max-resize", 0, 0, UINT32],
  ["worker-threads", 0, 0, 8192, FIXED],
  ["workers", 0, 0, 8192],
  ["workers-priority-bias-threshold", 1, 0, INT64, FIXED],
];

const INERT_SWITCHES: [string, string, boolean?][] = [
  ["_fork-gc-clean-numeric-empty-nodes", "yes"],
  ["_free-resource-on-thread", "yes"],
  ["_info-on-zero-indexes", "no"],
  ["_numeric-compress", "no"],
  ["_prioritize-intersect-union-children", "no"],
  ["enable-unstable-features", "no"],
  ["monitor-expiration", "yes"],
  ["no-gc", "no", FIXED],
  ["no-mem-pools", "no", FIXED],
  ["partial-indexed-docs", "no", FIXED],
  ["raw-docid-encoding", "no", FIXED],
];

export const searchSettings: Setting[] = [
  defaultDialect,
  timeoutMs,
  maxSearchResults,
  maxAggregateResults,
  maxExpansions,
  minPrefix,
  minStemLength,
  minPhoneticLength,
  tanhFactor,
  cursorMaxIdleMs,
  indexCursorLimit,
  cleanThreshold,
  cleanIntervalSeconds,
  multiTextSlop,
  onTimeout,
  onFullMemory,
  defaultScorer,
  printsProfileClock,
  limited("search-ext-load", [""], "Native extensions cannot be loaded.", FIXED),
  inert("search-friso-ini", anyText, "", FIXED),
  inert("search-gc-policy", anyText, "fork", FIXED),
  inert("search-mt-mode", anyText, "MT_MODE_OFF", FIXED),
  ...INERT_COUNTS.map(([name, byDefault, min, max, isFixed]) =>
    inert(`search-${name}`, integer(min, max), String(byDefault), isFixed),
  ),
  ...INERT_SWITCHES.map(([name, byDefault, isFixed]) => inert(`search-${name}`, yesNo, byDefault, isFixed)),
];
