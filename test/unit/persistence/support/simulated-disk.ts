import { basename, dirname } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { type FileSystem, FolderInUseError, type OpenFile, type OpenMode } from "../../../../src/engine/file-system.ts";
import { Random } from "../../../support/random.ts";

/** Buffers are replaced, never changed, so images of the disk can share them. */
interface Inode {
  current: Buffer;
  durable: Buffer;
  /** Ranges that a failed sync marked clean without writing them, as Linux does. They stay zeros on the disk. */
  dropped: [number, number][];
}

/** Names that change together or not at all. */
type NameChange = [path: string, inode: Inode | undefined][];

const EMPTY = Buffer.alloc(0);
const inodeOf = (bytes: Buffer): Inode => ({
  current: bytes,
  durable: bytes,
  dropped: [],
});
const systemError = (code: string, path: string) => Object.assign(new Error(`${code}: ${path}`), { code });

function apply(names: Map<string, Inode>, change: NameChange) {
  for (const [path, inode] of change) inode ? names.set(path, inode) : names.delete(path);
}

function asWritten(inode: Inode, bytes: Buffer) {
  const copy = Buffer.from(bytes);
  for (const [start, end] of inode.dropped) copy.subarray(start, end).fill(0);
  return copy;
}

/** A disk in memory that knows what has been synced, and so what a power cut could leave. */
export class SimulatedDisk implements FileSystem {
  /** Called before every operation. Returning an error code makes the operation fail. */
  onOperation: (operation: string, path: string) => string | undefined = () => undefined;
  private readonly names = new Map<string, Inode>();
  private readonly durableNames = new Map<string, Inode>();
  private unsynced: NameChange[] = [];
  private readonly locked = new Set<string>();

  constructor(private readonly random = new Random(1)) {}

  put(path: string, bytes: Uint8Array | string) {
    const inode = inodeOf(Buffer.from(bytes));
    this.names.set(path, inode);
    this.durableNames.set(path, inode);
    return this;
  }

  get(path: string) {
    return this.inode(path).current;
  }

  /** Every file's path and contents. */
  contents() {
    return new Map([...this.names].map(([path, inode]) => [path, inode.current]));
  }

  /** The disk that the next process would find if this one were killed now. */
  afterKill() {
    const disk = new SimulatedDisk(this.random);
    for (const [path, inode] of this.names) disk.put(path, inode.current);
    return disk;
  }

  /** One disk that a power cut could leave now: any of the unsynced names, and any prefix of the unsynced bytes. */
  afterPowerCut() {
    const names = new Map(this.durableNames);
    for (const change of this.unsynced) if (this.random.float() < 0.5) apply(names, change);
    const disk = new SimulatedDisk(this.random);
    for (const [path, inode] of names) disk.put(path, this.survivingBytes(inode));
    return disk;
  }

  private survivingBytes(inode: Inode) {
    const { current, durable } = inode;
    const fate = this.random.float();
    if (fate < 0.35) return durable;
    const written = asWritten(inode, current);
    if (current.length <= durable.length) return written;
    const kept = durable.length + Math.floor(this.random.float() * (current.length - durable.length + 1));
    // Some file systems record the new size before the data.
    return fate < 0.5 ? written.fill(0, kept) : written.subarray(0, kept);
  }

  private inode(path: string) {
    const inode = this.names.get(path);
    if (!inode) throw systemError("ENOENT", path);
    return inode;
  }

  private check(operation: string, path: string, onFailure = () => {}) {
    const code = this.onOperation(operation, path);
    if (code === undefined) return;
    onFailure();
    throw systemError(code, path);
  }

  /** Lets other work run first, for a seeded number of turns. */
  private async later<T>(action: () => T) {
    do await nextTurn();
    while (this.random.float() < 0.3);
    return action();
  }

  private changeNames(operation: string, path: string, change: () => NameChange) {
    return this.later(() => {
      this.check(operation, path);
      const names = change();
      this.unsynced.push(names);
      apply(this.names, names);
    });
  }

  async open(path: string, mode: OpenMode): Promise<OpenFile> {
    if (mode === "create" && !this.names.has(path)) {
      await this.changeNames("create", path, () => [[path, inodeOf(EMPTY)]]);
    } else await this.later(() => this.check("open", path));
    const inode = this.inode(path);
    if (mode === "create") inode.current = EMPTY;
    return this.fileOf(inode, path);
  }

  private fileOf(inode: Inode, path: string): OpenFile {
    const pending = new Set<Promise<unknown>>();
    let closed = false;
    const now = (action: () => void) => {
      if (closed) throw systemError("EBADF", path);
      action();
    };
    const later = async <T>(action: () => T) => {
      now(() => {});
      const promise = this.later(action);
      pending.add(promise);
      return promise.finally(() => pending.delete(promise));
    };
    const store = (bytes: Uint8Array, position: number) => {
      const next = Buffer.alloc(Math.max(inode.current.length, position + bytes.length));
      next.set(inode.current);
      next.set(bytes, position);
      inode.current = next;
    };
    const write = (bytes: Uint8Array, position: number) => {
      this.check("write", path, () =>
        store(bytes.subarray(0, Math.floor(this.random.float() * bytes.length)), position),
      );
      store(bytes, position);
    };
    const sync = (bytes: Buffer) => {
      this.check("sync", path, () => inode.dropped.push([inode.durable.length, bytes.length]));
      const overtaken = inode.durable.length > bytes.length && inode.current.length > bytes.length;
      if (!overtaken) inode.durable = asWritten(inode, bytes);
    };
    return {
      read: (into, position) =>
        later(() => {
          this.check("read", path);
          return inode.current.subarray(position).copy(into);
        }),
      write: (bytes, position) => later(() => write(bytes, position)),
      writeNow: (bytes, position) => now(() => write(bytes, position)),
      sync() {
        const bytes = inode.current;
        return later(() => sync(bytes));
      },
      syncNow: () => now(() => sync(inode.current)),
      truncateNow: (sizeBytes) =>
        now(() => {
          this.check("truncate", path);
          inode.current = inode.current.subarray(0, sizeBytes);
        }),
      async close() {
        closed = true;
        await Promise.allSettled(pending);
      },
    };
  }

  async status(path: string) {
    const inode = this.names.get(path);
    if (inode) return { sizeBytes: inode.current.length, isFolder: false };
    return (await this.list(path)).length > 0 ? { sizeBytes: 0, isFolder: true } : undefined;
  }

  async list(folder: string) {
    return [...this.names.keys()].filter((path) => dirname(path) === folder).map((path) => basename(path));
  }

  replaceNow(path: string, contents: string) {
    this.check("write", path);
    this.put(path, Buffer.from(contents, "latin1"));
  }

  rename(from: string, to: string) {
    return this.changeNames("rename", to, () => [
      [to, this.inode(from)],
      [from, undefined],
    ]);
  }

  remove(path: string) {
    return this.changeNames("remove", path, () => [[path, undefined]]);
  }

  async makeFolder() {}

  syncFolder(folder: string) {
    return this.later(() => {
      this.check("syncFolder", folder);
      const isInside = (change: NameChange) => change.some(([path]) => dirname(path) === folder);
      for (const change of this.unsynced.filter(isInside)) apply(this.durableNames, change);
      this.unsynced = this.unsynced.filter((change) => !isInside(change));
    });
  }

  async lock(folder: string, name: string) {
    const path = `${folder}/${name}`;
    this.check("lock", path);
    if (this.locked.has(path)) throw new FolderInUseError(folder, name);
    this.locked.add(path);
    return async () => void this.locked.delete(path);
  }
}
