import type { Engine } from "../../engine/engine.ts";
import type { InfoFields } from "../../engine/feature.ts";
import type { Persistence } from "../persistence.ts";
import { appendOnly } from "../settings.ts";
import type { AuxFields } from "../snapshot/snapshotter.ts";
import { Loader } from "./loader.ts";

/** Loads the data folder: at the start, and for DEBUG. */
export class Recovery {
  /** The auxiliary fields of the dump that the server started from. Empty if it started from the AOF or from nothing. */
  auxFields: AuxFields = {};
  private loadedKeys = 0;
  private expiredKeys = 0;

  constructor(
    private readonly engine: Engine,
    private readonly owner: Persistence,
  ) {}

  /** Loads the newest data in the folder, and leaves the AOF whole if it is on. */
  async recover(): Promise<void> {
    const { aof, queue } = this.owner;
    await queue.run(async (signal) => {
      await this.loadNewest(signal);
      if (this.engine.config.get(appendOnly)) aof.enable();
      else await aof.disable();
      await this.dropExpiredKeys();
      signal.throwIfAborted();
    });
    if (aof.isEnabled && !aof.isWhole) await aof.rewriting.request();
  }

  /** Replaces the data with the dump's, after saving the dump if `savesFirst`. */
  reloadRdb(savesFirst: boolean): Promise<void> {
    const { rdb, folder, aof, queue } = this.owner;
    return this.whileLoading(async () => {
      if (savesFirst) await rdb.saving.request();
      await queue.run((signal) => this.loaderFor(signal).loadRdb(folder.rdbPath));
      // Keys may have expired or been evicted since the save, and are back now.
      aof.restart();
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
          const paths = await folder.findAof();
          if (paths.length === 0) throw new Error("There is no AOF");
          await aof.adopt(await this.loaderFor(signal).loadAof(paths));
        } finally {
          if (wasEnabled) aof.enable();
        }
      }),
    );
  }

  info(): InfoFields {
    return { rdb_last_load_keys_expired: this.expiredKeys, rdb_last_load_keys_loaded: this.loadedKeys };
  }

  private async loadNewest(signal: AbortSignal): Promise<void> {
    const { config, host } = this.engine;
    const { rdb, folder, aof } = this.owner;
    const startedMs = host.elapsedMs();
    const loader = this.loaderFor(signal);
    const report = (source: string): void =>
      host.log(
        "notice",
        `Loaded ${this.keyCount} keys from ${source} in ${Math.round(host.elapsedMs() - startedMs)} ms`,
      );

    if (config.get(appendOnly) || rdb.hasRules) await folder.claim();
    const aofPaths = await folder.findAof();
    if (aofPaths.length > 0 && !(await folder.hasNewerForeignDump(aofPaths))) {
      await aof.adopt(await loader.loadAof(aofPaths));
      this.engine.statistics.calls.fill(0);
      if (await folder.setForeignDumpAside()) {
        host.log(
          "warning",
          `${folder.rdbPath} is older than the AOF and was not loaded. It is kept under a name with '.replaced-' in it`,
        );
      }
      return report("the AOF");
    }
    if (!(await folder.fs.status(folder.rdbPath))) return;
    this.auxFields = await loader.loadRdb(folder.rdbPath);
    report(folder.rdbPath);
    if (aofPaths.length === 0) return;
    await folder.setAofAside();
    host.log("warning", `${folder.rdbPath} is newer than the AOF, which is kept under a name with '.replaced-' in it`);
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
    return new Loader(this.engine, this.owner.folder.fs, this.owner.loading, signal);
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
