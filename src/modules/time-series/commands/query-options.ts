// The options of the commands that read a range.
import type { Call } from "../../../engine/call.ts";
import { type Int64, parseInt64 } from "../../../memory/integers.ts";
import type { Args } from "../../../protocol/args.ts";
import type { ReplyError } from "../../../protocol/errors.ts";
import { AGGREGATORS, type Aggregator, aggregatorNamed } from "../names.ts";
import type { Aggregation, Query, SampleFilter } from "../query/query.ts";
import { MAX_TIMESTAMP_MS } from "../samples.ts";
import { badArity, doubleAt, findWord, integerAt, NOT_FOUND, refusal } from "./family.ts";

export const BAD_AGGREGATION = refusal("Couldn't parse AGGREGATION");
const UNKNOWN_AGGREGATOR = refusal("Unknown aggregation type");
const AGGREGATOR_COUNT = refusal("the number of AGGREGATION arguments must be equal to numkeys");
const BAD_FROM = refusal("wrong fromTimestamp");
const BAD_TO = refusal("wrong toTimestamp");
const BAD_COUNT = refusal("Couldn't parse COUNT");
const BAD_BUCKET_TIME = refusal("unknown BUCKETTIMESTAMP parameter");
const MAX_AGGREGATORS = 16;

export const FILTERS_SYNTAX = "[LATEST] [FILTER_BY_TS ts [ts ...]] [FILTER_BY_VALUE min max]";
export const BUCKETS_SYNTAX =
  "[COUNT count] [ALIGN align] [AGGREGATION aggregators bucketDuration [BUCKETTIMESTAMP bt] [EMPTY]]";

/** A query of each key. They differ only in their aggregators. */
export type Queries = readonly Query[];

function timeAt(args: Args, index: number): Int64 | undefined {
  const timeMs = parseInt64(args.at(index));
  return timeMs === undefined || timeMs < 0 ? undefined : timeMs;
}

function readBoundMs(args: Args, index: number, error: ReplyError): number {
  const timeMs = timeAt(args, index);
  if (timeMs === undefined) throw error;
  return Number(timeMs);
}

export function readFromMs(args: Args, index: number): number {
  return args.is(index, "-") ? 0 : readBoundMs(args, index, BAD_FROM);
}

export function readToMs(args: Args, index: number): number {
  return args.is(index, "+") ? 2 ** 63 : readBoundMs(args, index, BAD_TO);
}

export function readAggregators(list: string): Aggregator[] {
  return list.split(",", MAX_AGGREGATORS + 1).map((name, index) => {
    if (name === "") throw refusal("Empty aggregation type in list");
    if (index === MAX_AGGREGATORS) throw refusal("Too many aggregation types");
    const aggregator = aggregatorNamed(name);
    if (aggregator === undefined) throw UNKNOWN_AGGREGATOR;
    return aggregator;
  });
}

export function readDurationMs(args: Args, index: number): number {
  const durationMs = integerAt(args, index, BAD_AGGREGATION);
  if (durationMs <= 0) throw refusal("bucketDuration must be greater than zero");
  return durationMs;
}

/** A bucket that is longer than all time has at most one edge within it. Shortened to that, its sums are exact. */
function keepExact(aggregation: Aggregation): void {
  if (aggregation.durationMs <= MAX_TIMESTAMP_MS) return;
  aggregation.durationMs = MAX_TIMESTAMP_MS + 1;
  if (aggregation.alignmentMs > MAX_TIMESTAMP_MS) aggregation.alignmentMs = 0;
}

/** Reads `fromTimestamp toTimestamp` at `start`, and the options from there to `end`. */
export class QueryReader {
  private readonly args: Args;
  private readonly aggregationAt: number;

  constructor(
    private readonly call: Call,
    private readonly start: number,
    private readonly end = call.args.count,
    private readonly keyCount = 1,
  ) {
    this.args = call.args;
    this.aggregationAt = this.find("aggregation");
  }

  read(isReversed: boolean): Queries {
    const { args, start, keyCount } = this;
    const lists = keyCount > 1 ? this.readListOfEachKey() : undefined;
    const [fromMs, toMs] = [readFromMs(args, start), readToMs(args, start + 1)];
    const limit = this.readLimit();
    const aggregation = this.readAggregation();
    this.readAlignment(aggregation);
    if (aggregation !== undefined) keepExact(aggregation);
    const filter = this.readFilter();
    const query = {
      fromMs,
      toMs,
      isReversed,
      limit,
      wantsLatest: this.find("latest") !== NOT_FOUND,
      filter,
      aggregation,
    };
    if (keyCount === 1) return [query];
    if (!lists || !aggregation) return new Array<Query>(keyCount).fill(query);
    return lists.map((aggregators) => ({ ...query, aggregation: { ...aggregation, aggregators } }));
  }

  private find(keyword: string, from = this.start + 2): number {
    return findWord(this.args, keyword, from, this.end);
  }

