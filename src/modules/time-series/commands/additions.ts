import type { Call } from "../../../engine/call.ts";
import type { Command } from "../../../engine/command.ts";
import { keyAt, keysFrom } from "../../../engine/key-spec.ts";
import type { Entry } from "../../../keyspace/entry.ts";
import type { Word } from "../../../keyspace/propagation.ts";
import type { Bytes } from "../../../memory/bytes.ts";
import { parseInt64 } from "../../../memory/integers.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { compactAppended, compactDeleted, compactLate, reachesExpiredBucket } from "../compaction.ts";
import { rulesInForce } from "../links.ts";
import type { DuplicatePolicy } from "../names.ts";
import { MAX_TIMESTAMP_MS } from "../samples.ts";
import { defaultDuplicatePolicy } from "../settings.ts";
import { Part, type Series } from "../storage/series.ts";
import { TimeSeries } from "../type.ts";
import { createForSample, OPTIONS_SYNTAX, readPolicy } from "./creation.ts";
import { badArity, bareRefusal, command, findWord, NOT_FOUND, refusal, seriesOf } from "./family.ts";
import { parseValue } from "./numbers.ts";
import { readFromMs, readToMs } from "./query-options.ts";

const BAD_VALUE = refusal("invalid value");
const BAD_TIMESTAMP = refusal("invalid timestamp");
const NEGATIVE_TIMESTAMP = refusal("invalid timestamp, must be a nonnegative integer");
const HUGE_TIMESTAMP = refusal(`invalid timestamp, must not be above ${MAX_TIMESTAMP_MS}`);
const NOT_A_SERIES = refusal("the key is not a TSDB key");
const TOO_OLD = refusal("Timestamp is older than retention");
const DUPLICATE = refusal(
  "Error at upsert, update is not supported when DUPLICATE_POLICY is set to BLOCK mode, or either current or new value is NaN and DUPLICATE_POLICY is MAX/MIN/SUM",
);
const BAD_AMOUNT = refusal("invalid increase/decrease value");
const BEFORE_LAST = bareRefusal("timestamp must be equal to or higher than the maximum existing timestamp");

const STAR = 0x2a;
const isNow = (word: Bytes): boolean => word.length === 1 && word.at(0) === STAR;

function readTimeMs({ args, nowMs }: Call, index: number): number {
  const timeMs = parseInt64(args.at(index));
  if (timeMs === undefined) {
    if (isNow(args.at(index))) return Math.floor(nowMs);
    throw BAD_TIMESTAMP;
  }
  if (timeMs < 0) throw NEGATIVE_TIMESTAMP;
  if (typeof timeMs !== "number") throw HUGE_TIMESTAMP;
  return timeMs;
}

function readValue({ args }: Call, index: number): number {
  const value = parseValue(args.at(index));
  if (value === Infinity) throw BAD_VALUE;
  return value;
}

function seriesToAddTo(entry: Entry | undefined): Series {
  if (entry?.type !== TimeSeries) throw NOT_A_SERIES;
  return entry.as(TimeSeries).open();
}

function policyOf(call: Call, series: Series): DuplicatePolicy {
  return series.duplicatePolicy ?? call.engine.config.get(defaultDuplicatePolicy);
}

/** Replies with the sample's time. Returns false if it was too close to the last one to be kept. */
function addSample(call: Call, series: Series, timeMs: number, value: number, policy: DuplicatePolicy): boolean {
  const { reply } = call;
  const { lastMs, isEmpty } = series;
  if (timeMs < lastMs) {
    // Its chunk is written anew.
    call.noteWork(Infinity);
    if (timeMs < series.oldestMs) throw TOO_OLD;
  } else if (policy === "last" && !isEmpty && timeMs - lastMs <= series.ignoredMs) {
    if (Math.abs(value - series.lastValue) <= series.ignoredChange) {
      reply.integer(lastMs);
      return false;
    }
  }
  if (!series.put(timeMs, value, policy)) throw DUPLICATE;
  series.cell.changed();
  if (series.has(Part.rules)) {
    // A rule may read its whole bucket again, or fill a gap with empty ones.
    call.noteWork(Infinity);
    if (isEmpty || timeMs > lastMs) compactAppended(series, timeMs, value);
    else compactLate(series, timeMs);
  }
  reply.integer(timeMs);
  return true;
}

