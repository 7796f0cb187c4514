import type { Memory } from "../memory/memory.ts";
import type { Job, Scheduler } from "./scheduler.ts";

/** Waste above this share of the limit is compacted, however little of it each heap has. */
const SOFT_SHARE = 1.04;
/** Above this share, writes wait. The rest of the promised 1.15 is for what no count sees. */
const HARD_SHARE = 1.07;
const SLACK_BYTES = 4 * 1024 * 1024;

/** The limit under which all that the engine counts stays within `roomBytes`. */
export function limitFittingIn(roomBytes: number): number {
  return (roomBytes - SLACK_BYTES) / HARD_SHARE;
}

/**
 * Eviction holds the data to `maxmemory`. This holds what the process takes besides: holes, the pages that a snapshot
 * keeps, and clients' buffers. Compaction removes the first and time the second, so writes wait for those.
 */
export class ResidentLimit {
  limitBytes = Infinity;
  private isTightening = false;
  private hasWaiters = false;

  constructor(
    private readonly memory: Memory,
    private readonly scheduler: Scheduler,
  ) {}

  /** Whether there is nothing to do. */
  get isRoomy(): boolean {
    return !this.exceeds(SOFT_SHARE);
  }

  /** Whether only eviction can make room. */
  get isCrowded(): boolean {
    return this.exceeds(HARD_SHARE) && !this.expectsRoom;
  }

  private get expectsRoom(): boolean {
    return this.memory.pool.snapshotBytes > 0 || this.memory.wantsCompaction(true);
  }

  /** Starts compaction if it is due, and wakes the clients that need wait no longer. */
  watch(): void {
    const { spares } = this.memory;
    // No key is evicted for a buffer that nobody uses.
    if (spares.keptBytes > 0 && this.exceeds(HARD_SHARE, spares.keptBytes)) spares.clear();
    if (!this.isTightening && !this.isRoomy && this.memory.wantsCompaction(true)) {
      this.isTightening = true;
      this.scheduler.run(this.tighten);
    }
    if (!this.hasWaiters || (this.exceeds(HARD_SHARE) && this.expectsRoom)) return;
    this.hasWaiters = false;
    this.scheduler.retryPostponed();
  }

  /** Whether a write must be postponed now. */
  holdsWrite(): boolean {
    const holds = this.exceeds(HARD_SHARE) && this.expectsRoom;
    this.hasWaiters ||= holds;
    return holds;
  }

  private exceeds(share: number, extraBytes = 0): boolean {
    const { reservedBytes, clientBytes, usedBytes } = this.memory;
    return reservedBytes + clientBytes + extraBytes > Math.max(this.limitBytes, usedBytes) * share + SLACK_BYTES;
  }

  private readonly tighten: Job = () => {
    const hasMore = !this.isRoomy && this.memory.compactStep(true);
    this.watch();
    this.isTightening = hasMore;
    return hasMore;
  };
}
