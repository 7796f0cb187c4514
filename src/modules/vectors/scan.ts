import type { Neighbors } from "./neighbors.ts";
import { PROBE, type Vectors } from "./vectors.ts";

const STEP = 64;

export interface Search {
  /** How many of the nearest to give. */
  readonly count: number;
  /** Nothing farther is given. */
  readonly radius?: number;
  /** It may not measure or change vectors. */
  readonly accepts?: ((id: number) => boolean) | undefined;
  /** Is told of the vectors that a scan measures, and may throw to end it. */
  readonly pace?: (measured: number) => void;
}

/** The exact answer for the probe, from all the vectors or from those listed in `among`. */
export function scan(vectors: Vectors, search: Search, found: Neighbors, among?: ArrayLike<number>): Neighbors {
  const { count, radius = Infinity, accepts } = search;
  const total = among?.length ?? vectors.count;
  found.clear();
  if (total === 0 || count === 0) return found;
  const { ids, distances } = vectors.batch;
  for (let first = 0; first < total; first += STEP) {
    const size = Math.min(STEP, total - first);
    for (let at = 0; at < size; at++) ids[at] = among === undefined ? first + at : among[first + at];
    vectors.measure(PROBE, size);
    search.pace?.(size);
    for (let at = 0; at < size; at++) {
      const distance = distances[at];
      if (distance > radius || (found.count === count && distance >= found.distances[0])) continue;
      if (accepts === undefined || accepts(ids[at])) found.offer(ids[at], distance, count);
    }
  }
  return found.sort();
}
