import { allocateBuffer } from "../memory/block.ts";
import type { StringPool } from "./string-pool.ts";

const KEPT_ITEMS = 4096;
const INSERTION_ITEMS = 8;

/** Items by number, and beside each its score, so that a merge reads memory in order. */
class Column {
  readonly scores: Float64Array;
  readonly items: Int32Array;

  constructor(capacity: number) {
    this.scores = new Float64Array(allocateBuffer(capacity * Float64Array.BYTES_PER_ELEMENT));
    this.items = new Int32Array(allocateBuffer(capacity * Int32Array.BYTES_PER_ELEMENT));
  }
}

/** A stable merge sort of numbered items: by score, and then by their strings in a pool. */
export class Ranking {
  private count = 0;
  private direction = 1;
  private sorted = new Column(0);
  private spare = this.sorted;

  constructor(private readonly ties: StringPool) {}

  /** Starts on `count` items, which `add` then gives in order. */
  begin(count: number, isDescending: boolean): void {
    this.count = 0;
    this.direction = isDescending ? -1 : 1;
    if (count <= this.sorted.items.length) return;
    const capacity = Math.max(count, KEPT_ITEMS);
    [this.sorted, this.spare] = [new Column(capacity), new Column(capacity)];
  }

  /** Short stretches are sorted as they fill. */
  add(givenScore: number): void {
    const { scores, items } = this.sorted;
    const score = givenScore * this.direction;
    const item = this.count++;
    let at = item;
    for (; at % INSERTION_ITEMS > 0 && this.precedes(score, item, scores[at - 1], items[at - 1]); at--) {
      scores[at] = scores[at - 1];
      items[at] = items[at - 1];
    }
    scores[at] = score;
    items[at] = item;
  }

  /** Puts the first `wanted` ranks in order. */
  sort(wanted: number): void {
    const { count } = this;
    for (let width = INSERTION_ITEMS; width < count; width *= 2) {
      for (let start = 0; start < count; start += 2 * width) {
        const middle = Math.min(start + width, count);
        const end = Math.min(middle + width, count);
        this.merge(start, middle, end, Math.min(end, start + wanted));
      }
      [this.sorted, this.spare] = [this.spare, this.sorted];
    }
  }

  itemAt(rank: number): number {
    return this.sorted.items[rank];
  }

  /** Lets go of its memory, unless that is little. */
  clear(): void {
    if (this.sorted.items.length > KEPT_ITEMS) this.sorted = this.spare = new Column(0);
  }

  private precedes(score: number, item: number, otherScore: number, other: number): boolean {
    return score < otherScore || (score === otherScore && this.winsTie(item, other));
  }

  private winsTie(item: number, other: number): boolean {
    return this.direction > 0 ? this.ties.compare(item, other) < 0 : this.ties.compare(other, item) < 0;
  }

  /** It stops at `stop`: what lies beyond the wanted ranks of a stretch is never read again. */
  private merge(start: number, middle: number, end: number, stop: number): void {
    const { scores, items } = this.sorted;
    const { scores: mergedScores, items: mergedItems } = this.spare;
    let at = start;
    let left = start;
    let right = middle;
    for (; at < stop && left < middle && right < end; at++) {
      // As a number, since a branch here would be guessed wrong half of the time.
      let takesRight = +(scores[right] < scores[left]);
      if (scores[right] === scores[left]) takesRight = +this.winsTie(items[right], items[left]);
      const from = left + ((right - left) & (0 - takesRight));
      mergedScores[at] = scores[from];
      mergedItems[at] = items[from];
      left += 1 - takesRight;
      right += takesRight;
    }
    for (let from = left < middle ? left : right; at < stop; at++, from++) {
      mergedScores[at] = scores[from];
      mergedItems[at] = items[from];
    }
  }
}
