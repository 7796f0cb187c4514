import type { Engine } from "./engine.ts";
import type { FileSystem } from "./file-system.ts";
import type { Network } from "./transport.ts";

export type LogLevel = "debug" | "verbose" | "notice" | "warning";

export interface Timer {
  cancel(): void;
}

const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** A timer on top of `setTimeout`, which can fire a fraction of a millisecond early and cannot wait beyond 24 days. */
export function exactTimer<Handle>(
  delayMs: number,
  task: () => void,
  elapsedMs: () => number,
  setTimeout: (fire: () => void, delayMs: number) => Handle,
  clearTimeout: (handle: Handle) => void,
): Timer {
  const dueMs = elapsedMs() + delayMs;
  const arm = (ms: number): Handle => setTimeout(fire, Math.min(Math.ceil(ms), MAX_TIMEOUT_MS));
  function fire(): void {
    const remainingMs = dueMs - elapsedMs();
    if (remainingMs > 0) timeout = arm(remainingMs);
    else task();
  }
  let timeout = arm(delayMs);
  return { cancel: () => clearTimeout(timeout) };
}

/** All that the engine knows of the world. A test or a simulation passes its own. */
export interface Host {
  readonly fileSystem: FileSystem;
  /** Called once, as the engine is made. The network follows that engine's settings. */
  createNetwork(engine: Engine): Network;
  /** Unix time in whole milliseconds. */
  nowMs(): number;
  /** A steady clock with fractions, for measuring work. */
  elapsedMs(): number;
  /** The processor time that the process has used. */
  processorSeconds(): number;
  /** Runs `task` at the end of this turn of the event loop. */
  defer(task: () => void): void;
  /** A timer on the clock of `nowMs`. It does not keep the process alive. */
  setTimer(delayMs: number, task: () => void): Timer;
  /** Stops the whole thread. */
  sleep(durationMs: number): void;
  /** A random 32-bit integer. Hash keys and identifiers come from here. */
  randomSeed(): number;
  log(level: LogLevel, message: string): void;
  /** How much of the JavaScript heap is in use, and how much can be. */
  measureHeap(): { usedBytes: number; limitBytes: number; youngBytes: number };
  /** Collects now, which takes as long as V8's heap is large. Shrinking the heap too takes a few times that. */
  collectGarbage(shrinksHeap?: boolean): void;
  /** Begins a collection that runs in small steps, so that dropped buffers go back to the system. */
  startCollection(): void;
  /** Gives a buffer back to the system at once. For a host that starts no collections. */
  discard?(buffer: ArrayBuffer): void;
  /** For a host that cannot load code in the middle of a command: gets all that would load on first use. */
  fetchCode?(): Promise<void>;
}
