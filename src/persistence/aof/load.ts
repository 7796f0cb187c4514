import type { FileSystem } from "../../engine/file-system.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { DamageError, readingFile } from "../../rdb/damage.ts";
import { readChunks, replaceFile, withFile } from "../disk/files.ts";
import { readRdbFile, startsWithRdb } from "../rdb/read-file.ts";
import type { RdbSink } from "../rdb/reader.ts";
import { appendAnnotation, formatSeal } from "./annotations.ts";
import { type AofEnd, scanFile } from "./scan-file.ts";
import type { AofListener } from "./scanner.ts";

/** Where the contents of an AOF go. */
export interface AofTarget {
  /** For the snapshot that the first file may start with. */
  readonly sink: RdbSink;
  /** Has `scan` deliver the commands of one file. */
  replay(path: string, scan: (listener: AofListener) => Promise<AofEnd>): Promise<AofEnd>;
  onProgress(chunkBytes: number): void;
}

/** A file of an AOF, or as much of it as is wanted. */
export interface AofPart {
  readonly path: string;
  readonly sizeBytes: number;
}

export type LoadedFile = AofPart & AofEnd;

/** What may be wrong with the end of the last file that has contents. */
export interface Tolerance {
  readonly allowsTornEnd: boolean;
  readonly maxCorruptBytes: number;
}

/** Loads the files of an AOF in order, and changes none of them. */
export async function loadAof(
  fs: FileSystem,
  parts: readonly AofPart[],
  target: AofTarget,
  tolerance: Tolerance,
): Promise<LoadedFile[]> {
  const { onProgress } = target;
  const loaded: LoadedFile[] = [];
  for (const [index, { path, sizeBytes }] of parts.entries()) {
    const isLast = parts.slice(index + 1).every((part) => part.sizeBytes === 0);
    const maxCorruptBytes = isLast ? tolerance.maxCorruptBytes : 0;
    const end = await readingFile(path, async () => {
      const isSnapshot = index === 0 && (path.endsWith(".rdb") || (await startsWithRdb(fs, path)));
      const startOffset = isSnapshot ? await readRdbFile(fs, path, target.sink, onProgress) : 0;
      const end = await target.replay(path, (listener) =>
        scanFile(fs, { path, sizeBytes, startOffset, listener, maxCorruptBytes, onProgress }),
      );
      if (end.wholeOffset === sizeBytes || sizeBytes - end.wholeOffset < maxCorruptBytes) return end;
      if (!isLast) throw new DamageError("an unfinished command in a file that is not the last", end.wholeOffset);
      if (tolerance.allowsTornEnd) return end;
      throw new DamageError("a torn end, which aof-load-truncated forbids,", end.wholeOffset);
    });
    loaded.push({ ...end, path });
  }
  return loaded;
}

export function partsOf(fs: FileSystem, paths: readonly string[]): Promise<AofPart[]> {
  const partOf = async (path: string): Promise<AofPart> => {
    const status = await fs.status(path);
    if (!status) throw new Error(`Cannot load ${path}: the manifest lists it, but it is missing`);
    return { path, sizeBytes: status.sizeBytes };
  };
  return Promise.all(paths.map(partOf));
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
    const { wholeOffset, unsealedBytes, unsealedCrc } = loaded;
    if (seals && unsealedBytes > 0) {
      appendAnnotation(seal, formatSeal(wholeOffset - unsealedBytes, unsealedBytes, unsealedCrc));
      await file.write(seal.block.bytes.subarray(0, seal.length), wholeOffset);
    }
    await file.sync();
    return wholeOffset + seal.length;
  });
}