export const add = command({
  name: "ts.add",
  summary: "Adds a sample to a time series, which it creates if need be.",
  complexity: "O(M) for M compaction rules",
  arguments: `key timestamp value [ON_DUPLICATE policy] ${OPTIONS_SYNTAX}`,
  arity: -4,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keyAt(1, "RW insert")],
  event: "ts.add",
  run(call) {
    const { args } = call;
    const value = readValue(call, 3);
    const timeMs = readTimeMs(call, 2);
    const entry = call.db.edit(args.at(1));
    const series = entry === undefined ? createForSample(call, 4) : seriesToAddTo(entry);
    const given = args.count > 4 && entry !== undefined ? readPolicy(args, "on_duplicate", 4) : undefined;
    const policy = given ?? policyOf(call, series);
    if (!addSample(call, series, timeMs, value, policy) || !call.isPropagating) return;
    const namesPolicy = given !== undefined || series.duplicatePolicy === undefined;
    const effect = call.beginPropagating(namesPolicy ? 6 : 4);
    effect.bulk(args.at(0));
    effect.bulk(args.at(1));
    effect.decimal(timeMs);
    effect.bulk(args.at(3));
    if (!namesPolicy) return;
    effect.text("ON_DUPLICATE");
    effect.text(policy);
  },
});

export const madd = command({
  name: "ts.madd",
  summary: "Adds samples to time series that exist. Each gets its own answer.",
  complexity: "O(N*M) for N samples and M compaction rules",
  arguments: "key timestamp value [key timestamp value ...]",
  arity: -4,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keysFrom(1, "RW insert", 3)],
  event: "ts.add",
  run(call) {
    const { args, db, reply } = call;
    if (args.count % 3 !== 1) throw badArity(call);
    const effect: Word[] | undefined = call.isPropagating ? ["TS.MADD"] : undefined;
    reply.array((args.count - 1) / 3);
    for (let index = 1; index < args.count; index += 3) {
      try {
        const value = readValue(call, index + 2);
        const timeMs = readTimeMs(call, index + 1);
        const series = seriesToAddTo(db.edit(args.at(index)));
        const isAdded = addSample(call, series, timeMs, value, policyOf(call, series));
        if (isAdded) effect?.push(args.at(index), timeMs, args.at(index + 2));
      } catch (error) {
        if (!(error instanceof ReplyError)) throw error;
        const { dispatcher, keyspace } = call.engine;
        dispatcher.writeError(reply, error.message);
        // Redis has an event for each key that is named.
        keyspace.emit(keyspace.databases[db.index], args.at(index), "ts.add", TimeSeries);
      }
      call.closeKeys();
    }
    if (effect !== undefined && effect.length > 1) call.propagate(effect);
  },
});

function counter(name: string, sign: 1 | -1, summary: string): Command {
  return command({
    name,
    summary,
    complexity: "O(M) for M compaction rules",
    arguments: `key value [TIMESTAMP timestamp] ${OPTIONS_SYNTAX}`,
    arity: -3,
    flags: ["write", "denyoom"],
    isProportional: true,
    keys: [keyAt(1, "RW access update")],
    event: name,
    run(call) {
      const { args } = call;
      const entry = call.db.edit(args.at(1));
      const existing = entry && seriesOf(entry);
      const amount = args.float(2, BAD_AMOUNT);
      const index = findWord(args, "timestamp", 3);
      if (index === args.count - 1) throw BAD_TIMESTAMP;
      const timeMs = index === NOT_FOUND ? Math.floor(call.nowMs) : readTimeMs(call, index + 1);
      // Redis propagates the time that it chose by adding it to the command, even after LABELS.
      const isTimeAdded = call.client.isInternal && index === args.count - 2;
      const series = existing ?? createForSample(call, 3, isTimeAdded ? index : args.count);
      if (timeMs < series.lastMs) throw BEFORE_LAST;
      if (Number.isNaN(series.lastValue)) throw refusal("cannot increment/decrement NaN value");
      const isAdded = addSample(call, series, timeMs, series.lastValue + sign * amount, "last");
      if (isAdded && call.isPropagating) call.propagate([args.at(0), args.at(1), args.at(2), "TIMESTAMP", timeMs]);
    },
  });
}

export const incrby = counter("ts.incrby", 1, "Adds a sample that is the last value of a time series plus a number.");
export const decrby = counter("ts.decrby", -1, "Adds a sample that is the last value of a time series less a number.");

export const del = command({
  name: "ts.del",
  summary: "Deletes the samples between two times, both included.",
  complexity: "O(N) for N samples deleted",
  arguments: "key fromTimestamp toTimestamp",
  arity: 4,
  flags: ["write"],
  keys: [keyAt(1, "RW delete")],
  event: "ts.del",
  run({ args, db, reply }) {
    const [fromMs, toMs] = [readFromMs(args, 2), readToMs(args, 3)];
    const series = seriesOf(db.edit(args.at(1)));
    if (reachesExpiredBucket(series, rulesInForce(series), fromMs)) {
      throw refusal(
        "When a series has compactions, deleting samples or compaction buckets beyond the series retention period is not possible",
      );
    }
    const { lastMs } = series;
    const count = series.chunks.delete(fromMs, toMs);
    if (count > 0) {
      series.cell.changed();
      compactDeleted(series, fromMs, toMs, lastMs);
    }
    reply.integer(count);
  },
});
