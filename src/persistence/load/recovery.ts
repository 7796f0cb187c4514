import { Ownership } from "../../commands/server/protection.ts";
import type { Engine } from "../../engine/engine.ts";
import type { InfoFields } from "../../engine/feature.ts";
import { partsOf } from "../aof/load.ts";
import { filesOf, type Manifest } from "../aof/manifest.ts";
import type { Persistence } from "../persistence.ts";
import { appendOnly, preloadFile } from "../settings.ts";
import type { AuxFields } from "../snapshot/snapshotter.ts";
import type { Loader } from "./loader.ts";
import * as loaders from "./loader.ts"; // on first use
import type { RestoreSource } from "./restore.ts";
import * as restoring from "./restore.ts"; // on first use

/** Windows, and macOS for a folder that it protects, say EPERM. */
const READ_ONLY_CODES = ["EROFS", "EACCES", "EPERM"];

/** Loads the data folder: at the start, and for DEBUG. */
export class Recovery {
  /** The auxiliary fields of the RDB file that the server started from, or those that hold at the end of its AOF. */
  auxFields: AuxFields = {};
  private loadedKeys = 0;
  private expiredKeys = 0;

  constructor(
    private readonly engine: Engine,
    private readonly owner: Persistence,
  ) {}

  /** Loads the folder, or `source` in its place, and leaves the AOF whole if it is on. */
  async recover(source?: RestoreSource): Promise<void> {
    const { config, statistics, dispatcher } = this.engine;
    const { aof, rdb, folder, queue } = this.owner;
    const preload = source ?? config.get(preloadFile);
    await queue.run(async (signal) => {
      const hasAof = await folder.hasAof();
      if (this.wantsNoFiles && !hasAof) config.set(appendOnly, false);
      const mustWrite = source !== undefined || config.get(appendOnly);
      if (mustWrite || hasAof || rdb.hasRules) await this.claim(mustWrite, hasAof);
      await this.reporting(() => (preload ? this.loadSource(preload, signal) : this.loadFolder(signal)));
      statistics.reset();
      dispatcher.timing.reset();
      if (config.get(appendOnly)) aof.enable();
      else await aof.disable();
      await this.dropExpiredKeys();
      signal.throwIfAborted();
    });
    // The old files are set aside only once the new data is on the disk.
    if (preload && folder.isClaimed) await rdb.saving.request();
    if (aof.isEnabled && !aof.isWhole) await aof.rewriting.request();
  }

  /** Replaces the data with the dump's, after saving the dump if `savesFirst`. */
  reloadRdb(savesFirst: boolean): Promise<void> {
    const { rdb, folder, queue } = this.owner;
    return this.whileLoading(async () => {
      if (savesFirst) await rdb.saveNow();
      await queue.run((signal) => this.loaderFor(signal).loadRdb(folder.rdbPath));
      // Keys may have expired or been evicted since the save, and are back now.
      this.owner.noteDataReplaced();
      rdb.noteLoaded();
    });
  }

  /** Replaces the data with the AOF's. If that fails, the data stays as it was. */
  reloadAof(): Promise<void> {
    const { folder, aof, queue } = this.owner;
    return this.whileLoading(() =>
      queue.run(async (signal) => {
        const wasEnabled = aof.isEnabled;
        await aof.disable();
        try {
          if (!(await folder.hasAof())) throw new Error("There is no AOF");
          await folder.claimAof();
          await this.loadOwnAof(signal);
        } finally {
          if (wasEnabled) aof.enable();
        }
      }),
    );
  }

  info(): InfoFields {
    return { rdb_last_load_keys_expired: this.expiredKeys, rdb_last_load_keys_loaded: this.loadedKeys };
  }

  /** To those who know Redis, `save ""` means "keep nothing". A program that embeds merzdb has said otherwise with `dir`. */
  private get wantsNoFiles(): boolean {
    const { engine, owner } = this;
    return engine.service(Ownership).ownsProcess && !owner.rdb.hasRules && !engine.config.isGiven(appendOnly);
  }

  /** A server without an AOF can serve from a folder that it cannot write to, until it has to save. */
  private async claim(mustWrite: boolean, hasAof: boolean): Promise<void> {
    const { folder } = this.owner;
    await (mustWrite || hasAof ? folder.claimAof() : folder.claim()).catch((error) => {
      if (!READ_ONLY_CODES.includes(error.code)) throw error;
      const fault = `The folder ${folder.path} cannot be written to (${error.code})`;
      if (!mustWrite) return this.engine.host.log("warning", `${fault}, so saving will fail`);
      error.message = `${fault}. Choose another 'dir', or set 'appendonly no'`;
      throw error;
    });
  }

