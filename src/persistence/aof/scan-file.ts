import type { FileSystem } from "../../engine/file-system.ts";
import { DamageError } from "../../rdb/damage.ts";
import { readChunks } from "../disk/files.ts";
import { ANNOTATION_HEAD, MAX_SEAL_BYTES, parseSeal, SEAL_PREFIX } from "./annotations.ts";
import { type AofListener, AofScanner, FramingError } from "./scanner.ts";

/** The file is intact, but this server cannot run a command in it. */
export class ReplayError extends DamageError {}

/** How a file of the AOF ends. It is torn when `wholeOffset` is less than `sizeBytes`. */
export interface AofEnd {
  readonly sizeBytes: number;
  readonly wholeOffset: number;
  /** The whole commands after the last seal: Redis wrote them, or their seal was torn off. */
  readonly unsealedBytes: number;
  readonly unsealedCrc: number;
  /** Commands past `wholeOffset` may have run, so the load must be repeated up to there. */
  readonly isOverrun: boolean;
}

export interface ScanOptions {
  readonly path: string;
  /** Anything beyond is left unread. */
  readonly sizeBytes: number;
  readonly startOffset: number;
  readonly listener: AofListener;
  /** Damage with fewer bytes than this after it counts as a torn end. */
  readonly maxCorruptBytes: number;
  onProgress(chunkBytes: number): void;
}

/**
 * Delivers the file's commands in order, including the start of a transaction that a torn end leaves open.
 * Fails with a `DamageError` for anything but a torn end.
 */
export async function scanFile(fs: FileSystem, options: ScanOptions): Promise<AofEnd> {
  const { sizeBytes } = options;
  const scanner = new AofScanner(options.listener, options.startOffset, sizeBytes);
  try {
    await scanToEnd(fs, options, scanner);
  } catch (error) {
    if (!(error instanceof DamageError) || error instanceof ReplayError) throw error;
    const wholeOffset = Math.min(error.offset, scanner.wholeOffset);
    if (sizeBytes - wholeOffset >= options.maxCorruptBytes) throw error;
    return { sizeBytes, wholeOffset, unsealedBytes: 0, unsealedCrc: 0, isOverrun: true };
  }
  const { wholeOffset, sealedOffset, unsealedCrc } = scanner;
  return { sizeBytes, wholeOffset, unsealedBytes: wholeOffset - sealedOffset, unsealedCrc, isOverrun: false };
}

async function scanToEnd(fs: FileSystem, options: ScanOptions, scanner: AofScanner): Promise<void> {
  const { path, sizeBytes, startOffset } = options;
  const from = (offset: number): AsyncIterable<Buffer> => readChunks(fs, path, offset, sizeBytes);
  try {
    for await (const chunk of from(startOffset)) {
      if (!scanner.push(chunk)) break;
      options.onProgress(chunk.length);
    }
  } catch (error) {
    // A power cut can leave a file's new size without its new data.
    if (!(error instanceof FramingError && (await isAllZeros(from(error.offset))))) throw error;
  }
  const { wholeOffset, sealedOffset } = scanner;
  if (wholeOffset < sizeBytes && (await holdsSeal(from(wholeOffset), wholeOffset, sealedOffset))) {
    throw new DamageError("a damaged length in the command or transaction that starts", wholeOffset);
  }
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
      const line = rest.slice(0, rest.indexOf("\n") + 1);
      const ping = `${ANNOTATION_HEAD}${line.length - 2}\r\n`;
      const sealOffset = textOffset + at - (text.endsWith(ping, at) ? ping.length : 0);
      if (parseSeal(line)?.lengthBytes === sealOffset - groupOffset) return true;
    }
  }
  return parseSeal(text.slice(text.lastIndexOf(SEAL_PREFIX))) !== undefined;
}
