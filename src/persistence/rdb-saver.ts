import type { Engine } from "../engine/engine.ts";
import type { InfoFields } from "../engine/feature.ts";
import { BackgroundTask, Stopwatch } from "./background-task.ts";
import type { Persistence } from "./persistence.ts";
import { rdbChecksum, save, stopWritesOnBgsaveError } from "./settings.ts";

const RETRY_MS = 5000;

const SAVE_FAILED =
  "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to disk. Commands that " +
  "may modify the data set are disabled, because this instance is configured to report errors during writes if RDB " +
  "snapshotting fails (stop-writes-on-bgsave-error option). Please check the Redis logs for details about the RDB error.";

/** Saves the RDB file, on request and by the `save` rules. */
export class RdbSaver {
  readonly saving: BackgroundTask;
  lastSaveMs: number;
  private readonly sinceSave: Stopwatch;
  private savedChanges = 0;
  private waitingClients = 0;

  constructor(
    private readonly engine: Engine,
    private readonly owner: Persistence,
  ) {
    const work = (signal: AbortSignal): Promise<void> => this.save(signal);
    this.saving = new BackgroundTask("Saving the RDB file", engine.host, owner.queue, work, () => owner.checkDisk());
    this.lastSaveMs = engine.host.nowMs();
    this.sinceSave = new Stopwatch(engine.host);
    engine.hooks.flushedAll.add((saves) => this.saveFlush(saves));
  }

  get hasRules(): boolean {
    return this.engine.config.get(save).length > 0;
  }

  /** The error for writes, while they must be refused. */
  get refusal(): string | undefined {
    const refuses = this.saving.failure && this.hasRules && this.engine.config.get(stopWritesOnBgsaveError);
    return refuses ? SAVE_FAILED : undefined;
  }

  private get unsavedChanges(): number {
    return this.engine.keyspace.changes - this.savedChanges;
  }

  noteLoaded(): void {
    this.savedChanges = this.engine.keyspace.changes;
  }

  /** Saves for a client that waits. */
  saveNow(): Promise<void> {
    this.waitingClients++;
    return this.saving.request().finally(() => this.waitingClients--);
  }

  /** Stops a save that no client waits for, and tells whether there was one. */
  cancel(): boolean {
    if (!this.saving.isPending || this.waitingClients > 0) return false;
    this.saving.cancel();
    return true;
  }

  tick(): void {
    if (this.hasRules && !this.saving.isPending && this.isDue()) this.saving.request();
  }

  info(): InfoFields {
    const { saving } = this;
    return {
      rdb_changes_since_last_save: this.unsavedChanges,
      rdb_bgsave_in_progress: Number(saving.isPending),
      rdb_last_save_time: Math.floor(this.lastSaveMs / 1000),
      rdb_last_bgsave_status: saving.failure ? "err" : "ok",
      rdb_last_bgsave_time_sec: saving.lastSeconds,
      rdb_current_bgsave_time_sec: saving.currentSeconds,
      rdb_saves: saving.runs,
      rdb_saves_consecutive_failures: saving.consecutiveFailures,
    };
  }

  /** With no AOF to record a FLUSHALL, a crash would bring the flushed data back. */
  private saveFlush(saves: Promise<void>[]): void {
    const { aof, loading, isIdle } = this.owner;
    if (!this.hasRules || aof.isEnabled || loading.isActive) return;
    // A replica's full sync could keep the reply waiting for minutes.
    const isNext = isIdle || this.saving.isPending;
    this.cancel();
    const saved = this.saveNow().catch(() => {});
    if (isNext) saves.push(saved);
  }

  private isDue(): boolean {
    if (this.saving.failure) return this.saving.sinceEnd.elapsedMs >= RETRY_MS;
    const seconds = this.sinceSave.elapsedMs / 1000;
    return this.engine.config.get(save).some((rule) => this.unsavedChanges >= rule.changes && seconds > rule.seconds);
  }

  private async save(signal: AbortSignal): Promise<void> {
    const { engine, owner } = this;
    const { folder, aof } = owner;
    let instant = { changes: 0, isInAof: false };
    const atInstant = (): Record<string, string> => {
      instant = { changes: engine.keyspace.changes, isInAof: aof.isWhole };
      this.saving.noteInstant();
      // Without a checksum, two saves in one second could have the same fingerprint.
      const tag = !engine.config.get(rdbChecksum) && { "merzdb-changes": String(instant.changes) };
      return { "aof-base": "0", ...tag, ...owner.positionFor("rdb") };
    };
    await folder.saveRdb(async (file) => {
      await owner.snapshotter.write(file, { atInstant, signal });
      // The next start will prefer the AOF, so the AOF must be as durable as the RDB file.
      if (instant.isInAof) await aof.sync();
      return instant.isInAof;
    });
    this.savedChanges = instant.changes;
    this.lastSaveMs = engine.host.nowMs();
    this.sinceSave.restart();
  }
}
