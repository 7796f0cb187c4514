import type { Engine } from "../engine/engine.ts";
import { StagedData } from "./load/staged-data.ts";
import { RdbReader } from "./rdb/reader.ts";
import type { AuxFields } from "./snapshot/snapshotter.ts";

/** A dump that arrives in chunks, as in a full sync. The engine's data is untouched until `install`. */
export class IncomingDump {
  private readonly staged: StagedData;
  private readonly reader: RdbReader;

  constructor(
    private readonly engine: Engine,
    private readonly onInstalled: () => void,
  ) {
    this.staged = new StagedData(engine);
    this.reader = new RdbReader(this.staged);
  }

  /** The bytes read so far. Once `push` has returned true, the dump's size: anything after that was ignored. */
  get sizeBytes(): number {
    return this.reader.offset;
  }

  get auxFields(): AuxFields {
    return this.staged.auxFields;
  }

  /** True once the dump is complete and its checksum is right. Throws a `DamageError`. The chunk is not kept. */
  push(chunk: Uint8Array): boolean {
    return this.reader.push(chunk);
  }

  /**
   * Replaces all keys and function libraries, between commands, and starts the AOF anew from them.
   * If it fails, as for an incomplete dump, or if `discard` comes first, nothing has changed.
   */
  install(): Promise<void> {
    return this.engine.scheduler
      .betweenCommands(() => {
        this.reader.end();
        this.staged.install();
        this.onInstalled();
      })
      .finally(() => this.discard());
  }

  /** Frees what has been loaded. It does nothing after `install`. */
  discard(): void {
    this.staged.discard();
  }
}
