import { OutOfMemoryError } from "./block.ts";
import { FieldNames } from "./field-names.ts";
import type { Hasher } from "./hasher.ts";
import { Pool } from "./pool.ts";
import { Prefetcher } from "./prefetcher.ts";
import type { Random } from "./random.ts";
import { Spares } from "./spares.ts";

/** The share of the pool that may be holes, as a rule and near a memory limit. */
const USUAL_HOLES = 1 / 16;
const TIGHT_HOLES = 1 / 48;
/** Fewer bytes of holes are never worth moving a slab for. */
const MIN_HOLE_BYTES = 2 * 1024 * 1024;

function toleratedHoleBytes(liveBytes: number, isTight: boolean): number {
  return MIN_HOLE_BYTES + liveBytes * (isTight ? TIGHT_HOLES : USUAL_HOLES);
}

/** A heap, or anything else that can close its gaps. It takes itself off the waiting lists when it is done. */
export interface Compactable {
  compactStep(): boolean;
}

/** What all the structures of one engine share: the pool, the byte counts, the hash key and randomness. */
export class Memory {
  /** Bytes in live allocations, exactly. */
  usedBytes = 0;
  /** The part of `usedBytes` that is outside the pool. */
  chargedBytes = 0;
  /** What clients' buffers took at the latest count. */
  clientBytes = 0;
  /** Bytes let go of since the last collection; the system gets them back only after one. */
  garbageBytes = 0;
  /** The part of `garbageBytes` that nothing can use again meanwhile, as the pool does with its slabs. */
  abandonedBytes = 0;
  /** Whether the running command has opened a key for a change. Only then can it write to what a snapshot shares. */
  isChanging = false;
  /** Heaps that wait for compaction. */
  readonly fragmented = new Set<Compactable>();
  /** Heaps with so little waste that they are compacted only near a memory limit. */
  readonly loose = new Set<Compactable>();
  readonly loads = new Prefetcher();
  /** It only ever grows, so a clone of the engine shares it. */
  fieldNames = new FieldNames();
  readonly spares = new Spares();

  constructor(
    readonly hasher: Hasher,
    readonly random: Random,
    readonly pool = new Pool(),
    readonly isForSnapshot = false,
  ) {}

  /** Bytes taken from the system, which includes the waste in heaps and the pool's holes. */
  get reservedBytes(): number {
    const { pool } = this;
    return pool.residentBytes + pool.objectBytes + pool.outsideBytes + this.chargedBytes;
  }

  /** `isTight` tolerates far less waste. */
  wantsCompaction(isTight: boolean): boolean {
    const hasHeaps = this.fragmented.size > 0 || (isTight && this.loose.size > 0);
    return hasHeaps || this.pool.wantsCompaction(toleratedHoleBytes(this.pool.pageBytes, isTight));
  }

  /** Books of their own over the same pool. A value that is cloned into them shares its pages, and must not change. */
  forSnapshot(): Memory {
    return new Memory(this.hasher, this.random, this.pool, true);
  }

  /** Whether a clone in `other` is a snapshot's. */
  sharesWith(other: Memory): boolean {
    return other !== this && other.pool === this.pool;
  }

  /** Counts memory that cannot be in the pool, such as objects on V8's heap. */
  charge(sizeBytes: number): void {
    this.usedBytes += sizeBytes;
    this.chargedBytes += sizeBytes;
  }

  refund(sizeBytes: number): void {
    this.charge(0 - sizeBytes);
    this.abandon(sizeBytes);
  }

  /** Notes that memory outside the pool has been let go of. */
  abandon(sizeBytes: number): void {
    this.garbageBytes += sizeBytes;
    this.abandonedBytes += sizeBytes;
  }

  /** For memory outside the pool, whose holes are tolerated as far as the pool's are. */
  noteHoles(owner: Compactable, holeBytes: number, liveBytes: number): void {
    if (holeBytes > toleratedHoleBytes(liveBytes, false)) this.fragmented.add(owner);
    else this.fragmented.delete(owner);
    if (holeBytes > toleratedHoleBytes(liveBytes, true)) this.loose.add(owner);
    else this.loose.delete(owner);
  }

  /** No key is open any more, so nothing reads the pages that have been released. */
  settle(): void {
    this.isChanging = false;
    if (this.pool.retired.length > 0) this.pool.reclaim();
  }

  /** Does one short step of compaction, and tells whether there was one to do. */
  compactStep(isTight = false): boolean {
    try {
      return this.pool.compactStep(toleratedHoleBytes(this.pool.pageBytes, isTight)) || this.compactHeap(isTight);
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
      // There is nowhere to move to just now. The next tick takes the same step again.
      return false;
    }
  }

  private compactHeap(isTight: boolean): boolean {
    const [heap] = this.fragmented.size > 0 || !isTight ? this.fragmented : this.loose;
    heap?.compactStep();
    return heap !== undefined;
  }
}
