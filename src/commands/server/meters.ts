import type { Engine } from "../../engine/engine.ts";

/** At ten ticks a second, rates are averages over 1.6 s, as in Redis. */
const KEPT_SAMPLES = 17;

interface Sample {
  readonly atMs: number;
  readonly commands: number;
  readonly receivedBytes: number;
  readonly sentBytes: number;
}

/** The figures of INFO that need watching over time: rates and peaks. */
export class Meters {
  readonly startupBytes: number;
  private peak = 0;
  private readonly samples: Sample[] = [];

  constructor(private readonly engine: Engine) {
    this.startupBytes = engine.memory.usedBytes;
    engine.hooks.tick.add(() => this.sample());
    engine.hooks.statisticsReset.add(() => {
      this.samples.length = this.peak = engine.networking.receivedBytes = engine.networking.sentBytes = 0;
    });
  }

  get peakBytes(): number {
    this.notePeak();
    return this.peak;
  }

  perSecond(counter: Exclude<keyof Sample, "atMs">): number {
    const [first] = this.samples;
    const last = this.samples.at(-1);
    return last && last.atMs > first.atMs ? ((last[counter] - first[counter]) * 1000) / (last.atMs - first.atMs) : 0;
  }

  private notePeak(): void {
    this.peak = Math.max(this.peak, this.engine.memory.usedBytes);
  }

  private sample(): void {
    const { host, statistics, networking } = this.engine;
    const { receivedBytes, sentBytes } = networking;
    this.samples.push({ atMs: host.elapsedMs(), commands: statistics.totalCalls, receivedBytes, sentBytes });
    if (this.samples.length > KEPT_SAMPLES) this.samples.shift();
    this.notePeak();
  }
}
