import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { lstat, mkdir } from "node:fs/promises";
import { connect, createServer, type Server, type Socket } from "node:net";
import { dirname, join } from "node:path";
import type { FileSystem } from "../../engine/file-system.ts";
import { realPathOf } from "../../persistence/disk/platform.ts";
import { listenOnPath, MAX_PATH_BYTES } from "../../server/unix-socket.ts";

/** What connecting gives while a folder has no owner, or its owner is ending or has a full backlog. */
const ABSENT_CODES = ["ENOENT", "ECONNREFUSED", "ECONNRESET", "EAGAIN"];
const BACKLOG = 511;

/** Where the openers of a folder meet. It is the same under every owner, so that client libraries can reconnect. */
export interface Address {
  readonly folder: string;
  /** The lock that elects the owner. It costs less to try than the data's own. */
  readonly lockName: string;
  /** Speaks RESP. */
  readonly dataPath: string;
  /** Speaks the messages of `control.ts`. */
  readonly controlPath: string;
}

const digestOf = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 12);

/** Makes the folder if it is missing. Openers whose `rdbName` differs have different data, and so do not meet. */
export async function addressOf(fs: FileSystem, path: string, rdbName: string): Promise<Address> {
  if (!(await fs.status(path))) {
    await fs.makeFolder(path);
    await fs.syncFolder(dirname(path));
    await fs.hideFromGit?.(path, [], true);
  }
  const folder = await realPathOf(path);
  const stem = await stemOf(folder, rdbName);
  return { folder, lockName: `${rdbName}.shared`, dataPath: `${stem}.sock`, controlPath: `${stem}.ctl` };
}

async function stemOf(folder: string, rdbName: string): Promise<string> {
  const name = `merzdb-${digestOf(join(folder, rdbName))}`;
  if (process.platform === "win32") return `\\\\.\\pipe\\${name}`;
  // Containers may have the folder under different paths, so a name inside it leaves the path out.
  const inside = join(folder, `merzdb-${digestOf(rdbName)}`);
  const fits = Buffer.byteLength(`${inside}.sock`) <= MAX_PATH_BYTES;
  return fits && (await holdsSockets(folder)) ? inside : join(await userFolder(), name);
}

/** FAT, network shares and the folders that a virtual machine shares with its host do not. */
async function holdsSockets(folder: string): Promise<boolean> {
  const probe = createServer();
  const path = join(folder, `merzdb-${digestOf(randomUUID())}.try`);
  try {
    await once(probe.listen({ path, exclusive: true }), "listening");
    probe.close();
    return true;
  } catch {
    return false;
  }
}

/** Not under TMPDIR, which may be long, or differ between the processes. */
async function userFolder(): Promise<string> {
  const user = process.getuid?.();
  const path = `/tmp/merzdb-user-${user}`;
  await mkdir(path, { recursive: true, mode: 0o700 });
  const status = await lstat(path);
  if (!status.isDirectory() || status.uid !== user || (status.mode & 0o077) !== 0) {
    throw new Error(`${path} must be a folder that only this user can enter. Remove it, or use a shorter 'dir'`);
  }
  return path;
}

/** For this user alone. It does not keep the process alive. */
export async function listenAt(path: string, accept: (socket: Socket) => void): Promise<Server> {
  const server = createServer({ pauseOnConnect: true }, accept);
  await listenOnPath(server.unref(), path, process.platform === "win32" ? 0 : 0o600, BACKLOG);
  return server;
}

/** Undefined if nobody listens there. */
export async function connectTo(path: string): Promise<Socket | undefined> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    // Its "close" follows.
    return socket.on("error", () => {});
  } catch (error) {
    if (!ABSENT_CODES.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    return undefined;
  }
}
