// The options of a series, and making one. A creation is propagated with every option spelled out, so that a replica
// or a restart with other defaults holds the same series.
import type { Call } from "../../../engine/call.ts";
import type { Word } from "../../../keyspace/propagation.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { formatDouble } from "../../../memory/doubles.ts";
import type { Args } from "../../../protocol/args.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { slotOfKey } from "../../../structures/key-slot.ts";
import { changedWithoutEvent } from "../links.ts";
import { DUPLICATE_POLICIES, type DuplicatePolicy } from "../names.ts";
import * as settings from "../settings.ts";
import { Rule, storeRules } from "../storage/rule.ts";
import type { Label, Options, Series } from "../storage/series.ts";
import { TimeSeries } from "../type.ts";
import { badArity, bareRefusal, doubleAt, exactly, findWord, integerAt, NOT_FOUND, refusal } from "./family.ts";

const BAD_LABELS = refusal("Couldn't parse LABELS");
const BAD_RETENTION = refusal("Couldn't parse RETENTION");
const BAD_IGNORE = refusal("Couldn't parse IGNORE");
const UNREADABLE_CHUNK_SIZE = refusal("Couldn't parse CHUNK_SIZE");
const UNKNOWN_ENCODING = refusal("unknown ENCODING parameter");
const UNKNOWN_POLICY = refusal("Unknown DUPLICATE_POLICY");

export const OPTIONS_SYNTAX =
  "[RETENTION retentionPeriod] [ENCODING COMPRESSED | UNCOMPRESSED] [CHUNK_SIZE size] [DUPLICATE_POLICY policy] [IGNORE ignoreMaxTimediff ignoreMaxValDiff] [LABELS label value [label value ...]]";

export function defaultOptions({ engine: { config } }: Call): Options {
  return {
    retentionMs: config.get(settings.defaultRetentionMs),
    chunkBytes: config.get(settings.defaultChunkBytes),
    isCompressed: true,
    duplicatePolicy: config.get(settings.defaultDuplicatePolicy),
    ignoredMs: config.get(settings.defaultIgnoredMs),
    ignoredChange: config.get(settings.defaultIgnoredChange),
    labels: [],
  };
}

function readLabels(args: Args, from: number, to: number): Label[] {
  const labels: Label[] = [];
  for (let index = from; index + 1 < to; index += 2) {
    const [name, value] = [args.text(index), args.text(index + 1)];
    if (name === "" || !/^[^(),]+$/.test(value)) throw BAD_LABELS;
    labels.push([name, value]);
  }
  return labels;
}

export function readPolicy(args: Args, keyword: string, from: number): DuplicatePolicy | undefined {
  const index = findWord(args, keyword, from);
  if (index === NOT_FOUND) return undefined;
  if (index + 1 === args.count) throw refusal("Couldn't parse DUPLICATE_POLICY");
  return args.option(index + 1, DUPLICATE_POLICIES, UNKNOWN_POLICY);
}

function readChunkBytes(args: Args, index: number): number {
  const sizeBytes = integerAt(args, index, UNREADABLE_CHUNK_SIZE);
  if (sizeBytes >= settings.MIN_CHUNK_BYTES && sizeBytes <= settings.MAX_CHUNK_BYTES && sizeBytes % 8 === 0)
    return sizeBytes;
  throw new ReplyError(`ERR ${settings.BAD_CHUNK_SIZE}`);
}

function readIsCompressed(call: Call, from: number): boolean {
  const { args } = call;
  const index = findWord(args, "encoding", from);
  if (index === NOT_FOUND) return findWord(args, "uncompressed", from) === NOT_FOUND;
  if (index + 1 === args.count) throw badArity(call);
  return args.option(index + 1, ["compressed", "uncompressed"], UNKNOWN_ENCODING) === "compressed";
}

