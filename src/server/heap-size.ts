import { totalmem } from "node:os";
import type { HeapUse } from "../lua/index.ts";

const MEGABYTE = 1024 * 1024;
/** V8's limit includes the young generation, where what lives on cannot stay. This is its size in Node 20. */
const YOUNG_GENERATION_BYTES = 48 * MEGABYTE;
/** Later Nodes have a larger one, but unless a flag shrinks the old generation it stays within this share. */
const MAX_YOUNG_SHARE = 0.05;

/** The size that Node's options give the old generation. The last one counts. */
function chosenOldGenerationBytes(options: string): number {
  const last = [...options.matchAll(/--max[-_]old[-_]space[-_]size=(\d+)/g)].at(-1);
  return Number(last?.[1]) * MEGABYTE || Number.POSITIVE_INFINITY;
}

const chosenBytes = chosenOldGenerationBytes([process.env.NODE_OPTIONS, ...process.execArgv].join(" "));

/** JavaScriptCore has no limit but the machine's. Bun's `node:v8` makes one up, counts buffers, and takes milliseconds. */
function measureBunsHeap(): HeapUse {
  const { heapUsed, external } = process.memoryUsage();
  return { usedBytes: Math.max(heapUsed - external, 0), limitBytes: totalmem(), youngBytes: 0 };
}

export function measureHeap(): HeapUse {
  if (process.versions.bun) return measureBunsHeap();
  const v8 = process.getBuiltinModule("node:v8");
  const { used_heap_size, heap_size_limit } = v8.getHeapStatistics();
  const youngLimitBytes = Math.max(YOUNG_GENERATION_BYTES, heap_size_limit * MAX_YOUNG_SHARE);
  return {
    usedBytes: used_heap_size,
    limitBytes: Math.min(heap_size_limit - youngLimitBytes, chosenBytes),
    get youngBytes() {
      return v8.getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space")?.space_used_size ?? 0;
    },
  };
}
