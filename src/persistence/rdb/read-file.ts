import type { FileSystem } from "../disk/file-system.ts";
import { readChunks, withFile } from "../disk/files.ts";
import { HEADER_BYTES } from "./format.ts";
import { isRdbHeader, RdbReader } from "./reader.ts";
import type { RdbSink } from "./sink.ts";

export async function startsWithRdb(fs: FileSystem, path: string): Promise<boolean> {
  const header = Buffer.alloc(HEADER_BYTES);
  await withFile(fs, path, "read", (file) => file.read(header, 0));
  return isRdbHeader(header);
}

/** Delivers the snapshot at the start of a file, a chunk in each turn of the event loop. Returns its size. */
export async function readRdbFile(
  fs: FileSystem,
  path: string,
  sink: RdbSink,
  onProgress: (chunkBytes: number) => void,
): Promise<number> {
  const reader = new RdbReader(sink);
  for await (const chunk of readChunks(fs, path)) {
    const before = reader.offset;
    const isComplete = reader.push(chunk);
    onProgress(reader.offset - before);
    if (isComplete) break;
  }
  reader.end();
  return reader.offset;
}
