import type { Aggregator } from "../names.ts";
import { Samples } from "../samples.ts";
import { type Chunk, Wide } from "../storage/chunk.ts";
import { Total, totalOf } from "../storage/summary.ts";

/** Aggregators that keep the same state. */
enum Kind {
  /** greatest, least */
  extremes,
  sum,
  /** sum (or mean, once that would overflow), count, whether it is the mean */
  mean,
  count,
  /** value, whether there is none */
  first,
  last,
  /** sum, sum of squares, count */
  spread,
  weighted,
}

/** The state of a time-weighted average. The last field only fills its place in a dump. */
enum Weighted {
  area,
  previousMs,
  previousValue,
  entryMs,
  exitMs,
  coveredFromMs,
  coveredToMs,
  lacksPrevious,
  count,
  isReversed,
}

export const MAX_STATE_FIELDS = 10;

/** A state is the fields that Redis saves for it, each a double or an unsigned integer. */
const FIELDS = ["dd", "d", "ddu", "d", "du", "d", "ddu", "duduuuuuuu"];

const KINDS = new Map<Aggregator, Kind>([
  ["min", Kind.extremes],
  ["max", Kind.extremes],
  ["range", Kind.extremes],
  ["sum", Kind.sum],
  ["avg", Kind.mean],
  ["count", Kind.count],
  ["countnan", Kind.count],
  ["countall", Kind.count],
  ["first", Kind.first],
  ["last", Kind.last],
  ["std.p", Kind.spread],
  ["std.s", Kind.spread],
  ["var.p", Kind.spread],
  ["var.s", Kind.spread],
  ["twa", Kind.weighted],
]);

/** The first and last samples of a chunk. */
const ends = new Samples();

/** The value at `timeMs` on the line through two samples, the earlier first. */
export function interpolate(fromMs: number, from: number, toMs: number, to: number, timeMs: number): number {
  return from + ((timeMs - fromMs) * (to - from)) / (toMs - fromMs);
}

/** Aggregates one bucket after another, for queries, rules and reducers alike. Most aggregators pass over NaN. */
export class Accumulator {
  aggregator: Aggregator = "sum";
  /** Whether the bucket has had a sample that counts. */
  hasInput = false;
  readonly state = new Float64Array(MAX_STATE_FIELDS);
  fields = FIELDS[Kind.sum];
  private kind = Kind.sum;
  /** Whether the latest samples come first. */
  private isReversed = false;

  begin(aggregator: Aggregator, isReversed = false): this {
    if (aggregator !== this.aggregator) {
      this.aggregator = aggregator;
      this.kind = KINDS.get(aggregator) as Kind;
      this.fields = FIELDS[this.kind];
    }
    this.isReversed = isReversed;
    this.reset();
    return this;
  }

  get isCount(): boolean {
    return this.kind === Kind.count;
  }

  get isWeighted(): boolean {
    return this.kind === Kind.weighted;
  }

  get result(): number {
    const { state, aggregator } = this;
    switch (this.kind) {
      case Kind.extremes:
        return aggregator === "max" ? state[0] : aggregator === "min" ? state[1] : state[0] - state[1];
      case Kind.mean:
        return state[2] === 0 ? state[0] / state[1] : state[0];
      case Kind.spread:
        return aggregator === "std.p" || aggregator === "std.s" ? Math.sqrt(this.variance) : this.variance;
      case Kind.weighted: {
        const spanMs = Math.abs(state[Weighted.coveredToMs] - state[Weighted.coveredFromMs]);
        return spanMs === 0 ? state[Weighted.previousValue] : state[Weighted.area] / spanMs;
      }
      default:
        return state[0];
    }
  }

  /** Starts the next bucket. A weighted average goes on from the last sample of this one. */
  reset(keepsPrevious = false): void {
    const { state, kind } = this;
    if (kind === Kind.weighted) {
      const hasPrevious = keepsPrevious && this.hasInput;
      state.fill(0, hasPrevious ? Weighted.entryMs : 0);
      state[Weighted.area] = 0;
      state[Weighted.lacksPrevious] = hasPrevious ? 0 : 1;
    } else {
      state[0] = kind === Kind.extremes ? -Number.MAX_VALUE : kind === Kind.last ? Number.NaN : 0;
      state[1] = kind === Kind.extremes ? Number.MAX_VALUE : kind === Kind.first ? 1 : 0;
      state[2] = 0;
    }
    this.hasInput = false;
  }

