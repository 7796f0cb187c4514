// Tells where files came from by their contents. Their times are no guide, since copying a folder changes them.
import { crc32 } from "node:zlib";
import type { FileSystem } from "../engine/file-system.ts";
import { SEAL_PREFIX } from "./aof/annotations.ts";
import type { AofDirectory } from "./aof/directory.ts";
import type { Manifest } from "./aof/manifest.ts";
import { readText } from "./disk/files.ts";
import { readAuxFields } from "./rdb/read-file.ts";
import { VERSION_AUX } from "./snapshot/snapshotter.ts";

const FINGERPRINTED_BYTES = 4096;
const SEAL_SEARCH_BYTES = 4 << 20;

/**
 * Tells one RDB file from another by its size and both its ends, which hold the time of the save and the checksum.
 * Undefined if there is no such file.
 */
export async function fingerprintOf(fs: FileSystem, path: string): Promise<string | undefined> {
  const sizeBytes = (await fs.status(path))?.sizeBytes;
  if (sizeBytes === undefined) return undefined;
  const head = await readText(fs, path, 0, FINGERPRINTED_BYTES);
  const tail = await readText(fs, path, Math.max(sizeBytes - FINGERPRINTED_BYTES, head.length));
  return `${sizeBytes}-${crc32(head + tail).toString(16)}`;
}

const auxFieldsOf = (fs: FileSystem, path: string): Promise<Map<string, string>> =>
  readAuxFields(fs, path).catch(() => new Map());

const baseFieldsOf = async (aof: AofDirectory, { base }: Manifest): Promise<Map<string, string>> =>
  base ? auxFieldsOf(aof.fs, aof.pathOf(base)) : new Map();

/** Whether 0.1.0 wrote to an AOF whose manifest names no RDB file. If not, it is Redis's. */
export async function isByMerzdb(aof: AofDirectory, manifest: Manifest): Promise<boolean> {
  if ((await baseFieldsOf(aof, manifest)).has(VERSION_AUX)) return true;
  for (const file of manifest.increments) {
    const sizeBytes = (await aof.fs.status(aof.pathOf(file)))?.sizeBytes ?? 0;
    const tail =
      sizeBytes > 0 ? await readText(aof.fs, aof.pathOf(file), Math.max(sizeBytes - SEAL_SEARCH_BYTES, 0)) : "";
    if (tail.includes(`\r\n${SEAL_PREFIX}`)) return true;
  }
  return false;
}

/**
 * Whether an AOF whose manifest names no RDB file is known to be newer than this one. 0.1.0 removed an AOF that a save
 * had overtaken, and left another program's RDB file in place only if the AOF had started from it.
 */
export async function followsRdb(aof: AofDirectory, manifest: Manifest, rdbPath: string): Promise<boolean> {
  if (!(await isByMerzdb(aof, manifest))) return false;
  const [rdb, base] = [await auxFieldsOf(aof.fs, rdbPath), await baseFieldsOf(aof, manifest)];
  return rdb.has(VERSION_AUX) || Number(rdb.get("ctime") ?? 0) <= Number(base.get("ctime") ?? 0);
}
