// Node has no flock, and process ids repeat across containers. A listening socket dies with its process, so it
// serves as the lock. Each contender first listens on a socket of its own in the folder, and then tries the others:
// of two that start together, at least one sees the other. No name is ever reused, so removing a dead socket can
// never remove a live one.
import { createHash, randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { chmod, readdir, realpath, rm, symlink } from "node:fs/promises";
import { connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";

const LOCK_NAME = /^merzdb-[0-9a-f]{12}\.lock$/;
/** A socket's path holds 103 bytes on macOS, and a longer one is cut short without an error. */
const MAX_FOLDER_BYTES = 75;
const ATTEMPTS = 6;
const MAX_BACKOFF_MS = 50;

type Unlock = () => Promise<void>;

const uniqueName = (): string => `merzdb-${randomBytes(6).toString("hex")}`;
const inUse = (folder: string): Error => new Error(`The folder ${folder} is in use by another merzdb`);

export async function lockFolder(path: string): Promise<Unlock> {
  const folder = await realpath(path);
  if (process.platform === "win32") return lockByPipe(folder);
  if (Buffer.byteLength(folder) <= MAX_FOLDER_BYTES) return lockBySocket(folder, folder);
  const shortcut = join(tmpdir(), uniqueName());
  await symlink(folder, shortcut);
  return lockBySocket(folder, shortcut).finally(() => rm(shortcut));
}

async function lockBySocket(folder: string, shortPath: string): Promise<Unlock> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const name = `${uniqueName()}.lock`;
    const server = await listen(join(shortPath, name));
    const unlock = async (): Promise<void> => {
      await rm(join(folder, name), { force: true }).finally(() => server.close());
    };
    if (await isAlone(shortPath, name)) return unlock;
    await unlock();
    // Contenders that saw each other have all stepped back; one of them returns first.
    await delay(randomInt(MAX_BACKOFF_MS));
  }
  throw inUse(folder);
}

async function isAlone(folder: string, ownName: string): Promise<boolean> {
  for (const name of await readdir(folder)) {
    if (name === ownName || !LOCK_NAME.test(name)) continue;
    if (await isListening(join(folder, name))) return false;
    await rm(join(folder, name), { force: true });
  }
  // This fails if a contender took our socket for dead in the instant between its bind and its listen.
  return chmod(join(folder, ownName), 0o600).then(
    () => true,
    (error: NodeJS.ErrnoException) => error.code !== "ENOENT",
  );
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    // Any other failure, such as a full backlog, may come from a live owner.
    return !["ECONNREFUSED", "ENOENT", "ENOTSOCK"].includes((error as NodeJS.ErrnoException).code ?? "");
  } finally {
    socket.destroy();
  }
}

/** Windows keeps named pipes outside the file system and lets only one process create each. */
async function lockByPipe(folder: string): Promise<Unlock> {
  const digest = createHash("sha256").update(folder.toLowerCase()).digest("hex");
  const server = await listen(`\\\\.\\pipe\\merzdb-${digest}`).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "EADDRINUSE" ? inUse(folder) : error;
  });
  return async () => void server.close();
}

async function listen(path: string): Promise<Server> {
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen({ path, exclusive: true }), "listening");
  return server;
}
