// The origin-private file system. Only a dedicated worker may read and write it without waiting, as the AOF does.
import { basename, dirname, join } from "node:path";
import { type FileSystem, FolderInUseError, type OpenFile, type OpenMode } from "../engine/file-system.ts";

/** The little of the web's API that is used here. Node's types leave it to the DOM's. */
interface Access {
  read(into: Uint8Array, options: { at: number }): number;
  write(bytes: Uint8Array, options: { at: number }): number;
  truncate(sizeBytes: number): void;
  flush(): void;
  close(): void;
}

interface FileHandle {
  createSyncAccessHandle(): Promise<Access>;
  getFile(): Promise<{ size: number }>;
  move(folder: FolderHandle, name: string): Promise<void>;
}

interface FolderHandle {
  getDirectoryHandle(name: string, options: { create: boolean }): Promise<FolderHandle>;
  getFileHandle(name: string, options: { create: boolean }): Promise<FileHandle>;
  removeEntry(name: string): Promise<void>;
  keys(): AsyncIterable<string>;
}

declare const navigator: {
  storage: { getDirectory(): Promise<FolderHandle> };
  locks: { request(name: string, options: { signal: AbortSignal }, hold: () => Promise<void>): Promise<void> };
};

/** After a reload, the page's earlier worker holds its lock and its files for up to a few seconds. */
const HANDOVER_MS = 5000;
const RETRY_MS = 20;

const isNamed = (error: unknown, name: string): boolean => (error as Error).name === name;

function ignoreMissing(error: unknown): undefined {
  if (!isNamed(error, "NotFoundError")) throw error;
  return undefined;
}

async function retryWhileHeld<T>(operation: () => Promise<T>): Promise<T> {
  for (let waitedMs = 0; ; waitedMs += RETRY_MS) {
    try {
      return await operation();
    } catch (error) {
      if (!isNamed(error, "NoModificationAllowedError") || waitedMs >= HANDOVER_MS) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

async function folderAt(path: string, create = false): Promise<FolderHandle> {
  if (!("FileSystemSyncAccessHandle" in globalThis)) {
    throw new Error("In a browser, files such as those of 'dir' need a dedicated worker, on HTTPS or localhost");
  }
  let folder = await navigator.storage.getDirectory();
  for (const name of path.split("/").filter(Boolean)) folder = await folder.getDirectoryHandle(name, { create });
  return folder;
}

async function fileAt(path: string, create = false): Promise<FileHandle> {
  return (await folderAt(dirname(path))).getFileHandle(basename(path), { create });
}

async function removeNow(path: string): Promise<void> {
  await retryWhileHeld(async () => (await folderAt(dirname(path))).removeEntry(basename(path))).catch(ignoreMissing);
}

/** A file has one access at most, so all who have it open share that. Meanwhile it cannot be removed. */
interface Sharing {
  readonly access: Promise<Access>;
  userCount: number;
  isRemoved: boolean;
}

const openFiles = new Map<string, Sharing>();

async function leave(path: string, sharing: Sharing, access: Access | undefined): Promise<void> {
  if (--sharing.userCount > 0) return;
  openFiles.delete(path);
  access?.close();
  if (sharing.isRemoved) await removeNow(path);
}

class OriginFile implements OpenFile {
  private closing: Promise<void> | undefined = undefined;

  constructor(
    private readonly access: Access,
    private readonly onClose: () => Promise<void>,
  ) {}

  async read(into: Uint8Array, at: number): Promise<number> {
    return this.access.read(into, { at });
  }

  async write(bytes: Uint8Array, position: number): Promise<void> {
    this.writeNow(bytes, position);
  }

  writeNow(bytes: Uint8Array, at: number): void {
    if (this.access.write(bytes, { at }) !== bytes.length) throw new Error("The origin's storage is full");
  }

  async sync(): Promise<void> {
    this.syncNow();
  }

  syncNow(): void {
    this.access.flush();
  }

  truncateNow(sizeBytes: number): void {
    this.access.truncate(sizeBytes);
  }

  close(): Promise<void> {
    this.closing ??= this.onClose();
    return this.closing;
  }
}

async function open(path: string, mode: OpenMode): Promise<OpenFile> {
  const sharing = openFiles.get(path) ?? {
    access: fileAt(path, mode === "create").then((file) => retryWhileHeld(() => file.createSyncAccessHandle())),
    userCount: 0,
    isRemoved: false,
  };
  if (sharing.isRemoved) throw new Error(`${path} has been removed, but is still open`);
  openFiles.set(path, sharing);
  sharing.userCount++;
  let access: Access | undefined;
  try {
    access = await sharing.access;
    if (mode === "create") access.truncate(0);
    return new OriginFile(access, () => leave(path, sharing, access));
  } catch (error) {
    await leave(path, sharing, access);
    throw error;
  }
}

function lock(folder: string, name: string): Promise<() => Promise<void>> {
  return new Promise((resolve, reject) => {
    const hold = (): Promise<void> =>
      new Promise((release) =>
        resolve(() => {
          release();
          return released;
        }),
      );
    const signal = AbortSignal.timeout(HANDOVER_MS);
    const released = navigator.locks.request(`merzdb:${join(folder, name)}`, { signal }, hold);
    released.catch((error) => reject(signal.aborted ? new FolderInUseError(folder, name) : error));
  });
}

export const originFileSystem: FileSystem = {
  open,
  async status(path) {
    const sharing = openFiles.get(path);
    if (sharing?.isRemoved) return undefined;
    try {
      if (path === "/") return { sizeBytes: 0, isFolder: true };
      return { sizeBytes: (await (await fileAt(path)).getFile()).size, isFolder: false };
    } catch (error) {
      return isNamed(error, "TypeMismatchError") ? { sizeBytes: 0, isFolder: true } : ignoreMissing(error);
    }
  },
  async list(path) {
    const names: string[] = [];
    for await (const name of (await folderAt(path).catch(ignoreMissing))?.keys() ?? []) names.push(name);
    return names.filter((name) => !openFiles.get(join(path, name))?.isRemoved);
  },
  replaceNow() {
    throw new Error("A browser cannot replace a file without waiting");
  },
  rename: (from, to) =>
    retryWhileHeld(async () => (await fileAt(from)).move(await folderAt(dirname(to)), basename(to))),
  async remove(path) {
    const sharing = openFiles.get(path);
    if (sharing) sharing.isRemoved = true;
    else await removeNow(path);
  },
  async makeFolder(path) {
    await folderAt(path, true);
  },
  // The browser keeps the names in a database of its own, and offers no way to sync that.
  async syncFolder() {},
  lock,
};