  /** `load` gives the path of what it has loaded, if anything. */
  private async reporting(load: () => Promise<string | undefined>): Promise<void> {
    const { host } = this.engine;
    const startedMs = host.elapsedMs();
    const path = await load();
    const durationMs = Math.round(host.elapsedMs() - startedMs);
    if (path) host.log("notice", `Loaded ${this.keyCount} keys from ${path} in ${durationMs} ms`);
  }

  private async loadFolder(signal: AbortSignal): Promise<string | undefined> {
    const { folder } = this.owner;
    const hasAof = await folder.hasAof();
    if (hasAof && (await folder.prefersAof())) return this.loadOwnAof(signal);
    // It fails if there are files of an AOF whose manifest is missing.
    if (!hasAof) await folder.aof.findFiles();
    if (!(await folder.fs.status(folder.rdbPath))) return undefined;
    this.auxFields = await this.loaderFor(signal)
      .loadRdb(folder.rdbPath)
      .catch((error) => {
        if (hasAof && !signal.aborted) error.message += ". To load the AOF instead, start with 'appendonly yes'";
        throw error;
      });
    await folder.adoptRdb();
    if (hasAof && folder.isClaimed) await folder.dropAof();
    return folder.rdbPath;
  }

  private async loadOwnAof(signal: AbortSignal): Promise<string> {
    const { aof, folder } = this.owner;
    const { manifest, paths } = await this.findOwnAof();
    const { files, auxFields } = await this.loaderFor(signal).loadAof(await partsOf(folder.fs, paths));
    this.auxFields = auxFields;
    if (await folder.adoptAof(manifest)) {
      this.engine.host.log("notice", `${folder.rdbPath} was not loaded. The next save will set it aside`);
    }
    if (folder.isClaimed) await aof.adopt(files);
    return folder.aof.isInUse ? folder.aof.manifestPath : folder.singleAofPath;
  }

  private async findOwnAof(): Promise<{ manifest: Manifest; paths: string[] }> {
    const { aof, singleAofPath } = this.owner.folder;
    const manifest = await aof.findFiles();
    const paths = filesOf(manifest).map((file) => aof.pathOf(file));
    return { manifest, paths: paths.length > 0 ? paths : [singleAofPath] };
  }

  /** Changes no file. */
  private async loadSource({ type, path, until }: RestoreSource, signal: AbortSignal): Promise<string> {
    const { engine } = this;
    const { folder } = this.owner;
    const loader = this.loaderFor(signal);
    if (path && type === "rdb") return loader.loadRdb(path).then(() => path);
    if (!path && !(await folder.hasAof())) throw new Error(`There is no AOF in ${folder.path}`);
    const parts = await partsOf(
      folder.fs,
      path ? await restoring.aofPathsAt(engine, path) : (await this.findOwnAof()).paths,
    );
    const { files } = await loader.loadAof(until ? await restoring.partsUntil(engine, parts, until) : parts);
    for (const file of files.filter(({ wholeOffset, sizeBytes }) => wholeOffset < sizeBytes)) {
      engine.host.log("warning", `${file.path} has a torn end, and was loaded up to offset ${file.wholeOffset}`);
    }
    return path ?? folder.aof.manifestPath;
  }

  /** They go the ordinary way, so that the AOF and the replicas hear of it. */
  private async dropExpiredKeys(): Promise<void> {
    const { housekeeping } = this.engine;
    const { keyCount } = this;
    if (this.engine.keyspace.databases.some(({ store }) => store.deadlineCount > 0)) {
      // The first pass may have begun before the load.
      for (let pass = 0; pass < 2; pass++) await this.engine.scheduler.finish(housekeeping.expire);
    }
    this.loadedKeys = this.keyCount;
    this.expiredKeys = keyCount - this.loadedKeys;
  }

  private get keyCount(): number {
    return this.engine.keyspace.databases.reduce((sum, { store }) => sum + store.size, 0);
  }

  private loaderFor(signal: AbortSignal): Loader {
    return new loaders.Loader(this.engine, this.owner.folder.fs, this.owner.loading, signal);
  }

  private async whileLoading(load: () => Promise<void>): Promise<void> {
    const { loading } = this.owner;
    if (loading.isActive) throw new Error("A load is already running");
    loading.begin();
    try {
      await this.engine.scheduler.betweenCommands(() => {});
      await load();
    } finally {
      loading.end();
    }
  }
}
