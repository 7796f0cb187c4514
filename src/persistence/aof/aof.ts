import type { Engine } from "../../engine/engine.ts";
import type { InfoFields } from "../../engine/feature.ts";
import type { OpenFile } from "../../engine/file-system.ts";
import type { Timer } from "../../engine/host.ts";
import type { PropagationSink } from "../../keyspace/propagation.ts";
import type { Block } from "../../memory/block.ts";
import { BackgroundTask } from "../background-task.ts";
import type { Persistence } from "../persistence.ts";
import * as settings from "../settings.ts";
import type { AuxFields, SnapshotOptions } from "../snapshot/snapshotter.ts";
import type { Spool } from "../snapshot/spool.ts";
import { BASE_TIME_AUX, formatPosition, formatTime } from "./annotations.ts";
import { Appender } from "./appender.ts";
import * as commandBase from "./command-base.ts"; // on first use
import { cutTornEnd, type LoadedFile, settleFile } from "./load.ts";
import { AofWriter } from "./writer.ts";

const SYNC_EVERY_MS = 1000;
/** A replica cannot refuse its primary's writes. Past this backlog it drops them, and rewrites the AOF instead. */
const MAX_UNWRITTEN_BYTES = 256 << 20;
const FIRST_RETRY_MS = 500;
/** Writes may be refused until a gap is closed, while an AOF that is merely long can wait. */
const MAX_GAP_RETRY_MS = 5000;
const MAX_RETRY_MS = 3_600_000;

/** Propagates the engine's changes to the AOF, and decides when the AOF is synced and rewritten. */
export class Aof implements PropagationSink {
  readonly rewriting: BackgroundTask;
  private readonly writer = new AofWriter();
  /** How often a sync was due while the one before was still running. */
  private delayedSyncs = 0;
  private policy = "";
  private skipsSyncInSnapshot = false;
  private writesTimestamps = false;
  private syncTimer: Timer | undefined;
  /** The time that the current file last gave. */
  private notedMs = 0;

  constructor(
    private readonly engine: Engine,
    private readonly owner: Persistence,
  ) {
    const { config, host } = engine;
    const work = (signal: AbortSignal): Promise<void> => this.rewrite(signal);
    this.rewriting = new BackgroundTask("Rewriting the AOF", host, owner.queue, work, () => owner.checkDisk());
    config.watch(settings.appendFsync, (policy) => {
      this.policy = policy;
    });
    config.watch(settings.noAppendFsyncOnRewrite, (skips) => {
      this.skipsSyncInSnapshot = skips;
    });
    config.watch(settings.aofTimestampEnabled, (writes) => {
      this.writesTimestamps = writes;
      this.notedMs = 0;
    });
  }

  get isEnabled(): boolean {
    return this.writer.isEnabled;
  }

  /** Whether the AOF's files will add up to the data. */
  get isWhole(): boolean {
    return this.writer.isWhole;
  }

  /** Whether every change so far is on the disk. */
  get isSynced(): boolean {
    const { writer } = this;
    const isWritten = writer.unwrittenBytes === 0 && this.engine.keyspace.propagation.pendingBytes === 0;
    return this.isWhole && isWritten && writer.current?.isSynced === true;
  }

  get failure(): Error | undefined {
    return this.isEnabled ? this.writer.failure : undefined;
  }

  get unwrittenBytes(): number {
    return this.writer.unwrittenBytes;
  }

  private get maySync(): boolean {
    return !this.skipsSyncInSnapshot || this.owner.snapshotter.current === undefined;
  }

