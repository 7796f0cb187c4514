import { tmpdir } from "node:os";
import { dirname, resolve } from "node:path";
import type { Engine } from "../engine/engine.ts";
import type { InfoFields } from "../engine/feature.ts";
import { Hook } from "../engine/hook.ts";
import { PauseMode } from "../engine/pauses.ts";
import { SettingError } from "../settings/kinds.ts";
import { Aof } from "./aof/aof.ts";
import { WorkQueue } from "./background-task.ts";
import { DataFolder } from "./data-folder.ts";
import { replaceFile } from "./disk/files.ts";
import { DiskGate } from "./disk-gate.ts";
import { IncomingDump } from "./incoming-dump.ts";
import { Loading } from "./load/loading.ts";
import { Recovery } from "./load/recovery.ts";
import type { RestoreSource } from "./load/restore.ts";
import { RdbSaver } from "./rdb-saver.ts";
import { appendOnly, dbFilename, dir, save, stopWritesOnBgsaveError } from "./settings.ts";
import { type AuxFields, type SnapshotOptions, Snapshotter } from "./snapshot/snapshotter.ts";
import { Spool } from "./snapshot/spool.ts";

export const NO_FOLDER = "this instance has no data folder (see 'dir')";

/** What a shutdown waits for before it saves. */
export interface ShutdownDelay {
  /** Undefined if there is nothing to wait for. Otherwise it resolves to whether the shutdown goes ahead. */
  begin(): Promise<boolean> | undefined;
  /** The server will serve on. Tells whether a shutdown was still waiting. */
  cancel(): boolean;
}

/** One engine's files, and all that is done with them: `engine.service(Persistence)`. */
export class Persistence {
  readonly queue: WorkQueue = new WorkQueue(() => this.snapshotter.walked);
  readonly folder: DataFolder;
  readonly snapshotter: Snapshotter;
  readonly loading: Loading;
  readonly recovery: Recovery;
  readonly aof: Aof;
  readonly rdb: RdbSaver;
  /** False keeps everything in memory. */
  readonly hasFolder: boolean;
  /** The data has changed in a way that propagation does not describe. */
  readonly dataReplaced = new Hook();
  /** Where the data stands in a replication stream. It is asked at a snapshot's instant, and after each write to the AOF. */
  positionFor: (file: "rdb" | "aof") => AuxFields = () => ({});
  shutdownDelay: ShutdownDelay | undefined;
  private readonly diskGate: DiskGate;
  /** Until the folder's data has been loaded, nothing may be saved over it. */
  private isOpen = false;
  private stopping: Promise<void> | undefined;

  constructor(private readonly engine: Engine) {
    const { config } = engine;
    this.hasFolder = config.get(dir) !== "";
    this.folder = new DataFolder(engine);
    this.snapshotter = new Snapshotter(engine);
    this.loading = new Loading(engine);
    this.diskGate = new DiskGate(engine);
    this.aof = new Aof(engine, this);
    this.rdb = new RdbSaver(engine, this);
    this.recovery = new Recovery(engine, this);
    if (this.hasFolder) this.watchSettings();
    else this.forbidSettings();
  }

  /** Whether a snapshot could start now. */
  get isIdle(): boolean {
    return this.queue.isIdle && this.snapshotter.current === undefined;
  }

  /** The folder for nameless files. */
  get scratchPath(): string {
    return this.folder.isClaimed ? this.folder.path : tmpdir();
  }

  /** With a `source`, that replaces the data in the folder. */
  async open(source?: RestoreSource): Promise<void> {
    if (!this.hasFolder) return;
    await this.recovery.recover(source);
    this.isOpen = true;
    this.rdb.noteLoaded();
    this.applyAppendOnly();
    this.loading.end();
  }

  /**
   * Takes a snapshot once any that is running has ended, and gives its bytes in chunks, each valid until the next.
   * A slow reader costs disk space, and slows nothing. Leaving the loop, or the signal, stops the snapshot.
   * With `onSize`, the first chunk waits until the snapshot is complete and its size has been told.
   *
   * @example
   * const atInstant = () => { offset = backlog.offset; return { "repl-id": id, "repl-offset": String(offset) }; };
   * for await (const chunk of persistence.streamSnapshot({ atInstant, signal })) await send(chunk);
   */
  streamSnapshot(options: SnapshotOptions, onSize?: (sizeBytes: number) => void): AsyncGenerator<Buffer> {
    const write = (spool: Spool, reader: AbortSignal): Promise<void> =>
      this.queue.run((queued) =>
        this.snapshotter.write(spool, { ...options, signal: AbortSignal.any([options.signal, queued, reader]) }),
      );
    return this.spooled(write, onSize);
  }

  /** Gives what `write` puts in a spool. Its signal says that the reader has gone. */
  async *spooled(
    write: (spool: Spool, reader: AbortSignal) => Promise<void>,
    onSize?: (sizeBytes: number) => void,
  ): AsyncGenerator<Buffer> {
    const spool = new Spool(this.folder.fs, this.scratchPath);
    const reader = new AbortController();
    const filling = write(spool, reader.signal);
    try {
      if (onSize) await filling.then(() => onSize(spool.sizeBytes));
      yield* spool.read(filling);
    } finally {
      reader.abort();
      filling.catch(() => {}).then(() => spool.close());
    }
  }

