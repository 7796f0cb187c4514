/*
 * All the memory that one engine's data takes: pages of any size, cut from a few large slabs.
 *
 *   slab:  | page | hole | page | page | hole | page | never touched, and so not resident |
 *
 * A page's holder has a `Block`, which is a handle: between commands the pool may move the bytes and point the block
 * at their new place. So a slab with many holes can always be emptied, and given back to the system.
 *
 * A snapshot shares a page through a second block, its twin. Before the holder changes the page, it has the pool
 * `separate` them, which gives the twin a copy.
 */
import { allocateBuffer, Block, copyBytes, EMPTY_BLOCK, OutOfMemoryError } from "./block.ts";
import { Holes, type Page, Slab } from "./slab.ts";

/**
 * glibc gives a freed buffer back to the system only if it had a mapping of its own. The size from which it gets one
 * creeps up as a process frees buffers, but never past 32 MiB.
 */
export const SLAB_BYTES = 33 * 1024 * 1024;
/**
 * A slab that is being emptied is there twice, and a dropped one stays until a collection. So under a memory limit only
 * the start of each is used, up to this share of the limit. The rest is never touched, and takes no memory.
 */
const USED_SHARE_OF_LIMIT = 1 / 64;
const MIN_USED_BYTES = 3 * 1024 * 1024;
/** Until the pool is this large its slabs double, so that an engine with little data stays cheap. */
const SMALL_POOL_BYTES = 4 * 1024 * 1024;
const FIRST_SLAB_BYTES = 4096;
/** Pages start on cache lines, as far as their slab does. */
const ALIGNMENT_BYTES = 64;
/** Keeps every offset a small integer. */
const MAX_PAGE_BYTES = 2 ** 31 - ALIGNMENT_BYTES;
const STEP_BYTES = 256 * 1024;
/** About what a page's objects take on V8's heap. */
const PAGE_OBJECT_BYTES = 384;

export class Pool {
  /** All that has been touched: pages and holes. */
  residentBytes = 0;
  pageBytes = 0;
  objectBytes = 0;
  /** What only a snapshot still needs. */
  snapshotBytes = 0;
  /** The part of `snapshotBytes` that is not in pages. */
  outsideBytes = 0;
  /** Counts up what `separate` has copied. */
  copiedBytes = 0;
  /** The objects of pages that have gone, for its owner to count and reset. */
  droppedObjectBytes = 0;
  /** Given back, but readable until `reclaim`. */
  readonly retired: Block[] = [];
  private slabCapacityBytes = SLAB_BYTES;
  private readonly slabs = new Set<Slab>();
  private readonly holes = new Holes();
  /** The slab whose untouched part is being cut. */
  private growing: Slab | undefined = undefined;
  private draining: Slab | undefined = undefined;
  /** Slabs that have been dropped stay resident until they are collected, so they are the first to be used again. */
  private readonly dropped: WeakRef<ArrayBuffer>[] = [];

  /** `onDropped` hears of each slab that is no longer in use. */
  constructor(private readonly onDropped: (buffer: ArrayBuffer, residentBytes: number) => void = () => {}) {}

  get holeBytes(): number {
    return this.residentBytes - this.pageBytes;
  }

  setLimit(limitBytes: number): void {
    const wantedBytes = Math.max(Math.floor(limitBytes * USED_SHARE_OF_LIMIT), MIN_USED_BYTES);
    this.slabCapacityBytes = Math.min(wantedBytes, SLAB_BYTES);
    this.dropped.length = 0;
  }

  /** The contents are unspecified. */
  take(sizeBytes: number): Block {
    const page = this.cut(sizeBytes);
    page.block = new Block(page.bytes(sizeBytes));
    page.block.page = page;
    return page.block;
  }

  /** It leaves new memory untouched, so a sparse bitmap takes only what it uses. */
  takeZeroed(sizeBytes: number): Block {
    const block = this.take(sizeBytes);
    if (!(block.page as Page).isFresh) block.bytes.fill(0);
    return block;
  }

  takeCopy(source: Block, usedBytes = source.bytes.length): Block {
    const block = this.take(source.bytes.length);
    copyBytes(block, 0, source, 0, usedBytes);
    return block;
  }

  /** For a page that only a snapshot will read. */
  takeForSnapshot(sizeBytes: number): Block {
    const block = this.take(sizeBytes);
    this.leaveToSnapshot(block.page as Page);
    this.copiedBytes += sizeBytes;
    return block;
  }

  /** Counts memory outside the pool that only a snapshot needs, or with a negative size no longer needs. */
  keepOutside(sizeBytes: number): void {
    this.snapshotBytes += sizeBytes;
    this.outsideBytes += sizeBytes;
  }

  /** The block stays readable until the next `reclaim`. */
  give(block: Block): void {
    this.retired.push(block);
  }

  /** Makes holes of the pages that have been given back. */
  reclaim(): void {
    for (const block of this.retired) {
      const { page } = block;
      if (page === undefined) continue;
      // A forgotten view of the block must not keep its slab alive.
      block.page = undefined;
      block.point(EMPTY_BLOCK);
      block.holder = undefined;
      if (page.twin === undefined) this.vacate(page);
      else this.unshare(page, block);
    }
    this.retired.length = 0;
  }

  /** A twin of `block`, which is given back like any other. */
  share(block: Block): Block {
    const page = block.page as Page;
    this.separate(block);
    page.twin = new Block(block.bytes);
    page.twin.page = page;
    return page.twin;
  }

