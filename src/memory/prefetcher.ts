export const CACHE_LINE_BYTES = 64;

const CAPACITY = 256;

/**
 * JavaScript has no prefetch, so this does plain loads. A processor overlaps only the misses that fit in
 * its window of a few hundred instructions, so the addresses are worked out first and loaded in a tight loop.
 */
export class Prefetcher {
  /** Uses what was loaded, so that the compiler keeps the loads. */
  checksum = 0;
  private count = 0;
  private readonly views: DataView[] = [];
  /** Two bytes of each view, which may be on two cache lines. */
  private readonly offsets = new Int32Array(CAPACITY * 2);

  add(view: DataView, first: number, last: number): void {
    if (this.count === CAPACITY) this.run();
    const at = this.count++;
    this.views[at] = view;
    this.offsets[at * 2] = first;
    this.offsets[at * 2 + 1] = last;
  }

  run(): void {
    const { views, offsets, count } = this;
    let checksum = 0;
    for (let at = 0; at < count; at++) {
      const view = views[at];
      checksum ^= view.getInt8(offsets[at * 2]) ^ view.getInt8(offsets[at * 2 + 1]);
    }
    this.checksum = checksum;
    this.count = 0;
  }

  /** Lets go of views that may be of dropped memory. */
  trim(): void {
    this.views.length = 0;
  }
}
