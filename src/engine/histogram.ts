const STEPS_PER_DOUBLING = 16;
/** The buckets run from 2^-4 µs to 2^26 µs, which is over a minute. */
const LOWEST_EXPONENT = -4;
const BUCKET_COUNT = 30 * STEPS_PER_DOUBLING + 1;

/** Durations in buckets that are about 4% wide. */
export class Histogram {
  count = 0;
  private sumUs = 0;
  private readonly buckets = new Float64Array(BUCKET_COUNT);

  get meanUs(): number {
    return this.sumUs / this.count;
  }

  add(durationUs: number, weight: number): void {
    const bucket = Math.ceil((Math.log2(durationUs) - LOWEST_EXPONENT) * STEPS_PER_DOUBLING);
    this.buckets[Math.min(Math.max(bucket, 0), BUCKET_COUNT - 1)] += weight;
    this.count += weight;
    this.sumUs += durationUs * weight;
  }

  /** The upper end of the bucket that the percentile falls in. */
  percentileUs(percent: number): number {
    const wanted = Math.max((this.count * percent) / 100, 1);
    let bucket = 0;
    for (let seen = this.buckets[0]; seen < wanted && bucket < BUCKET_COUNT - 1; ) seen += this.buckets[++bucket];
    return upperEndUs(bucket);
  }

  /** For each power of two from 1 µs up that adds any, the count of durations up to it. */
  cumulativeCounts(): [limitUs: number, count: number][] {
    const rows: [number, number][] = [];
    let seen = 0;
    this.buckets.forEach((count, bucket) => {
      seen += count;
      const isLimit = bucket % STEPS_PER_DOUBLING === 0 && upperEndUs(bucket) >= 1;
      if (isLimit && seen > (rows.at(-1)?.[1] ?? 0)) rows.push([upperEndUs(bucket), seen]);
    });
    return rows;
  }
}

function upperEndUs(bucket: number): number {
  return 2 ** (bucket / STEPS_PER_DOUBLING + LOWEST_EXPONENT);
}
