import type { Timer } from "../engine/host.ts";
import { nodeHost } from "../server/node-host.ts";

interface Alarm extends Timer {
  readonly dueMs: number;
  fire(): void;
}

/**
 * An instance's clock: `Date.now`, real or faked, plus what `advance` has added. A timer fires when
 * this clock reaches it or when its delay has really passed, so that a frozen clock hangs nothing.
 */
export class Clock {
  private readonly alarms = new Set<Alarm>();
  private readDate = (): number => Date.now();

  constructor(public offsetMs = 0) {}

  nowMs(): number {
    return this.readDate() + this.offsetMs;
  }

  setTimer(delayMs: number, task: () => void): Timer {
    const cancel = (): void => {
      this.alarms.delete(alarm);
      timer.cancel();
    };
    const fire = (): void => {
      cancel();
      task();
    };
    const alarm: Alarm = { dueMs: this.nowMs() + delayMs, cancel, fire };
    const timer = nodeHost.setTimer(delayMs, fire);
    this.alarms.add(alarm);
    return alarm;
  }

  /** Notices a jump of a faked `Date`. A timer due in this very millisecond may still be a fraction early. */
  catchUp(): void {
    this.fireUpTo(this.nowMs() - 1);
  }

  advance(durationMs: number): void {
    this.offsetMs += durationMs;
    this.fireUpTo(this.nowMs());
  }

  /** Takes back what `advance` has added. */
  rewind(): void {
    this.offsetMs = 0;
  }

  /** Runs on from here without reading `Date`. */
  leaveDate(): void {
    const baseMs = Date.now() - nodeHost.elapsedMs();
    this.readDate = () => Math.floor(baseMs + nodeHost.elapsedMs());
  }

  private fireUpTo(timeMs: number): void {
    const due = [...this.alarms].filter(({ dueMs }) => dueMs <= timeMs).sort((a, b) => a.dueMs - b.dueMs);
    for (const alarm of due) if (this.alarms.has(alarm)) alarm.fire();
  }
}
