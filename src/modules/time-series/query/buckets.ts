import { ReplyError } from "../../../protocol/errors.ts";
import type { Samples } from "../samples.ts";
import type { Series } from "../storage/series.ts";
import { Accumulator, interpolate } from "./accumulator.ts";
import { Neighborhood, type Surroundings } from "./neighborhood.ts";
import { type Aggregation, bucketStartOf, type Query, type Sample } from "./query.ts";
import { neighbor, type Scan } from "./scan.ts";

/** EMPTY makes rows out of nothing, so two samples could otherwise ask for any amount of memory. */
const MAX_EMPTY_VALUES = 2 ** 24;
const TOO_MANY_BUCKETS = new ReplyError(
  "ERR TSDB: EMPTY would report too many buckets. Use COUNT, a shorter range or longer buckets",
);

const accumulators: Accumulator[] = [];
const neighborhood = new Neighborhood();

/** Beyond the end of a series, its last value holds for half of its last interval. */
function weightedAverageOfGap({ before, after }: Surroundings, startMs: number, endMs: number): number {
  if (before.length > 0 && after.length > 0) {
    const at = (timeMs: number): number =>
      interpolate(before[0].timeMs, before[0].value, after[0].timeMs, after[0].value, timeMs);
    return (at(startMs) + at(endMs)) / 2;
  }
  const [nearest, next] = before.length > 0 ? before : after;
  if (next === undefined) return Number.NaN;
  const distanceMs = before.length > 0 ? startMs - nearest.timeMs : nearest.timeMs - endMs;
  return distanceMs < Math.floor(Math.abs(next.timeMs - nearest.timeMs) / 2) ? nearest.value : Number.NaN;
}

/** Turns a scan into a row for each bucket. */
export class Buckets {
  private readonly width: number;
  private readonly isWeighted: boolean;
  /** Whether the value of an empty bucket depends on the samples around it. */
  private readonly looksAround: boolean;
  /** Of the open bucket. NaN before the first. */
  private startMs = Number.NaN;
  private emptyValues = 0;
  /** The last sample of the open bucket, in the scan's direction. */
  private reachedMs = Number.NaN;

  constructor(
    private readonly series: Series,
    private readonly query: Query,
    private readonly aggregation: Aggregation,
    private readonly rows: Samples,
  ) {
    const { aggregators } = aggregation;
    this.width = aggregators.length;
    this.isWeighted = aggregators.includes("twa");
    this.looksAround = this.isWeighted || aggregators.includes("last");
    for (let index = 0; index < this.width; index++) {
      accumulators[index] ??= new Accumulator();
      accumulators[index].begin(aggregators[index], query.isReversed);
    }
    rows.clear(this.width);
    neighborhood.open(series, query.filter);
  }

  fill(scan: Scan): void {
    const { query, aggregation } = this;
    while (scan.next()) {
      if (!this.take(scan.batch)) return;
      this.takeWholeChunks(scan);
    }
    if (Number.isNaN(this.startMs)) {
      if (aggregation.reportsEmpty && query.fromMs <= query.toMs) this.reportEdge(query.fromMs, query.toMs);
      return;
    }
    const next = this.isWeighted ? this.neighbor(this.reachedMs, !query.isReversed) : undefined;
    this.close(next?.timeMs ?? 0, next?.value ?? Number.NaN);
    if (!aggregation.reportsEmpty) return;
    if (query.isReversed) this.reportEdge(query.fromMs, this.startMs - 1);
    else this.reportEdge(this.startMs + aggregation.durationMs, query.toMs);
  }

  /** False once there are enough rows. */
  private take(batch: Samples): boolean {
    const { times, length } = batch;
    const { durationMs } = this.aggregation;
    for (let from = 0; from < length; ) {
      if (!(times[from] >= this.startMs && times[from] < this.startMs + durationMs)) {
        this.turn(times[from], batch.values[from]);
        if (this.rows.length >= this.query.limit) return false;
      }
      const to = endOfRun(times, from, length, this.startMs, this.startMs + durationMs);
      for (let index = 0; index < this.width; index++) accumulators[index].add(batch, from, to);
      this.reachedMs = times[to - 1];
      from = to;
    }
    return true;
  }

  private takeWholeChunks(scan: Scan): void {
    const endMs = this.startMs + this.aggregation.durationMs;
    for (let chunk = scan.takeWhole(this.startMs, endMs); chunk; chunk = scan.takeWhole(this.startMs, endMs)) {
      for (let index = 0; index < this.width; index++) accumulators[index].addSummary(chunk);
      this.reachedMs = this.query.isReversed ? chunk.firstMs : chunk.lastMs;
    }
  }

