import { OutOfMemoryError } from "./block.ts";
import type { Hasher } from "./hasher.ts";
import type { Heap } from "./heap.ts";
import { Prefetcher } from "./prefetcher.ts";
import type { Random } from "./random.ts";

/** What all the structures of one engine share: the byte counts, the hash key and randomness. */
export class Memory {
  /** Bytes in live allocations, exactly. */
  usedBytes = 0;
  /** Bytes taken from the system, which includes free space inside segments. */
  reservedBytes = 0;
  /** Bytes let go of since the last collection; the system gets them back only after one. */
  garbageBytes = 0;
  /** Heaps that wait for compaction. */
  readonly fragmented = new Set<Heap>();
  readonly loads = new Prefetcher();

  constructor(
    readonly hasher: Hasher,
    readonly random: Random,
  ) {}

  /** Counts a buffer that lives outside any heap. */
  charge(sizeBytes: number): void {
    this.usedBytes += sizeBytes;
    this.reservedBytes += sizeBytes;
  }

  refund(sizeBytes: number): void {
    this.usedBytes -= sizeBytes;
    this.reservedBytes -= sizeBytes;
    this.garbageBytes += sizeBytes;
  }

  /** Does one short step of compaction, and tells whether more remains. */
  compactStep(): boolean {
    const [heap] = this.fragmented;
    try {
      if (heap?.compactStep() === false) this.fragmented.delete(heap);
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
      // There is nowhere to move to just now. The next tick takes the same step again.
      return false;
    }
    return this.fragmented.size > 0;
  }
}
