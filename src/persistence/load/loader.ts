import { Libraries } from "../../commands/scripting/libraries.ts";
import type { Engine } from "../../engine/engine.ts";
import type { FileSystem } from "../../engine/file-system.ts";
import { ExpiryMode } from "../../keyspace/keyspace.ts";
import type { Store } from "../../keyspace/store.ts";
import { readingFile } from "../../rdb/damage.ts";
import { type AofPart, type LoadedFile, loadAof } from "../aof/load.ts";
import { Replay } from "../aof/replay.ts";
import type { AofEnd } from "../aof/scan-file.ts";
import type { AofListener } from "../aof/scanner.ts";
import { copyStates } from "../rdb/copy-states.ts";
import { replaceLibraries } from "../rdb/libraries.ts";
import { readRdbFile } from "../rdb/read-file.ts";
import { aofLoadCorruptTailMaxSize, aofLoadTruncated } from "../settings.ts";
import type { AuxFields } from "../snapshot/snapshotter.ts";
import type { Loading } from "./loading.ts";
import { replaceData, StagedData } from "./staged-data.ts";

export interface LoadedAof {
  readonly files: LoadedFile[];
  /** Where its data stands in a replication stream, if that is known. */
  readonly auxFields: AuxFields;
}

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
  async loadAof(parts: readonly AofPart[]): Promise<LoadedAof> {
    const first = await this.replayAof(parts);
    if (!first.files.some((file) => file.isOverrun)) return first;
    const whole = await this.replayAof(first.files.map(({ path, wholeOffset }) => ({ path, sizeBytes: wholeOffset })));
    return { ...whole, files: whole.files.map((file, index) => ({ ...file, sizeBytes: parts[index].sizeBytes })) };
  }

  private async replayAof(parts: readonly AofPart[]): Promise<LoadedAof> {
    const { engine, fs, onProgress } = this;
    const { keyspace, config } = engine;
    this.loading.begin(parts.reduce((sum, part) => sum + part.sizeBytes, 0));
    const staged = new StagedData(engine);
    const commands = new Replay(engine);
    const { sources } = engine.service(Libraries);
    const states = copyStates(engine);
    let previous: Store[] | undefined;
    const replay = (path: string, scan: (listener: AofListener) => Promise<AofEnd>): Promise<AofEnd> => {
      previous ??= staged.swapIn();
      return commands.runFile(path, scan);
    };
    // A key that has expired since was alive when later commands used it. The AOF has its own DEL for each expiry.
    const { expiryMode } = keyspace;
    keyspace.expiryMode = ExpiryMode.ignore;
    try {
      const allowsTornEnd = config.get(aofLoadTruncated);
      const maxCorruptBytes = config.get(aofLoadCorruptTailMaxSize);
      const files = await loadAof(fs, parts, { sink: staged, replay, onProgress }, { allowsTornEnd, maxCorruptBytes });
      return { files, auxFields: commands.finish(staged.auxFields) };
    } catch (error) {
      if (previous) previous = replaceData(engine, previous, states);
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
