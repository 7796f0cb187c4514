/*
 * Loads what many look-ups will read, so that their cache misses overlap instead of queueing.
 *
 * A processor overlaps no misses beyond a branch that it guessed wrong, so each step is a loop of its own: the slots
 * are loaded, then searched, and then the records are loaded.
 */
import type { Bytes } from "../memory/bytes.ts";
import { NO_REF, type Ref } from "../memory/heap.ts";
import type { Table } from "./table.ts";

const CAPACITY = 512;

class Warmer {
  count = 0;
  private readonly tables = new Array<Table | undefined>(CAPACITY).fill(undefined);
  private readonly positions = new Int32Array(CAPACITY);
  private readonly refs = new Int32Array(CAPACITY);

  /** Keys beyond its capacity are left cold. */
  add(table: Table, key: Bytes): void {
    if (this.count === CAPACITY) return;
    this.tables[this.count] = table;
    this.positions[this.count++] = table.positionOf(key);
  }

  /** After `run`: the record that is almost surely that of the key added at `index`. */
  refAt(index: number): Ref {
    return this.refs[index] as Ref;
  }

  /** Warms the keys that were added, and forgets them. */
  run(): void {
    const { positions, refs, count } = this;
    const tables = this.tables as Table[];
    if (count === 0) return;
    const { loads } = tables[0].heap.memory;
    for (let at = 0; at < count; at++) tables[at].prefetchSlots(positions[at], loads);
    loads.run();
    for (let at = 0; at < count; at++) {
      const table = tables[at];
      const ref = table.guess(positions[at]);
      refs[at] = ref;
      if (ref !== NO_REF) table.heap.prefetch(ref);
      this.tables[at] = undefined;
    }
    loads.run();
    this.count = 0;
  }

  /** Forgets a key that has no others to overlap with. */
  skip(): void {
    while (this.count > 0) this.tables[--this.count] = undefined;
  }
}

/** It holds nothing between uses, so all engines share it. */
export const warmer = new Warmer();
