import { parseDoubleText } from "../../memory/doubles.ts";
import { anyText, integer, type Kind, oneOf, SettingError, yesNo } from "../../settings/kinds.ts";
import { inert, type Setting, setting } from "../../settings/setting.ts";
import { type Aggregator, aggregatorNamed, DUPLICATE_POLICIES } from "./names.ts";

export const MIN_CHUNK_BYTES = 48;
export const MAX_CHUNK_BYTES = 1024 * 1024;
export const BAD_CHUNK_SIZE = `TSDB: CHUNK_SIZE value must be a multiple of 8 in the range [${MIN_CHUNK_BYTES} .. ${MAX_CHUNK_BYTES}]`;

const INT64 = 2 ** 63;
/** From the largest down. */
const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, M: 60_000, s: 1000, m: 1 };
const BAD_POLICY =
  "Invalid compaction policy. Give aggregator:bucket:retention[:alignment], as in avg:1h:30d;max:1M:1d";

export interface DefaultRule {
  readonly aggregator: Aggregator;
  readonly durationMs: number;
  readonly retentionMs: number;
  readonly alignmentMs: number;
}

function parseSpanMs(text: string): number {
  const [, count, unit] = /^(\d+)([dhMsm])$/.exec(/^0+$/.test(text) ? "0m" : text) ?? [];
  const spanMs = Number(count) * UNIT_MS[unit];
  if (!Number.isSafeInteger(spanMs)) throw new SettingError(BAD_POLICY);
  return spanMs;
}

function formatSpan(spanMs: number): string {
  const unit = Object.keys(UNIT_MS).find((each) => spanMs % UNIT_MS[each] === 0) as string;
  return `${spanMs / UNIT_MS[unit]}${unit}`;
}

function parseRule(text: string): DefaultRule {
  const [name, ...spans] = text.split(":");
  const aggregator = aggregatorNamed(name);
  const [durationMs, retentionMs, alignmentMs = 0] = spans.map(parseSpanMs);
  if (!aggregator || spans.length < 2 || spans.length > 3 || durationMs === 0) throw new SettingError(BAD_POLICY);
  return { aggregator, durationMs, retentionMs, alignmentMs };
}

function formatRule({ aggregator, durationMs, retentionMs, alignmentMs }: DefaultRule): string {
  const spans = alignmentMs === 0 ? [durationMs, retentionMs] : [durationMs, retentionMs, alignmentMs];
  return [aggregator, ...spans.map(formatSpan)].join(":");
}

const ruleList: Kind<DefaultRule[]> = {
  parse: (text) => text.split(";").filter(Boolean).map(parseRule),
  format: (rules) => rules.map(formatRule).join(";"),
};

const chunkSize: Kind<number> = {
  parse(text) {
    const sizeBytes = integer(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES).parse(text);
    if (sizeBytes % 8 !== 0) throw new SettingError(BAD_CHUNK_SIZE);
    return sizeBytes;
  },
  format: String,
};

const difference: Kind<number> = {
  parse(text) {
    const value = parseDoubleText(text);
    if (!(value >= 0 && value < Infinity)) throw new SettingError("argument must be a number that is not negative");
    return value;
  },
  // Redis shows six decimals, which would lose a smaller value in CONFIG REWRITE.
  format: (value) => (Number(value.toFixed(6)) === value ? value.toFixed(6) : String(value)),
};

export const compactionPolicy = setting({
  name: "ts-compaction-policy",
  summary: "The compaction rules of a time series that TS.ADD, TS.INCRBY or TS.DECRBY creates, such as avg:1h:30d.",
  kind: ruleList,
  default: "",
});

export const compactionEncoding = setting({
  name: "ts-encoding",
  summary: "The encoding of the series that ts-compaction-policy creates.",
  kind: oneOf("compressed", "uncompressed"),
  default: "compressed",
});

export const defaultRetentionMs = setting({
  name: "ts-retention-policy",
  summary: "A new time series' RETENTION, in milliseconds. 0 keeps every sample.",
  kind: integer(0, INT64),
  default: "0",
});

export const defaultDuplicatePolicy = setting({
  name: "ts-duplicate-policy",
  summary: "A new time series' DUPLICATE_POLICY.",
  kind: oneOf(...DUPLICATE_POLICIES),
  default: "block",
});

export const defaultChunkBytes = setting({
  name: "ts-chunk-size-bytes",
  summary: "A new time series' CHUNK_SIZE.",
  kind: chunkSize,
  default: "4096",
});

export const defaultIgnoredMs = setting({
  name: "ts-ignore-max-time-diff",
  summary: "The first argument of a new time series' IGNORE.",
  kind: integer(0, INT64),
  default: "0",
});

export const defaultIgnoredChange = setting({
  name: "ts-ignore-max-val-diff",
  summary: "The second argument of a new time series' IGNORE.",
  kind: difference,
  default: "0",
});

export const timeSeriesSettings: Setting[] = [
  compactionPolicy,
  compactionEncoding,
  defaultRetentionMs,
  defaultDuplicatePolicy,
  defaultChunkBytes,
  defaultIgnoredMs,
  defaultIgnoredChange,
  inert("ts-num-threads", integer(1, 16), "3"),
  inert("ts-libmr-protocol", oneOf("INTERNAL", "GEARS"), "INTERNAL", true),
  // From `loadmodule`'s OSS_GLOBAL_PASSWORD. The nodes of a cluster know one another without it.
  { ...inert("ts-oss-global-password", anyText, "", true), isHidden: true, isSecret: true },
  inert("ts-topology-events", yesNo, "yes", true),
];
