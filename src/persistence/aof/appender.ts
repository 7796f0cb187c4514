import { crc32 } from "node:zlib";
import type { OpenFile } from "../../engine/file-system.ts";
import type { Block } from "../../memory/block.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { appendAnnotation, formatSeal, MAX_SEAL_BYTES } from "./annotations.ts";

const KEPT_BUFFER_BYTES = 4 << 20;

/** Adds sealed groups of writes to one file of the AOF. */
export class Appender {
  /** The first failure to sync. The system may have dropped the data, so a later success would prove nothing. */
  syncFailure: Error | undefined;
  /** Why the last write failed, if it did. Its bytes are kept, and the next `write` tries them again. */
  writeFailure: Error | undefined;
  /** Set while the rest of a transaction is still to come, which keeps its group from being sealed. */
  isGroupOpen = false;
  private readonly unwritten = new ByteBuilder();
  /** How much of `unwritten` is sealed, or counted in `groupCrc`. */
  private summedBytes = 0;
  private groupOffset: number;
  private groupCrc = 0;
  private syncedSizeBytes: number;
  private syncing: Promise<void> | undefined;

  /** The file's `sizeBytes` must have been synced. */
  constructor(
    private readonly file: OpenFile,
    public sizeBytes: number,
  ) {
    this.syncedSizeBytes = this.groupOffset = sizeBytes;
  }

  get unwrittenBytes(): number {
    return this.unwritten.length;
  }

  get isSynced(): boolean {
    return this.syncedSizeBytes === this.sizeBytes;
  }

  get isSyncing(): boolean {
    return this.syncing !== undefined;
  }

  append(source: Block, start: number, length: number): void {
    this.unwritten.reserve(length + MAX_SEAL_BYTES);
    this.unwritten.append(source, start, length);
  }

  annotate(text: string): void {
    appendAnnotation(this.unwritten, text);
  }

  /** Adds one of Redis's own annotations, which are bare lines. */
  comment(line: string): void {
    this.unwritten.appendText(`${line}\r\n`);
  }

  /** Seals what has been appended, and hands it to the system. */
  write(): boolean {
    const { unwritten } = this;
    if (unwritten.length === 0) return true;
    if (unwritten.length > this.summedBytes) this.seal();
    try {
      this.file.writeNow(unwritten.block.bytes.subarray(0, unwritten.length), this.sizeBytes);
    } catch (error) {
      this.writeFailure = error as Error;
      this.cutPartialWrite();
      return false;
    }
    this.writeFailure = undefined;
    this.sizeBytes += unwritten.length;
    unwritten.length = this.summedBytes = 0;
    if (unwritten.capacity > KEPT_BUFFER_BYTES) unwritten.release();
    return true;
  }

  /** Syncs what has been written, blocking meanwhile. */
  syncNow(): boolean {
    try {
      if (!this.isSynced && !this.syncFailure) this.file.syncNow();
    } catch (error) {
      this.syncFailure = error as Error;
    }
    return this.noteSynced(this.sizeBytes);
  }

  /** Syncs what has been written by now. */
  async sync(): Promise<boolean> {
    const wantedBytes = this.sizeBytes;
    while (this.syncedSizeBytes < wantedBytes && !this.syncFailure) {
      this.syncing ??= this.syncInBackground();
      await this.syncing;
    }
    return !this.syncFailure;
  }

  /** Drops what has not been written. */
  async close(): Promise<void> {
    await this.sync();
    await this.file.close().catch(() => {});
  }

  private seal(): void {
    const { unwritten, groupOffset } = this;
    this.groupCrc = crc32(unwritten.block.bytes.subarray(this.summedBytes, unwritten.length), this.groupCrc);
    if (!this.isGroupOpen) {
      this.annotate(formatSeal(groupOffset, this.sizeBytes + unwritten.length - groupOffset, this.groupCrc));
      this.groupOffset = this.sizeBytes + unwritten.length;
      this.groupCrc = 0;
    }
    this.summedBytes = unwritten.length;
  }

  /** A start that finds a torn end must keep a copy of it, and a full disk has no room for one. */
  private cutPartialWrite(): void {
    try {
      this.file.truncateNow(this.sizeBytes);
    } catch {
      // A retry starts at the same position, and so covers the part that reached the file.
    }
  }

  private async syncInBackground(): Promise<void> {
    const { sizeBytes } = this;
    await this.file.sync().catch((error: Error) => {
      this.syncFailure ??= error;
    });
    this.syncing = undefined;
    this.noteSynced(sizeBytes);
  }

  private noteSynced(sizeBytes: number): boolean {
    if (this.syncFailure) return false;
    this.syncedSizeBytes = Math.max(this.syncedSizeBytes, sizeBytes);
    return true;
  }
}