/** The options that the arguments from `from` on give. */
export function readOptions(call: Call, from: number, labelsEnd = call.args.count): Partial<Options> {
  const { args } = call;
  const options: Partial<Options> = {};
  const after = (keyword: string): number => findWord(args, keyword, from) + 1;
  const [labels, retention, chunkSize, ignore] = ["labels", "retention", "chunk_size", "ignore"].map(after);
  if (labels > 0) options.labels = readLabels(args, labels, labelsEnd);
  if (retention > 0) {
    options.retentionMs = integerAt(args, retention, BAD_RETENTION);
    if (options.retentionMs < 0) throw bareRefusal("Couldn't parse RETENTION");
  }
  if (chunkSize > 0) options.chunkBytes = readChunkBytes(args, chunkSize);
  options.isCompressed = readIsCompressed(call, from);
  const policy = readPolicy(args, "duplicate_policy", from);
  if (policy !== undefined) options.duplicatePolicy = policy;
  if (ignore > 0) {
    options.ignoredMs = integerAt(args, ignore, BAD_IGNORE);
    options.ignoredChange = doubleAt(args, ignore + 1, BAD_IGNORE);
    if (options.ignoredMs < 0 || options.ignoredChange < 0) throw refusal("IGNORE arguments cannot be negative");
  }
  return options;
}

/** The key must be absent. */
export function createSeries(call: Call, key: Bytes, options: Options): Series {
  const series = call.db.write(key, TimeSeries).create(options);
  series.cell.changed();
  if (!call.isPropagating) return series;
  const {
    retentionMs,
    chunkBytes,
    isCompressed,
    duplicatePolicy = "block",
    ignoredMs,
    ignoredChange,
    labels,
  } = options;
  const words: Word[] = ["TS.CREATE", key, "RETENTION", exactly(retentionMs), "CHUNK_SIZE", chunkBytes];
  words.push("ENCODING", isCompressed ? "COMPRESSED" : "UNCOMPRESSED", "DUPLICATE_POLICY", duplicatePolicy);
  words.push("IGNORE", exactly(ignoredMs), formatDouble(ignoredChange));
  call.propagate(labels.length === 0 ? words : [...words, "LABELS", ...labels.flat()]);
  return series;
}

/** Makes the series of a command that adds a sample, with the rules of `ts-compaction-policy`. */
export function createForSample(call: Call, optionsFrom: number, labelsEnd?: number): Series {
  const { db, args, engine } = call;
  const key = args.at(1);
  const defaults = defaultOptions(call);
  const options = { ...defaults, ...readOptions(call, optionsFrom, labelsEnd) };
  const source = createSeries(call, key, options);
  const rules: Rule[] = [];
  for (const { aggregator, durationMs, retentionMs, alignmentMs } of engine.config.get(settings.compactionPolicy)) {
    const name = aggregator.toUpperCase();
    const ruleKey = Bytes.from(`${key}_${name}_${durationMs}${alignmentMs === 0 ? "" : `_${alignmentMs}`}`);
    if (db.exists(ruleKey) || (db.isSharded && slotOfKey(ruleKey) !== slotOfKey(key))) {
      engine.host.log("verbose", "A compaction was not created: its key is taken or in another slot");
      continue;
    }
    const labels: Label[] = [...options.labels, ["aggregation", name], ["time_bucket", String(durationMs)]];
    const isCompressed = engine.config.get(settings.compactionEncoding) === "compressed";
    const destination = createSeries(call, ruleKey, {
      ...defaults,
      ignoredMs: 0,
      ignoredChange: 0,
      retentionMs,
      isCompressed,
      labels,
    });
    destination.sourceKey = key;
    changedWithoutEvent(destination);
    rules.push(Rule.create(ruleKey, aggregator, durationMs, alignmentMs));
    call.propagate(["TS.CREATERULE", key, ruleKey, "AGGREGATION", name, durationMs, alignmentMs]);
  }
  if (rules.length > 0) storeRules(source.open(), rules);
  return source;
}
