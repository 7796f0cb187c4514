import { ByteBuilder } from "../memory/builder.ts";
import { Bytes } from "../memory/bytes.ts";
import type { Hasher } from "../memory/hasher.ts";
import { prefixedEquals, readPrefixed } from "../memory/prefixed.ts";
import { SCORE_BYTES, scoreAt, scoredSize, skipScored, writeScore, writeScored } from "./scored.ts";

export const ABSENT = -1;

/** More memory than this is not kept between uses. */
const KEPT_BYTES = 256 * 1024;
const MIN_INDEX_SLOTS = 32;

const leftMember = new Bytes();
const rightMember = new Bytes();

/**
 * Scored items (scored.ts), gathered in any order and then sorted once, which is several times faster than
 * keeping them in order. An item is known by its offset in `items`. A NaN score withdraws it.
 */
export class ScoredBatch {
  readonly items = new ByteBuilder();
  /** After `sort`, the first `count` of these are the items in order. */
  order = new Int32Array(0);
  count = 0;
  /** After `sort`, the size of those items. */
  sizeBytes = 0;
  private spare = new Int32Array(0);
  /** Open addressing, by pairs of a hash and an offset plus one. Only `addIndexed` fills it. */
  private index = new Int32Array(MIN_INDEX_SLOTS * 2);
  private indexMask = MIN_INDEX_SLOTS * 2 - 2;

  clear(): this {
    if (this.items.capacity > KEPT_BYTES) {
      this.items.release();
      this.order = this.spare = new Int32Array(0);
      this.index = new Int32Array(MIN_INDEX_SLOTS * 2);
      leftMember.release();
      rightMember.release();
    }
    if (this.items.length > 0) this.index.fill(0, 0, this.indexMask + 2);
    this.indexMask = MIN_INDEX_SLOTS * 2 - 2;
    this.items.length = this.count = 0;
    return this;
  }

  /** The member must be new. */
  add(member: Bytes, score: number): void {
    const { items } = this;
    const at = items.reserve(scoredSize(member));
    items.length = writeScored(items.block, at, member, score);
    this.count++;
  }

  /** Adds a new member so that `find` will see it. */
  addIndexed(member: Bytes, score: number, hasher: Hasher): void {
    if (this.count * 4 > this.indexMask) this.growIndex();
    const at = this.items.length;
    this.add(member, score);
    this.link(hasher.hash(member), at + 1);
  }

  find(member: Bytes, hasher: Hasher): number {
    const { index, indexMask } = this;
    const hash = hasher.hash(member);
    for (let slot = hash & indexMask; index[slot + 1] !== 0; slot = (slot + 2) & indexMask) {
      const at = index[slot + 1] - 1;
      if (index[slot] === hash && prefixedEquals(this.items.block, at + SCORE_BYTES, member)) return at;
    }
    return ABSENT;
  }

  scoreAt(item: number): number {
    return scoreAt(this.items.block, item);
  }

  rescore(item: number, score: number): void {
    writeScore(this.items.block, item, score);
  }

  sort(): this {
    const { block, length } = this.items;
    if (this.order.length < this.count) {
      this.order = new Int32Array(this.count);
      this.spare = new Int32Array(this.count);
    }
    let count = 0;
    this.sizeBytes = length;
    for (let at = 0; at < length; at = skipScored(block, at)) {
      if (Number.isNaN(scoreAt(block, at))) this.sizeBytes -= skipScored(block, at) - at;
      else this.order[count++] = at;
    }
    this.count = count;
    this.sortRange(0, count);
    return this;
  }

  /** A merge sort, in which a range that is already in order costs one comparison for each item. */
  private sortRange(from: number, to: number): void {
    if (to - from < 2) return;
    const middle = (from + to) >>> 1;
    if (middle - from > 1) this.sortRange(from, middle);
    if (to - middle > 1) this.sortRange(middle, to);
    const { order, spare } = this;
    if (this.precedes(order[middle - 1], order[middle])) return;
    for (let at = from; at < middle; at++) spare[at] = order[at];
    for (let at = from, left = from, right = middle; left < middle; at++) {
      order[at] = right === to || this.precedes(spare[left], order[right]) ? spare[left++] : order[right++];
    }
  }

  private precedes(left: number, right: number): boolean {
    const { block } = this.items;
    const leftScore = scoreAt(block, left);
    const rightScore = scoreAt(block, right);
    if (leftScore !== rightScore) return leftScore < rightScore;
    readPrefixed(block, left + SCORE_BYTES, leftMember);
    return leftMember.compare(readPrefixed(block, right + SCORE_BYTES, rightMember)) < 0;
  }

  private link(hash: number, reference: number): void {
    const { index, indexMask } = this;
    let slot = hash & indexMask;
    while (index[slot + 1] !== 0) slot = (slot + 2) & indexMask;
    index[slot] = hash;
    index[slot + 1] = reference;
  }

  private growIndex(): void {
    const old = this.index.slice(0, this.indexMask + 2);
    const length = old.length * 4;
    this.index = length > this.index.length ? new Int32Array(length) : this.index.fill(0, 0, old.length);
    this.indexMask = length - 2;
    for (let slot = 0; slot < old.length; slot += 2) if (old[slot + 1] !== 0) this.link(old[slot], old[slot + 1]);
  }
}
