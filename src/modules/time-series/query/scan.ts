import { Samples } from "../samples.ts";
import type { Chunk } from "../storage/chunk.ts";
import type { Chunks } from "../storage/chunks.ts";
import { Decoder } from "../storage/encoding.ts";
import type { Series } from "../storage/series.ts";
import { hasSummary } from "../storage/summary.ts";
import type { Sample, SampleFilter } from "./query.ts";

const decoder = new Decoder();

/** Goes through a span of a series, a chunk's worth at a time. It is reused. */
export class Scan {
  /** In the scan's direction, and never empty after a `next` that gave true. */
  readonly batch = new Samples();
  private chunks = undefined as unknown as Chunks;
  private index = 0;
  private fromMs = 0.5;
  private toMs = 0.5;
  private isReversed = false;
  private filter: SampleFilter | undefined = undefined;
  private extra: Sample | undefined = undefined;

  /** `extra` is a sample after the stored ones. */
  open(series: Series, fromMs: number, toMs: number, isReversed: boolean, filter?: SampleFilter, extra?: Sample): this {
    const times = filter?.times;
    this.chunks = series.chunks;
    this.fromMs = Math.max(fromMs, series.oldestMs, times?.[0] ?? 0);
    this.toMs = Math.min(toMs, times?.at(-1) ?? toMs);
    this.isReversed = isReversed;
    this.filter = filter;
    this.extra = extra && extra.timeMs >= this.fromMs && extra.timeMs <= this.toMs ? extra : undefined;
    this.index = series.isEmpty ? -1 : this.chunks.find(isReversed ? this.toMs : this.fromMs);
    return this;
  }

  /** `limit` says that the caller will stop after so many more. */
  next(limit = Infinity): boolean {
    const { batch, filter, isReversed } = this;
    do {
      const isRead = isReversed
        ? this.readExtra() || this.readChunk(Infinity)
        : this.readChunk(limit) || this.readExtra();
      if (!isRead) {
        batch.clear();
        return false;
      }
      if (filter !== undefined) applyFilter(batch, filter);
    } while (batch.length === 0);
    if (isReversed) batch.reverse(limit);
    return true;
  }

  /** Passes over the next chunk and gives it, if it has a summary and all of it is wanted and in [startMs, endMs). */
  takeWhole(startMs: number, endMs: number): Chunk | undefined {
    const { chunks, index } = this;
    if (this.filter !== undefined || index < 0 || index >= chunks.length - 1) return undefined;
    const chunk = chunks.at(index);
    const isInside = chunk.firstMs >= Math.max(startMs, this.fromMs) && chunk.lastMs <= Math.min(endMs - 1, this.toMs);
    if (!isInside || !hasSummary(chunk)) return undefined;
    this.index += this.isReversed ? -1 : 1;
    return chunk;
  }

  private readExtra(): boolean {
    if (this.extra === undefined) return false;
    this.batch.clear().push(this.extra.timeMs, this.extra.value);
    this.extra = undefined;
    return true;
  }

  private readChunk(limit: number): boolean {
    const { chunks, batch, fromMs, toMs, filter } = this;
    if (this.index < 0 || this.index >= chunks.length) return false;
    const chunk = chunks.at(this.index);
    if (this.isReversed ? chunk.lastMs < fromMs : chunk.firstMs > toMs) return false;
    this.index += this.isReversed ? -1 : 1;
    batch.length = 0;
    if (
      chunk.lastMs < fromMs ||
      (filter?.times !== undefined && !hasBetween(filter.times, chunk.firstMs, chunk.lastMs))
    ) {
      return true;
    }
    decoder.open(chunk);
    if (chunk.firstMs < fromMs) decoder.read(batch, fromMs - 1);
    decoder.read(batch, toMs, filter === undefined ? limit : Infinity);
    return true;
  }
}

/** Where the first of the sorted times at or after `timeMs` is. */
export function placeOf(times: ArrayLike<number>, timeMs: number, length = times.length): number {
  let low = 0;
  for (let high = length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (times[middle] < timeMs) low = middle + 1;
    else high = middle;
  }
  return low;
}

function hasBetween(times: readonly number[], fromMs: number, toMs: number): boolean {
  return times[placeOf(times, fromMs)] <= toMs;
}

function applyFilter(batch: Samples, { values: bounds, times: wanted }: SampleFilter): void {
  const { times, values, length } = batch;
  let kept = 0;
  let place = wanted === undefined ? 0 : placeOf(wanted, times[0]);
  for (let at = 0; at < length; at++) {
    if (wanted !== undefined) {
      while (place < wanted.length && wanted[place] < times[at]) place++;
      if (place === wanted.length) break;
      if (wanted[place] !== times[at]) continue;
    }
    if (bounds !== undefined && !(values[at] >= bounds[0] && values[at] <= bounds[1])) continue;
    times[kept] = times[at];
    values[kept++] = values[at];
  }
  batch.length = kept;
}

const aside = new Scan();

/** The nearest sample that is not NaN: before `timeMs`, or from it on. */
export function neighbor(
  series: Series,
  side: "before" | "from",
  timeMs: number,
  filter?: SampleFilter,
): Sample | undefined {
  if (side === "before") aside.open(series, 0, timeMs - 1, true, filter);
  else aside.open(series, timeMs, Infinity, false, filter);
  while (aside.next()) {
    const { times, values, length } = aside.batch;
    for (let at = 0; at < length; at++) if (!Number.isNaN(values[at])) return { timeMs: times[at], value: values[at] };
  }
  return undefined;
}