  /** Takes the samples in [from, to). */
  add({ times, values }: Samples, from: number, to: number): void {
    const { kind } = this;
    if (kind === Kind.count) return this.addCount(values, from, to);
    let first = from;
    while (first < to && Number.isNaN(values[first])) first++;
    if (first === to) return;
    if (kind === Kind.mean) this.addToMean(values, first, to);
    else if (kind === Kind.extremes) this.addToExtremes(values, first, to);
    else if (kind === Kind.sum) this.addToSum(values, first, to);
    else if (kind === Kind.spread) this.addToSpread(values, first, to);
    else if (kind === Kind.weighted) this.addWeighted(times, values, first, to);
    else this.addEnd(values, first, to);
    this.hasInput = true;
  }

  /** Takes all the samples of a chunk that has a summary. */
  addSummary(chunk: Chunk): void {
    const { state, kind } = this;
    const { count } = chunk;
    if (this.aggregator === "countnan") return;
    if (kind === Kind.extremes) {
      state[0] = Math.max(state[0], totalOf(chunk, Total.greatest));
      state[1] = Math.min(state[1], totalOf(chunk, Total.least));
    } else if (kind === Kind.count) state[0] += count;
    else if (kind === Kind.sum) state[0] += totalOf(chunk, Total.sum);
    else if (kind === Kind.mean) {
      const sum = totalOf(chunk, Total.sum);
      state[1] += count;
      state[0] = state[2] === 0 ? state[0] + sum : state[0] * (1 - count / state[1]) + sum / state[1];
    } else if (kind === Kind.spread) {
      state[0] += totalOf(chunk, Total.sum);
      state[1] += totalOf(chunk, Total.squares);
      state[2] += count;
    } else this.addEnds(chunk);
    this.hasInput = true;
  }

  /** For a weighted average, like the next two: where the bucket starts and ends. */
  setEdges(startMs: number, endMs: number): void {
    this.state[Weighted.entryMs] = this.isReversed ? endMs : startMs;
    this.state[Weighted.exitMs] = this.isReversed ? startMs : endMs;
  }

  /** The sample that came before the bucket. */
  setPrevious(timeMs: number, value: number): void {
    const { state } = this;
    state[Weighted.previousMs] = timeMs;
    state[Weighted.previousValue] = value;
    state[Weighted.lacksPrevious] = 0;
  }

  /** The sample that comes after the bucket. */
  setNext(timeMs: number, value: number): void {
    if (!this.hasInput || Number.isNaN(value)) return;
    const { state } = this;
    const exitMs = state[Weighted.exitMs];
    const heights = this.valueAt(exitMs, timeMs, value) + state[Weighted.previousValue];
    state[Weighted.area] += (heights * Math.abs(exitMs - state[Weighted.previousMs])) / 2;
    state[Weighted.coveredToMs] = exitMs;
  }

  private get variance(): number {
    const { state, aggregator } = this;
    const [sum, squares, count] = [state[0], state[1], state[2]];
    const mean = sum / count;
    // Rounding can take it below zero.
    const variance = Math.max((squares - (2 * sum * sum) / count + mean * mean * count) / count, 0);
    if (aggregator === "std.p" || aggregator === "var.p") return variance;
    return count === 1 ? 0 : (variance * count) / (count - 1);
  }

  private addEnds(chunk: Chunk): void {
    const { state } = this;
    ends.clear().push(chunk.firstMs, chunk.getWide(Wide.firstValue));
    ends.push(chunk.lastMs, chunk.getWide(Wide.lastValue));
    if (this.isReversed) ends.reverse(2);
    this.add(ends, 0, this.isWeighted ? 1 : 2);
    if (!this.isWeighted) return;
    state[Weighted.area] += totalOf(chunk, Total.area);
    state[Weighted.previousMs] = state[Weighted.coveredToMs] = ends.times[1];
    state[Weighted.previousValue] = ends.values[1];
  }

