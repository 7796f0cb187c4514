import type { Item } from "../zset/walk.ts";
import type { ZSetValue } from "../zset/zset.ts";
import { CELL_COUNT, OUTSIDE, type Region } from "./area.ts";

export interface Hit {
  readonly item: Item;
  readonly metres: number;
}

export interface SearchOrder {
  /** 1 puts the nearest first, -1 the furthest, and 0 leaves them as found. */
  readonly direction: number;
  /** Infinity for all. */
  readonly count: number;
  /** Whether the first `count` that are found will do. */
  readonly takesAny: boolean;
  /** Whether the hits must have their distances. */
  readonly isMeasured: boolean;
}

/** So few hits are sorted faster by insertion than by the built-in sort. */
const FEW_HITS = 48;

/** The members of `zset` inside `area`. Those equally far stay in the order found. */
export function search(zset: ZSetValue, area: Region, order: SearchOrder): Hit[] {
  const { direction, count, takesAny, isMeasured } = order;
  const hits: Hit[] = [];
  // Once `count` hits are better than this, nothing from here on need be kept.
  let cutoff = Infinity;
  for (let cell = 0; cell < CELL_COUNT; cell++) {
    if (!area.selectCell(cell)) continue;
    for (const walk = zset.walkScores(area.startScore, area.endScore); walk.next(); ) {
      const metres = area.metresTo(walk.score, isMeasured);
      if (metres === OUTSIDE || metres * direction >= cutoff) continue;
      hits.push({ item: walk.item, metres });
      if (takesAny && hits.length === count) return keepBest(hits, order);
      if (hits.length > count * 3) cutoff = keepBest(hits, order)[count - 1].metres * direction;
    }
  }
  return keepBest(hits, order);
}

function keepBest(hits: Hit[], { direction, count }: SearchOrder): Hit[] {
  if (direction !== 0) sortHits(hits, direction);
  if (hits.length > count) hits.length = count;
  return hits;
}

function sortHits(hits: Hit[], direction: number): void {
  if (hits.length > FEW_HITS) {
    hits.sort((a, b) => (a.metres < b.metres ? -direction : a.metres > b.metres ? direction : 0));
    return;
  }
  for (let next = 1; next < hits.length; next++) {
    const hit = hits[next];
    let at = next;
    for (; at > 0 && hits[at - 1].metres * direction > hit.metres * direction; at--) hits[at] = hits[at - 1];
    hits[at] = hit;
  }
}
