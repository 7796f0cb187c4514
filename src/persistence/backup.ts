import { join } from "node:path";
import type { Engine } from "../engine/engine.ts";
import type { OpenFile } from "../engine/file-system.ts";
import type { PropagationSink } from "../keyspace/propagation.ts";
import type { Block } from "../memory/block.ts";
import { Appender } from "./aof/appender.ts";
import { AofDirectory } from "./aof/directory.ts";
import type { AofFile } from "./aof/manifest.ts";
import { replaceFile, temporaryPathOf } from "./disk/files.ts";
import { Persistence } from "./persistence.ts";
import { backupDirname, backupSealedTtl } from "./settings.ts";

export type BackupState = "idle" | "pending" | "snapshotting" | "incrementing" | "sealed" | "failed";

/**
 * What BACKUP makes: an AOF of its own, apart from the server's, with a snapshot from START and the writes up to SEAL.
 * A method that the state does not allow fails.
 */
export class Backup implements PropagationSink {
  state: BackupState = "idle";
  error = "";
  startedMs = 0;
  sealedMs = 0;
  private readonly persistence: Persistence;
  private appender: Appender | undefined;
  private controller = new AbortController();
  /** Changes to the files happen one after another. */
  private work: Promise<unknown> = Promise.resolve();
  private writingBase: Promise<unknown> | undefined;
  private isTakingWrites = false;

  constructor(private readonly engine: Engine) {
    this.persistence = engine.service(Persistence);
    this.persistence.dataReplaced.add(() => this.interrupt(new Error("The data was replaced")));
    engine.hooks.tick.add((nowMs) => {
      const ttlMs = this.state === "sealed" ? engine.config.get(backupSealedTtl) * 1000 : 0;
      if (ttlMs > 0 && nowMs >= this.sealedMs + ttlMs) this.cleanUp().catch(() => {});
    });
  }

  get isInProgress(): boolean {
    return ["pending", "snapshotting", "incrementing"].includes(this.state);
  }

  /** The files that will not change again. */
  get paths(): string[] {
    const { directory, base, increment } = this.files;
    if (this.state === "sealed") return [directory.pathOf(base), directory.pathOf(increment), directory.manifestPath];
    return this.state === "incrementing" ? [directory.pathOf(base)] : [];
  }

  private get files(): { directory: AofDirectory; base: AofFile; increment: AofFile } {
    const { config, host } = this.engine;
    const { fs, path, aof } = this.persistence.folder;
    const warn = (message: string): void => host.log("warning", message);
    return {
      directory: new AofDirectory(fs, join(path, config.get(backupDirname)), aof.name, warn),
      base: { name: `${aof.name}.1.base.rdb`, sequence: 1 },
      increment: { name: `${aof.name}.1.incr.aof`, sequence: 1 },
    };
  }

  /** Resolves once the backup is under way. */
  start(): Promise<void> {
    return this.inTurn(async () => {
      if (this.isInProgress) throw new Error("A backup is already in progress");
      if (this.state === "sealed") throw new Error("A sealed backup exists. Use BACKUP CLEANUP first");
      const { directory, increment } = this.files;
      const { fs, path } = directory;
      await this.persistence.folder.claim();
      if ((await fs.list(path)).length > 0) throw new Error(`The backup directory ${path} is not empty`);
      await directory.prepare();
      this.appender = new Appender(await fs.open(directory.pathOf(increment), "create"), 0);
      this.controller = new AbortController();
      this.enter("pending", this.engine.host.nowMs());
      const { signal } = this.controller;
      const written = this.persistence.queue.run((queued) => this.writeBase(AbortSignal.any([signal, queued])));
      written.catch((error) => signal.aborted || this.interrupt(error));
    });
  }

  /** The backup ends at this call. Resolves once its files are on the disk. */
  async seal(): Promise<void> {
    const { appender, controller } = this;
    if (this.state !== "incrementing" || !appender || !this.isTakingWrites) {
      throw new Error(`The backup cannot be sealed while its state is ${this.state}`);
    }
    this.stopTakingWrites();
    await this.inTurn(async () => {
      const { directory, base, increment } = this.files;
      await appender.close();
      if (appender.syncFailure) throw appender.syncFailure;
      await directory.writeManifest({ base, history: [], increments: [increment] });
      controller.signal.throwIfAborted();
      this.appender = undefined;
      this.enter("sealed", this.startedMs, this.engine.host.nowMs());
    }).catch((error) => {
      this.interrupt(error);
      throw error;
    });
  }

  async abort(): Promise<void> {
    if (!this.isInProgress) throw new Error("No backup is in progress");
    this.interrupt(new Error("The backup was aborted"));
    await this.work;
  }

  /** It also removes a backup that an earlier run of the server made. */
  cleanUp(): Promise<void> {
    return this.inTurn(async () => {
      if (this.isInProgress) throw new Error("A backup is in progress. Use BACKUP SEAL or BACKUP ABORT first");
      await this.removeFiles();
      this.enter("idle", 0);
    });
  }

  async close(): Promise<void> {
    await this.work;
    if (this.isInProgress) await this.abort();
  }

  write(block: Block, length: number, isPartial: boolean): void {
    const { appender } = this;
    if (!appender || this.state === "failed") return;
    try {
      appender.append(block, 0, length);
      appender.isGroupOpen = isPartial;
      if (!appender.write()) throw appender.writeFailure;
    } catch (error) {
      this.interrupt(error as Error);
    }
  }

  /** Fails the backup, if there is one in progress. */
  interrupt(cause: Error): void {
    if (!this.isInProgress) return;
    this.enter("failed", this.startedMs);
    this.error = cause.message;
    this.engine.host.log("warning", `The backup has failed: ${cause.message}`);
    this.controller.abort(cause);
    // Not at once, since this may be inside a flush of propagation.
    this.inTurn(async () => {
      this.stopTakingWrites();
      await this.appender?.close();
      this.appender = undefined;
      await this.writingBase;
      await this.removeFiles();
    }).catch(() => {});
  }

  private async writeBase(signal: AbortSignal): Promise<void> {
    const { directory, base } = this.files;
    signal.throwIfAborted();
    this.state = "snapshotting";
    const atInstant = (): Record<string, string> => {
      this.engine.keyspace.propagation.subscribe(this);
      this.isTakingWrites = true;
      return { "aof-base": "1" };
    };
    const fill = (file: OpenFile): Promise<void> => this.persistence.snapshotter.write(file, { atInstant, signal });
    const written = replaceFile(directory.fs, directory.pathOf(base), fill);
    this.writingBase = written.catch(() => {});
    await written;
    signal.throwIfAborted();
    this.state = "incrementing";
  }

  private stopTakingWrites(): void {
    if (this.isTakingWrites) this.engine.keyspace.propagation.unsubscribe(this);
    this.isTakingWrites = false;
  }

  private async removeFiles(): Promise<void> {
    const { directory, base, increment } = this.files;
    const paths = [directory.manifestPath, directory.pathOf(base), directory.pathOf(increment)];
    for (const path of [...paths, ...paths.map(temporaryPathOf)]) await directory.fs.remove(path);
  }

  private enter(state: BackupState, startedMs: number, sealedMs = 0): void {
    Object.assign(this, { state, startedMs, sealedMs, error: "" });
  }

  private inTurn(action: () => Promise<void>): Promise<void> {
    const result = this.work.then(action);
    this.work = result.catch(() => {});
    return result;
  }
}
