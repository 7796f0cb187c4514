import { randomUUID } from "node:crypto";
import { basename, dirname, join } from "node:path";
import type { FileSystem, OpenFile, OpenMode } from "../../engine/file-system.ts";

/** Small enough that parsing one chunk keeps clients waiting for only a few milliseconds. */
export const CHUNK_BYTES = 256 * 1024;

export const TEMPORARY_PREFIX = "temp-";

export const temporaryPathOf = (path: string): string => join(dirname(path), TEMPORARY_PREFIX + basename(path));

/** A new file that goes when it is closed, or when the process ends. */
export async function openNameless(fs: FileSystem, folder: string): Promise<OpenFile> {
  const path = join(folder, `${TEMPORARY_PREFIX}sync-${randomUUID()}`);
  const file = await fs.open(path, "create");
  await fs.remove(path);
  return file;
}

export async function withFile<T>(
  fs: FileSystem,
  path: string,
  mode: OpenMode,
  use: (file: OpenFile) => Promise<T>,
): Promise<T> {
  const file = await fs.open(path, mode);
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

/**
 * Has `fill` write the file under another name, then puts it in place. A crash leaves the old file or the new.
 * `beforeRename` is given the complete file.
 */
export async function replaceFile(
  fs: FileSystem,
  path: string,
  fill: (file: OpenFile) => Promise<void>,
  beforeRename?: (temporaryPath: string) => Promise<void>,
): Promise<void> {
  const temporary = temporaryPathOf(path);
  try {
    await withFile(fs, temporary, "create", async (file) => {
      await fill(file);
      await file.sync();
    });
    await beforeRename?.(temporary);
    await fs.rename(temporary, path);
  } catch (error) {
    await fs.remove(temporary).catch(() => {});
    throw error;
  }
  await fs.syncFolder(dirname(path));
}

/** An unused name for keeping what is at `path`. */
export async function replacedPathOf(fs: FileSystem, path: string): Promise<string> {
  for (let stamp = Date.now(); ; stamp++) {
    if (!(await fs.status(`${path}.replaced-${stamp}`))) return `${path}.replaced-${stamp}`;
  }
}

/** Renames a file out of the way, and returns its new path. */
export async function setAside(fs: FileSystem, path: string): Promise<string> {
  const keptPath = await replacedPathOf(fs, path);
  await fs.rename(path, keptPath);
  await fs.syncFolder(dirname(path));
  return keptPath;
}

/** The file from `start` to `end`. The next chunk is read while this one is used, and each is valid only until the next. */
export async function* readChunks(fs: FileSystem, path: string, start = 0, end = Infinity): AsyncGenerator<Buffer> {
  const file = await fs.open(path, "read");
  const chunkBytes = Math.min(end - start, CHUNK_BYTES);
  let [filling, spare] = [Buffer.allocUnsafeSlow(chunkBytes), Buffer.allocUnsafeSlow(chunkBytes)];
  const readAt = (position: number): Promise<number> => file.read(filling.subarray(0, end - position), position);
  let reading = readAt(start);
  try {
    for (let position = start, count = await reading; count > 0; count = await reading) {
      position += count;
      [filling, spare] = [spare, filling];
      reading = readAt(position);
      // The failure is thrown where the read is awaited, if the consumer gets that far.
      reading.catch(() => {});
      yield spare.subarray(0, count);
    }
  } finally {
    await file.close();
  }
}

/** The characters of the result are bytes. */
export async function readText(fs: FileSystem, path: string, start = 0, end = Infinity): Promise<string> {
  let text = "";
  for await (const chunk of readChunks(fs, path, start, end)) text += chunk.toString("latin1");
  return text;
}
