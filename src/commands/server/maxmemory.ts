import type { Feature } from "../../engine/feature.ts";
import { MemoryLimit, maxMemory, maxMemoryPolicy, memoryLimitSettings } from "../../engine/memory-limit.ts";
import { sizeFields } from "./units.ts";

export const memoryLimit: Feature = {
  settings: memoryLimitSettings,
  info: {
    memory: (engine) => ({
      ...sizeFields("maxmemory", engine.config.get(maxMemory)),
      maxmemory_policy: engine.config.get(maxMemoryPolicy),
      maxmemory_eviction_threshold: engine.config.get(maxMemory) && engine.service(MemoryLimit).limitBytes,
      // Buffers are never in `used_memory`, so eviction has nothing to take off it.
      mem_not_counted_for_evict: 0,
    }),
    stats(engine) {
      const limit = engine.service(MemoryLimit);
      return {
        evicted_keys: limit.eviction.evictedKeys,
        total_eviction_exceeded_time: limit.totalExceededMs,
        current_eviction_exceeded_time: limit.currentExceededMs,
      };
    },
  },
  start: (engine) => void engine.service(MemoryLimit),
};
