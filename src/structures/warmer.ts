/*
 * Loads what many look-ups will read, so that their cache misses overlap instead of queueing.
 *
 * A processor overlaps no misses beyond a branch that it guessed wrong, so each step is a loop of its own: the slots
 * are loaded, then searched, and then the records are loaded.
 */
import type { Bytes } from "../memory/bytes.ts";
import type { Ref } from "../memory/heap.ts";
import type { Table } from "./table.ts";

export const MAX_WARMED_KEYS = 512;

class Warmer {
  count = 0;
  /** Most keys are in the same table as the one before, so a table is kept once for each such run of keys. */
  private runCount = 0;
  private lastTable: Table | undefined = undefined;
  private readonly tables = new Array<Table | undefined>(MAX_WARMED_KEYS).fill(undefined);
  private readonly runStarts = new Int32Array(MAX_WARMED_KEYS + 1);
  private readonly positions = new Int32Array(MAX_WARMED_KEYS);
  private readonly refs = new Int32Array(MAX_WARMED_KEYS);

  /** Keys beyond its capacity are left cold. */
  add(table: Table, key: Bytes): void {
    const { count } = this;
    if (count === MAX_WARMED_KEYS) return;
    if (table !== this.lastTable) {
      this.runStarts[this.runCount] = count;
      this.tables[this.runCount++] = this.lastTable = table;
    }
    this.positions[count] = table.positionOf(key);
    this.count = count + 1;
  }

  /** After `run`: the record that is almost surely that of the key added at `index`. */
  refAt(index: number): Ref {
    return this.refs[index] as Ref;
  }

  /** Warms the keys that were added, and forgets them. */
  run(): void {
    const { positions, refs, runStarts, runCount } = this;
    const tables = this.tables as Table[];
    if (runCount === 0) return;
    const { loads } = tables[0].heap.memory;
    runStarts[runCount] = this.count;
    for (let run = 0; run < runCount; run++) tables[run].prefetchSlots(positions, runStarts[run], runStarts[run + 1]);
    loads.run();
    for (let run = 0; run < runCount; run++) tables[run].guess(positions, runStarts[run], runStarts[run + 1], refs);
    loads.run();
    this.skip();
  }

  /** Forgets the keys, as is right for one that has no others to overlap with. */
  skip(): void {
    while (this.runCount > 0) this.tables[--this.runCount] = undefined;
    this.lastTable = undefined;
    this.count = 0;
  }
}

/** It holds nothing between uses, so all engines share it. */
export const warmer = new Warmer();
