import type { Engine } from "../engine/engine.ts";
import { MemoryLimit, maxMemory } from "../engine/memory-limit.ts";
import { unlessAborted } from "./background-task.ts";
import { DumpCopy } from "./dump-copy.ts";
import { StagedData } from "./load/staged-data.ts";
import type { Persistence } from "./persistence.ts";
import { RdbReader } from "./rdb/reader.ts";
import type { AuxFields } from "./snapshot/snapshotter.ts";

/** Old data up to this share of `maxmemory` fits beside any dump that fits by itself. */
const NEGLIGIBLE_SHARE = 1 / 32;

/**
 * A dump that arrives in chunks, as in a full sync. The engine's data is untouched until `install`.
 *
 * It is loaded beside that data. Where the two do not fit in `maxmemory`, its keys are only checked and then forgotten,
 * and `install` drops the old data and loads the dump again from a copy on the disk.
 */
export class IncomingDump {
  private readonly staged: StagedData;
  private readonly reader: RdbReader;
  private copy: DumpCopy | undefined;
  private isDiscarded = false;
  /** An earlier dump was still being loaded from its copy, and must not be installed after this one. */
  private readonly followsLoad: boolean;

  constructor(
    private readonly engine: Engine,
    private readonly persistence: Persistence,
    mayUseDisk: boolean,
  ) {
    const { folder, loading, scratchPath } = persistence;
    const limitBytes = engine.config.get(maxMemory);
    this.staged = new StagedData(engine);
    this.reader = new RdbReader(this.staged);
    this.followsLoad = loading.isActive;
    if (mayUseDisk && limitBytes > 0 && engine.memory.usedBytes > limitBytes * NEGLIGIBLE_SHARE) {
      this.copy = new DumpCopy(folder.fs, scratchPath);
    }
  }

  /** The bytes read so far. Once `push` has returned true, the dump's size: anything after that was ignored. */
  get sizeBytes(): number {
    return this.reader.offset;
  }

  get auxFields(): AuxFields {
    return this.staged.auxFields;
  }

  /** Until this resolves, chunks pile up in memory. */
  get opening(): Promise<void> | undefined {
    return this.copy?.opening;
  }

  /** True once the dump is complete and its checksum is right. Throws a `DamageError`. The chunk is not kept. */
  push(chunk: Uint8Array): boolean {
    const { copy, staged } = this;
    if (copy !== undefined) {
      const { memory, scheduler } = this.engine;
      copy.append(chunk);
      const isOverLimit = memory.usedBytes > this.engine.service(MemoryLimit).limitBytes;
      staged.forgetsAtNextKey = !copy.failure && (isOverLimit || staged.hasForgotten);
      if (copy.failure) this.loseCopy(copy.failure);
      scheduler.whenFree(this.reclaim);
    }
    return this.reader.push(chunk);
  }

  /**
   * Replaces all keys and function libraries, between commands, and starts the AOF anew from them. If it fails, as for
   * an incomplete dump, or if `discard` comes first, nothing has changed. Only a copy that then fails to load leaves no data.
   */
  async install(): Promise<void> {
    const { queue } = this.persistence;
    try {
      this.reader.end();
      if (this.staged.hasForgotten) return await queue.run((signal) => this.loadCopy(signal));
      if (this.followsLoad) await queue.drained();
      await this.engine.scheduler.betweenCommands(() => {
        this.staged.install();
        this.persistence.noteDataReplaced();
      });
    } finally {
      this.discard();
    }
  }

  /** Frees what has been loaded. It does nothing once `install` has touched the data. */
  discard(): void {
    this.isDiscarded = true;
    this.staged.discard();
    this.copy?.close();
    this.copy = undefined;
  }

  /** Goes on in memory alone, unless some keys were only in the copy. */
  private loseCopy({ message }: Error): void {
    const problem = `full sync cannot be kept in ${this.persistence.scratchPath} (${message})`;
    if (this.staged.hasForgotten) throw new Error(`its ${problem}, and does not fit in maxmemory beside the old data`);
    this.engine.host.log("warning", `The ${problem}, so it is loaded beside the old data even beyond maxmemory`);
    this.copy?.close();
    this.copy = undefined;
  }

  private readonly reclaim = (): void => this.engine.memory.settle();

  /** It runs in the queue and is never cut short, so that no snapshot saves the data while there is none. */
  private async loadCopy(signal: AbortSignal): Promise<void> {
    const { engine, persistence } = this;
    const copy = await this.dropOldData(signal);
    const staged = new StagedData(engine);
    try {
      const reader = new RdbReader(staged);
      for await (const chunk of copy.read()) {
        reader.push(chunk);
        persistence.loading.advance(chunk.length);
      }
      reader.end();
      staged.install();
    } finally {
      staged.discard();
      copy.close();
      persistence.loading.end();
      persistence.noteDataReplaced();
    }
  }

  /** Hands the copy over, unless the dump is no longer wanted. */
  private async dropOldData(signal: AbortSignal): Promise<DumpCopy> {
    const { engine, copy } = this;
    let isDropped = false;
    await copy?.complete();
    const dropping = engine.scheduler.betweenCommands(() => {
      if (this.isDiscarded || signal.aborted) return;
      this.staged.clearEngine();
      engine.host.log("notice", "The old data and the new do not fit in maxmemory together, so the old goes first");
      this.copy = undefined;
      this.discard();
      this.reclaim();
      this.persistence.loading.begin(copy?.sizeBytes);
      isDropped = true;
    });
    await unlessAborted(dropping, signal);
    if (!isDropped) throw new Error("The dump has been discarded");
    return copy as DumpCopy;
  }
}
