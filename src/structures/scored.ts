/*
 * A byte string with a score. Such items are ordered by score, and then by their bytes.
 *
 *   | score: 8 bytes | prefixed member |
 */
import type { Block } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { prefixedSize, readPrefixed, skipPrefixed, writePrefixed } from "../memory/prefixed.ts";

export const SCORE_BYTES = 8;

const itemMember = new Bytes();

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

/** Gives items in order: `while (source.next()) use(source.member, source.score)`. */
export interface ScoredSource {
  readonly member: Bytes;
  readonly score: number;
  next(): boolean;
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

  /** Whether the item at `at` comes before this place. */
  isAfter(block: Block, at: number): boolean {
    const score = scoreAt(block, at);
    if (score < this.score) return true;
    if (score > this.score) return false;
    const order =
      this.member === undefined ? 0 : readPrefixed(block, at + SCORE_BYTES, itemMember).compare(this.member);
    return order === 0 ? this.isAfterTies : order < 0;
  }
}
