import type { OpenFile } from "../../engine/file-system.ts";
import { replaceFile } from "../disk/files.ts";
import { Appender } from "./appender.ts";
import type { AofDirectory, FileKind } from "./directory.ts";
import { type AofFile, filesOf } from "./manifest.ts";

/** Writes a snapshot into `file`. It calls `atInstant` at the moment that the snapshot shows, and fails if that throws. */
export type BaseWriter = (file: OpenFile, atInstant: () => void) => Promise<void>;

export interface Rewrite {
  /** Readies the directory to write to. */
  prepare(): Promise<AofDirectory>;
  readonly baseKind: FileKind;
  readonly writeBase: BaseWriter;
  /** Whether the files that it replaces stay, listed as history. */
  readonly keepsHistory: boolean;
}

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

  /** What takes the writes. Undefined while they are dropped. */
  get current(): Appender | undefined {
    return this.appender?.syncFailure ? undefined : this.appender;
  }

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
  resume(file: OpenFile, lastSizeBytes: number, totalSizeBytes: number): void {
    this.appender = this.listed = new Appender(file, lastSizeBytes);
    this.closedSizeBytes = totalSizeBytes - lastSizeBytes;
    this.baseSizeBytes = totalSizeBytes;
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

  /** Ends the current file. Later writes are dropped until the next rewrite, and with a `cause` that is a failure. */
  interrupt(cause?: Error): void {
    this.appender?.write();
    this.replaceAppender(undefined);
    this.gapCause ??= cause;
  }

  /** Resolves once the files are synced and closed. */
  async disable(): Promise<void> {
    this.isEnabled = false;
    this.interrupt();
    this.gapCause = undefined;
    await this.closing;
  }

  /** Replaces the AOF with a snapshot and the writes after it. A crash at any point leaves the old AOF or the new. */
  async rewrite(rewrite: Rewrite): Promise<void> {
    try {
      await this.rewriteIn(await rewrite.prepare(), rewrite);
    } catch (error) {
      if (this.isEnabled && !this.isWhole) {
        this.replaceAppender(undefined);
        this.gapCause = error as Error;
      }
      throw error;
    }
  }

  private async rewriteIn(directory: AofDirectory, { baseKind, writeBase, keepsHistory }: Rewrite): Promise<void> {
    const { fs, manifest: former } = directory;
    const [base, increment]: AofFile[] = [await directory.nextFile(baseKind), await directory.nextFile("incr.aof")];
    // A whole AOF stays whole throughout, by listing the new file before any write goes there.
    const continues = this.isWhole;
    if (!continues) await directory.allowLeftovers();
    const next = new Appender(await fs.open(directory.pathOf(increment), "create"), 0);
    try {
      if (continues) await directory.writeManifest({ ...former, increments: [...former.increments, increment] });
      await this.appender?.sync();
      const fill = (file: OpenFile): Promise<void> => writeBase(file, () => this.switchTo(next, continues));
      await replaceFile(fs, directory.pathOf(base), fill, () => directory.allowLeftovers());
    } catch (error) {
      if (this.appender !== next) await next.close();
      if (!continues) await fs.remove(directory.pathOf(increment)).catch(() => {});
      throw error;
    }
    if (this.appender !== next) await next.close();
    if (!(await next.sync())) throw next.syncFailure;
    const baseSizeBytes = (await fs.status(directory.pathOf(base)))?.sizeBytes ?? 0;
    const history = keepsHistory ? [...former.history, ...filesOf(former)] : [];
    await directory.writeManifest({ base, history, increments: [increment] });
    this.listed = next;
    this.closedSizeBytes = baseSizeBytes;
    this.baseSizeBytes = this.sizeBytes;
    if (this.isWhole) this.gapCause = undefined;
    await directory.sweep(former);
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
