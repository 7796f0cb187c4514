// A run of centroids in the order of their means. Each is two doubles: | mean | weight |
import { type Block, copyBytes, EMPTY_BLOCK } from "../../memory/block.ts";

export const CENTROID_BYTES = 16;
const WEIGHT_OFFSET = 8;

/** A reused view. */
export class Centroids {
  block = EMPTY_BLOCK;
  start = 0;
  count = 0;

  point(block: Block, start: number, count: number): this {
    this.block = block;
    this.start = start;
    this.count = count;
    return this;
  }

  get totalWeight(): number {
    let weight = 0;
    for (let index = 0; index < this.count; index++) weight += this.weight(index);
    return weight;
  }

  mean(index: number): number {
    return this.block.view.getFloat64(this.start + index * CENTROID_BYTES, true);
  }

  weight(index: number): number {
    return this.block.view.getFloat64(this.start + index * CENTROID_BYTES + WEIGHT_OFFSET, true);
  }

  set(index: number, mean: number, weight: number): void {
    const { view } = this.block;
    view.setFloat64(this.start + index * CENTROID_BYTES, mean, true);
    view.setFloat64(this.start + index * CENTROID_BYTES + WEIGHT_OFFSET, weight, true);
  }

  /** Sorts in those of another run, each after its equals. There must be room for them after the last. */
  mergeIn(other: Centroids): void {
    const { start, block } = this;
    const { view } = block;
    const { start: otherStart, block: otherBlock } = other;
    const otherView = otherBlock.view;
    let own = (start + (this.count - 1) * CENTROID_BYTES) | 0;
    let from = (otherStart + (other.count - 1) * CENTROID_BYTES) | 0;
    for (let to = (own + other.count * CENTROID_BYTES) | 0; own >= start && from >= otherStart; to -= CENTROID_BYTES) {
      const ownMean = view.getFloat64(own, true);
      const mean = otherView.getFloat64(from, true);
      if (ownMean > mean) {
        view.setFloat64(to, ownMean, true);
        view.setFloat64(to + WEIGHT_OFFSET, view.getFloat64(own + WEIGHT_OFFSET, true), true);
        own -= CENTROID_BYTES;
      } else {
        view.setFloat64(to, mean, true);
        view.setFloat64(to + WEIGHT_OFFSET, otherView.getFloat64(from + WEIGHT_OFFSET, true), true);
        from -= CENTROID_BYTES;
      }
    }
    copyBytes(block, start, otherBlock, otherStart, from + CENTROID_BYTES - otherStart);
    this.count += other.count;
  }

  /**
   * Joins neighbours for as long as their weight stays below a multiple of q(1 - q) at both of their ends, where q is
   * the share of all weight before that end. So centroids are light near the extremes. A second pass joins no more.
   */
  compress(totalWeight: number, compression: number): void {
    if (this.count < 2) return;
    const scale = compression / (2 * Math.PI * totalWeight * Math.log(totalWeight));
    // Beyond 2^53, the shares of the last light centroids round to 1. They would never be joined, and pass the capacity.
    const leastLimit = totalWeight > Number.MAX_SAFE_INTEGER ? compression * Number.EPSILON : 0;
    let kept = 0;
    let weightBefore = 0;
    let limitAtStart = 0;
    let mean = this.mean(0);
    let weight = this.weight(0);
    for (let index = 1; index < this.count; index++) {
      const nextMean = this.mean(index);
      const nextWeight = this.weight(index);
      const joined = weight + nextWeight;
      const size = joined * scale;
      if (size <= leastLimit || (size <= limitAtStart && size <= limitAt((weightBefore + joined) / totalWeight))) {
        mean = meanOfJoined(mean, nextMean, nextWeight, joined);
        weight = joined;
      } else {
        this.set(kept++, mean, weight);
        weightBefore += weight;
        limitAtStart = limitAt(weightBefore / totalWeight);
        mean = nextMean;
        weight = nextWeight;
      }
    }
    this.set(kept, mean, weight);
    this.count = kept + 1;
  }
}

function limitAt(share: number): number {
  return share * (1 - share);
}

function meanOfJoined(mean: number, nextMean: number, nextWeight: number, joinedWeight: number): number {
  const moved = mean + ((nextMean - mean) * nextWeight) / joinedWeight;
  return moved <= nextMean ? moved : between(mean, nextMean, nextWeight / joinedWeight);
}

/** The point at a share of the way from `low` to `high`. Unlike the usual formulas, it cannot overflow. */
export function between(low: number, high: number, share: number): number {
  return Math.max(low, Math.min(low * (1 - share) + high * share, high));
}
