/*
 * Scored items (scored.ts) that are gathered in any order and sorted once, which is several times
 * faster than keeping them in order. Each keeps its member's cached hash, for the table it may go into.
 *
 *   | hash: 4 | hasher's id: 4 | scored item |
 *                              ^ an item is known by this offset
 */
import { allocateBuffer } from "../memory/block.ts";
import { ByteBuilder } from "../memory/builder.ts";
import { Bytes } from "../memory/bytes.ts";
import type { Hasher } from "../memory/hasher.ts";
import { prefixedEquals } from "../memory/prefixed.ts";
import {
  memberAt,
  SCORE_BYTES,
  type ScoredSource,
  scoreAt,
  scoredSize,
  skipScored,
  writeScore,
  writeScored,
} from "./scored.ts";
import { sortScored } from "./scored-sort.ts";

export const ABSENT = 0;

const HASH = -8;
const HASHER_ID = -4;
const HEADER_BYTES = 8;
/** More memory than this is not kept between uses. */
const KEPT_BYTES = 256 * 1024;
const MIN_INDEX_SLOTS = 64;

const allocateItems = (count: number): Int32Array<ArrayBuffer> =>
  new Int32Array(allocateBuffer(count * Int32Array.BYTES_PER_ELEMENT));

/** After `sort`, it gives its items in order. */
export class ScoredBatch implements ScoredSource {
  readonly member = new Bytes();
  score = Number.NaN;
  count = 0;
  /** The size of the scored items, without their headers. */
  sizeBytes = 0;
  private readonly items = new ByteBuilder();
  private order = new Int32Array(0);
  private position = 0;
  /** Items by hash, with open addressing, in the first `indexSlots`. Only `addIndexed` fills it. */
  private index = new Int32Array(0);
  private indexSlots = 0;

  clear(): this {
    if (this.items.capacity > KEPT_BYTES) {
      this.items.release();
      this.member.release();
      this.order = this.index = new Int32Array(0);
    }
    this.items.length = this.count = this.sizeBytes = this.indexSlots = 0;
    return this;
  }

  /** The member must be new. */
  add(member: Bytes, score: number): number {
    const { items } = this;
    const item = items.reserve(HEADER_BYTES + scoredSize(member)) + HEADER_BYTES;
    items.block.view.setInt32(item + HASH, member.hash, true);
    items.block.view.setInt32(item + HASHER_ID, member.hasherId, true);
    items.length = writeScored(items.block, item, member, score);
    this.sizeBytes += items.length - item;
    this.count++;
    return item;
  }

  /** Adds a new member so that `find` will see it. */
  addIndexed(member: Bytes, score: number, hasher: Hasher): void {
    if (this.count * 2 >= this.indexSlots) this.growIndex();
    hasher.hash(member);
    this.link(this.add(member, score));
  }

  find(member: Bytes, hasher: Hasher): number {
    if (this.indexSlots === 0) return ABSENT;
    const { block } = this.items;
    const hash = hasher.hash(member);
    for (let slot = hash; ; slot++) {
      const item = this.index[slot & (this.indexSlots - 1)];
      if (item === ABSENT) return item;
      if (this.hashAt(item) === hash && prefixedEquals(block, item + SCORE_BYTES, member)) return item;
    }
  }

  scoreAt(item: number): number {
    return scoreAt(this.items.block, item);
  }

  rescore(item: number, score: number): void {
    writeScore(this.items.block, item, score);
  }

  /** Leaves the item out of the sorted result. Nothing more may be added. */
  withdraw(item: number): void {
    if (Number.isNaN(this.scoreAt(item))) return;
    this.rescore(item, Number.NaN);
    this.sizeBytes -= skipScored(this.items.block, item) - item;
    this.count--;
  }

  sort(): this {
    const { block, length } = this.items;
    if (this.order.length < this.count * 3) this.order = allocateItems(this.count * 3);
    for (let item = HEADER_BYTES, at = 0; item < length; item = this.after(item)) {
      if (!Number.isNaN(scoreAt(block, item))) this.order[at++] = item;
    }
    sortScored(block, this.order, this.count);
    this.position = 0;
    return this;
  }

  next(): boolean {
    if (this.position === this.count) return false;
    const { block } = this.items;
    const item = this.order[this.position++];
    const member = memberAt(block, item, this.member);
    member.hash = this.hashAt(item);
    member.hasherId = block.view.getInt32(item + HASHER_ID, true);
    this.score = scoreAt(block, item);
    return true;
  }

  private after(item: number): number {
    return skipScored(this.items.block, item) + HEADER_BYTES;
  }

  private hashAt(item: number): number {
    return this.items.block.view.getInt32(item + HASH, true);
  }

  private link(item: number): void {
    const { index } = this;
    const mask = this.indexSlots - 1;
    let slot = this.hashAt(item) & mask;
    while (index[slot] !== ABSENT) slot = (slot + 1) & mask;
    index[slot] = item;
  }

  private growIndex(): void {
    const slots = Math.max(this.indexSlots * 4, MIN_INDEX_SLOTS);
    this.index = slots > this.index.length ? allocateItems(slots) : this.index.fill(ABSENT, 0, slots);
    this.indexSlots = slots;
    for (let item = HEADER_BYTES; item < this.items.length; item = this.after(item)) this.link(item);
  }
}
