/*
 * A byte string with a score. Such items are ordered by score, and then by their bytes.
 *
 *   | score: 8 bytes | prefixed member |
 */
import { type Block, compareBytes } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import { prefixedLength, prefixedSize, readPrefixed, skipPrefixed, writePrefixed } from "../memory/prefixed.ts";

export const SCORE_BYTES = 8;

export function scoredSize(member: Bytes): number {
  return SCORE_BYTES + prefixedSize(member.length);
}

export function scoreAt(block: Block, at: number): number {
  return block.view.getFloat64(at, true);
}

export function writeScore(block: Block, at: number, score: number): void {
  block.view.setFloat64(at, score, true);
}

/** Returns the offset after the item. */
export function writeScored(block: Block, at: number, member: Bytes, score: number): number {
  writeScore(block, at, score);
  return writePrefixed(block, at + SCORE_BYTES, member);
}

/** Returns the offset after the item. */
export function skipScored(block: Block, at: number): number {
  return skipPrefixed(block, at + SCORE_BYTES);
}

/** Points `into` at the member of the item at `at`. */
export function memberAt(block: Block, at: number, into: Bytes): Bytes {
  return readPrefixed(block, at + SCORE_BYTES, into);
}

/** Orders the member of the item at `at` against a byte string. */
function compareMember(block: Block, at: number, other: Block, start: number, length: number): number {
  const ownLength = prefixedLength(block, at + SCORE_BYTES);
  return compareBytes(block, at + SCORE_BYTES + prefixedSize(ownLength) - ownLength, ownLength, other, start, length);
}

/** Whether one item of a block comes before another. */
export function precedes(block: Block, left: number, right: number): boolean {
  const leftScore = scoreAt(block, left);
  const rightScore = scoreAt(block, right);
  if (leftScore !== rightScore) return leftScore < rightScore;
  const length = prefixedLength(block, right + SCORE_BYTES);
  return compareMember(block, left, block, skipScored(block, right) - length, length) < 0;
}

/** Gives items in order: `while (source.next()) use(source.member, source.score)`. */
export interface ScoredSource {
  readonly member: Bytes;
  readonly score: number;
  next(): boolean;
}

/** The ranks from `from` up to but not including `to`. It is empty unless `to` is the greater. */
export interface RankRun {
  from: number;
  to: number;
}

/** A place in the order, between two items. */
export class Boundary {
  /** NaN ties with every score, so that members alone decide. */
  score = Number.NaN;
  /** Undefined ties with every member. */
  member: Bytes | undefined = undefined;
  isAfterTies = false;

  place(score: number, member: Bytes | undefined, isAfterTies: boolean): this {
    this.score = score;
    this.member = member;
    this.isAfterTies = isAfterTies;
    return this;
  }

  /** Whether it is before anything that could be stored. */
  get isFirst(): boolean {
    return this.score === -Infinity && this.member === undefined && !this.isAfterTies;
  }

  get isLast(): boolean {
    return this.score === Infinity && this.member === undefined && this.isAfterTies;
  }

  /** Whether the item at `at` comes before this place. */
  isAfter(block: Block, at: number): boolean {
    const score = scoreAt(block, at);
    if (score < this.score) return true;
    if (score > this.score) return false;
    return this.isAfterTie(block, at);
  }

  private isAfterTie(block: Block, at: number): boolean {
    const { member } = this;
    const order = member === undefined ? 0 : compareMember(block, at, member.block, member.start, member.length);
    return order === 0 ? this.isAfterTies : order < 0;
  }
}
