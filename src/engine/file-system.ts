/** An open file. The `Now` methods block the event loop; every method fails with the system's error. */
export interface OpenFile {
  /** Reads at most `into.length` bytes and says how many came. Zero means the end of the file. */
  read(into: Uint8Array, position: number): Promise<number>;
  /** Writes all of `bytes`. After a failure, any part of them may be in the file. */
  write(bytes: Uint8Array, position: number): Promise<void>;
  writeNow(bytes: Uint8Array, position: number): void;
  /** Makes the contents written before the call survive a power cut. */
  sync(): Promise<void>;
  syncNow(): void;
  truncateNow(sizeBytes: number): void;
  /** Waits for operations under way. */
  close(): Promise<void>;
}

export interface FileStatus {
  readonly sizeBytes: number;
  readonly isFolder: boolean;
}

/** `create` empties a file that exists; `update` needs one. */
export type OpenMode = "read" | "create" | "update";

/** All that persistence asks of a disk, so that tests can supply one that fails and loses power. */
export interface FileSystem {
  open(path: string, mode: OpenMode): Promise<OpenFile>;
  /** Undefined when there is no such file. */
  status(path: string): Promise<FileStatus | undefined>;
  /** The names in a folder; none when it does not exist. */
  list(folder: string): Promise<string[]>;
  /** Replaces a small file, and returns once that would survive a power cut. Characters are bytes. */
  replaceNow(path: string, contents: string): void;
  rename(from: string, to: string): Promise<void>;
  /** Succeeds when there is no such file. */
  remove(path: string): Promise<void>;
  /** Makes the folder and its parents, unless they exist. */
  makeFolder(path: string): Promise<void>;
  /** Makes the folder's new, renamed and removed names survive a power cut. */
  syncFolder(path: string): Promise<void>;
  /** Claims a name in the folder, or fails with a `FolderInUseError`. Resolves to the function that gives it up. */
  lock(folder: string, name: string): Promise<() => Promise<void>>;
  /** Keeps these names in the folder from being committed, where it can. */
  hideFromGit?(folder: string, names: readonly string[], isNewFolder: boolean): Promise<void>;
}

export class FolderInUseError extends Error {
  readonly code = "MERZDB_FOLDER_IN_USE";

  constructor(
    readonly folder: string,
    fileName: string,
    /** Its process, if it has said. */
    readonly holder?: { pid: number; program: string },
  ) {
    const place = holder ? ` in process ${holder.pid} (${holder.program})` : "";
    super(`The folder ${folder} is in use by another merzdb${place}, which has its ${fileName}`);
  }
}
