import { NO_REF, type Ref } from "../memory/heap.ts";

const POOL_SIZE = 32;

/** Where a key was seen. It holds no memory, and may be out of date: its table must confirm it. */
export class Candidate {
  /** The lowest goes first. */
  rank = 0.5;
  dbIndex = 0;
  position = 0;
  ref: Ref = NO_REF;
}

/** The best keys to evict that recent samples have shown. */
export class EvictionPool {
  private size = 0;
  /** The first `size` are in use, with the best last. */
  private readonly candidates = Array.from({ length: POOL_SIZE }, () => new Candidate());

  wants(rank: number): boolean {
    return this.size < POOL_SIZE || rank < this.candidates[0].rank;
  }

  /** `wants` has agreed to the rank. Among equals, the one that was seen first goes first. */
  add(rank: number, dbIndex: number, position: number, ref: Ref): void {
    const { candidates } = this;
    let at = 0;
    while (at < this.size && (candidates[at].ref !== ref || candidates[at].position !== position)) at++;
    // It takes the place of its own earlier sighting, or a free place, or that of the worst.
    if (at === POOL_SIZE) at = 0;
    else if (at === this.size) this.size++;
    const candidate = candidates[at];
    for (; at > 0 && candidates[at - 1].rank <= rank; at--) candidates[at] = candidates[at - 1];
    for (; at < this.size - 1 && candidates[at + 1].rank > rank; at++) candidates[at] = candidates[at + 1];
    candidates[at] = candidate;
    candidate.rank = rank;
    candidate.dbIndex = dbIndex;
    candidate.position = position;
    candidate.ref = ref;
  }

  /** Valid until the next `add`. */
  takeBest(): Candidate | undefined {
    return this.size > 0 ? this.candidates[--this.size] : undefined;
  }

  clear(): void {
    this.size = 0;
  }
}
