import { trailingZeros } from "../../memory/bits.ts";
import { REGISTER_COUNT } from "./format.ts";

/** Indexes of registers: a bit for each, and above those a bit for each word that has any. */
export class RegisterSet {
  private readonly words = new Int32Array(REGISTER_COUNT / 32);
  private readonly summary = new Int32Array(REGISTER_COUNT / 32 / 32);

  clear(): void {
    this.words.fill(0);
    this.summary.fill(0);
  }

  add(index: number): void {
    this.words[index >>> 5] |= 1 << index;
    this.summary[index >>> 10] |= 1 << (index >>> 5);
  }

  /** The lowest member from `from` on, or REGISTER_COUNT. */
  next(from: number): number {
    const { words, summary } = this;
    if (from === REGISTER_COUNT) return from;
    const rest = words[from >>> 5] >> from;
    if (rest !== 0) return from + trailingZeros(rest);
    for (let word = (from >>> 5) + 1; word < words.length; word = (word | 31) + 1) {
      const used = summary[word >>> 5] >> word;
      if (used === 0) continue;
      const found = word + trailingZeros(used);
      return found * 32 + trailingZeros(words[found]);
    }
    return REGISTER_COUNT;
  }
}
