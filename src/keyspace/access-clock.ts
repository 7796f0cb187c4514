import type { Entry } from "./entry.ts";

const CLOCK_RANGE = 1 << 24;

/** Keeps the 24 bits in each entry that say when it was last used. */
export class AccessClock {
  /** What a new entry starts with. */
  initial = 0;
  /** Set during a command of a CLIENT NO-TOUCH connection. */
  isFrozen = false;

  advance(nowMs: number): void {
    this.initial = Math.floor(nowMs / 1000) & (CLOCK_RANGE - 1);
  }

  touch(entry: Entry): void {
    if (!this.isFrozen) entry.clock = this.initial;
  }

  idleSeconds(entry: Entry): number {
    return (this.initial - entry.clock) & (CLOCK_RANGE - 1);
  }
}
