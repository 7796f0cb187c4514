import { readdirSync } from "node:fs";
import { availableParallelism, constants, getPriority, setPriority } from "node:os";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Engine } from "../engine/engine.ts";
import { maxMemory } from "../engine/memory-limit.ts";

const isOnOneCore = (): boolean => process.platform === "linux" && availableParallelism() === 1;

/**
 * Only the server does this: an embedded instance is a guest. Call it late, since Node's own modules load slowly
 * under changed flags, but before the data is loaded, which makes code hot.
 */
export function tuneV8(): void {
  // A command is many small functions, more than V8 inlines into one by default. Twice the budget takes a tenth off
  // a pipelined GET. More gains about 3%, and doubles the time to full speed.
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=2000");
  // A collection would wait for helpers that are queued behind the compiler.
  if (isOnOneCore()) setFlagsFromString("--no-parallel-scavenge");
}

/** At this distance V8's four threads together weigh a little less than the main one. */
const HELPER_NICENESS = 7;

/**
 * On a single core, V8's compiler threads each take a whole time slice before the main thread gets its next, so clients
 * wait 20 ms whenever new code turns hot. It must run before any file work, whose threads should keep their priority.
 */
export function favourMainThread(): void {
  if (!isOnOneCore()) return;
  try {
    const priority = Math.min(getPriority() + HELPER_NICENESS, constants.priority.PRIORITY_LOW);
    // Linux keeps a priority for each thread.
    for (const id of readdirSync("/proc/self/task").map(Number)) if (id !== process.pid) setPriority(id, priority);
  } catch {
    // A sandbox may hide the threads or forbid this. The server is right without it.
  }
}

const MIN_YOUNG_BYTES = 4e6;
const YOUNG_SHARE_OF_LIMIT = 1 / 128;

/**
 * V8 doubles its young generation up to 32 MB, and to far more in later Nodes. Under a memory limit this stops it
 * sooner. Its greatest size is fixed at the start, but V8 reads the factor at each growth.
 */
export function limitYoungGeneration({ config, hooks }: Engine): void {
  // Bun has no such generation, and takes milliseconds to make up its figures.
  if (process.versions.bun) return;
  let isHeld = false;
  hooks.tick.add(() => {
    const limitBytes = config.get(maxMemory);
    const isLargeEnough = limitBytes > 0 && youngBytes() > Math.max(limitBytes * YOUNG_SHARE_OF_LIMIT, MIN_YOUNG_BYTES);
    if (isLargeEnough !== isHeld) setFlagsFromString(`--semi-space-growth-factor=${isLargeEnough ? 1 : 2}`);
    isHeld = isLargeEnough;
  });
}

/** What it can hold between two collections. It takes twice that. */
function youngBytes(): number {
  const space = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space");
  return space === undefined ? 0 : space.space_used_size + space.space_available_size;
}

/** V8 begins to mark once buffers have grown by 64 MB since its last collection. */
const NUDGE_BYTES = 80 * 1024 * 1024;

let collect: ((options?: object) => void) | undefined;

export function collectGarbage(shrinksHeap = false): void {
  if (!collect) setFlagsFromString("--expose-gc");
  collect ??= runInNewContext("gc") as () => void;
  collect();
  // From Node 22 on, V8 otherwise keeps its emptied pages and its young generation. Node 20 does next to nothing here.
  if (shrinksHeap) collect({ type: "major", execution: "sync", flavor: "last-resort" });
}

/** Node has no call for an incremental collection, so this provokes one. The buffer is never touched, and takes no memory. */
export function startCollection(): void {
  try {
    new ArrayBuffer(NUDGE_BYTES);
  } catch {
    // V8 has collected all that it can before it refuses.
  }
}
