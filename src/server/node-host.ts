import { randomFillSync } from "node:crypto";
import { performance } from "node:perf_hooks";
import timers from "node:timers";
import { exactTimer, type Host, type Timer } from "../engine/host.ts";
import { nodeFileSystem } from "../persistence/disk/node-file-system.ts";
import { measureHeap } from "./heap-size.ts";
import { NodeNetwork } from "./node-network.ts";

// Captured now and not from the globals, so that neither a test's fake timers nor jsdom's stop the engine.
const { setImmediate, setTimeout, clearTimeout } = timers;
const elapsedMs = performance.now.bind(performance);

function setTimer(delayMs: number, task: () => void): Timer {
  return exactTimer(delayMs, task, elapsedMs, (fire, ms) => setTimeout(fire, ms).unref(), clearTimeout);
}

const seeds = new Int32Array(64);
let seedsLeft = 0;

function randomSeed(): number {
  if (seedsLeft === 0) seedsLeft = randomFillSync(seeds).length;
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
  sleep: (durationMs) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, durationMs),
  randomSeed,
  log: () => {},
  measureHeap,
  collectGarbage: () => {},
  startCollection: () => {},
};
