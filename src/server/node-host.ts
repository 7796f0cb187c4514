import { getRandomValues } from "node:crypto";
import { performance } from "node:perf_hooks";
import timers from "node:timers";
import type { Host, Timer } from "../engine/host.ts";
import { nodeFileSystem } from "../persistence/disk/node-file-system.ts";
import { measureHeap } from "./heap-size.ts";
import { NodeNetwork } from "./node-network.ts";

// Captured now and not from the globals, so that neither a test's fake timers nor jsdom's stop the engine.
const { setImmediate, setTimeout, clearTimeout } = timers;
const elapsedMs = performance.now.bind(performance);

const MAX_TIMEOUT_MS = 2 ** 31 - 1;

function setTimer(delayMs: number, task: () => void): Timer {
  const dueMs = elapsedMs() + delayMs;
  const arm = (ms: number): NodeJS.Timeout => setTimeout(fire, Math.min(Math.ceil(ms), MAX_TIMEOUT_MS)).unref();
  // Node's timers can fire a fraction of a millisecond early, and cannot wait longer than 24 days.
  function fire(): void {
    const remainingMs = dueMs - elapsedMs();
    if (remainingMs > 0) timeout = arm(remainingMs);
    else task();
  }
  let timeout = arm(delayMs);
  return { cancel: () => clearTimeout(timeout) };
}

const seeds = new Int32Array(64);
let seedsLeft = 0;

function randomSeed(): number {
  if (seedsLeft === 0) seedsLeft = getRandomValues(seeds).length;
  return seeds[--seedsLeft];
}

function processorSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

/** The real clock, event loop, disk and network, with no log. A guest in another's process forces no collections. */
export const nodeHost: Host = {
  fileSystem: nodeFileSystem,
  createNetwork: (engine) => new NodeNetwork(engine),
  nowMs: () => Date.now(),
  elapsedMs,
  processorSeconds,
  defer: (task) => void setImmediate(task),
  setTimer,
  randomSeed,
  log: () => {},
  measureHeap,
  collectGarbage: () => {},
  startCollection: () => {},
};
