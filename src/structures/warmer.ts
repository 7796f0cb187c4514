/*
 * Loads what many look-ups will read, so that their cache misses overlap instead of queueing.
 *
 * JavaScript has no prefetch, so these are plain loads. A processor overlaps only the misses that fit in its window of
 * a few hundred instructions, and none beyond a branch that it guessed wrong. So each step is a loop of its own: the
 * slots are loaded, then searched, and then the records are loaded.
 */
import type { Bytes } from "../memory/bytes.ts";
import { NO_REF, type Ref } from "../memory/heap.ts";
import type { Table } from "./table.ts";

const CAPACITY = 512;

class Warmer {
  count = 0;
  /** Uses what was loaded, so that the compiler keeps the loads. */
  checksum = 0;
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
    let checksum = 0;
    for (let at = 0; at < count; at++) checksum ^= tables[at].touchSlot(positions[at]);
    for (let at = 0; at < count; at++) refs[at] = tables[at].guess(positions[at]);
    for (let at = 0; at < count; at++) {
      if (refs[at] !== NO_REF) checksum ^= tables[at].heap.touch(refs[at] as Ref);
      this.tables[at] = undefined;
    }
    this.checksum = checksum;
    this.count = 0;
  }

  /** Forgets a key that has no others to overlap with. */
  skip(): void {
    while (this.count > 0) this.tables[--this.count] = undefined;
  }
}

/** It holds nothing between uses, so all engines share it. */
export const warmer = new Warmer();
