import { crc32 } from "node:zlib";
import type { OpenFile } from "../../engine/file-system.ts";
import type { Block } from "../../memory/block.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { appendSeal } from "./annotations.ts";

const KEPT_BUFFER_BYTES = 4 << 20;

/** Adds sealed groups of writes to one file of the AOF. */
export class Appender {
  /** The first failure to sync. The system may have dropped the data, so a later success would prove nothing. */
  syncFailure: Error | undefined;
  /** Why the last write failed, if it did. Its bytes are kept, and the next `write` tries them again. */
  writeFailure: Error | undefined;
  private readonly unwritten = new ByteBuilder();
  private sealedBytes = 0;
  private syncedSizeBytes: number;
  private syncing: Promise<void> | undefined;

  /** The file's `sizeBytes` must have been synced. */
  constructor(
    private readonly file: OpenFile,
    public sizeBytes: number,
  ) {
    this.syncedSizeBytes = sizeBytes;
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
    this.unwritten.append(source, start, length);
  }

  /** Seals what has been appended, which must end with a whole transaction, and hands it to the system. */
  write(): boolean {
    const { unwritten } = this;
    if (unwritten.length === 0) return true;
    if (unwritten.length > this.sealedBytes) {
      const group = unwritten.block.bytes.subarray(this.sealedBytes, unwritten.length);
      appendSeal(unwritten, group.length, crc32(group));
      this.sealedBytes = unwritten.length;
    }
    try {
      this.file.writeNow(unwritten.block.bytes.subarray(0, unwritten.length), this.sizeBytes);
    } catch (error) {
      this.writeFailure = error as Error;
      this.cutPartialWrite();
      return false;
    }
    this.writeFailure = undefined;
    this.sizeBytes += unwritten.length;
    unwritten.length = this.sealedBytes = 0;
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
