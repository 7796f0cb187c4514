import { ActiveExpiry } from "../keyspace/expiry.ts";
import type { Engine } from "./engine.ts";
import type { Timer } from "./host.ts";

/** Does one short step of work, well under a millisecond, and tells whether more remains. */
export type Job = () => boolean;

const TICK_MS = 100;
const TICKS_PER_SECOND = 1000 / TICK_MS;
const SLICE_MS = 1;
/** The share of the data that is left after one tick of bulk deletes. */
const SHRINKING_BELOW = 0.998;
/** Less garbage than this is left to V8's own collections. */
const COLLECT_ABOVE_BYTES = 8 * 1024 * 1024;

/** The work between commands: a tick ten times a second, and jobs that get a millisecond of each turn of the loop. */
export class Background {
  private readonly jobs = new Set<Job>();
  private readonly expiry: ActiveExpiry;
  private timer: Timer;
  private tickCount = 0;
  private lastUsedBytes = 0;
  private isSliceDeferred = false;

  constructor(private readonly engine: Engine) {
    this.expiry = new ActiveExpiry(engine.keyspace);
    this.timer = engine.host.setTimer(TICK_MS, this.tick);
  }

  /** Steps `job` until it is done. Adding a job that is already running changes nothing. */
  run(job: Job): void {
    this.jobs.add(job);
    this.deferSlice();
  }

  stop(): void {
    this.timer.cancel();
    this.jobs.clear();
  }

  readonly expire: Job = () => this.expiry.step();
  private readonly compact: Job = () => this.engine.memory.compactStep();

  private readonly tick = (): void => {
    const { engine } = this;
    this.timer = engine.host.setTimer(TICK_MS, this.tick);
    if (engine.dispatcher.suspendedClient) return;
    const nowMs = engine.refreshTime();
    engine.hooks.tick.run(nowMs);
    this.jobs.add(this.expire);
    this.planCompaction();
    if (!this.isSliceDeferred) this.slice();
    if (++this.tickCount % TICKS_PER_SECOND === 0) this.tidy(nowMs);
  };

  /** While deletes go on, compaction would only move records that are about to go. */
  private planCompaction(): void {
    const { fragmented, usedBytes } = this.engine.memory;
    const isShrinking = usedBytes < this.lastUsedBytes * SHRINKING_BELOW;
    this.lastUsedBytes = usedBytes;
    if (fragmented.size > 0 && !isShrinking) this.jobs.add(this.compact);
    else this.jobs.delete(this.compact);
  }

  private deferSlice(): void {
    if (this.isSliceDeferred) return;
    this.isSliceDeferred = true;
    this.engine.host.defer(this.slice);
  }

  private readonly slice = (): void => {
    const { engine, jobs } = this;
    this.isSliceDeferred = false;
    // The next tick takes the jobs up again.
    if (engine.dispatcher.suspendedClient) return;
    engine.refreshTime();
    const endMs = engine.host.elapsedMs() + SLICE_MS;
    // A job with more to do goes to the back, so that all take turns.
    for (const job of jobs) {
      jobs.delete(job);
      if (this.step(job)) jobs.add(job);
      if (engine.host.elapsedMs() >= endMs) break;
    }
    engine.blocking.serveReady();
    if (engine.keyspace.propagation.pendingBytes > 0) engine.networking.deferFlush();
    if (jobs.size > 0) this.deferSlice();
  };

  /** A job that fails is dropped, so that the server goes on serving. */
  private step(job: Job): boolean {
    try {
      return job();
    } catch (error) {
      this.engine.keyspace.entries.settle(0, undefined);
      this.engine.host.log("warning", `Background work failed: ${error instanceof Error ? error.stack : error}`);
      return false;
    }
  }

  private tidy(nowMs: number): void {
    const { memory, networking, keyspace, host } = this.engine;
    networking.trimClients(nowMs);
    networking.trim();
    if (memory.garbageBytes < Math.max(COLLECT_ABOVE_BYTES, memory.reservedBytes / 16)) return;
    // A quiet heap never triggers the collection that frees dropped buffers.
    memory.garbageBytes = 0;
    keyspace.entries.trim();
    host.startCollection();
  }
}
