import type { FileSystem } from "../../engine/file-system.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { DamageError, readingFile } from "../../rdb/damage.ts";
import { readChunks, replaceFile, withFile } from "../disk/files.ts";
import { readRdbFile, startsWithRdb } from "../rdb/read-file.ts";
import type { RdbSink } from "../rdb/reader.ts";
import { appendSeal } from "./annotations.ts";
import { type AofEnd, scanFile } from "./scan-file.ts";
import type { CommandHandler } from "./scanner.ts";

/** Where the contents of an AOF go. */
export interface AofTarget {
  /** For the snapshot that the first file may start with. */
  readonly sink: RdbSink;
  /** Gives `run` a fresh session, and afterwards drops any transaction that it left open. */
  replay<T>(run: (onCommand: CommandHandler) => Promise<T>): Promise<T>;
  onProgress(chunkBytes: number): void;
}

export interface LoadedFile extends AofEnd {
  readonly path: string;
}

/** Loads the files of an AOF in order, and changes none of them. Only the last that has contents may be torn. */
export async function loadAof(
  fs: FileSystem,
  paths: readonly string[],
  target: AofTarget,
  allowsTornEnd: boolean,
): Promise<LoadedFile[]> {
  const sizes = await sizesOf(fs, paths);
  const loaded: LoadedFile[] = [];
  for (const [index, path] of paths.entries()) {
    const end = await readingFile(path, async () => {
      const end = await loadFile(fs, path, sizes[index], target, index === 0);
      if (end.wholeOffset === end.sizeBytes) return end;
      if (sizes.slice(index + 1).some((sizeBytes) => sizeBytes > 0)) {
        throw new DamageError("an unfinished command in a file that is not the last", end.wholeOffset);
      }
      if (!allowsTornEnd) throw new DamageError("a torn end, which aof-load-truncated forbids,", end.wholeOffset);
      return end;
    });
    loaded.push({ ...end, path });
  }
  return loaded;
}

export function sizesOf(fs: FileSystem, paths: readonly string[]): Promise<number[]> {
  const sizeOf = async (path: string): Promise<number> => {
    const status = await fs.status(path);
    if (!status) throw new Error(`Cannot load ${path}: the manifest lists it, but it is missing`);
    return status.sizeBytes;
  };
  return Promise.all(paths.map(sizeOf));
}

async function loadFile(
  fs: FileSystem,
  path: string,
  sizeBytes: number,
  target: AofTarget,
  isFirst: boolean,
): Promise<AofEnd> {
  const onProgress = (chunkBytes: number): void => target.onProgress(chunkBytes);
  const isSnapshot = isFirst && (path.endsWith(".rdb") || (await startsWithRdb(fs, path)));
  const startOffset = isSnapshot ? await readRdbFile(fs, path, target.sink, onProgress) : 0;
  return target.replay((onCommand) => scanFile(fs, { path, sizeBytes, startOffset, onCommand, onProgress }));
}

/** Moves a torn end into a file beside the AOF, and returns that file's path. */
export async function cutTornEnd(fs: FileSystem, { path, wholeOffset }: LoadedFile): Promise<string> {
  const keptPath = `${path}.torn-${wholeOffset}-${Date.now()}`;
  await replaceFile(fs, keptPath, async (file) => {
    let position = 0;
    for await (const chunk of readChunks(fs, path, wholeOffset)) {
      await file.write(chunk, position);
      position += chunk.length;
    }
  }).catch((cause: Error) => {
    throw new Error(`Cannot keep the torn end of ${path} in ${keptPath}: ${cause.message}`, { cause });
  });
  await withFile(fs, path, "update", async (file) => {
    file.truncateNow(wholeOffset);
    await file.sync();
  });
  return keptPath;
}

/**
 * Readies a loaded file to be followed by new writes: seals its end if `seals`, and syncs it, since a killed process
 * may have left it in the system's cache. Returns its size.
 */
export function settleFile(fs: FileSystem, loaded: LoadedFile, seals: boolean): Promise<number> {
  return withFile(fs, loaded.path, "update", async (file) => {
    const seal = new ByteBuilder();
    if (seals && loaded.unsealedBytes > 0) {
      appendSeal(seal, loaded.unsealedBytes, loaded.unsealedCrc);
      await file.write(seal.block.bytes.subarray(0, seal.length), loaded.wholeOffset);
    }
    await file.sync();
    return loaded.wholeOffset + seal.length;
  });
}
