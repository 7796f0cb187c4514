import { Boundary } from "../../structures/scored.ts";
import type { Item } from "../zset/walk.ts";
import type { ZSetValue } from "../zset/zset.ts";
import { type Area, OUTSIDE } from "./area.ts";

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
}

const boundary = new Boundary();

/** The members of `zset` inside `area`. Those equally far stay in the order found. */
export function search(zset: ZSetValue, area: Area, order: SearchOrder): Hit[] {
  const { direction, count, takesAny } = order;
  const hits: Hit[] = [];
  const ranges = area.scoreRanges();
  // Once `count` hits are better than this, nothing from here on need be kept.
  let cutoff = Infinity;
  for (let at = 0; at < ranges.length; at += 2) {
    const rank = zset.countBefore(boundary.place(ranges[at], undefined, false));
    const end = zset.countBefore(boundary.place(ranges[at + 1], undefined, false));
    for (const walk = zset.walk(rank, end - rank); walk.next(); ) {
      const metres = area.metresTo(walk.score);
      if (metres === OUTSIDE || metres * direction >= cutoff) continue;
      hits.push({ item: walk.item, metres });
      if (takesAny && hits.length === count) return keepBest(hits, order);
      if (hits.length > count * 3) cutoff = keepBest(hits, order)[count - 1].metres * direction;
    }
  }
  return keepBest(hits, order);
}

function keepBest(hits: Hit[], { direction, count }: SearchOrder): Hit[] {
  if (direction !== 0) hits.sort((a, b) => (a.metres < b.metres ? -direction : a.metres > b.metres ? direction : 0));
  if (hits.length > count) hits.length = count;
  return hits;
}
