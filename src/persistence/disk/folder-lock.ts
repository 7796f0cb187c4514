// Node has no flock, and process ids repeat across containers. A listening socket dies with its process, so it
// serves as the lock. Each contender first listens on a socket of its own in the folder, and then tries the others:
// of two that start together, at least one sees the other. No name is ever reused, so removing a dead socket can
// never remove a live one.
//
//   merzdb-<random>.lock             guards dump.rdb, and for 0.1.0 the whole folder
//   merzdb-<random>-<digest>.lock    guards another file
import { createHash, randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { constants } from "node:fs";
import { chmod, open, readdir, rm, symlink } from "node:fs/promises";
import { connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { FolderInUseError } from "../../engine/file-system.ts";
import { realPathOf } from "./platform.ts";

/** A socket's path holds 103 bytes on macOS, and a longer one is cut short without an error. */
const MAX_PATH_BYTES = 103;
/** For when TMPDIR is long, missing or read-only. The first is the same for every process. */
const SHORT_FOLDERS = ["/tmp", "/var/tmp", "/dev/shm"];
/** What `bind` gives on FAT, on network shares, and on folders that a virtual machine shares with its host. */
const NO_SOCKETS_HERE = ["ENOTSUP", "EOPNOTSUPP", "EPERM", "EINVAL", "ENOSYS"];
/** Node has no name for it. */
const MAC_O_EXLOCK = 0x20;
const ATTEMPTS = 6;
const MAX_BACKOFF_MS = 50;
const HOLDER_TIMEOUT_MS = 500;

type Unlock = () => Promise<void>;
/** The lock, or else who has it. */
type Outcome = Unlock | Holder | undefined;
type Holder = NonNullable<FolderInUseError["holder"]>;

const uniqueName = (): string => `merzdb-${randomBytes(6).toString("hex")}`;
const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? "";
const fits = (path: string): boolean => Buffer.byteLength(path) <= MAX_PATH_BYTES;

/** macOS and Windows take names that differ in case for one file. */
function digestOf(name: string): string {
  const folded = process.platform === "linux" ? name : name.toLowerCase();
  return createHash("sha256").update(folded).digest("hex").slice(0, 12);
}

/** Claims the file `name` in a folder. */
export async function lockFile(path: string, name: string): Promise<Unlock> {
  const folder = await realPathOf(path);
  const lock = process.platform === "win32" ? lockByPipe : process.platform === "darwin" ? lockOnMac : lockBySocket;
  const outcome = await lock(folder, name);
  if (typeof outcome !== "function") throw new FolderInUseError(folder, name, outcome);
  return outcome;
}

const suffixFor = (name: string): string =>
  digestOf(name) === digestOf("dump.rdb") ? ".lock" : `-${digestOf(name)}.lock`;
const hasSuffix = (name: string, suffix: string): boolean => name.replace(/^merzdb-[0-9a-f]{12}/, "*") === `*${suffix}`;

/**
 * macOS refuses a connection when the backlog is full just as when nobody listens, so an owner that is paused, as in a
 * debugger, could pass for dead. But there `open` can take an flock, which tells them apart.
 */
async function lockOnMac(folder: string, name: string): Promise<Outcome> {
  const path = join(tmpdir(), `merzdb-${digestOf(join(folder, name))}.flock`);
  const flags = constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW | constants.O_NONBLOCK | MAC_O_EXLOCK;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const file = await open(path, flags, 0o600).catch(codeOf);
    if (typeof file !== "string") return holdBoth(() => rm(path, { force: true }).finally(() => file.close()));
    if (file !== "EAGAIN") return lockBySocket(folder, name);
    await delay(randomInt(MAX_BACKOFF_MS));
  }
  const socket = (await readdir(folder)).find((each) => hasSuffix(each, suffixFor(name)));
  return socket && fits(join(folder, socket)) ? holderAt(join(folder, socket)) : undefined;

  async function holdBoth(release: Unlock): Promise<Outcome> {
    let outcome: Outcome;
    try {
      outcome = await lockBySocket(folder, name);
    } finally {
      if (typeof outcome !== "function") await release();
    }
    const unlock = outcome;
    return typeof unlock === "function" ? () => unlock().finally(release) : unlock;
  }
}

async function lockBySocket(folder: string, name: string): Promise<Outcome> {
  try {
    return await lockIn(folder, suffixFor(name));
  } catch (error) {
    if (!NO_SOCKETS_HERE.includes(codeOf(error))) throw error;
    return lockIn(SHORT_FOLDERS[0], `-${digestOf(join(folder, name))}.lock`);
  }
}

async function lockIn(folder: string, suffix: string): Promise<Outcome> {
  const sample = uniqueName() + suffix;
  if (fits(join(folder, sample))) return contend(folder, folder, suffix);
  let failure: unknown;
  for (const place of [tmpdir(), ...SHORT_FOLDERS]) {
    const shortcut = join(place, uniqueName());
    if (!fits(join(shortcut, sample))) continue;
    failure = await symlink(folder, shortcut).catch((error) => error);
    if (!failure) return contend(folder, shortcut, suffix).finally(() => rm(shortcut));
  }
  throw new Error(`Cannot lock ${folder}, whose path is too long for a socket: ${failure}`);
}

async function contend(folder: string, shortPath: string, suffix: string): Promise<Outcome> {
  let rival: string | undefined;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const name = uniqueName() + suffix;
    const server = await listen(join(shortPath, name));
    const unlock = async (): Promise<void> => {
      await rm(join(folder, name), { force: true }).finally(() => server.close());
    };
    rival = await findRival(shortPath, name, suffix);
    if (rival === undefined && (await isStillThere(join(shortPath, name)))) return unlock;
    await unlock();
    // Contenders that saw each other have all stepped back; one of them returns first.
    await delay(randomInt(MAX_BACKOFF_MS));
  }
  return rival === undefined ? undefined : holderAt(rival);
}

