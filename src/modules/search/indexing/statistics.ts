import { OutOfMemoryError } from "../../../memory/block.ts";
import type { Bytes } from "../../../memory/bytes.ts";
import type { IndexingError } from "../schema/field.ts";
import { Encoded, type ReportMap } from "../values.ts";

const MAX_KEPT_CHARS = 4096;

/** The documents that could not be indexed. */
export class Failures {
  count = 0;
  private lastError = "N/A";
  private lastKey = "N/A";

  note(key: Bytes, message: string): void {
    this.count++;
    this.lastError = message.slice(0, MAX_KEPT_CHARS);
    this.lastKey = key.toString();
  }

  get report(): ReportMap {
    return {
      "indexing failures": this.count,
      "last indexing error": this.lastError,
      "last indexing error key": new Encoded(`$${this.lastKey.length}\r\n${this.lastKey}\r\n`),
    };
  }
}

/** The counts that FT.INFO gives. */
export class IndexStatistics {
  readonly failures = new Failures();
  /** A document is missing for lack of memory. */
  isPartial = false;
  addedDocuments = 0;
  sweeps = 0;
  sweptBytes = 0;
  sweepMs = 0;
  lastSweepMs = 0;
  uses = 0;
  indexingMs = 0;
  openCursors = 0;
  readonly dialects = new Set<number>();
  private readonly fieldFailures: Failures[] = [];

  failuresOf(position: number): Failures {
    this.fieldFailures[position] ??= new Failures();
    return this.fieldFailures[position];
  }

  noteSweep(elapsedMs: number, freedBytes: number): void {
    this.sweepMs += elapsedMs;
    this.lastSweepMs += elapsedMs;
    this.sweptBytes += freedBytes;
  }

  noteFailure(key: Bytes, error: IndexingError | OutOfMemoryError): void {
    this.failures.note(key, error.message);
    this.isPartial ||= error instanceof OutOfMemoryError;
  }
}

/** How many values of each type of field an engine has indexed. For TEXT, Redis counts the new terms. */
export class IndexingCounts {
  readonly byType = { TEXT: 0, TAG: 0, NUMERIC: 0, GEO: 0, GEOSHAPE: 0, VECTOR: 0 };
}