  /** Repairs the end of the AOF that has been loaded, and carries on in it if the AOF is on. */
  async adopt(files: readonly LoadedFile[]): Promise<void> {
    const { fs, aof: folder } = this.owner.folder;
    for (const file of files.filter(({ wholeOffset, sizeBytes }) => wholeOffset < sizeBytes)) {
      const keptPath = await cutTornEnd(fs, file);
      const cut = `${file.sizeBytes - file.wholeOffset} bytes from offset ${file.wholeOffset}`;
      this.engine.host.log("warning", `${file.path} had a torn end. Moved ${cut} to ${keptPath}`);
    }
    if (!folder.isInUse) return;
    // On a full disk this waits for the next save, and the next start chooses as this one did.
    await folder.updateManifest().catch(() => {});
    await folder.sweep();
    const last = folder.manifest.increments.at(-1);
    if (!last || !this.engine.config.get(settings.appendOnly)) return;
    let [lastBytes, totalBytes] = [0, 0];
    for (const file of files) {
      lastBytes = await settleFile(fs, file, file === files.at(-1));
      totalBytes += lastBytes;
    }
    await fs.syncFolder(folder.path);
    this.writer.resume(await fs.open(folder.pathOf(last), "update"), lastBytes, totalBytes);
  }

  /** Starts to take changes. Unless the AOF is whole, they are durable only after the next rewrite. */
  enable(): void {
    if (this.isEnabled) return;
    this.writer.isEnabled = true;
    this.engine.keyspace.propagation.subscribe(this);
    this.scheduleSync();
  }

  /** Resolves once the files are synced and closed. */
  disable(): Promise<void> {
    if (this.isEnabled) this.engine.keyspace.propagation.unsubscribe(this);
    this.syncTimer?.cancel();
    return this.writer.disable();
  }

  /** Says that the data has changed in a way that propagation does not describe. */
  restart(): void {
    if (!this.isEnabled) return;
    this.engine.keyspace.propagation.flush();
    this.writer.interrupt();
    this.rewriting.request();
  }

  /** Writes are refused until the rewrite is done, since a crash would lose them. */
  interrupt(cause: Error): void {
    this.writer.interrupt(cause);
    this.owner.checkDisk();
    this.rewriting.request();
  }

  /** Forces every change so far to the disk, and tells whether it is now durable. */
  async sync(): Promise<boolean> {
    this.engine.keyspace.propagation.flush();
    const isDurable = await this.writer.sync();
    this.owner.checkDisk();
    return isDurable;
  }

  write(block: Block, length: number, isPartial: boolean): void {
    const { writer } = this;
    if (writer.unwrittenBytes > MAX_UNWRITTEN_BYTES) writer.interrupt();
    try {
      if (writer.current) this.append(writer.current, block, length, isPartial);
    } catch (error) {
      return this.interrupt(error as Error);
    }
    if (!writer.write(this.policy === "always" && this.maySync)) this.owner.checkDisk();
  }

  /** Tries again what a full disk refused. */
  retryWrite(): void {
    if (this.writer.unwrittenBytes > 0) this.writer.write(this.policy === "always");
    this.owner.checkDisk();
  }

  tick(): void {
    if (!this.isEnabled) return;
    this.retryWrite();
    if (!this.rewriting.isPending && this.isRewriteDue()) this.rewriting.request();
  }

  info(): InfoFields {
    const { writer, rewriting } = this;
    const isScheduled = Number(rewriting.isPending && rewriting.currentSeconds < 0);
    const fields = {
      aof_enabled: Number(this.isEnabled),
      aof_rewrite_in_progress: Number(rewriting.isPending),
      aof_rewrite_scheduled: isScheduled,
      aof_last_rewrite_time_sec: rewriting.lastSeconds,
      aof_current_rewrite_time_sec: rewriting.currentSeconds,
      aof_last_bgrewrite_status: rewriting.failure ? "err" : "ok",
      aof_rewrites: rewriting.runs,
      aof_rewrites_consecutive_failures: rewriting.consecutiveFailures,
      aof_last_write_status: this.failure ? "err" : "ok",
    };
    if (!this.isEnabled) return fields;
    return {
      ...fields,
      aof_current_size: writer.sizeBytes,
      aof_base_size: writer.baseSizeBytes,
      aof_pending_rewrite: isScheduled,
      aof_buffer_length: writer.unwrittenBytes,
      aof_pending_bio_fsync: Number(writer.isSyncing),
      aof_delayed_fsync: this.delayedSyncs,
    };
  }

