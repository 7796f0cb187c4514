import { integer } from "./input.ts";
import type { Link } from "./link/index.ts";
import { Script } from "./script.ts";
import { clearTimeout, MAX_TIMER_MS, setTimeout } from "./timers.ts";

const RENEWALS_PER_LEASE = 3;

const RENEW = new Script(`
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return {0} end
return {redis.call('PEXPIRE', KEYS[1], ARGV[2])}
`);

export function leaseTime(leaseMs: number = 10_000): number {
  return integer("leaseMs", leaseMs, 10, MAX_TIMER_MS);
}

export interface LeaseTerms {
  /** A string key that holds `owner` and expires unless it is renewed. */
  key: string;
  owner: string;
  leaseMs: number;
  /** `performance.now()` before the request that set the key. The server cannot have started counting earlier. */
  askedAtMs: number;
}

/** Renews a lease until `stop`, and calls `onLost` once if it has ended or may have. */
export class Lease {
  private readonly link: Link;
  private readonly terms: LeaseTerms;
  private readonly onLost: (cause?: unknown) => void;
  private renewal: NodeJS.Timeout | undefined;
  private expiry: NodeJS.Timeout | undefined;
  private lastFailure: unknown;
  private stopped = false;

  constructor(link: Link, terms: LeaseTerms, onLost: (cause?: unknown) => void) {
    this.link = link;
    this.terms = terms;
    this.onLost = onLost;
    this.confirm(terms.askedAtMs);
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.renewal);
    clearTimeout(this.expiry);
  }

  private confirm(askedAtMs: number): void {
    const leftMs = askedAtMs + this.terms.leaseMs - performance.now();
    clearTimeout(this.expiry);
    // A holder that is cut off hears nothing from the server, so its own clock has to tell it.
    this.expiry = setTimeout(() => this.lose(), Math.max(0, leftMs)).unref();
    this.lastFailure = undefined;
    this.renewIn(leftMs / RENEWALS_PER_LEASE);
  }

  private renewIn(delayMs: number): void {
    this.renewal = setTimeout(() => this.renew(), Math.max(0, delayMs)).unref();
  }

  private async renew(): Promise<void> {
    const { key, owner, leaseMs } = this.terms;
    const askedAtMs = performance.now();
    try {
      const renewed = await RENEW.succeeds(this.link, [key], owner, leaseMs);
      if (this.stopped) return;
      if (renewed) this.confirm(askedAtMs);
      else this.lose();
    } catch (error) {
      this.lastFailure = error;
      if (!this.stopped) this.renewIn(leaseMs / RENEWALS_PER_LEASE ** 2);
    }
  }

  private lose(): void {
    this.stop();
    this.onLost(this.lastFailure);
  }
}
