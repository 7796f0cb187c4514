// Where the file systems of Windows and macOS part from those of Linux.
import { setTimeout as delay } from "node:timers/promises";

/**
 * On Windows a file cannot be renamed, replaced or removed while a scanner, an indexer or a backup tool has it open.
 * libuv reports that under these codes, and does not try again. A folder that is mounted from Windows does the same.
 */
const BLOCKED = ["EPERM", "EBUSY", ...(process.platform === "win32" ? ["EACCES"] : [])];
/** About five seconds in all. */
const PAUSES_MS = [5, 10, 20, 40, 80, 160, 320, ...Array<number>(9).fill(500)];

const hasCode = (error: unknown, codes: readonly string[]): boolean =>
  codes.includes((error as NodeJS.ErrnoException).code ?? "");

export async function retryWhileBlocked<T>(operation: () => Promise<T>): Promise<T> {
  for (const pauseMs of PAUSES_MS) {
    try {
      return await operation();
    } catch (error) {
      if (!hasCode(error, BLOCKED)) throw error;
    }
    await delay(pauseMs);
  }
  return operation();
}

export function retryWhileBlockedSync(operation: () => void): void {
  for (const pauseMs of PAUSES_MS) {
    try {
      return operation();
    } catch (error) {
      if (!hasCode(error, BLOCKED)) throw error;
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
  }
  operation();
}

/** Windows cannot sync a folder, nor can some network shares and the shared folders of virtual machines. */
export function ignoreIfFoldersCannotSync(error: unknown): void {
  if (process.platform !== "win32" && !hasCode(error, ["EINVAL", "ENOTSUP", "EOPNOTSUPP"])) throw error;
}
