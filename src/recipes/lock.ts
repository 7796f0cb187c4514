import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { LockLostError, WaitTimeoutError } from "./errors.ts";
import { KeyNames } from "./keys.ts";
import { Lease, type LeaseTerms, leaseTime } from "./lease.ts";
import { ignore } from "./link/driver.ts";
import { type Link, linkTo, type RecipeClient } from "./link/index.ts";
import { CLOCK, Script } from "./script.ts";
import { BELL, ComeBack, type WaitOptions, waitFor, waitTime } from "./wait.ts";

export interface LockOptions {
  /** How long the lock outlives a holder that died. Default 10 s. */
  leaseMs?: number;
  /** How long to wait for the lock, unless a call says otherwise. Default 10 s. */
  waitMs?: number;
}

/** One entry into a lock. `await using` releases it. */
export interface Hold extends AsyncDisposable {
  /** Larger than that of every earlier holder. A store that refuses smaller tokens is safe from a stale holder. */
  readonly token: number;
  /** Aborts, with a `LockLostError`, when the lock is lost. */
  readonly signal: AbortSignal;
  /** Enters again. The lock is free once every hold has been released. */
  reenter(): Hold;
  /** False if the lock had been lost, or this hold was already released. */
  release(): Promise<boolean>;
}

const FENCE_MEMORY_MS = 3_600_000;

// A token is at least the time in microseconds, so the counter can expire and tokens still grow.
// Finding its own name means that the client sent the request again after a reconnect.
const ACQUIRE = new Script(
  CLOCK,
  BELL,
  `
local holder, fence = KEYS[1], KEYS[2]
local owner, leaseMs = ARGV[1], ARGV[2]
local current = redis.call('GET', holder)
if current and current ~= owner then return comeBack(redis.call('PTTL', holder) + 1) end
local token = whole(math.max(nowUs, (redis.call('GET', fence) or 0) + 1))
redis.call('SET', fence, token, 'PX', ${FENCE_MEMORY_MS})
redis.call('SET', holder, owner, 'PX', leaseMs)
return {'held', token}
`,
);

const RELEASE = new Script(
  CLOCK,
  BELL,
  `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return {0} end
redis.call('DEL', KEYS[1])
ring()
return {1}
`,
);

/** One holder's time with a lock, from its first hold to its last release. */
class Tenure {
  private readonly link: Link;
  private readonly keys: string[];
  private readonly owner: string;
  private readonly token: number;
  private readonly lease: Lease;
  private readonly lost = new AbortController();
  private holds = 0;

  constructor(link: Link, keys: string[], terms: LeaseTerms, token: number) {
    this.link = link;
    this.keys = keys;
    this.owner = terms.owner;
    this.token = token;
    this.lease = new Lease(link, terms, (cause) => this.lose(cause));
  }

  enter(): Hold {
    const { signal } = this.lost;
    signal.throwIfAborted();
    this.holds++;
    let released = false;
    const release = async (): Promise<boolean> => {
      if (released) return false;
      released = true;
      if (--this.holds === 0) await this.end();
      return !signal.aborted;
    };
    const reenter = (): Hold => {
      if (released) throw new Error("A released hold cannot re-enter its lock");
      return this.enter();
    };
    return { token: this.token, signal, reenter, release, [Symbol.asyncDispose]: () => release().then(ignore) };
  }

  private async end(): Promise<void> {
    this.lease.stop();
    const releasing = RELEASE.succeeds(this.link, this.keys, this.owner);
    // The key of a lost lock may linger, but its server may be unreachable: do not wait for the answer.
    if (this.lost.signal.aborted) releasing.catch(ignore);
    else if (!(await releasing)) this.lose();
  }

  private lose(cause?: unknown): void {
    this.lost.abort(new LockLostError(`The lease on ${JSON.stringify(this.keys[0])} ended while held`, { cause }));
  }
}

/** A `run` that the current code was called from. `hold` is cleared when it ends, as tasks may outlive it. */
interface Frame {
  readonly link: Link;
  readonly key: string;
  hold: Hold | undefined;
}

const callers = new AsyncLocalStorage<Frame[]>();

/**
 * A lock that one holder has at a time, across processes.
 * @example await new Lock(client, "report").run(({ signal }) => buildReport(signal));
 */
export class Lock {
  private readonly link: Link;
  private readonly keys: string[];
  private readonly key: string;
  private readonly leaseMs: number;
  private readonly waitMs: number;

  constructor(client: RecipeClient, name: string, options: LockOptions = {}) {
    this.link = linkTo(client);
    this.keys = new KeyNames("lock", name).own("holder", "fence", "bell");
    this.key = this.keys[0] as string;
    this.leaseMs = leaseTime(options.leaseMs);
    this.waitMs = waitTime(options.waitMs ?? 10_000);
  }

  /** Waits for the lock, or rejects with a `WaitTimeoutError`. Inside `run` of the same lock it re-enters. */
  async acquire({ waitMs = this.waitMs, signal }: WaitOptions = {}): Promise<Hold> {
    signal?.throwIfAborted();
    const outer = callers.getStore()?.find(({ link, key, hold }) => hold && link === this.link && key === this.key);
    const hold = outer?.hold?.reenter() ?? (await waitFor(this.link, this.keys, waitMs, signal, () => this.attempt()));
    if (!hold) throw new WaitTimeoutError(`${JSON.stringify(this.key)} was still held after ${waitMs} ms`);
    return hold;
  }

  /** Runs `work` under the lock. Rejects with a `LockLostError` if the lock was lost meanwhile. */
  async run<T>(work: (hold: Pick<Hold, "token" | "signal">) => T | Promise<T>, options?: WaitOptions): Promise<T> {
    const hold = await this.acquire(options);
    const frame: Frame = { link: this.link, key: this.key, hold };
    const leave = (): Promise<unknown> => {
      frame.hold = undefined;
      return hold.release();
    };
    const live = callers.getStore()?.filter((outer) => outer.hold) ?? [];
    let result: T;
    try {
      result = await callers.run([...live, frame], work, { token: hold.token, signal: hold.signal });
    } catch (error) {
      // The work's own error says more than a failed release, and the lease ends by itself.
      await leave().catch(ignore);
      throw error;
    }
    await leave();
    hold.signal.throwIfAborted();
    return result;
  }

  private async attempt(): Promise<Hold | ComeBack> {
    const terms = { key: this.key, owner: randomUUID(), leaseMs: this.leaseMs, askedAtMs: performance.now() };
    const reply = await ACQUIRE.run(this.link, this.keys, terms.owner, terms.leaseMs);
    return ComeBack.from(reply) ?? new Tenure(this.link, this.keys, terms, Number(reply[1])).enter();
  }
}
