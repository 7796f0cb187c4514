import { ActiveExpiry } from "../keyspace/expiry.ts";
import type { Engine } from "./engine.ts";
import type { Job } from "./scheduler.ts";

const TICK_MS = 100;
const TICKS_PER_SECOND = 1000 / TICK_MS;
/** The share of the data that is left after one tick of bulk deletes. */
const SHRINKING_BELOW = 0.998;
/** Less garbage than this is left to V8's own collections. */
const COLLECT_ABOVE_BYTES = 8 * 1024 * 1024;

/** The engine's own regular work: a tick ten times a second, expiry, compaction, and letting go of idle buffers. */
export class Housekeeping {
  private readonly expiry: ActiveExpiry;
  private tickCount = 0;
  private lastUsedBytes = 0;

  constructor(private readonly engine: Engine) {
    this.expiry = new ActiveExpiry(engine.keyspace);
    engine.scheduler.every(TICK_MS, () => engine.scheduler.whenFree(this.tick));
  }

  readonly expire: Job = () => this.expiry.step();
  private readonly compact: Job = () => this.engine.memory.compactStep();

  private readonly tick = (): void => {
    const { engine } = this;
    const nowMs = engine.refreshTime();
    engine.hooks.tick.run(nowMs);
    this.planCompaction();
    engine.scheduler.runNow(this.expire);
    if (++this.tickCount % TICKS_PER_SECOND === 0) this.tidy(nowMs);
    else this.collectIfDue(engine.memory.abandonedBytes);
  };

  /** While deletes go on, compaction would only move records that are about to go. */
  private planCompaction(): void {
    const { memory } = this.engine;
    const { usedBytes } = memory;
    const isShrinking = usedBytes < this.lastUsedBytes * SHRINKING_BELOW;
    this.lastUsedBytes = usedBytes;
    if (memory.wantsCompaction(false) && !isShrinking) this.engine.scheduler.run(this.compact);
    else this.engine.scheduler.cancel(this.compact);
  }

  private tidy(nowMs: number): void {
    const { memory, networking } = this.engine;
    networking.trimClients(nowMs);
    networking.trim();
    memory.settle();
    memory.pool.trim();
    memory.garbageBytes += memory.pool.droppedObjectBytes;
    memory.pool.droppedObjectBytes = 0;
    this.collectIfDue(memory.garbageBytes);
  }

  private collectIfDue(garbageBytes: number): void {
    const { memory, keyspace, host } = this.engine;
    if (garbageBytes < Math.max(COLLECT_ABOVE_BYTES, memory.reservedBytes / 64)) return;
    // A quiet heap never triggers the collection that frees dropped buffers.
    memory.garbageBytes = memory.abandonedBytes = 0;
    keyspace.entries.trim();
    host.startCollection();
  }
}
