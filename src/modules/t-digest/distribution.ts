/*
 * The estimates that compressed centroids give, by Dunning's rules for a merging t-digest. Half of a centroid's weight
 * lies on each side of its mean, spread evenly up to its neighbour. But a weight of 1 is an observation, and exact.
 */
import { between, Centroids } from "./centroids.ts";

/** No sum of weighted means overflows at this scale. */
const SAFE_SCALE = 2 ** -64;

export class Distribution {
  readonly centroids = new Centroids();
  totalWeight = 0;
  min = 0;
  max = 0;

  /** The value below which that share of the observations lies. */
  quantile(share: number): number {
    const { centroids, totalWeight, min, max } = this;
    const last = centroids.count - 1;
    if (last <= 0) return last < 0 ? Number.NaN : centroids.mean(0);
    const rank = share * totalWeight;
    if (rank < 1) return min;
    const firstHalf = centroids.weight(0) / 2;
    if (rank < firstHalf) return between(min, centroids.mean(0), (rank - 1) / (firstHalf - 1));
    if (rank > totalWeight - 1) return max;
    const lastHalf = centroids.weight(last) / 2;
    const rest = totalWeight - rank;
    if (rest <= lastHalf) return rest <= 1 ? max : between(centroids.mean(last), max, 1 - (rest - 1) / (lastHalf - 1));
    // It starts from the nearer end, and counts the weight before a centroid's middle.
    if (rank <= rest) {
      for (let index = 0, half = firstHalf, middle = firstHalf; index < last; index++) {
        const nextHalf = centroids.weight(index + 1) / 2;
        const nextMiddle = middle + half + nextHalf;
        if (nextMiddle > rank) return this.valueAfter(index, rank - middle, nextMiddle - rank);
        middle = nextMiddle;
        half = nextHalf;
      }
      return max;
    }
    for (let index = last - 1, nextHalf = lastHalf, nextMiddle = totalWeight - lastHalf; index >= 0; index--) {
      const half = centroids.weight(index) / 2;
      const middle = nextMiddle - nextHalf - half;
      if (middle <= rank) return this.valueAfter(index, rank - middle, nextMiddle - rank);
      nextMiddle = middle;
      nextHalf = half;
    }
    return min;
  }

  /** The share of the observations that is below a value, with half of those that equal it. */
  cdf(value: number): number {
    const { centroids, totalWeight, min, max } = this;
    const last = centroids.count - 1;
    if (last < 0) return Number.NaN;
    if (value < min || value > max) return value < min ? 0 : 1;
    if (last === 0) return 0.5;
    if (value < centroids.mean(0)) return this.tailWeight(0, min, value) / totalWeight;
    if (value > centroids.mean(last)) return 1 - this.tailWeight(last, max, value) / totalWeight;
    let index = 0;
    let weightBefore = 0;
    while (centroids.mean(index) < value) weightBefore += centroids.weight(index++);
    if (centroids.mean(index) > value) {
      return this.weightUpTo(value, index - 1, weightBefore - centroids.weight(index - 1)) / totalWeight;
    }
    return index === last ? 1 - 0.5 / totalWeight : (weightBefore + this.weightOfEquals(index) / 2) / totalWeight;
  }

  /** The mean of the observations between two quantiles. */
  trimmedMean(lowShare: number, highShare: number): number {
    const { centroids, totalWeight, min, max } = this;
    if (centroids.count === 1) return centroids.mean(0);
    const from = Math.floor(totalWeight * lowShare);
    const to = Math.ceil(totalWeight * highShare);
    const mean = this.meanOfRanks(from, to, 1);
    if (Number.isFinite(mean)) return mean;
    return Math.max(min, Math.min(this.meanOfRanks(from, to, SAFE_SCALE) / SAFE_SCALE, max));
  }

  private meanOfRanks(from: number, to: number, scale: number): number {
    const { centroids } = this;
    let sum = 0;
    let taken = 0;
    for (let index = 0, before = 0; index < centroids.count && before < to; before += centroids.weight(index++)) {
      // As in RedisBloom, a centroid that both cuts pass through gives up to all that lies below the upper one.
      const weight = Math.min(Math.max(centroids.weight(index) - Math.max(from - before, 0), 0), to - before);
      sum += centroids.mean(index) * scale * weight;
      taken += weight;
    }
    return sum / taken;
  }

  /** The value between two centroids whose rank is `past` the middle of the first, and `short` of the second's. */
  private valueAfter(index: number, past: number, short: number): number {
    const { centroids } = this;
    const low = centroids.mean(index);
    const high = centroids.mean(index + 1);
    const towardsHigh = past - this.exactHalf(index);
    const towardsLow = short - this.exactHalf(index + 1);
    if (towardsHigh < 0) return low;
    if (towardsLow <= 0) return high;
    const value = (low * towardsLow + high * towardsHigh) / (towardsLow + towardsHigh);
    if (!Number.isFinite(value)) return between(low, high, towardsHigh / (towardsLow + towardsHigh));
    return Math.max(low, Math.min(value, high));
  }

  /** For a value that lies between the means of a centroid and the next. */
  private weightUpTo(value: number, index: number, weightBefore: number): number {
    const { centroids } = this;
    const weight = centroids.weight(index);
    const spread = (weight + centroids.weight(index + 1)) / 2 - this.exactHalf(index) - this.exactHalf(index + 1);
    const low = centroids.mean(index);
    const high = centroids.mean(index + 1);
    const part = (spread * (value - low)) / (high - low);
    const isSound = Number.isFinite(part) && Number.isFinite(high - low);
    return weightBefore + weight / 2 + this.exactHalf(index) + (isSound ? part : spread * shareOfWay(low, high, value));
  }

  /** The weight from an extreme to a value that lies between it and the mean of the outermost centroid. */
  private tailWeight(index: number, extreme: number, value: number): number {
    if (value === extreme) return 0.5;
    return 1 + shareOfWay(extreme, this.centroids.mean(index), value) * (this.centroids.weight(index) / 2 - 1);
  }

  private weightOfEquals(first: number): number {
    const { centroids } = this;
    let weight = 0;
    for (let index = first; index < centroids.count && centroids.mean(index) === centroids.mean(first); index++) {
      weight += centroids.weight(index);
    }
    return weight;
  }

  /** The weight on each side of a centroid that is not spread out. */
  private exactHalf(index: number): number {
    return this.centroids.weight(index) === 1 ? 0.5 : 0;
  }
}

/** Halves cannot overflow when subtracted. */
function shareOfWay(from: number, to: number, value: number): number {
  return (value / 2 - from / 2) / (to / 2 - from / 2);
}
