import type { Aggregator } from "../names.ts";

export interface Aggregation {
  readonly aggregators: readonly Aggregator[];
  durationMs: number;
  alignmentMs: number;
  /** From a bucket's start to the time that it is reported under. */
  readonly offsetMs: number;
  readonly reportsEmpty: boolean;
}

export interface SampleFilter {
  readonly values: readonly [min: number, max: number] | undefined;
  /** In order. */
  readonly times: readonly number[] | undefined;
}

/** What to read of a series. Both ends are included. */
export interface Query {
  readonly fromMs: number;
  readonly toMs: number;
  readonly isReversed: boolean;
  readonly limit: number;
  readonly wantsLatest: boolean;
  readonly filter: SampleFilter | undefined;
  readonly aggregation: Aggregation | undefined;
}

export interface Sample {
  readonly timeMs: number;
  readonly value: number;
}

export function plainQuery(fromMs: number, toMs: number, limit = Infinity): Query {
  return { fromMs, toMs, isReversed: false, limit, wantsLatest: false, filter: undefined, aggregation: undefined };
}

/** It may be before 0. */
export function bucketStartOf(timeMs: number, durationMs: number, alignmentMs: number): number {
  const remainder = (timeMs - alignmentMs) % durationMs;
  return timeMs - (remainder < 0 ? remainder + durationMs : remainder);
}
