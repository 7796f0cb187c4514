import { EMPTY_BLOCK } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";

const MULTIPLIER = 0x5bd1e995;
const WORD_BYTES = 4;
const MAX_MIXED_WORDS = 64;
const NO_TAIL = -1;

function mix(word: number): number {
  const product = Math.imul(word, MULTIPLIER);
  return Math.imul(product ^ (product >>> 24), MULTIPLIER);
}

/** MurmurHash2 of one item under many seeds. How a word is mixed does not depend on the seed, so that is done once. */
class RowHasher {
  private readonly mixed = new Int32Array(MAX_MIXED_WORDS);
  private mixedCount = 0;
  private length = 0;
  private tail = NO_TAIL;
  /** The words of a long item that `mixed` has no room for. */
  private restBlock = EMPTY_BLOCK;
  private restStart = 0;
  private restEnd = 0;

  of(item: Bytes): this {
    const { block, start, length, end } = item;
    const { view, bytes } = block;
    const { mixed } = this;
    const count = Math.min(length >> 2, MAX_MIXED_WORDS);
    for (let index = 0; index < count; index++) mixed[index] = mix(view.getInt32(start + index * WORD_BYTES, true));
    const wordsEnd = end - (length & 3);
    let tail = 0;
    for (let at = end - 1; at >= wordsEnd; at--) tail = (tail << 8) | bytes[at];
    this.mixedCount = count;
    this.length = length;
    this.tail = wordsEnd < end ? tail : NO_TAIL;
    this.restStart = start + count * WORD_BYTES;
    this.restEnd = wordsEnd;
    this.restBlock = this.restStart < wordsEnd ? block : EMPTY_BLOCK;
    return this;
  }

  /** The result is signed. */
  hash(seed: number): number {
    const { mixed, mixedCount, tail } = this;
    let hash = seed ^ this.length;
    for (let index = 0; index < mixedCount; index++) hash = Math.imul(hash, MULTIPLIER) ^ mixed[index];
    if (mixedCount === MAX_MIXED_WORDS) hash = this.addRest(hash);
    if (tail !== NO_TAIL) hash = Math.imul(hash ^ tail, MULTIPLIER);
    hash = Math.imul(hash ^ (hash >>> 13), MULTIPLIER);
    return hash ^ (hash >>> 15);
  }

  /** The number of the item's cell in a row, counting through all rows. */
  cellIn(row: number, width: number): number {
    // V8 divides as integers only if the remainder itself is cut to one.
    return (Math.imul(row, width) + (((this.hash(row) >>> 0) % (width >>> 0)) | 0)) | 0;
  }

  private addRest(begun: number): number {
    const { view } = this.restBlock;
    let hash = begun;
    for (let at = this.restStart; at < this.restEnd; at += WORD_BYTES) {
      hash = Math.imul(hash, MULTIPLIER) ^ mix(view.getInt32(at, true));
    }
    return hash;
  }
}

export const rowHasher = new RowHasher();
