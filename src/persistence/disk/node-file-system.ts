import { fdatasyncSync, ftruncateSync, writeSync } from "node:fs";
import { type FileHandle, mkdir, open, readdir, rename, stat, unlink } from "node:fs/promises";
import { dirname } from "node:path";
import type { FileSystem, OpenFile } from "../../engine/file-system.ts";
import { lockFile } from "./folder-lock.ts";
import { hideFromGit } from "./git-ignore.ts";
import { canSync, ignoreIfFoldersCannotSync, OPEN_FLAGS, retryWhileBlocked } from "./platform.ts";
import { replaceFileSync } from "./replace-sync.ts";

const OWNER_ONLY_FILE = 0o600;
export const OWNER_ONLY_FOLDER = 0o700;
/** Node refuses a single read or write of 2 GiB. */
const MAX_TRANSFER_BYTES = 1 << 30;

const transferSize = (bytes: Uint8Array, done: number): number => Math.min(bytes.length - done, MAX_TRANSFER_BYTES);

class NodeFile implements OpenFile {
  constructor(private readonly handle: FileHandle) {}

  async read(into: Uint8Array, position: number): Promise<number> {
    return (await this.handle.read(into, 0, transferSize(into, 0), position)).bytesRead;
  }

  async write(bytes: Uint8Array, position: number): Promise<void> {
    for (let done = 0; done < bytes.length; ) {
      done += (await this.handle.write(bytes, done, transferSize(bytes, done), position + done)).bytesWritten;
    }
  }

  writeNow(bytes: Uint8Array, position: number): void {
    for (let done = 0; done < bytes.length; ) {
      done += writeSync(this.handle.fd, bytes, done, transferSize(bytes, done), position + done);
    }
  }

  async sync(): Promise<void> {
    if (canSync) await this.handle.datasync();
  }

  syncNow(): void {
    if (canSync) fdatasyncSync(this.handle.fd);
  }

  truncateNow(sizeBytes: number): void {
    ftruncateSync(this.handle.fd, sizeBytes);
  }

  close(): Promise<void> {
    return this.handle.close();
  }
}

function ignoreMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
  return undefined;
}

/** The real disk. What it creates is readable by its owner only. */
export const nodeFileSystem: FileSystem = {
  open: async (path, mode) =>
    new NodeFile(await retryWhileBlocked(() => open(path, OPEN_FLAGS[mode], OWNER_ONLY_FILE))),
  async status(path) {
    const found = await retryWhileBlocked(() => stat(path)).catch(ignoreMissing);
    return found && { sizeBytes: found.size, isFolder: found.isDirectory() };
  },
  list: async (folder) => (await readdir(folder).catch(ignoreMissing)) ?? [],
  replaceNow: (path, contents) => replaceFileSync(path, contents, "new"),
  rename: (from, to) => retryWhileBlocked(() => rename(from, to)),
  remove: (path) => retryWhileBlocked(() => unlink(path)).catch(ignoreMissing),
  async makeFolder(path) {
    // Windows refuses to make the root of a drive, though it exists.
    if (path !== dirname(path)) await mkdir(path, { recursive: true, mode: OWNER_ONLY_FOLDER });
  },
  async syncFolder(path) {
    if (!canSync) return;
    await open(path, "r")
      .then((handle) => handle.sync().finally(() => handle.close()))
      .catch(ignoreIfFoldersCannotSync);
  },
  lock: lockFile,
  // No start should fail for this.
  hideFromGit: (...args) => hideFromGit(...args).catch(() => {}),
};