  private readListOfEachKey(): Aggregator[][] | undefined {
    const { args, aggregationAt, keyCount } = this;
    if (aggregationAt === NOT_FOUND) return undefined;
    const lists = Array.from({ length: keyCount }, (_, key) => {
      const index = aggregationAt + 1 + key;
      if (index >= args.count || parseInt64(args.at(index)) !== undefined) throw AGGREGATOR_COUNT;
      if (args.at(index).length === 0) throw UNKNOWN_AGGREGATOR;
      return readAggregators(args.text(index));
    });
    if (args.findOption(aggregationAt + 1 + keyCount, AGGREGATORS)) throw AGGREGATOR_COUNT;
    return lists;
  }

  private readLimit(): number {
    const { args, aggregationAt, keyCount } = this;
    let index = this.find("count");
    const isAggregator = aggregationAt !== NOT_FOUND && index > aggregationAt && index <= aggregationAt + keyCount;
    if (isAggregator) index = this.find("count", aggregationAt + keyCount + 1);
    if (index === NOT_FOUND) return Infinity;
    if (index + 1 === args.count) throw refusal("COUNT argument is missing");
    const limit = args.integer(index + 1, BAD_COUNT);
    if (limit < 1) throw refusal("Invalid COUNT value");
    return limit;
  }

  private readAggregation(): Aggregation | undefined {
    const { args, aggregationAt } = this;
    if (aggregationAt === NOT_FOUND) return undefined;
    const durationAt = aggregationAt + this.keyCount + 1;
    integerAt(args, durationAt, BAD_AGGREGATION);
    const single = args.findOption(aggregationAt + 1, AGGREGATORS);
    const aggregators = single ? [single] : readAggregators(args.text(aggregationAt + 1));
    const durationMs = readDurationMs(args, durationAt);
    const emptyAt = this.find("empty");
    if (emptyAt !== NOT_FOUND && emptyAt !== durationAt + 1 && emptyAt !== durationAt + 3) {
      throw refusal("EMPTY flag should be the 3rd or 5th flag after AGGREGATION flag");
    }
    const offsetMs = Math.floor(durationMs * this.readBucketShare(durationAt));
    return { aggregators, durationMs, alignmentMs: 0, offsetMs, reportsEmpty: emptyAt !== NOT_FOUND };
  }

  /** How far into a bucket its reported time is. */
  private readBucketShare(durationAt: number): number {
    const index = this.find("buckettimestamp");
    if (index === NOT_FOUND) return 0;
    if (index !== durationAt + 1 && index !== durationAt + 2) {
      throw refusal("BUCKETTIMESTAMP flag should be the 3rd or 4th flag after AGGREGATION flag");
    }
    if (index + 1 === this.args.count) throw badArity(this.call);
    const place = this.args.option(index + 1, ["start", "-", "mid", "~", "end", "+"], BAD_BUCKET_TIME);
    return place === "start" || place === "-" ? 0 : place === "mid" || place === "~" ? 0.5 : 1;
  }

  private readAlignment(aggregation: Aggregation | undefined): void {
    const { args, start } = this;
    const index = this.find("align");
    if (index === NOT_FOUND) return;
    if (index + 1 === args.count) throw badArity(this.call);
    const side = args.findOption(index + 1, ["start", "-", "end", "+"]);
    const isStart = side === "start" || side === "-";
    const timeMs = timeAt(args, side === undefined ? index + 1 : isStart ? start : start + 1);
    if (side === undefined && timeMs === undefined) throw refusal("unknown ALIGN parameter");
    if (aggregation === undefined) throw refusal("ALIGN parameter can only be used with AGGREGATION");
    const name = isStart ? "start" : "end";
    if (timeMs === undefined) throw refusal(`${name} alignment can only be used with explicit ${name} timestamp`);
    aggregation.alignmentMs = typeof timeMs === "number" ? timeMs : Number(timeMs % BigInt(aggregation.durationMs));
  }

  private readFilter(): SampleFilter | undefined {
    const [valuesAt, timesAt] = [this.find("filter_by_value"), this.find("filter_by_ts")];
    if (valuesAt === NOT_FOUND && timesAt === NOT_FOUND) return undefined;
    return {
      values: valuesAt === NOT_FOUND ? undefined : this.readBounds(valuesAt + 1),
      times: timesAt === NOT_FOUND ? undefined : this.readTimes(timesAt + 1),
    };
  }

  private readBounds(index: number): [number, number] {
    const { args } = this;
    if (index + 1 >= args.count) throw refusal("FILTER_BY_VALUE one or more arguments are missing");
    return [
      doubleAt(args, index, refusal("Couldn't parse MIN")),
      doubleAt(args, index + 1, refusal("Couldn't parse MAX")),
    ];
  }

  private readTimes(from: number): number[] {
    const times: number[] = [];
    for (let index = from; index < this.end; index++) {
      const timeMs = timeAt(this.args, index);
      if (timeMs === undefined) break;
      times.push(Number(timeMs));
    }
    if (times.length === 0) throw refusal("FILTER_BY_TS one or more arguments are missing");
    return times.sort((a, b) => a - b);
  }
}