  /** Lets the holder of `block` change it. */
  separate(block: Block): void {
    const { page } = block;
    if (page?.twin === undefined) return;
    const copy = this.cut(page.twin.bytes.length);
    this.place(page.twin, copy);
    page.twin = undefined;
    this.leaveToSnapshot(copy);
    this.copiedBytes += copy.sizeBytes;
  }

  /** Drops the slabs that hold nothing. */
  trim(): void {
    for (const slab of this.slabs) if (slab.pageBytes === 0) this.drop(slab);
  }

  wantsCompaction(toleratedBytes: number): boolean {
    return this.draining !== undefined || this.holeBytes > toleratedBytes;
  }

  /** Moves a few pages out of the sparsest slab, if holes take more than `toleratedBytes`. Tells whether it did. */
  compactStep(toleratedBytes: number): boolean {
    this.reclaim();
    if (!this.wantsCompaction(toleratedBytes)) return false;
    const slab = this.draining ?? this.beginDraining();
    for (let movedBytes = 0; movedBytes < STEP_BYTES && slab.pageBytes > 0; ) {
      const page = slab.firstPage();
      movedBytes += page.sizeBytes;
      this.move(page);
    }
    if (slab.pageBytes === 0) this.drop(slab);
    return true;
  }

  /** Drops every slab. No block may be read afterwards. */
  close(): void {
    for (const slab of this.slabs) this.drop(slab);
  }

  private cut(sizeBytes: number): Page {
    if (sizeBytes > MAX_PAGE_BYTES) throw new OutOfMemoryError(`cannot allocate ${sizeBytes} bytes`);
    const alignedBytes = (Math.max(sizeBytes, 1) + ALIGNMENT_BYTES - 1) & -ALIGNMENT_BYTES;
    const page = this.holes.take(alignedBytes) ?? this.grow(alignedBytes);
    page.slab.pageBytes += alignedBytes;
    this.pageBytes += alignedBytes;
    this.objectBytes += PAGE_OBJECT_BYTES;
    return page;
  }

  private grow(sizeBytes: number): Page {
    if (this.growing === undefined || this.growing.roomBytes < sizeBytes) {
      this.trim();
      this.growing = this.newSlab(sizeBytes);
      this.slabs.add(this.growing);
    }
    this.residentBytes += sizeBytes;
    return this.growing.extend(sizeBytes);
  }

  private newSlab(pageBytes: number): Slab {
    const { slabCapacityBytes } = this;
    while (pageBytes <= slabCapacityBytes && this.dropped.length > 0) {
      const buffer = this.dropped.pop()?.deref();
      if (buffer?.byteLength === SLAB_BYTES) return new Slab(buffer, slabCapacityBytes, false);
    }
    const wantedBytes = this.residentBytes + pageBytes;
    const usualBytes = wantedBytes < SMALL_POOL_BYTES ? Math.max(wantedBytes, FIRST_SLAB_BYTES) : SLAB_BYTES;
    const capacityBytes = Math.max(Math.min(usualBytes, slabCapacityBytes), pageBytes);
    return new Slab(allocateBuffer(Math.max(usualBytes, pageBytes)), capacityBytes, true);
  }

  private vacate(page: Page): void {
    const { slab, sizeBytes } = page;
    if (page.isForSnapshot) this.snapshotBytes -= sizeBytes;
    slab.pageBytes -= sizeBytes;
    this.pageBytes -= sizeBytes;
    this.objectBytes -= PAGE_OBJECT_BYTES;
    this.droppedObjectBytes += PAGE_OBJECT_BYTES;
    this.holes.add(page);
  }

  /** One of a page's two blocks has gone. */
  private unshare(page: Page, gone: Block): void {
    if (gone === page.block) {
      page.block = page.twin;
      this.leaveToSnapshot(page);
    }
    page.twin = undefined;
  }

  private leaveToSnapshot(page: Page): void {
    if (!page.isForSnapshot) this.snapshotBytes += page.sizeBytes;
    page.isForSnapshot = true;
  }

  private move(page: Page): void {
    const block = page.block as Block;
    const target = this.cut(block.bytes.length);
    this.place(block, target);
    if (page.isForSnapshot) this.leaveToSnapshot(target);
    target.twin = page.twin;
    if (page.twin !== undefined) {
      page.twin.page = target;
      page.twin.point(block);
    }
    this.vacate(page);
  }

  /** Copies a block's bytes to `page`, and makes it that page's. */
  private place(block: Block, page: Page): void {
    const moved = new Block(page.bytes(block.bytes.length));
    moved.bytes.set(block.bytes);
    page.block = block;
    block.page = page;
    block.point(moved);
  }

  private beginDraining(): Slab {
    const slab = [...this.slabs].reduce((sparsest, each) => (each.gain > sparsest.gain ? each : sparsest));
    this.withdraw(slab);
    this.draining = slab;
    return slab;
  }

  /** Nothing more is cut from it. */
  private withdraw(slab: Slab): void {
    this.holes.withdraw(slab);
    if (slab === this.growing) this.growing = undefined;
  }

  private drop(slab: Slab): void {
    this.withdraw(slab);
    if (slab === this.draining) this.draining = undefined;
    this.slabs.delete(slab);
    this.residentBytes -= slab.cutBytes;
    if (slab.capacityBytes === this.slabCapacityBytes) this.dropped.push(new WeakRef(slab.buffer));
    if (slab.buffer.byteLength >= SLAB_BYTES) this.onDropped(slab.buffer, slab.cutBytes);
  }
}
