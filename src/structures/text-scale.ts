import { sharedLength } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import type { StringPool } from "./string-pool.ts";

/** As many digits of base 257 as a double holds exactly. */
const SCORED_BYTES = 6;

/**
 * Scores the strings of a pool, never against the order of their bytes, though strings may tie. It reads the bytes
 * after those that all begin with, as digits of the smallest base that holds them, so that the scores spread evenly.
 */
export class TextScale {
  private readonly sharedBytes: number;
  /** One below the lowest byte. It stands for the end of a string. */
  private readonly zero: number;
  private readonly base: number;

  constructor(texts: StringPool) {
    const text = new Bytes();
    let lowest = 0xff;
    let highest = 0;
    this.sharedBytes = countSharedBytes(texts);
    for (let index = 0; index < texts.count; index++) {
      const end = Math.min(texts.at(index, text).length, this.sharedBytes + SCORED_BYTES);
      for (let at = this.sharedBytes; at < end; at++) {
        const byte = text.at(at);
        if (byte < lowest) lowest = byte;
        if (byte > highest) highest = byte;
      }
    }
    this.zero = lowest - 1;
    this.base = Math.max(highest - this.zero, 0) + 1;
  }

  scoreOf(text: Bytes): number {
    const { sharedBytes, zero, base } = this;
    let score = 0;
    for (let at = sharedBytes; at < sharedBytes + SCORED_BYTES; at++) {
      score = score * base + (at < text.length ? text.at(at) - zero : 0);
    }
    return score;
  }
}

/** How many bytes all the strings but the empty ones begin with. */
function countSharedBytes(texts: StringPool): number {
  const first = new Bytes();
  const text = new Bytes();
  let shared = 0;
  for (let index = 0; index < texts.count; index++) {
    if (first.length === 0) shared = texts.at(index, first).length;
    else if (texts.at(index, text).length > 0) {
      shared = sharedLength(first.block, first.start, text.block, text.start, Math.min(shared, text.length));
      if (shared === 0) break;
    }
  }
  return shared;
}
