import type { Marks } from "./marks.ts";
import type { Ref } from "./ref.ts";

/** The sparsest segments are emptied, until they have this share of a heap's waste. */
const WANTED_SHARE = 0.8;

export interface Segment {
  readonly index: number;
  readonly liveBytes: number;
  readonly wasteBytes: number;
}

/** One pass of a heap's compaction: which segments it empties, and how far it is. */
export class Evacuation {
  /** What the heap's owner has returned from its last step. */
  cursor = 0;
  /** The free lists as they were. Their chunks outside the emptied segments go back on the new ones. */
  unswept: Ref[] = [];
  /** For an owner that first finds what has to move, and then moves it in the order of memory. */
  found: Marks | undefined = undefined;
  hasFoundAll = false;
  /** The waste in the segments that it empties. */
  readonly wasteBytes: number = 0;
  /** The ends of the segments that have been filled meanwhile. */
  lostBytes = 0;
  private readonly isChosen: Uint8Array;

  /** It moves about `maxLiveBytes` at most. */
  constructor(segments: Segment[], maxLiveBytes: number) {
    this.isChosen = new Uint8Array(segments.length);
    const wantedBytes = segments.reduce((sum, { wasteBytes }) => sum + wasteBytes, 0) * WANTED_SHARE;
    let movedBytes = 0;
    for (const { index, liveBytes, wasteBytes } of segments.sort((a, b) => fillOf(a) - fillOf(b))) {
      if (wasteBytes === 0) continue;
      if (movedBytes > maxLiveBytes || (this.wasteBytes >= wantedBytes && liveBytes > wasteBytes)) break;
      this.isChosen[index] = 1;
      this.wasteBytes += wasteBytes;
      movedBytes += liveBytes;
    }
  }

  /** False if another pass would be no use: segments were left, or the new ones waste as much. */
  get hasPaid(): boolean {
    return this.lostBytes * 2 < this.wasteBytes && !this.isChosen.includes(1);
  }

  empties(segment: number): boolean {
    return segment < this.isChosen.length && this.isChosen[segment] === 1;
  }

  /** The segment is gone, and its number may be used again. */
  forget(segment: number): void {
    if (this.empties(segment)) this.isChosen[segment] = 0;
  }
}

const fillOf = ({ liveBytes, wasteBytes }: Segment): number => liveBytes / (liveBytes + wasteBytes + 1);
