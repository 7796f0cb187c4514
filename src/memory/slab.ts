// The pool's map of its slabs: which run of each is a page, and which a hole.
import type { Block } from "./block.ts";

/** Holes are binned by size, an eighth of a doubling apart. */
const BIN_COUNT = 32 * 8;
/** How many holes are tried in the bin where some are too small. */
const TRIED_HOLES = 8;
const NOT_BINNED = -1;

/** A run of a slab. It is a hole while it has no block. */
export class Page {
  block: Block | undefined = undefined;
  twin: Block | undefined = undefined;
  isForSnapshot = false;
  /** Its neighbours in the slab. */
  previous: Page | undefined = undefined;
  next: Page | undefined = undefined;
  indexInBin = NOT_BINNED;

  /** A fresh page has never been used before, and is all zeros. */
  constructor(
    readonly slab: Slab,
    readonly start: number,
    public sizeBytes: number,
    public isFresh: boolean,
  ) {}

  bytes(length: number): Buffer {
    return Buffer.from(this.slab.buffer, this.start, length);
  }
}

export class Slab {
  /** Pages and holes end here. */
  cutBytes = 0;
  pageBytes = 0;
  /** Whether its holes may be used again. */
  isOpen = true;
  first: Page | undefined = undefined;
  private last: Page | undefined = undefined;

  constructor(
    readonly buffer: ArrayBuffer,
    readonly capacityBytes: number,
    private readonly isZeroed: boolean,
  ) {}

  get roomBytes(): number {
    return this.capacityBytes - this.cutBytes;
  }

  /** What emptying it gives back, for each byte that has to move. */
  get gain(): number {
    return (this.cutBytes - this.pageBytes) / (this.pageBytes + 1);
  }

  /** It must have one. Two holes are never neighbours. */
  firstPage(): Page {
    const first = this.first as Page;
    return first.block === undefined ? (first.next as Page) : first;
  }

  extend(sizeBytes: number): Page {
    const page = new Page(this, this.cutBytes, sizeBytes, this.isZeroed);
    this.cutBytes += sizeBytes;
    this.first ??= page;
    this.link(this.last, page, undefined);
    return page;
  }

  /** Cuts `page` down to size, and returns the rest. */
  split(page: Page, sizeBytes: number): Page {
    const rest = new Page(this, page.start + sizeBytes, page.sizeBytes - sizeBytes, false);
    page.sizeBytes = sizeBytes;
    this.link(page, rest, page.next);
    return rest;
  }

  /** Makes one of `page` and the next. */
  join(page: Page): void {
    const next = page.next as Page;
    page.sizeBytes += next.sizeBytes;
    this.link(page.previous, page, next.next);
  }

  private link(previous: Page | undefined, page: Page, next: Page | undefined): void {
    page.previous = previous;
    page.next = next;
    if (previous !== undefined) previous.next = page;
    if (next === undefined) this.last = page;
    else next.previous = page;
  }
}

function binOf(sizeBytes: number): number {
  const bits = 31 - Math.clz32(sizeBytes);
  return (bits << 3) | ((sizeBytes >>> (bits - 3)) & 7);
}

/** The holes of the open slabs, by size. */
export class Holes {
  private bins: (Page[] | undefined)[] | undefined = undefined;

  /** Makes a page of the hole that fits best, or nearly. */
  take(sizeBytes: number): Page | undefined {
    const hole = this.find(sizeBytes);
    if (hole === undefined) return undefined;
    this.unbin(hole);
    if (hole.sizeBytes > sizeBytes) this.bin(hole.slab.split(hole, sizeBytes));
    return hole;
  }

  /** Makes a hole of a page, and joins it with those beside it. */
  add(page: Page): void {
    const { slab, previous, next } = page;
    page.block = page.twin = undefined;
    page.isFresh = page.isForSnapshot = false;
    if (next !== undefined && next.block === undefined) {
      this.unbin(next);
      slab.join(page);
    }
    if (previous === undefined || previous.block !== undefined) return this.bin(page);
    this.unbin(previous);
    slab.join(previous);
    this.bin(previous);
  }

  withdraw(slab: Slab): void {
    slab.isOpen = false;
    for (let page = slab.first; page !== undefined; page = page.next) this.unbin(page);
  }

  private find(sizeBytes: number): Page | undefined {
    const { bins } = this;
    if (bins === undefined) return undefined;
    for (let index = binOf(sizeBytes); index < BIN_COUNT; index++) {
      const bin = bins[index];
      if (bin === undefined) continue;
      for (let at = bin.length - 1; at >= Math.max(bin.length - TRIED_HOLES, 0); at--) {
        if (bin[at].sizeBytes >= sizeBytes) return bin[at];
      }
    }
    return undefined;
  }

  private bin(hole: Page): void {
    if (!hole.slab.isOpen) return;
    this.bins ??= new Array(BIN_COUNT).fill(undefined);
    const index = binOf(hole.sizeBytes);
    this.bins[index] ??= [];
    hole.indexInBin = this.bins[index].push(hole) - 1;
  }

  private unbin(hole: Page): void {
    if (hole.indexInBin === NOT_BINNED) return;
    const bin = this.bins?.[binOf(hole.sizeBytes)] as Page[];
    const last = bin.pop() as Page;
    if (last !== hole) {
      bin[hole.indexInBin] = last;
      last.indexInBin = hole.indexInBin;
    }
    hole.indexInBin = NOT_BINNED;
  }
}
