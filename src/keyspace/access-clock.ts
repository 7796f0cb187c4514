/*
 * The 24 bits in each entry that say how it has been used. They are Redis's:
 *
 *   by time:       | second of the last use: 24 |
 *   by frequency:  | minute of the last use: 16 | logarithmic count: 8 |
 */
import type { Random } from "../memory/random.ts";
import type { Entry } from "./entry.ts";
import type { KeyspaceObserver } from "./observer.ts";

const SECOND_MASK = (1 << 24) - 1;
const MINUTE_MASK = (1 << 16) - 1;
/** The last day before the bits wrap is read as the future, where a clock that steps back leaves the latest uses. */
const MAX_IDLE_SECONDS = SECOND_MASK - 24 * 60 * 60;
const MAX_IDLE_MINUTES = MINUTE_MASK - 24 * 60;
const COUNT_BITS = 8;
const MAX_COUNT = (1 << COUNT_BITS) - 1;
/** Above zero, so that a new key outlives those that have gone unused. */
const NEW_KEY_COUNT = 5;

export class AccessClock {
  /** What a new entry starts with. */
  initial = 0;
  /** Set during a command of a CLIENT NO-TOUCH connection. */
  isFrozen = false;
  /** Set under an LFU policy. Entries keep their bits when it changes, and are misjudged until their next use. */
  isByFrequency = false;
  /** Set under an LRM policy, where only a change counts as a use. */
  isByModification = false;
  /** Set under any policy that evicts by this clock. Snapshots then record it. */
  isEvictedBy = false;
  logFactor = 0;
  /** A count loses one in this time. 0 is never. */
  decayMinutes = 0;
  private second = 0;
  private minute = 0;

  constructor(private readonly random: Random) {}

  advance(nowMs: number): void {
    this.initial = this.second = Math.floor(nowMs / 1000) & SECOND_MASK;
    if (!this.isByFrequency) return;
    this.minute = Math.floor(nowMs / 60_000) & MINUTE_MASK;
    this.initial = this.withCount(NEW_KEY_COUNT);
  }

  touch(entry: Entry): void {
    if (this.isFrozen || this.isByModification) return;
    entry.clock = this.isByFrequency ? this.afterUse(entry) : this.second;
  }

  /** It observes the keyspace only under an LRM policy. */
  readonly modifications: KeyspaceObserver = {
    keySettled: (_db, _key, entry) => {
      if (entry !== undefined) entry.clock = this.second;
    },
    storeReplaced() {},
  };

  idleSeconds(entry: Entry): number {
    const seconds = (this.second - entry.clock) & SECOND_MASK;
    return seconds > MAX_IDLE_SECONDS ? 0 : seconds;
  }

  frequency(entry: Entry): number {
    const periods = this.decayMinutes === 0 ? 0 : Math.floor(this.idleMinutes(entry) / this.decayMinutes);
    return Math.max((entry.clock & MAX_COUNT) - periods, 0);
  }

  /** Gives an entry the one of the two that is being kept, unless that is negative. */
  restore(entry: Entry, idleSeconds: number, frequency: number): void {
    if (this.isByFrequency) {
      if (frequency >= 0) entry.clock = this.withCount(frequency);
    } else if (idleSeconds >= 0) entry.clock = (this.second - Math.min(idleSeconds, MAX_IDLE_SECONDS)) & SECOND_MASK;
  }

  private idleMinutes(entry: Entry): number {
    const minutes = (this.minute - (entry.clock >>> COUNT_BITS)) & MINUTE_MASK;
    return minutes > MAX_IDLE_MINUTES ? 0 : minutes;
  }

  /** The higher the count, the less likely a use adds to it. */
  private afterUse(entry: Entry): number {
    const count = this.frequency(entry);
    const odds = Math.max(count - NEW_KEY_COUNT, 0) * this.logFactor + 1;
    return this.withCount(count < MAX_COUNT && this.random.fraction() * odds < 1 ? count + 1 : count);
  }

  private withCount(count: number): number {
    return (this.minute << COUNT_BITS) | count;
  }
}
