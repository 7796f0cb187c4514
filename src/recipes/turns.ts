import { clearTimeout, MAX_TIMER_MS, setTimeout } from "./timers.ts";

interface Line {
  active: number;
  readonly waiting: Set<() => void>;
}

/** First-come, first-served lines inside this process, by name. Each lets `width` callers in at a time. */
export class Turns {
  private readonly lines = new Map<string, Line>();
  private readonly width: number;

  constructor(width: number) {
    this.width = width;
  }

  /** True when the caller's turn has come, and it must then `leave`. False after the timeout or an abort. */
  async enter(name: string, timeoutMs: number = Infinity, signal?: AbortSignal): Promise<boolean> {
    if (signal?.aborted) return false;
    const line = this.lines.get(name) ?? { active: 0, waiting: new Set() };
    this.lines.set(name, line);
    if (line.active < this.width) {
      line.active++;
      return true;
    }
    return new Promise((resolve) => {
      const finish = (admitted: boolean): void => {
        line.waiting.delete(admit);
        clearTimeout(timer);
        signal?.removeEventListener("abort", giveUp);
        resolve(admitted);
      };
      const admit = (): void => finish(true);
      const giveUp = (): void => finish(false);
      const timer = timeoutMs <= MAX_TIMER_MS ? setTimeout(giveUp, timeoutMs) : undefined;
      signal?.addEventListener("abort", giveUp);
      line.waiting.add(admit);
    });
  }

  leave(name: string): void {
    const line = this.lines.get(name) as Line;
    const [admitNext] = line.waiting;
    if (admitNext) admitNext();
    else if (--line.active === 0) this.lines.delete(name);
  }

  async run<T>(name: string, work: () => Promise<T>): Promise<T> {
    await this.enter(name);
    try {
      return await work();
    } finally {
      this.leave(name);
    }
  }
}