  /** Not on the tick, which stops during a long script and whose time may be frozen or set back. */
  private scheduleSync(): void {
    this.syncTimer = this.engine.scheduler.every(SYNC_EVERY_MS, () => {
      if (this.writer.isSyncing) this.delayedSyncs++;
      if (this.policy !== "no" && this.maySync) this.sync();
    });
  }

  private isRewriteDue(): boolean {
    const { writer, rewriting } = this;
    const { config } = this.engine;
    const limitMs = writer.isWhole ? MAX_RETRY_MS : MAX_GAP_RETRY_MS;
    const pauseMs = Math.min(FIRST_RETRY_MS * 2 ** rewriting.consecutiveFailures, limitMs);
    if (rewriting.failure && rewriting.sinceEnd.elapsedMs < pauseMs) return false;
    if (!writer.isWhole) return true;
    const percentage = config.get(settings.autoRewritePercentage);
    if (percentage === 0 || writer.failure || writer.sizeBytes <= config.get(settings.autoRewriteMinSize)) return false;
    return writer.sizeBytes >= writer.baseSizeBytes * (1 + percentage / 100);
  }

  private async rewrite(signal: AbortSignal): Promise<void> {
    const { engine, owner } = this;
    const { config, catalog } = engine;
    // No command brings back a module's own state, such as a search index.
    const usesRdb = config.get(settings.aofUseRdbPreamble) || catalog.savedStates.some((state) => state.isUsed(engine));
    await this.writer.rewrite({
      prepare: () => owner.folder.prepareAof(),
      baseKind: usesRdb ? "base.rdb" : "base.aof",
      keepsHistory: config.get(settings.aofDisableAutoGc),
      writeBase: (file, switchFiles) => {
        const atInstant = (): AuxFields => {
          switchFiles();
          this.notedMs = 0;
          this.rewriting.noteInstant();
          return { "aof-base": "1", [BASE_TIME_AUX]: String(engine.keyspace.nowMs), ...owner.positionFor("aof") };
        };
        const options = { atInstant, signal };
        return usesRdb ? owner.snapshotter.write(file, options) : this.writeCommandBase(file, options);
      },
    });
    await owner.folder.setSingleAofAside();
  }

  private async writeCommandBase(file: OpenFile, options: SnapshotOptions): Promise<void> {
    const { engine, owner } = this;
    const appender = new Appender(file, 0);
    let position: string | undefined;
    const atInstant = (): AuxFields => {
      this.noteTime(appender);
      position = formatPosition(owner.positionFor("aof"));
      return options.atInstant();
    };
    const write = (spool: Spool, signal: AbortSignal): Promise<void> =>
      owner.snapshotter.write(spool, { atInstant, signal: AbortSignal.any([options.signal, signal]) });
    await commandBase.writeAsCommands(engine, owner.spooled(write), appender);
    if (position !== undefined) appender.annotate(position);
    if (!appender.write()) throw appender.writeFailure;
  }

  private noteTime(appender: Appender): void {
    const { nowMs } = this.engine.keyspace;
    const seconds = Math.floor(nowMs / 1000);
    if (this.writesTimestamps && seconds !== Math.floor(this.notedMs / 1000)) appender.comment(`#TS:${seconds}`);
    appender.annotate(formatTime(nowMs));
    this.notedMs = nowMs;
  }

  private append(appender: Appender, block: Block, length: number, isPartial: boolean): void {
    if (this.engine.keyspace.nowMs !== this.notedMs && !appender.isGroupOpen) this.noteTime(appender);
    appender.append(block, 0, length);
    appender.isGroupOpen = isPartial;
    const position = isPartial ? undefined : formatPosition(this.owner.positionFor("aof"));
    if (position !== undefined) appender.annotate(position);
  }
}
