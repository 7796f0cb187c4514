import type { Engine } from "../engine/engine.ts";
import type { Block } from "../memory/block.ts";
import type { AuxFields } from "../persistence/snapshot/snapshotter.ts";
import { Backlog } from "./backlog.ts";
import { backlogSize } from "./settings.ts";

const NO_ID = "0".repeat(40);

/** A point in a stream. */
export interface Position {
  readonly id: string;
  /** How many bytes came before it. */
  readonly offset: number;
  /** The database that the stream has selected there. */
  readonly dbIndex: number;
}

/** The position that a dump was taken at, if it names one. */
export function positionOfDump(fields: AuxFields): Position | undefined {
  const { "repl-id": id = "", "repl-offset": offset = "", "repl-stream-db": dbIndex = "" } = fields;
  const isValid = /^\w{40}$/.test(id) && /^\d{1,15}$/.test(offset) && /^\d{1,9}$/.test(dbIndex);
  return isValid ? { id, offset: Number(offset), dbIndex: Number(dbIndex) } : undefined;
}

/**
 * Where the data stands in a stream of changes. Two servers with the same id and offset have the same data, so the id
 * changes whenever the data could go a way of its own.
 */
export class History implements Position {
  id: string;
  offset = 0;
  /** Kept only on a replica. A primary selects a database anew after each point that a reader may start from. */
  dbIndex = 0;
  /** The stream that this one branched from, and the first byte that they do not share. Bytes count from 1. */
  previousId = NO_ID;
  branchByte = -1;
  /** Without it, changes are not counted, and the id and offset say nothing about the data. */
  backlog: Backlog | undefined = undefined;
  /** On a replica: why the data may differ from the primary's at this offset. Only a full sync clears it. */
  divergence: string | undefined = undefined;
  /** Replicas that stand here or earlier may have a copy of data that had diverged. */
  private doubtedOffset = -1;

  constructor(private readonly engine: Engine) {
    this.id = engine.randomId();
    engine.config.watch(backlogSize, (sizeBytes) => this.backlog?.resize(sizeBytes));
  }

  get isRecording(): boolean {
    return this.backlog !== undefined;
  }

  /** Starts to record, with data that stands at `position`. */
  begin({ id, offset, dbIndex }: Position, replacesDiverged = false): void {
    this.forget();
    if (replacesDiverged) this.doubtedOffset = offset;
    Object.assign(this, { id, offset, dbIndex });
    this.backlog = new Backlog(this.engine.config.get(backlogSize));
  }

  /** Stops recording. Nobody can resume from any earlier point. */
  forget(): void {
    this.engine.memory.garbageBytes += this.backlog?.reservedBytes ?? 0;
    this.backlog = undefined;
    this.id = this.engine.randomId();
    this.previousId = NO_ID;
    this.branchByte = this.doubtedOffset = -1;
    this.divergence = undefined;
  }

  /** Goes on under a new id. Those who have followed the old one no further than here can still resume. */
  branch(id: string): void {
    this.previousId = this.id;
    this.branchByte = this.offset + 1;
    this.id = id;
  }

  append(block: Block, length: number): void {
    (this.backlog as Backlog).append(block, length);
    this.offset += length;
  }

  /** What a replica lacks that wants `nextByte` of the stream `id`, or undefined if it needs a full sync. */
  since(id: string, nextByte: number): Iterable<Buffer> | undefined {
    const isShared = id === this.id || (id === this.previousId && nextByte <= this.branchByte);
    const missingBytes = this.offset + 1 - nextByte;
    if (nextByte - 1 <= this.doubtedOffset) return undefined;
    if (!this.backlog || !isShared || missingBytes < 0 || missingBytes > this.backlog.sizeBytes) return undefined;
    return this.backlog.newest(missingBytes);
  }

  dumpFields(): AuxFields {
    if (!this.isRecording) return {};
    return { "repl-stream-db": String(this.dbIndex), "repl-id": this.id, "repl-offset": String(this.offset) };
  }
}
