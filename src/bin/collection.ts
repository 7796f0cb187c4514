import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/** V8 begins to mark once buffers have grown by 64 MB since its last collection. */
const NUDGE_BYTES = 80 * 1024 * 1024;

let collect: (() => void) | undefined;

export function collectGarbage(): void {
  if (!collect) setFlagsFromString("--expose-gc");
  collect ??= runInNewContext("gc") as () => void;
  collect();
}

/** Node has no call for an incremental collection, so this provokes one. The buffer is never touched, and takes no memory. */
export function startCollection(): void {
  try {
    new ArrayBuffer(NUDGE_BYTES);
  } catch {
    // V8 has collected all that it can before it refuses.
  }
}
