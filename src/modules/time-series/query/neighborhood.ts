import { Samples } from "../samples.ts";
import type { Series } from "../storage/series.ts";
import type { Sample, SampleFilter } from "./query.ts";
import { placeOf, Scan } from "./scan.ts";

/** The samples on both sides of a time that are not NaN, nearest first. Those after it may be at it. */
export interface Surroundings {
  readonly before: readonly Sample[];
  readonly after: readonly Sample[];
}

const SIDE_SAMPLES = 2;

const scan = new Scan();

/** Finds the samples around one time after another. It keeps what it decodes, since the next is mostly close by. */
export class Neighborhood {
  private readonly near = new Samples();
  private series = undefined as unknown as Series;
  private filter: SampleFilter | undefined = undefined;
  /** Whether `near` has the first of all such samples, and the last. */
  private hasFirst = false;
  private hasLast = false;

  /** It is right until the series changes. */
  open(series: Series, filter?: SampleFilter): this {
    this.series = series;
    this.filter = filter;
    this.hasFirst = this.hasLast = false;
    this.near.clear();
    return this;
  }

  around(timeMs: number): Surroundings {
    const { near } = this;
    let place = placeOf(near.times, timeMs, near.length);
    if ((place < SIDE_SAMPLES && !this.hasFirst) || (near.length - place < SIDE_SAMPLES && !this.hasLast)) {
      near.clear();
      this.hasFirst = this.gather(0, timeMs - 1, true);
      place = near.length;
      near.reverse(place);
      this.hasLast = this.gather(timeMs, Infinity, false);
    }
    const [before, after]: Sample[][] = [[], []];
    for (let step = 0; step < SIDE_SAMPLES; step++) {
      if (step < place) before.push(this.sampleAt(place - 1 - step));
      if (place + step < near.length) after.push(this.sampleAt(place + step));
    }
    return { before, after };
  }

  private sampleAt(place: number): Sample {
    return { timeMs: this.near.times[place], value: this.near.values[place] };
  }

  /** Adds whole batches until they make a side. True if the span ended before that. */
  private gather(fromMs: number, toMs: number, isReversed: boolean): boolean {
    const { near } = this;
    scan.open(this.series, fromMs, toMs, isReversed, this.filter);
    for (const enough = near.length + SIDE_SAMPLES; near.length < enough; ) {
      if (!scan.next()) return true;
      const { times, values, length } = scan.batch;
      for (let at = 0; at < length; at++) if (!Number.isNaN(values[at])) near.push(times[at], values[at]);
    }
    return false;
  }
}
