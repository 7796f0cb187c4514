import type { Host } from "../engine/host.ts";

/** Runs work one piece at a time, in order. Everything that takes a snapshot or changes the folder goes through one. */
export class WorkQueue {
  private tail: Promise<unknown> = Promise.resolve();
  private controller = new AbortController();
  private length = 0;

  /** @param becomesReady Gives what all work waits for, unless it is aborted. */
  constructor(private readonly becomesReady: () => Promise<void>) {}

  get isIdle(): boolean {
    return this.length === 0;
  }

  run<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signal } = this.controller;
    this.length++;
    const result = this.tail
      .then(() => unlessAborted(this.becomesReady(), signal))
      .then(() => work(signal))
      .finally(() => this.length--);
    this.tail = result.catch(() => {});
    return result;
  }

  /** Asks all the work that has been added so far to stop. */
  abort(): void {
    this.controller.abort(new Error("The server is shutting down"));
    this.controller = new AbortController();
  }

  async drained(): Promise<void> {
    await this.tail;
  }
}

/** Settles as `promise` does, or resolves once the signal is aborted. */
export function unlessAborted(promise: Promise<void>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const end = (): void => resolve();
    signal.addEventListener("abort", end, { once: true });
    promise.then(end, reject).finally(() => signal.removeEventListener("abort", end));
    if (signal.aborted) end();
  });
}

/** Background work that recurs, with the record of it that INFO shows. */
export class BackgroundTask {
  /** Why the last run failed, if it did. */
  failure: Error | undefined;
  consecutiveFailures = 0;
  runs = 0;
  lastSeconds = -1;
  readonly sinceEnd: Stopwatch;
  private startedMs: number | undefined;
  private scheduled: Promise<void> | undefined;
  private controller = new AbortController();
  private awaitingInstant: (() => void)[] = [];

  constructor(
    private readonly title: string,
    private readonly host: Host,
    private readonly queue: WorkQueue,
    private readonly work: (signal: AbortSignal) => Promise<void>,
    private readonly onEnd: () => void,
  ) {
    this.sinceEnd = new Stopwatch(host);
  }

  /** Running, or waiting for its turn. */
  get isPending(): boolean {
    return this.scheduled !== undefined || this.startedMs !== undefined;
  }

  get currentSeconds(): number {
    return this.startedMs === undefined ? -1 : Math.floor((this.host.nowMs() - this.startedMs) / 1000);
  }

  /** Settles with a run that starts after this call. A failure is logged, so the result may be ignored. */
  request(): Promise<void> {
    const { signal } = this.controller;
    this.scheduled ??= this.queue.run((queued) => this.run(AbortSignal.any([queued, signal]), signal));
    this.scheduled.catch(() => {});
    return this.scheduled;
  }

  /** Like `request`, for a task that is not pending. Resolves once the run has its snapshot's instant, or has failed. */
  begin(): Promise<void> {
    return new Promise((resolve) => {
      this.awaitingInstant.push(resolve);
      this.request().catch(() => resolve());
    });
  }

  /** Stops the run that is under way, and any that is scheduled. That does not count as a failure. */
  cancel(): void {
    this.controller.abort(new Error(`${this.title} was cancelled`));
    this.controller = new AbortController();
    this.scheduled = undefined;
  }

  /** The work calls this. */
  noteInstant(): void {
    for (const resolve of this.awaitingInstant.splice(0)) resolve();
  }

  private async run(signal: AbortSignal, cancellation: AbortSignal): Promise<void> {
    const { host, title } = this;
    cancellation.throwIfAborted();
    this.scheduled = undefined;
    signal.throwIfAborted();
    this.startedMs = host.nowMs();
    this.runs++;
    try {
      await this.work(signal);
      this.failure = undefined;
      this.consecutiveFailures = 0;
      host.log("notice", `${title} finished in ${host.nowMs() - this.startedMs} ms`);
    } catch (error) {
      if (signal.aborted) throw error;
      this.failure = error as Error;
      this.consecutiveFailures++;
      host.log("warning", `${title} failed: ${this.failure.message}`);
      throw error;
    } finally {
      this.lastSeconds = this.currentSeconds;
      this.sinceEnd.restart();
      this.startedMs = undefined;
      this.onEnd();
    }
  }
}

/** Time since a start, by whichever clock has gone further. A wall clock that is frozen or set back puts nothing off. */
export class Stopwatch {
  private wallMs = 0;
  private steadyMs = 0;

  constructor(private readonly host: Host) {
    this.restart();
  }

  get elapsedMs(): number {
    return Math.max(this.host.nowMs() - this.wallMs, this.host.elapsedMs() - this.steadyMs);
  }

  restart(): void {
    this.wallMs = this.host.nowMs();
    this.steadyMs = this.host.elapsedMs();
  }
}
