// Where the file systems of Windows and macOS, and Node's permissions, part from plain Linux.
import { constants } from "node:fs";
import { realpath } from "node:fs/promises";
import { resolve } from "node:path";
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

/** On Windows, the drivers of RAM disks and of some virtual drives cannot give a real path. libuv calls that EISDIR. */
export function realPathOf(path: string): Promise<string> {
  return realpath(path).catch((error) => (hasCode(error, ["EISDIR"]) ? resolve(path) : Promise.reject(error)));
}

/** Under `--permission`, Node refuses to sync. Files are then opened so that each write returns once it is on the disk. */
export const canSync = !("permission" in process);
/** libuv takes it on Windows too, where Node gives it no name. */
const WINDOWS_O_DSYNC = 0x04000000;
const WRITING = constants.O_RDWR | (canSync ? 0 : (constants.O_DSYNC ?? WINDOWS_O_DSYNC));

export const OPEN_FLAGS = {
  read: constants.O_RDONLY,
  create: WRITING | constants.O_CREAT | constants.O_TRUNC,
  update: WRITING,
};