async function findRival(folder: string, ownName: string, suffix: string): Promise<string | undefined> {
  for (const name of await readdir(folder)) {
    if (name === ownName || !hasSuffix(name, suffix)) continue;
    if (await isListening(join(folder, name))) return join(folder, name);
    await rm(join(folder, name), { force: true }).catch(() => {});
  }
  return undefined;
}

/** It is not if a contender took it for dead in the instant between its bind and its listen. */
function isStillThere(socketPath: string): Promise<boolean> {
  return chmod(socketPath, 0o600).then(
    () => true,
    (error) => codeOf(error) !== "ENOENT",
  );
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    // Any other failure, such as a full backlog, may come from a live owner.
    return !["ECONNREFUSED", "ENOENT", "ENOTSOCK"].includes(codeOf(error));
  } finally {
    socket.destroy();
  }
}

/** Undefined if the holder is busy, or is 0.1.0. */
async function holderAt(path: string): Promise<Holder | undefined> {
  const socket = connect(path).setTimeout(HOLDER_TIMEOUT_MS, () => socket.destroy());
  const line = (await socket.toArray().catch(() => [])).join("");
  const [, pid, program] = /^(\d+) (\P{Cc}*)\n/u.exec(line) ?? [];
  return pid ? { pid: Number(pid), program } : undefined;
}

/** Windows keeps named pipes outside the file system and lets only one process create each. */
async function lockByPipe(folder: string, name: string): Promise<Outcome> {
  const pipe = `\\\\.\\pipe\\merzdb-${digestOf(join(folder, name))}`;
  try {
    const server = await listen(pipe);
    return async () => void server.close();
  } catch (error) {
    if (codeOf(error) !== "EADDRINUSE") throw error;
    return holderAt(pipe);
  }
}

async function listen(path: string): Promise<Server> {
  const introduction = `${process.pid} ${basename(process.argv[1] ?? process.argv0)}\n`;
  const server = createServer((socket) => {
    socket.on("error", () => {}).end(introduction, () => socket.destroy());
  }).unref();
  await once(server.listen({ path, exclusive: true }), "listening");
  return server;
}
