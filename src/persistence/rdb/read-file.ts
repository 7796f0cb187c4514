import type { FileSystem } from "../../engine/file-system.ts";
import { HEADER_BYTES, Opcode } from "../../rdb/format.ts";
import { RdbInput } from "../../rdb/input.ts";
import { Item } from "../../rdb/item.ts";
import { readChunks, withFile } from "../disk/files.ts";
import { isRdbHeader, RdbReader, type RdbSink } from "./reader.ts";

const AUX_SEARCH_BYTES = 4096;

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

/** The auxiliary fields at the very start of a dump. */
export async function readAuxFields(fs: FileSystem, path: string): Promise<Map<string, string>> {
  const start = Buffer.alloc(AUX_SEARCH_BYTES);
  await withFile(fs, path, "read", (file) => file.read(start, 0));
  const fields = new Map<string, string>();
  const input = new RdbInput(HEADER_BYTES);
  const item = new Item();
  input.append(start.subarray(HEADER_BYTES));
  input.run(() => {
    if (input.byte() !== Opcode.aux) return false;
    fields.set(String(input.string(item).bytes()), String(input.string(item).bytes()));
    return true;
  });
  return fields;
}
