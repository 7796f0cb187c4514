import type { FileSystem } from "../../engine/file-system.ts";
import { DamageError } from "../../rdb/damage.ts";
import { readChunks } from "../disk/files.ts";
import { MAX_SEAL_BYTES, parseSeal, SEAL_PREFIX } from "./annotations.ts";
import { AofScanner, type CommandHandler, FramingError } from "./scanner.ts";

/** How a file of the AOF ends. It is torn when `wholeOffset` is less than `sizeBytes`. */
export interface AofEnd {
  readonly sizeBytes: number;
  readonly wholeOffset: number;
  /** The whole commands after the last seal: Redis wrote them, or their seal was torn off. */
  readonly unsealedBytes: number;
  readonly unsealedCrc: number;
}

export interface ScanOptions {
  readonly path: string;
  readonly sizeBytes: number;
  readonly startOffset: number;
  readonly onCommand: CommandHandler;
  onProgress(chunkBytes: number): void;
}

/**
 * Delivers the file's commands in order, including the start of a transaction that a torn end leaves open.
 * Fails with a `DamageError` for anything but a torn end.
 */
export async function scanFile(fs: FileSystem, options: ScanOptions): Promise<AofEnd> {
  const { path, sizeBytes, startOffset } = options;
  const scanner = new AofScanner(options.onCommand, startOffset, sizeBytes);
  try {
    for await (const chunk of readChunks(fs, path, startOffset)) {
      if (!scanner.push(chunk)) break;
      options.onProgress(chunk.length);
    }
  } catch (error) {
    // A power cut can leave a file's new size without its new data.
    if (!(error instanceof FramingError && (await isAllZeros(readChunks(fs, path, error.offset))))) throw error;
  }
  const { wholeOffset, sealedOffset, unsealedCrc } = scanner;
  if (wholeOffset < sizeBytes && (await holdsSeal(readChunks(fs, path, wholeOffset), wholeOffset, sealedOffset))) {
    throw new DamageError("a damaged length in the command or transaction that starts", wholeOffset);
  }
  return { sizeBytes, wholeOffset, unsealedBytes: wholeOffset - sealedOffset, unsealedCrc };
}

async function isAllZeros(chunks: AsyncIterable<Buffer>): Promise<boolean> {
  for await (const chunk of chunks) if (chunk.some((byte) => byte !== 0)) return false;
  return true;
}

/**
 * Whether what looks like a torn end was in fact written to completion. A stored value may itself contain seals, so
 * only two count: the one that closes the unfinished group, and one that ends the file.
 */
async function holdsSeal(tail: AsyncIterable<Buffer>, tailOffset: number, groupOffset: number): Promise<boolean> {
  let text = "";
  let textOffset = tailOffset;
  for await (const chunk of tail) {
    const kept = text.slice(-MAX_SEAL_BYTES);
    textOffset += text.length - kept.length;
    text = kept + chunk.toString("latin1");
    for (let at = text.indexOf(SEAL_PREFIX); at >= 0; at = text.indexOf(SEAL_PREFIX, at + 1)) {
      const rest = text.slice(at, at + MAX_SEAL_BYTES);
      if (parseSeal(rest.slice(0, rest.indexOf("\n") + 1))?.lengthBytes === textOffset + at - groupOffset) return true;
    }
  }
  return parseSeal(text.slice(text.lastIndexOf(SEAL_PREFIX))) !== undefined;
}
