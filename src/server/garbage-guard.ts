import type { Engine } from "../engine/engine.ts";
import { maxMemory } from "../engine/memory-limit.ts";

/** A little below the promised 1.15 × `maxmemory` + 100 MB. */
const ALARM_SHARE = 1.14;
const ALARM_BYTES = 90e6;
/** Less than this is not worth a pause. */
const MIN_GARBAGE_BYTES = 12e6;

/**
 * Dropped vectors stay resident until V8 collects them, and its threads can fall far behind on a busy machine. A pause
 * is better than being killed, so near the bound on resident memory this collects at once.
 */
export function guardAgainstGarbage(engine: Engine, measureResidentBytes: () => number): void {
  const { memory, config, host } = engine;
  let collectedBytes = 0;
  engine.hooks.tick.add(() => {
    if (memory.abandonedBytes - collectedBytes < MIN_GARBAGE_BYTES) return;
    const limitBytes = config.get(maxMemory);
    if (limitBytes === 0 || measureResidentBytes() < limitBytes * ALARM_SHARE + ALARM_BYTES) return;
    collectedBytes = memory.abandonedBytes;
    host.collectGarbage();
  });
}
