// Iterators over documents that are known without reading postings.

import type { NumericRange } from "../query/tree.ts";
import type { ReportMap } from "../values.ts";
import { DocIterator, END } from "./iterator.ts";

export class Nothing extends DocIterator {
  constructor() {
    super("EMPTY", 0);
  }

  seek(): number {
    this.doc = END;
    return END;
  }
}

export class Everything extends DocIterator {
  constructor(
    private readonly lastDoc: number,
    weight: number,
  ) {
    super("WILDCARD", lastDoc);
    this.weight = weight;
    this.isVirtual = true;
  }

  seek(target: number): number {
    this.doc = target <= this.lastDoc ? target : END;
    return this.doc;
  }
}

export class DocList extends DocIterator {
  /** The place of the current document in `docs`. */
  protected at = 0;

  /** `docs` rise, and may repeat. */
  constructor(
    type: string,
    private readonly docs: Int32Array,
  ) {
    super(type, docs.length);
  }

  seek(target: number): number {
    const { docs } = this;
    let { at } = this;
    for (let stride = 1; at < docs.length && docs[at] < target; ) {
      const isShort = at + stride < docs.length && docs[at + stride] < target;
      at += isShort ? stride : 1;
      stride = isShort ? stride * 2 : 1;
    }
    this.at = at;
    this.doc = at < docs.length ? docs[at] : END;
    return this.doc;
  }
}

class DocBits extends DocIterator {
  constructor(
    type: string,
    private readonly words: Int32Array,
    count: number,
  ) {
    super(type, count);
  }

  seek(target: number): number {
    const { words } = this;
    let at = target >>> 5;
    let word = at < words.length ? words[at] & (-1 << target) : 0;
    while (word === 0 && ++at < words.length) word = words[at];
    this.doc = word === 0 ? END : (at << 5) + 31 - Math.clz32(word & -word);
    return this.doc;
  }
}

/** Above one document in this many, a bit for each is quicker than sorting. */
const BITS_ABOVE_ONE_IN = 1024;

/** Takes documents in any order. */
export class DocCollector {
  private count = 0;
  private readonly few: number[] = [];
  private words: Int32Array | undefined = undefined;

  constructor(
    private readonly lastDoc: number,
    expectedCount = 0,
  ) {
    if (expectedCount * BITS_ABOVE_ONE_IN > lastDoc) this.useBits();
  }

  add(doc: number): void {
    this.count++;
    if (this.words !== undefined) this.words[doc >>> 5] |= 1 << doc;
    else if (this.few.push(doc) * BITS_ABOVE_ONE_IN > this.lastDoc) this.useBits();
  }

  /** Undefined if there are none. */
  finish(type: string): DocIterator | undefined {
    if (this.count === 0) return undefined;
    return this.words ? new DocBits(type, this.words, this.count) : new DocList(type, Int32Array.from(this.few).sort());
  }

  private useBits(): void {
    this.words = new Int32Array((this.lastDoc >>> 5) + 1);
    for (const doc of this.few) this.words[doc >>> 5] |= 1 << doc;
  }
}

/** Reads a column of numbers. */
export class RangeScan extends DocIterator {
  constructor(
    private readonly values: Float64Array,
    private readonly lastDoc: number,
    private readonly range: NumericRange,
    count: number,
  ) {
    super("NUMERIC", count);
  }

  seek(target: number): number {
    const { values, lastDoc } = this;
    const { min, max, includesMin, includesMax } = this.range;
    let doc = target;
    for (; doc <= lastDoc; doc++) {
      const value = values[doc];
      if (value >= min && value <= max && (includesMin || value !== min) && (includesMax || value !== max)) break;
    }
    this.doc = doc <= lastDoc ? doc : END;
    return this.doc;
  }
}

/** The documents that lack a field. */
export class Missing extends DocIterator {
  constructor(
    private readonly fieldName: string,
    private readonly isMissing: Uint8Array,
    lastDoc: number,
  ) {
    super("MISSING", countOnes(isMissing, lastDoc));
    this.isVirtual = true;
    this.weight = 0;
  }

  override describe(): ReportMap {
    return { Field: this.fieldName };
  }

  seek(target: number): number {
    const doc = this.isMissing.indexOf(1, target);
    this.doc = doc < 0 ? END : doc;
    return this.doc;
  }
}

function countOnes(flags: Uint8Array, lastDoc: number): number {
  let count = 0;
  for (let doc = 1; doc <= lastDoc; doc++) count += flags[doc];
  return count;
}
