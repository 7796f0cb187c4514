/*
 * Decides who may touch the data. That is one command at a time, and between commands the background jobs.
 *
 * A command that returns a `Task` keeps the data while the event loop turns, as a long script and MIGRATE do. It is
 * then "suspended": timers and sockets go on, but whatever they want of the data waits for `whenFree`.
 */
import type { Call } from "./call.ts";
import type { Client } from "./client.ts";
import { type Command, Flag, type Task } from "./command.ts";
import type { Engine } from "./engine.ts";
import { POSTPONE } from "./gate.ts";
import type { Timer } from "./host.ts";
import { Pauses } from "./pauses.ts";

/** Does one short step of work, well under a millisecond, and tells whether more remains. */
export type Job = () => boolean;

const MIN_SLICE_MS = 1;
/** Jobs get this much time for each millisecond that they have waited, which is a quarter of a busy server's. */
const SHARE_OF_WAIT = 1 / 3;

/** For a task: keeps the data, and every other client waiting, until the promise has settled. */
export function* waitFor<Value>(promise: Promise<Value>): Generator<Promise<unknown>, Value, void> {
  let outcome: PromiseSettledResult<Value> | undefined;
  yield Promise.allSettled([promise]).then(([settled]) => {
    outcome = settled;
  });
  if (outcome?.status !== "fulfilled") throw outcome?.reason;
  return outcome.value;
}

export class Scheduler {
  isSuspended = false;
  readonly pauses: Pauses;
  /** The time that the latest slice of background work was given. */
  sliceMs = MIN_SLICE_MS;
  private suspendedClient: Client | undefined = undefined;
  /** What other clients are told meanwhile. Without it they wait. */
  busyError: string | undefined = undefined;
  private readonly postponed = new Set<Client>();
  private readonly waitingActions = new Set<() => void>();
  private readonly jobs = new Set<Job>();
  private readonly timers = new Set<Timer>();
  /** When the next slice was asked for. NaN if it has not been. */
  private deferredAtMs = Number.NaN;
  private resumesCommands = true;

  constructor(private readonly engine: Engine) {
    this.pauses = new Pauses(engine);
    engine.hooks.clientClosed.add((client) => this.postponed.delete(client));
  }

  get postponedCount(): number {
    return this.postponed.size;
  }

  /** Whether the suspended command is this client's, whose reply is then unfinished. */
  isSuspending(client: Client): boolean {
    return client === this.suspendedClient;
  }

  /** Runs `action` now, or as soon as the suspended command has ended. Actions keep their order. */
  whenFree(action: () => void): void {
    if (this.isSuspended) this.waitingActions.add(action);
    else action();
  }

  /** Steps `job` until it is done. Adding a job that is already running changes nothing. */
  run(job: Job): void {
    this.jobs.add(job);
    this.deferSlice();
  }

  /** As `run`, with a first slice now. It must not be called from inside a command. */
  runNow(job: Job): void {
    this.jobs.add(job);
    if (Number.isNaN(this.deferredAtMs)) this.slice();
  }

  cancel(job: Job): void {
    this.jobs.delete(job);
  }

  /** As `run`, for a caller that waits for the job's end. */
  finish(job: Job): Promise<void> {
    return new Promise((resolve, reject) => {
      this.run(() => {
        try {
          if (job()) return true;
          resolve();
        } catch (error) {
          reject(error);
        }
        return false;
      });
    });
  }

  /** Runs `action` later, when no command is under way. */
  betweenCommands(action: () => void): Promise<void> {
    return this.finish(() => {
      action();
      return false;
    });
  }

  /** Repeats `task` until it is cancelled or the engine stops. It goes on during a suspended command, as a link's pings must. */
  every(intervalMs: number, task: () => void): Timer {
    const { host } = this.engine;
    const repeat = (): void => {
      next = host.setTimer(intervalMs, repeat);
      task();
    };
    let next = host.setTimer(intervalMs, repeat);
    const timer = {
      cancel: (): void => {
        next.cancel();
        this.timers.delete(timer);
      },
    };
    this.timers.add(timer);
    return timer;
  }

  /** Never resumes the suspended command, whose effects are then not propagated. */
  abandonCommands(): void {
    this.resumesCommands = false;
  }

  stop(): void {
    for (const timer of this.timers) timer.cancel();
    this.jobs.clear();
  }

  /** What another client's command gets while one is suspended. */
  refusalFor(command: Command): string | typeof POSTPONE | undefined {
    if (this.busyError === undefined) return command.name === "shutdown" ? undefined : POSTPONE;
    return command.has(Flag.allow_busy) ? undefined : this.busyError;
  }

  /** Holds a client whose request is left unread, until `retryPostponed`. */
  postpone(client: Client): void {
    client.hold();
    client.isPostponed = true;
    this.postponed.add(client);
  }

  /** Something that held clients back has ended. */
  retryPostponed(): void {
    for (const client of this.postponed) client.release();
    this.postponed.clear();
  }

  /** Steps the rest of a top-level command. `onEnd` runs before anything else may. */
  drive(call: Call, task: Task, onEnd: () => void): void {
    if (!this.resumesCommands) return;
    const step = task.next();
    if (step.done) {
      onEnd();
      if (this.isSuspending(call.client)) this.endSuspension(call.client);
      return;
    }
    if (!this.isSuspended) {
      this.isSuspended = true;
      this.suspendedClient = call.client;
      call.outliveRead();
    }
    const resume = (): void => this.drive(call, task, onEnd);
    this.busyError = typeof step.value === "string" ? step.value : undefined;
    if (typeof step.value === "string") this.engine.host.defer(resume);
    else step.value.then(resume, resume);
  }

  private endSuspension(client: Client): void {
    this.isSuspended = false;
    this.suspendedClient = undefined;
    client.release();
    this.retryPostponed();
    for (const action of this.waitingActions) {
      this.waitingActions.delete(action);
      this.step(action);
    }
    this.engine.blocking.serveReady();
    if (this.jobs.size > 0) this.deferSlice();
  }

  private deferSlice(): void {
    if (!Number.isNaN(this.deferredAtMs)) return;
    this.deferredAtMs = this.engine.host.elapsedMs();
    this.engine.host.defer(this.slice);
  }

  private readonly slice = (): void => {
    const { engine, jobs } = this;
    const startMs = engine.host.elapsedMs();
    this.sliceMs = Math.max(MIN_SLICE_MS, (startMs - this.deferredAtMs) * SHARE_OF_WAIT || 0);
    const endMs = startMs + this.sliceMs;
    this.deferredAtMs = Number.NaN;
    if (this.isSuspended) return;
    engine.refreshTime();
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
  private step(job: () => unknown): boolean {
    try {
      return job() === true;
    } catch (error) {
      this.engine.keyspace.entries.settle(0, undefined);
      this.engine.host.log("warning", `Background work failed: ${error instanceof Error ? error.stack : error}`);
      return false;
    }
  }
}