  /** Starts to load a dump beside the data. To give clients LOADING meanwhile, use `loading`. */
  receiveDump(mayUseDisk = false): IncomingDump {
    return new IncomingDump(this.engine, this, mayUseDisk);
  }

  noteDataReplaced(): void {
    this.aof.restart();
    this.dataReplaced.run();
  }

  /** Writes a snapshot to a file of the caller's. A file that is there already is replaced only by a complete one. */
  async backUp(givenPath: string): Promise<void> {
    const { fs, rdbPath, aof } = this.folder;
    const path = resolve(givenPath);
    // On macOS and Windows, names that differ in case are one file.
    const isSame = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
    if (this.hasFolder && (isSame(path, rdbPath) || isSame(dirname(path), aof.path))) {
      throw new Error(`A backup cannot go to ${path}, which is the database's own`);
    }
    await this.queue.run(async (signal) => {
      await fs.makeFolder(dirname(path));
      await replaceFile(fs, path, (file) => this.snapshotter.write(file, { atInstant: () => ({}), signal }));
    });
  }

  trackPosition(source: (file: "rdb" | "aof") => AuxFields): void {
    this.positionFor = source;
  }

  delayShutdown(delay: ShutdownDelay): void {
    this.shutdownDelay = delay;
  }

  /** Refuses or accepts writes, by the state of the disk. */
  checkDisk(): void {
    this.diskGate.update(this.aof.failure, this.rdb.refusal);
  }

  /**
   * Holds all clients, and makes the data safe for a shutdown. By default it saves the dump if there are save rules.
   * If it fails, the server goes on as before.
   */
  stop(savesDump = this.rdb.hasRules): Promise<void> {
    if (this.stopping) return this.stopping;
    const { pauses } = this.engine.scheduler;
    pauses.begin("final save", PauseMode.shutdown);
    this.stopping = this.finishWriting(savesDump).catch((error) => {
      this.stopping = undefined;
      pauses.end("final save");
      throw error;
    });
    return this.stopping;
  }

  /** Has `close` give up on saving, after a `stop` that failed. */
  giveUp(): void {
    this.stopping = Promise.resolve();
  }

  async close(): Promise<void> {
    try {
      await this.stop();
    } finally {
      this.isOpen = false;
      this.queue.abort();
      await this.queue.drained();
      await this.aof.disable();
      await this.folder.release();
    }
  }

  info(): InfoFields {
    const { loading, snapshotter } = this;
    return {
      loading: Number(loading.isActive),
      async_loading: 0,
      current_save_keys_processed: snapshotter.current?.savedKeys ?? 0,
      current_save_keys_total: snapshotter.current?.totalKeys ?? 0,
      ...this.rdb.info(),
      ...this.recovery.info(),
      ...this.aof.info(),
      ...loading.info(),
    };
  }

  private async finishWriting(savesDump: boolean): Promise<void> {
    const { aof, queue } = this;
    // No snapshot can be taken in the middle of a script.
    const isBusy = this.engine.scheduler.isSuspended;
    const needsRewrite = (): boolean => this.isOpen && aof.isEnabled && !aof.isWhole;
    if (isBusy || !needsRewrite()) queue.abort();
    await queue.drained();
    if (!this.isOpen) return;
    if (aof.isEnabled) {
      aof.retryWrite();
      await aof.sync();
      if (needsRewrite() && !isBusy) await aof.rewriting.request();
      if (aof.failure) throw aof.failure;
    }
    if (!savesDump || (isBusy && aof.isWhole)) return;
    if (isBusy) throw new Error("The data cannot be saved while a script is running");
    await this.rdb.saving.request();
  }

  private watchSettings(): void {
    const { config, hooks } = this.engine;
    this.loading.begin();
    config.watch(appendOnly, () => this.applyAppendOnly());
    config.watch(dbFilename, () => {
      // If this fails, so will the next save, which reports it.
      if (this.isOpen) this.queue.run(() => this.folder.followRdbName()).catch(() => {});
    });
    config.watch(save, () => this.checkDisk());
    config.watch(stopWritesOnBgsaveError, () => this.checkDisk());
    hooks.tick.add(() => {
      if (!this.isOpen || this.stopping) return;
      this.aof.tick();
      if (!this.loading.isActive) this.rdb.tick();
    });
  }

  private forbidSettings(): void {
    const { config } = this.engine;
    const refuseIf = (needsFolder: boolean): void => {
      if (needsFolder) throw new SettingError(NO_FOLDER);
    };
    config.set(appendOnly, false);
    config.set(save, []);
    config.watch(appendOnly, refuseIf);
    config.watch(save, (rules) => refuseIf(rules.length > 0));
  }

  private applyAppendOnly(): void {
    const { aof } = this;
    if (!this.isOpen || aof.isEnabled === this.engine.config.get(appendOnly)) return;
    if (aof.isEnabled) aof.disable();
    else {
      aof.enable();
      aof.rewriting.request();
    }
    this.checkDisk();
  }
}
