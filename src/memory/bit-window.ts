import { allocateBlock, copyBytes } from "./block.ts";
import type { Bytes } from "./bytes.ts";

export type Operator = "and" | "or" | "xor";

/** A few windows fit in the nearest cache together. */
export const WINDOW_BYTES = 8192;
/** The loops take four words a turn, and may run past `length` by less than that. */
const TURN_WORDS = 4;
const WORD_BYTES = 8;

/** An aligned copy of a stretch of a string, which V8 works through 64 bits at a time without allocating. */
export class BitWindow {
  private length = 0;
  private readonly block = allocateBlock(WINDOW_BYTES);
  private readonly words = new BigInt64Array(this.block.bytes.buffer);

  /** Bytes past the end of `source` read as zero. */
  load(source: Bytes, from: number, length: number): this {
    const present = Math.max(Math.min(source.length - from, length), 0);
    copyBytes(this.block, 0, source.block, source.start + from, present);
    if (present < length) this.block.bytes.fill(0, present, length);
    this.length = length;
    return this;
  }

  store(target: Bytes, to: number): void {
    copyBytes(target.block, target.start + to, this.block, 0, this.length);
  }

  /** One loop for each operator, since a choice inside the loop would halve its speed. */
  combine(operator: Operator, other: BitWindow): this {
    const wordCount = Math.ceil(this.length / WORD_BYTES) | 0;
    if (operator === "and") and(this.words, other.words, wordCount);
    else if (operator === "or") or(this.words, other.words, wordCount);
    else xor(this.words, other.words, wordCount);
    return this;
  }

  invert(): this {
    xor(this.words, ONES, Math.ceil(this.length / WORD_BYTES) | 0);
    return this;
  }
}

const ONES = new BigInt64Array(WINDOW_BYTES / WORD_BYTES).fill(-1n);

function and(target: BigInt64Array, source: BigInt64Array, wordCount: number): void {
  for (let at = 0; at < wordCount; at += TURN_WORDS) {
    target[at] &= source[at];
    target[at + 1] &= source[at + 1];
    target[at + 2] &= source[at + 2];
    target[at + 3] &= source[at + 3];
  }
}

function or(target: BigInt64Array, source: BigInt64Array, wordCount: number): void {
  for (let at = 0; at < wordCount; at += TURN_WORDS) {
    target[at] |= source[at];
    target[at + 1] |= source[at + 1];
    target[at + 2] |= source[at + 2];
    target[at + 3] |= source[at + 3];
  }
}

function xor(target: BigInt64Array, source: BigInt64Array, wordCount: number): void {
  for (let at = 0; at < wordCount; at += TURN_WORDS) {
    target[at] ^= source[at];
    target[at + 1] ^= source[at + 1];
    target[at + 2] ^= source[at + 2];
    target[at + 3] ^= source[at + 3];
  }
}
