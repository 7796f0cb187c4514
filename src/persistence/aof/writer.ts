import type { OpenFile } from "../../engine/file-system.ts";
import type { Block } from "../../memory/block.ts";
import { replaceFile } from "../disk/files.ts";
import { Appender } from "./appender.ts";
import type { AofDirectory } from "./directory.ts";
import type { AofFile } from "./manifest.ts";

/** Writes a snapshot into `file`. It calls `atInstant` at the moment that the snapshot shows, and fails if that throws. */
export type BaseWriter = (file: OpenFile, atInstant: () => void) => Promise<void>;

/**
 * The AOF as it is written. It is *whole* while its listed files and the writes that it is given add up to the data.
 * Turning it off, replacing the data or a failed sync leaves a gap, which only a rewrite closes.
 */
export class AofWriter {
  isEnabled = false;
  baseSizeBytes = 0;
  /** The size of the listed files that are no longer written to. */
  private closedSizeBytes = 0;
  private appender: Appender | undefined;
  /** The newest appender whose file the manifest lists. */
  private listed: Appender | undefined;
  /** The disk failure that keeps the AOF from being whole. */
  private gapCause: Error | undefined;
  private closing: Promise<unknown> = Promise.resolve();

  constructor(readonly folder: AofDirectory) {}

  get isWhole(): boolean {
    return this.appender !== undefined && this.appender === this.listed && !this.appender.syncFailure;
  }

  /** Why writes cannot be made durable now, if they cannot. */
  get failure(): Error | undefined {
    return this.appender?.writeFailure ?? this.appender?.syncFailure ?? this.gapCause;
  }

  get sizeBytes(): number {
    return this.closedSizeBytes + (this.listed?.sizeBytes ?? 0);
  }

  get unwrittenBytes(): number {
    return this.appender?.unwrittenBytes ?? 0;
  }

  get isSyncing(): boolean {
    return this.appender?.isSyncing ?? false;
  }

  /** Carries on in the last file of an AOF that has just been loaded, and whose files are synced. */
  async resume(last: AofFile, lastSizeBytes: number, totalSizeBytes: number): Promise<void> {
    const file = await this.folder.fs.open(this.folder.pathOf(last), "update");
    this.appender = this.listed = new Appender(file, lastSizeBytes);
    this.closedSizeBytes = totalSizeBytes - lastSizeBytes;
    this.baseSizeBytes = totalSizeBytes;
  }

  append(source: Block, start: number, length: number): void {
    if (this.appender !== undefined && !this.appender.syncFailure) this.appender.append(source, start, length);
  }

  /** Hands what has been appended to the system. False if it may be lost. */
  write(andSync: boolean): boolean {
    const { appender } = this;
    if (appender === undefined) return this.gapCause === undefined;
    return appender.write() && (andSync ? appender.syncNow() : !appender.syncFailure);
  }

  /** Whether everything written by now has become durable. */
  async sync(): Promise<boolean> {
    const wasWhole = this.isWhole && this.unwrittenBytes === 0;
    return ((await this.appender?.sync()) ?? false) && wasWhole;
  }

  /** Ends the current file. Later writes are dropped until the next rewrite. */
  interrupt(): void {
    this.appender?.write();
    this.replaceAppender(undefined);
  }

  /** Resolves once the files are synced and closed. */
  async disable(): Promise<void> {
    this.isEnabled = false;
    this.interrupt();
    this.gapCause = undefined;
    await this.closing;
  }

  /** Replaces the AOF with a snapshot and the writes after it. A crash at any point leaves the old AOF or the new. */
  async rewrite(claimFolder: () => Promise<void>, writeBase: BaseWriter): Promise<void> {
    try {
      await claimFolder();
      await this.folder.prepare();
      await this.rewriteInto(await this.folder.nextFile("base"), await this.folder.nextFile("increment"), writeBase);
    } catch (error) {
      if (this.isEnabled && !this.isWhole) {
        this.replaceAppender(undefined);
        this.gapCause = error as Error;
      }
      throw error;
    }
  }

  private async rewriteInto(base: AofFile, increment: AofFile, writeBase: BaseWriter): Promise<void> {
    const { folder } = this;
    const { fs, manifest: former } = folder;
    // A whole AOF stays whole throughout, by listing the new file before any write goes there.
    const continues = this.isWhole;
    const next = new Appender(await fs.open(folder.pathOf(increment), "create"), 0);
    try {
      if (continues) await folder.writeManifest({ ...former, increments: [...former.increments, increment] });
      await this.appender?.sync();
      await replaceFile(fs, folder.pathOf(base), (file) => writeBase(file, () => this.switchTo(next, continues)));
    } catch (error) {
      if (this.appender !== next) await next.close();
      if (!continues) await fs.remove(folder.pathOf(increment)).catch(() => {});
      throw error;
    }
    if (this.appender !== next) await next.close();
    if (!(await next.sync())) throw next.syncFailure;
    const baseSizeBytes = (await fs.status(folder.pathOf(base)))?.sizeBytes ?? 0;
    await folder.writeManifest({ base, increments: [increment] });
    this.listed = next;
    this.closedSizeBytes = baseSizeBytes;
    this.baseSizeBytes = this.sizeBytes;
    if (this.isWhole) this.gapCause = undefined;
    await folder.sweep(former);
  }

  private switchTo(next: Appender, continues: boolean): void {
    if (continues) {
      // If the new file reached the disk before the end of the old one, a power cut would leave a hole in history.
      // The sync that just ran in the background leaves this one little to do.
      if (!this.isWhole || !this.write(true)) throw this.failure ?? new Error("The AOF was interrupted");
      this.closedSizeBytes = this.sizeBytes;
      this.listed = next;
    }
    this.replaceAppender(this.isEnabled ? next : undefined);
  }

  private replaceAppender(next: Appender | undefined): void {
    this.gapCause = this.failure;
    this.closing = Promise.all([this.closing, this.appender?.close()]).then(() => {});
    this.appender = next;
  }
}
