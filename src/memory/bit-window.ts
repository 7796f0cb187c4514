import { allocateBlock, copyBytes } from "./block.ts";
import type { Bytes } from "./bytes.ts";

export type Operator = "and" | "or" | "xor";

export const WINDOW_BYTES = 64 * 1024;
/** The loops take eight words a turn. In a window's own memory they may run past its length. */
const TURN_WORDS = 8;
const WORD_BYTES = 8;
/** A shorter stretch is copied sooner than viewed. */
const MIN_VIEWED_BYTES = 1024;

const ONES = new BigInt64Array(WINDOW_BYTES / WORD_BYTES).fill(-1n);

/** A stretch of a string as 64-bit words, which V8 combines without allocating. Only `storeCombined` changes a string. */
export class BitWindow {
  private length = 0;
  private readonly block = allocateBlock(WINDOW_BYTES);
  private readonly ownWords: BigInt64Array = new BigInt64Array(this.block.buffer);
  /** Its own words, or a view of the string. */
  private words = this.ownWords;

  /** Bytes past the end of `source` read as zero. */
  load(source: Bytes, from: number, length: number): this {
    this.length = length;
    this.words = viewWords(source, from, length) ?? this.ownWords;
    if (this.words !== this.ownWords) return this;
    const present = Math.max(Math.min(source.length - from, length), 0);
    copyBytes(this.block, 0, source.block, source.start + from, present);
    if (present < length) this.block.bytes.fill(0, present, length);
    return this;
  }

  combine(operator: Operator, other: BitWindow): this {
    return this.apply(operator, other.words, this.ownWords);
  }

  invert(): this {
    return this.apply("xor", ONES, this.ownWords);
  }

  /** Combines straight into `target` where it can, which spares a copy. */
  storeCombined(operator: Operator, other: BitWindow, target: Bytes, to: number): void {
    this.apply(operator, other.words, viewWords(target, to, this.length) ?? this.ownWords);
    if (this.words === this.ownWords) copyBytes(target.block, target.start + to, this.block, 0, this.length);
  }

  /** Lets go of a string in view. */
  release(): void {
    this.words = this.ownWords;
  }

  /** One loop for each operator, since a choice inside the loop would halve its speed. */
  private apply(operator: Operator, other: BigInt64Array, result: BigInt64Array): this {
    const wordCount = Math.ceil(this.length / WORD_BYTES) | 0;
    if (operator === "and") and(result, this.words, other, wordCount);
    else if (operator === "or") or(result, this.words, other, wordCount);
    else xor(result, this.words, other, wordCount);
    this.words = result;
    return this;
  }
}

/** Undefined unless the stretch is long, aligned, whole turns and all inside the string. */
function viewWords(string: Bytes, from: number, length: number): BigInt64Array | undefined {
  if (length < MIN_VIEWED_BYTES || length % (TURN_WORDS * WORD_BYTES) !== 0 || from + length > string.length)
    return undefined;
  const { bytes, buffer } = string.block;
  const offset = bytes.byteOffset + string.start + from;
  return offset % WORD_BYTES === 0 ? new BigInt64Array(buffer, offset, length / WORD_BYTES) : undefined;
}

function and(result: BigInt64Array, a: BigInt64Array, b: BigInt64Array, wordCount: number): void {
  for (let at = 0; at < wordCount; at += TURN_WORDS) {
    result[at] = a[at] & b[at];
    result[at + 1] = a[at + 1] & b[at + 1];
    result[at + 2] = a[at + 2] & b[at + 2];
    result[at + 3] = a[at + 3] & b[at + 3];
    result[at + 4] = a[at + 4] & b[at + 4];
    result[at + 5] = a[at + 5] & b[at + 5];
    result[at + 6] = a[at + 6] & b[at + 6];
    result[at + 7] = a[at + 7] & b[at + 7];
  }
}

function or(result: BigInt64Array, a: BigInt64Array, b: BigInt64Array, wordCount: number): void {
  for (let at = 0; at < wordCount; at += TURN_WORDS) {
    result[at] = a[at] | b[at];
    result[at + 1] = a[at + 1] | b[at + 1];
    result[at + 2] = a[at + 2] | b[at + 2];
    result[at + 3] = a[at + 3] | b[at + 3];
    result[at + 4] = a[at + 4] | b[at + 4];
    result[at + 5] = a[at + 5] | b[at + 5];
    result[at + 6] = a[at + 6] | b[at + 6];
    result[at + 7] = a[at + 7] | b[at + 7];
  }
}

function xor(result: BigInt64Array, a: BigInt64Array, b: BigInt64Array, wordCount: number): void {
  for (let at = 0; at < wordCount; at += TURN_WORDS) {
    result[at] = a[at] ^ b[at];
    result[at + 1] = a[at + 1] ^ b[at + 1];
    result[at + 2] = a[at + 2] ^ b[at + 2];
    result[at + 3] = a[at + 3] ^ b[at + 3];
    result[at + 4] = a[at + 4] ^ b[at + 4];
    result[at + 5] = a[at + 5] ^ b[at + 5];
    result[at + 6] = a[at + 6] ^ b[at + 6];
    result[at + 7] = a[at + 7] ^ b[at + 7];
  }
}
