import { Libraries } from "../../commands/scripting/libraries.ts";
import type { Engine } from "../../engine/engine.ts";
import type { FileSystem } from "../../engine/file-system.ts";
import { ExpiryMode } from "../../keyspace/keyspace.ts";
import type { Store } from "../../keyspace/store.ts";
import { readingFile } from "../../rdb/damage.ts";
import { type LoadedFile, loadAof, sizesOf } from "../aof/load.ts";
import { Replay } from "../aof/replay.ts";
import type { CommandHandler } from "../aof/scanner.ts";
import { replaceLibraries } from "../rdb/libraries.ts";
import { readRdbFile } from "../rdb/read-file.ts";
import { aofLoadTruncated } from "../settings.ts";
import type { AuxFields } from "../snapshot/snapshotter.ts";
import type { Loading } from "./loading.ts";
import { StagedData } from "./staged-data.ts";

/** Replaces an engine's data with the contents of files. Clients must be getting LOADING meanwhile. */
export class Loader {
  constructor(
    private readonly engine: Engine,
    private readonly fs: FileSystem,
    private readonly loading: Loading,
    private readonly signal: AbortSignal,
  ) {}

  /** If it fails, the old data is whole. */
  async loadRdb(path: string): Promise<AuxFields> {
    this.loading.totalBytes = (await this.fs.status(path))?.sizeBytes ?? 0;
    const staged = new StagedData(this.engine);
    try {
      await readingFile(path, async () => {
        await readRdbFile(this.fs, path, staged, this.onProgress);
        staged.install();
      });
    } finally {
      staged.discard();
    }
    return staged.auxFields;
  }

  /** If it fails, the old data is put back. */
  async loadAof(paths: readonly string[]): Promise<LoadedFile[]> {
    const { engine, fs, onProgress } = this;
    const { keyspace } = engine;
    this.loading.totalBytes = (await sizesOf(fs, paths)).reduce((sum, sizeBytes) => sum + sizeBytes, 0);
    const staged = new StagedData(engine);
    const { sources } = engine.service(Libraries);
    let previous: Store[] | undefined;
    const replay = async <T>(run: (onCommand: CommandHandler) => Promise<T>): Promise<T> => {
      previous ??= staged.swapIn();
      const session = new Replay(engine);
      return run(session.run).finally(() => session.close());
    };
    // A key that has expired since was alive when later commands used it. The AOF has its own DEL for each expiry.
    const { expiryMode } = keyspace;
    keyspace.expiryMode = ExpiryMode.ignore;
    try {
      return await loadAof(fs, paths, { sink: staged, replay, onProgress }, engine.config.get(aofLoadTruncated));
    } catch (error) {
      previous = previous?.map((store, index) => keyspace.databases[index].replaceStore(store));
      replaceLibraries(engine, sources);
      throw error;
    } finally {
      for (const store of previous ?? []) store.release();
      keyspace.expiryMode = expiryMode;
      staged.discard();
    }
  }

  private readonly onProgress = (chunkBytes: number): void => {
    this.signal.throwIfAborted();
    this.loading.advance(chunkBytes);
  };
}
