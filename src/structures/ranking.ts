/*
 * Puts numbered items in order: by score, then by a string, and then as they were given.
 *
 *   | number: 4 | scored item (scored.ts) |
 */
import { allocateBuffer } from "../memory/block.ts";
import { ByteBuilder } from "../memory/builder.ts";
import type { Bytes } from "../memory/bytes.ts";
import { scoredSize, skipScored, writeScored } from "./scored.ts";
import { sortScored } from "./scored-sort.ts";

const NUMBER_BYTES = 4;
const KEPT_BYTES = 256 * 1024;
/** The sort works in this many places for each item. */
const PLACES_PER_ITEM = 3;
/** Up to this many wanted ranks, items that cannot reach them are dropped as they come. */
const MAX_LEADERS = 64;

export class Ranking {
  private givenCount = 0;
  private count = 0;
  private wanted = 0;
  private isDescending = false;
  private readonly items = new ByteBuilder();
  private order = new Int32Array(0);
  /** The best `wanted` scores so far, best first, negated if descending. */
  private readonly leaders = new Float64Array(MAX_LEADERS);

  /** Only the first `wanted` ranks will be read, or with Infinity all. */
  begin(wanted: number, isDescending: boolean): void {
    this.wanted = wanted;
    this.isDescending = isDescending;
  }

  add(score: number, tie: Bytes): void {
    const number = this.givenCount++;
    if (this.wanted <= MAX_LEADERS && !this.mayLead(this.isDescending ? -score : score)) return;
    const { items } = this;
    const at = items.reserve(NUMBER_BYTES + scoredSize(tie));
    items.block.view.setInt32(at, number, true);
    items.length = writeScored(items.block, at + NUMBER_BYTES, tie, score);
    this.count++;
  }

  sort(): void {
    const { count } = this;
    const { block } = this.items;
    if (this.order.length < count * PLACES_PER_ITEM) {
      this.order = new Int32Array(allocateBuffer(count * PLACES_PER_ITEM * Int32Array.BYTES_PER_ELEMENT));
    }
    for (let index = 0, at = NUMBER_BYTES; index < count; index++, at = skipScored(block, at) + NUMBER_BYTES) {
      this.order[this.placeOf(index)] = at;
    }
    sortScored(block, this.order, count);
  }

  itemAt(rank: number): number {
    return this.items.block.view.getInt32(this.order[this.placeOf(rank)] - NUMBER_BYTES, true);
  }

  /** Empties it, and keeps its memory only if that is little. */
  clear(): void {
    this.givenCount = this.count = this.items.length = 0;
    if (this.items.capacity <= KEPT_BYTES) return;
    this.items.release();
    this.order = new Int32Array(0);
  }

  private mayLead(score: number): boolean {
    const { leaders, wanted, count } = this;
    if (wanted === 0 || (count >= wanted && score > leaders[wanted - 1])) return false;
    let at = Math.min(count, wanted - 1);
    for (; at > 0 && leaders[at - 1] > score; at--) leaders[at] = leaders[at - 1];
    leaders[at] = score;
    return true;
  }

  /** A descending order is written and read from the end, so that equal items keep their order. */
  private placeOf(index: number): number {
    return this.isDescending ? this.count - 1 - index : index;
  }
}
