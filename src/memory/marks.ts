import { trailingZeros } from "./bits.ts";
import { OFFSET_BITS, type Ref } from "./ref.ts";

const WORD_SHIFT = 5;
/** A page of bits covers one segment. */
const PAGE_WORDS = 1 << (OFFSET_BITS - WORD_SHIFT);

const wordOf = (ref: Ref): number => (ref >>> WORD_SHIFT) & (PAGE_WORDS - 1);

/**
 * A set of one heap's allocations, as a bit for each possible reference. It gives them back in the order of memory,
 * where reading them misses the cache far less than in the order of a table.
 */
export class Marks {
  count = 0;
  sizeBytes = 0;
  private readonly pages: (Int32Array | undefined)[] = [];
  private page = 0;
  private word = 0;

  add(ref: Ref): void {
    const index = ref >>> OFFSET_BITS;
    const words = (index < this.pages.length ? this.pages[index] : undefined) ?? this.addPage(index);
    const old = words[wordOf(ref)];
    words[wordOf(ref)] = old | (1 << ref);
    this.count += (~old >>> ref) & 1;
  }

  /** Tells whether it was there. */
  delete(ref: Ref): boolean {
    const index = ref >>> OFFSET_BITS;
    const words = index < this.pages.length ? this.pages[index] : undefined;
    if (words === undefined || (words[wordOf(ref)] & (1 << ref)) === 0) return false;
    words[wordOf(ref)] ^= 1 << ref;
    this.count--;
    return true;
  }

  /**
   * The mark that is next in a circular order, which stays until it is deleted. To keep the call short, it gives
   * undefined at the end of each segment. There must be a mark somewhere.
   */
  peek(): Ref | undefined {
    const words = this.pages[this.page];
    for (let { word } = this; words !== undefined && word < PAGE_WORDS; word++) {
      const bits = words[word];
      if (bits === 0) continue;
      this.word = word;
      return ((this.page << OFFSET_BITS) | (word << WORD_SHIFT) | trailingZeros(bits)) as Ref;
    }
    this.page = (this.page + 1) % this.pages.length;
    this.word = 0;
    return undefined;
  }

  private addPage(index: number): Int32Array {
    const words = new Int32Array(PAGE_WORDS);
    while (this.pages.length < index) this.pages.push(undefined);
    this.pages[index] = words;
    this.sizeBytes += words.byteLength;
    return words;
  }
}
