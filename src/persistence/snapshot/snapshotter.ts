import { Libraries } from "../../commands/scripting/libraries.ts";
import type { Engine } from "../../engine/engine.ts";
import { Opcode } from "../../rdb/format.ts";
import { ModuleOutput } from "../../rdb/module-format.ts";
import { RdbOutput } from "../../rdb/output.ts";
import { MERZDB_VERSION } from "../../version.ts";
import { stageOf } from "../rdb/copy-states.ts";
import { rdbDialect } from "../rdb/dialect.ts";
import { writeLibraries } from "../rdb/libraries.ts";
import { rdbChecksum, rdbCompression } from "../settings.ts";
import { ChunkWriter, type FormatOptions, type SnapshotTarget } from "./chunk-writer.ts";
import { Snapshot } from "./snapshot.ts";
import { WritePacer } from "./write-pacer.ts";

export type AuxFields = Record<string, string>;

const LONG_SLICE_MS = 5;

/** Marks a file as ours. */
export const VERSION_AUX = "merzdb-ver";

export interface SnapshotOptions extends FormatOptions {
  readonly isUncompressed?: boolean;
  /**
   * Runs at the instant that the snapshot shows: between commands, with propagation just cut. Every change that propagation
   * delivers afterwards is missing from the snapshot. It returns the auxiliary fields to write.
   */
  atInstant(): AuxFields;
  readonly signal: AbortSignal;
}

/** Takes an engine's snapshots. The caller asks for one at a time, and only once `walked` has resolved. */
export class Snapshotter {
  /** The snapshot whose walk is not finished. */
  current: Snapshot | undefined;
  /** Resolves once no snapshot is walking. One that was abandoned goes on after its `write` has failed. */
  walked: Promise<void> = Promise.resolve();

  constructor(private readonly engine: Engine) {}

  /** Resolves once the target has all the bytes. Either way, nothing is written to it afterwards. */
  async write(target: SnapshotTarget, options: SnapshotOptions): Promise<void> {
    const { engine } = this;
    const { atInstant, signal, leastVersion, dialect = engine.config.get(rdbDialect) } = options;
    signal.throwIfAborted();
    let failure: { error: unknown } | undefined;
    let snapshot: Snapshot | undefined;
    let pacer: WritePacer | undefined;
    let wake = (): void => {};
    let onWalked = (): void => {};
    const stopped = new Promise<void>((resolve) => {
      wake = resolve;
    });
    const fail = (error: unknown): void => {
      if (failure) return;
      failure = { error };
      snapshot?.abandon();
      resume();
      wake();
    };
    const step = (): boolean => {
      if (snapshot === undefined || snapshot !== this.current) return false;
      snapshot.step();
      pacer?.renew();
      if (!snapshot.isWalked) return failure !== undefined || !chunks.isBusy(engine.scheduler.sliceMs) || pause();
      this.current = undefined;
      pacer?.end();
      onWalked();
      wake();
      return false;
    };
    const pause = (): false => {
      // A busy server gives the next slice time by how long it has been asked for, so the walk asks at once.
      if (engine.scheduler.sliceMs > LONG_SLICE_MS) void Promise.resolve().then(resume);
      return false;
    };
    const resume = (): void => engine.scheduler.run(step);
    const skipsChecksum = !engine.config.get(rdbChecksum);
    const chunks = new ChunkWriter(target, resume, fail, { dialect, leastVersion, skipsChecksum });
    const begin = (): void => {
      if (failure) return;
      engine.keyspace.propagation.cut();
      snapshot = this.current = new Snapshot(engine.keyspace, this.headOf(atInstant(), options), chunks, fail);
      pacer = new WritePacer(engine, snapshot);
      this.walked = new Promise((resolve) => {
        onWalked = resolve;
      });
      for (const { name, cache } of engine.catalog.savedStates) {
        if (cache) snapshot.addCache(name, (memory) => cache.freeze(engine, memory));
      }
      resume();
    };
    const abort = (): void => fail(signal.reason);

    signal.addEventListener("abort", abort);
    engine.scheduler.betweenCommands(begin).catch(fail);
    await stopped;
    await chunks.settled();
    engine.memory.abandon(chunks.spareBytes);
    signal.removeEventListener("abort", abort);
    if (failure) throw failure.error;
  }

  private headOf(aux: AuxFields, { isUncompressed }: SnapshotOptions): RdbOutput {
    const { engine } = this;
    const head = new RdbOutput();
    head.compresses = !isUncompressed && engine.config.get(rdbCompression);
    const ctime = String(Math.floor(engine.keyspace.nowMs / 1000));
    const fields = {
      [VERSION_AUX]: MERZDB_VERSION,
      "redis-bits": "64",
      ctime,
      "used-mem": String(engine.memory.usedBytes),
    };
    for (const [name, value] of Object.entries({ ...fields, ...aux })) head.aux(name, value);
    writeLibraries(engine.service(Libraries).sources, head);
    for (const state of engine.catalog.savedStates) {
      if (!state.isUsed(engine)) continue;
      const output = new ModuleOutput(head.byte(Opcode.moduleAux));
      state.save(engine, output.id(state.name, state.version).integer(stageOf(state)));
      output.end();
    }
    return head;
  }
}