  /** Moves on to the bucket of this sample. */
  private turn(timeMs: number, value: number): void {
    const { query, startMs: closedMs } = this;
    const { durationMs, reportsEmpty } = this.aggregation;
    const adjacentMs = query.isReversed ? closedMs - durationMs : closedMs + durationMs;
    const isAdjacent = timeMs >= adjacentMs && timeMs < adjacentMs + durationMs;
    const startMs = isAdjacent ? adjacentMs : this.bucketOf(timeMs);
    const isFirst = Number.isNaN(closedMs);
    if (!isFirst) this.close(timeMs, value);
    if (reportsEmpty && !isAdjacent) {
      if (!isFirst) this.reportGap(Math.min(closedMs, startMs) + durationMs, Math.max(closedMs, startMs) - durationMs);
      else if (query.isReversed) this.reportEdge(startMs + durationMs, query.toMs);
      else this.reportEdge(query.fromMs, startMs - 1);
    }
    this.startMs = startMs;
    if (!this.isWeighted) return;
    const previous = isFirst ? this.neighbor(timeMs, query.isReversed) : undefined;
    for (let index = 0; index < this.width; index++) {
      const accumulator = accumulators[index];
      if (!accumulator.isWeighted) continue;
      accumulator.setEdges(Math.max(startMs, query.fromMs), Math.min(startMs + durationMs, query.toMs));
      if (previous !== undefined) accumulator.setPrevious(previous.timeMs, previous.value);
    }
  }

  /** The sample is the one after the bucket. */
  private close(nextMs: number, next: number): void {
    let inputCount = 0;
    for (let index = 0; index < this.width; index++) {
      const accumulator = accumulators[index];
      if (accumulator.isWeighted) accumulator.setNext(nextMs, next);
      if (accumulator.hasInput) inputCount++;
    }
    if (inputCount > 0 || this.aggregation.reportsEmpty) {
      this.report(this.startMs, inputCount < this.width && this.looksAround ? this.around(this.startMs) : undefined);
    }
    for (let index = 0; index < this.width; index++) accumulators[index].reset(true);
  }

  private report(startMs: number, surroundings: Surroundings | undefined): void {
    const { rows } = this;
    const at = rows.addRow(Math.max(startMs, 0) + this.aggregation.offsetMs);
    for (let index = 0; index < this.width; index++) {
      const accumulator = accumulators[index];
      rows.values[at + index] = accumulator.hasInput
        ? accumulator.result
        : this.emptyValue(accumulator, startMs, surroundings);
    }
  }

  private emptyValue({ aggregator, isCount }: Accumulator, startMs: number, surroundings?: Surroundings): number {
    if (isCount || aggregator === "sum") return 0;
    if (aggregator === "last") return surroundings?.before[0]?.value ?? Number.NaN;
    if (aggregator !== "twa" || surroundings === undefined) return Number.NaN;
    const { fromMs, toMs } = this.query;
    return weightedAverageOfGap(
      surroundings,
      Math.max(startMs, fromMs),
      Math.min(startMs + this.aggregation.durationMs, toMs),
    );
  }

  /** Reports the empty buckets at an end of the range, unless they lie beyond the series' own ends. */
  private reportEdge(fromMs: number, toMs: number): void {
    if (fromMs > toMs) return;
    const { before, after } = this.around(fromMs);
    if (before.length === 0 || after.length === 0) return;
    this.reportGap(this.bucketOf(fromMs), this.bucketOf(Math.min(toMs, this.series.lastMs)));
  }

  /** Reports the empty buckets that start from `lowMs` to `highMs`. */
  private reportGap(lowMs: number, highMs: number): void {
    const { query, rows } = this;
    const { durationMs } = this.aggregation;
    const count = Math.min((highMs - lowMs) / durationMs + 1, query.limit - rows.length);
    if (count <= 0) return;
    this.emptyValues += count * this.width;
    if (this.emptyValues > MAX_EMPTY_VALUES) throw TOO_MANY_BUCKETS;
    rows.reserve(count);
    const surroundings = this.looksAround ? this.around(lowMs) : undefined;
    for (let index = 0; index < count; index++) {
      this.report(query.isReversed ? highMs - index * durationMs : lowMs + index * durationMs, surroundings);
    }
  }

  private bucketOf(timeMs: number): number {
    return bucketStartOf(timeMs, this.aggregation.durationMs, this.aggregation.alignmentMs);
  }

  private around(startMs: number): Surroundings {
    return neighborhood.around(Math.max(startMs, this.query.fromMs));
  }

  private neighbor(timeMs: number, isLater: boolean): Sample | undefined {
    const { series, query } = this;
    return neighbor(series, isLater ? "from" : "before", isLater ? timeMs + 1 : timeMs, query.filter);
  }
}

/** Where the samples from `from` on leave [startMs, endMs). It gallops, since buckets have from one sample to all. */
function endOfRun(times: Float64Array, from: number, length: number, startMs: number, endMs: number): number {
  let inside = from;
  let step = 1;
  while (inside + step < length && times[inside + step] >= startMs && times[inside + step] < endMs) {
    inside += step;
    step *= 2;
  }
  for (step >>= 1; step > 0; step >>= 1) {
    if (inside + step < length && times[inside + step] >= startMs && times[inside + step] < endMs) inside += step;
  }
  return inside + 1;
}
