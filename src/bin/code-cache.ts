/*
 * Keeps V8's bytecode for a file beside it, as Python does. Whoever can write there could change the code anyway, and
 * the cache goes when the package does. Node 20 has no cache of its own, and that of later Nodes needs another folder.
 *
 *   | stamp: 4 bytes | V8's data |
 *
 * V8 checks only its own version and flags and the source's length, and trusts the data. The stamp covers the rest.
 */
import { accessSync, constants, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";

const STAMP_BYTES = 4;
const WRITTEN_BY_OWNER = 0o644;

function stampOf(source: Buffer, data: Buffer): number {
  return crc32(data, crc32(source, crc32(`${process.version} ${process.platform} ${process.arch}`)));
}

function readCache(path: string, source: Buffer): Buffer | undefined {
  try {
    const file = readFileSync(path);
    const data = file.subarray(STAMP_BYTES);
    return file.readUint32LE() === stampOf(source, data) ? data : undefined;
  } catch {
    return undefined;
  }
}

function writeCache(path: string, source: Buffer, script: Script): void {
  const temporary = `${path}-${process.pid}`;
  try {
    accessSync(dirname(path), constants.W_OK);
    const data = script.createCachedData();
    const file = Buffer.concat([Buffer.alloc(STAMP_BYTES), data]);
    file.writeUint32LE(stampOf(source, data));
    try {
      writeFileSync(temporary, file, { mode: WRITTEN_BY_OWNER });
      renameSync(temporary, path);
    } finally {
      rmSync(temporary, { force: true });
    }
  } catch {
    // The package may be read-only, or the disk full. The next start is then as slow as this one.
  }
}

/**
 * Loads a CommonJS file ahead of `require`. The function that it gives writes the cache if none fitted, with all the
 * code that has run by then. Call that before changing V8's flags, as a cache fits only the flags that it was made under.
 */
export function loadCached(path: string): () => void {
  // Bun and Deno cache code themselves.
  if (process.versions.bun || process.versions.deno) return () => {};
  const source = readFileSync(path);
  const cachePath = `${path}.cache`;
  const cachedData = readCache(cachePath, source);
  const script = new Script(`(function (module, require) {${source}\n})`, { filename: path, cachedData });
  const require = createRequire(path);
  const module = { exports: {}, loaded: true, children: [] };
  script.runInThisContext()(module, require);
  require.cache[path] = module as unknown as NodeJS.Module;
  return cachedData && !script.cachedDataRejected ? () => {} : () => writeCache(cachePath, source, script);
}
