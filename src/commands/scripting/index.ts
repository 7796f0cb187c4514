import type { Feature } from "../../engine/feature.ts";
import { sizeFields } from "../server/units.ts";
import { evalCommands } from "./eval.ts";
import { functionCommands } from "./function.ts";
import { Libraries } from "./libraries.ts";
import { debugScript, scriptCommands } from "./script.ts";
import { ScriptCache } from "./script-cache.ts";
import { busyReplyThreshold, luaMemoryLimit } from "./settings.ts";

export const scripting: Feature = {
  commands: [...evalCommands, ...scriptCommands, ...functionCommands],
  settings: [busyReplyThreshold, luaMemoryLimit],
  debugCommands: [debugScript],
  info: {
    memory(engine) {
      const cache = engine.service(ScriptCache);
      const libraries = engine.service(Libraries);
      const librarySourceBytes = libraries.sources.reduce((total, source) => total + source.length, 0);
      return {
        ...sizeFields("used_memory_lua", cache.sizeBytes),
        used_memory_vm_eval: cache.sizeBytes,
        number_of_cached_scripts: cache.bySha.size,
        number_of_functions: libraries.functions.size,
        number_of_libraries: libraries.byName.size,
        used_memory_vm_functions: librarySourceBytes,
        ...sizeFields("used_memory_vm_total", cache.sizeBytes + librarySourceBytes),
        used_memory_scripts_eval: cache.sizeBytes,
        used_memory_functions: librarySourceBytes,
        ...sizeFields("used_memory_scripts", cache.sizeBytes + librarySourceBytes),
      };
    },
    stats: (engine) => ({ evicted_scripts: engine.service(ScriptCache).evictedCount }),
  },
};