  private addCount(values: Float64Array, from: number, to: number): void {
    let count = to - from;
    if (this.aggregator !== "countall") {
      let nanCount = 0;
      for (let at = from; at < to; at++) if (Number.isNaN(values[at])) nanCount++;
      count = this.aggregator === "count" ? count - nanCount : nanCount;
    }
    this.state[0] += count;
    if (count > 0) this.hasInput = true;
  }

  private addToExtremes(values: Float64Array, from: number, to: number): void {
    const { state } = this;
    let greatest = state[0];
    let least = state[1];
    if (this.aggregator !== "min") for (let at = from; at < to; at++) if (values[at] > greatest) greatest = values[at];
    if (this.aggregator !== "max") for (let at = from; at < to; at++) if (values[at] < least) least = values[at];
    state[0] = greatest;
    state[1] = least;
  }

  /** Returns how many it added. */
  private addToSum(values: Float64Array, from: number, to: number): number {
    let sum = this.state[0];
    let count = to - from;
    for (let at = from; at < to; at++) {
      const value = values[at];
      if (Number.isNaN(value)) count--;
      else sum += value;
    }
    this.state[0] = sum;
    return count;
  }

  private addToMean(values: Float64Array, from: number, to: number): void {
    const { state } = this;
    if (state[2] === 0) {
      const sum = state[0];
      const count = this.addToSum(values, from, to);
      if (Number.isFinite(state[0])) {
        state[1] += count;
        return;
      }
      state[0] = state[1] === 0 ? 0 : sum / state[1];
      state[2] = 1;
    }
    for (let at = from; at < to; at++) {
      if (Number.isNaN(values[at])) continue;
      const count = ++state[1];
      const mean = state[0];
      state[0] = Number.isFinite(mean) ? mean + (values[at] / count - mean / count) : mean + values[at];
    }
  }

  private addToSpread(values: Float64Array, from: number, to: number): void {
    const { state } = this;
    let squares = state[1];
    for (let at = from; at < to; at++) if (!Number.isNaN(values[at])) squares += values[at] * values[at];
    state[1] = squares;
    state[2] += this.addToSum(values, from, to);
  }

  /** For `first` and `last`. The sample at `from` counts. */
  private addEnd(values: Float64Array, from: number, to: number): void {
    const { state } = this;
    if ((this.kind === Kind.first) === this.isReversed) {
      let at = to - 1;
      while (Number.isNaN(values[at])) at--;
      state[0] = values[at];
    } else if (!this.hasInput) state[0] = values[from];
    state[1] = 0;
  }

  /** The sample at `from` counts. */
  private addWeighted(times: Float64Array, values: Float64Array, from: number, to: number): void {
    const { state } = this;
    let at = from;
    if (state[Weighted.count] === 0) this.enter(times[at], values[at++]);
    let area = state[Weighted.area];
    let previousMs = state[Weighted.previousMs];
    let previous = state[Weighted.previousValue];
    let count = 0;
    for (; at < to; at++) {
      const value = values[at];
      if (Number.isNaN(value)) continue;
      area += ((previous + value) * Math.abs(times[at] - previousMs)) / 2;
      previousMs = times[at];
      previous = value;
      count++;
    }
    state[Weighted.area] = area;
    state[Weighted.previousMs] = state[Weighted.coveredToMs] = previousMs;
    state[Weighted.previousValue] = previous;
    state[Weighted.count] += count;
  }

  private enter(timeMs: number, value: number): void {
    const { state } = this;
    const entryMs = state[Weighted.lacksPrevious] === 0 ? state[Weighted.entryMs] : timeMs;
    if (entryMs !== timeMs) {
      state[Weighted.area] += ((this.valueAt(entryMs, timeMs, value) + value) * Math.abs(timeMs - entryMs)) / 2;
    }
    state[Weighted.coveredFromMs] = entryMs;
    state[Weighted.previousMs] = timeMs;
    state[Weighted.previousValue] = value;
    state[Weighted.count] = 1;
  }

  /** On the line from the previous sample to the given one. */
  private valueAt(edgeMs: number, timeMs: number, value: number): number {
    const previousMs = this.state[Weighted.previousMs];
    const previous = this.state[Weighted.previousValue];
    return this.isReversed
      ? interpolate(timeMs, value, previousMs, previous, edgeMs)
      : interpolate(previousMs, previous, timeMs, value, edgeMs);
  }
}
