import { setImmediate as nextTurn } from "node:timers/promises";
import type { Timer } from "../../../src/engine/host.ts";

interface Event {
  dueMs: number;
  task: (() => void) | undefined;
}

/** Simulated time. Events run one at a time, in order, and promises settle between them. */
export class Clock {
  nowMs = 1_900_000_000_000;
  /** The next is last. */
  private readonly events: Event[] = [];

  after(delayMs: number, task: () => void): Timer {
    const event: Event = { dueMs: this.nowMs + Math.max(Math.ceil(delayMs), 0), task };
    this.events.splice(this.events.findLastIndex(({ dueMs }) => dueMs > event.dueMs) + 1, 0, event);
    return {
      cancel() {
        event.task = undefined;
      },
    };
  }

  async run(durationMs: number) {
    const endMs = this.nowMs + durationMs;
    await nextTurn();
    while (await this.step(endMs));
    this.nowMs = endMs;
  }

  /** Lets time pass until the condition holds. */
  async until(condition: () => boolean, limitMs = 300_000) {
    const endMs = this.nowMs + limitMs;
    await nextTurn();
    while (!condition()) {
      if (!(await this.step(endMs))) throw new Error(`Still false after ${limitMs} simulated ms: ${condition}`);
    }
  }

  /** Lets time pass until the promise settles. */
  async settle<T>(promise: Promise<T>, limitMs?: number): Promise<T> {
    let isSettled = false;
    const note = () => {
      isSettled = true;
    };
    promise.then(note, note);
    await this.until(() => isSettled, limitMs);
    return promise;
  }

  private async step(endMs: number) {
    if ((this.events.at(-1)?.dueMs ?? Infinity) > endMs) return false;
    const { dueMs, task } = this.events.pop() as Event;
    this.nowMs = dueMs;
    if (!task) return true;
    task();
    await nextTurn();
    return true;
  }
}
