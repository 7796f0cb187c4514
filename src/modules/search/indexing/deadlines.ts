import type { Bytes } from "../../../memory/bytes.ts";
import type { Column } from "../storage/columns.ts";
import type { Documents } from "../storage/documents.ts";

const GROUP_BITS = 10;

/** When each document must be looked at again, because its key or a field expires. */
export class Deadlines {
  private readonly deadlines: Column<Float64Array>;
  /** No deadline in a group of documents is before this, and none at all before `earliestMs`. */
  private groups: number[] = [];
  private earliestMs = Infinity;

  constructor(private readonly documents: Documents) {
    this.deadlines = documents.columns.add(Float64Array, Infinity);
  }

  set(doc: number, deadlineMs: number): void {
    const group = doc >>> GROUP_BITS;
    this.deadlines.values[doc] = deadlineMs;
    while (this.groups.length <= group) this.groups.push(Infinity);
    this.groups[group] = Math.min(this.groups[group], deadlineMs);
    this.earliestMs = Math.min(this.earliestMs, deadlineMs);
  }

  /** The keys of the live documents whose deadlines are before `nowMs`. Their deadlines are forgotten. */
  takeDue(nowMs: number): Bytes[] {
    const due: Bytes[] = [];
    if (this.earliestMs >= nowMs) return due;
    this.earliestMs = Infinity;
    for (let group = 0; group < this.groups.length; group++) {
      if (this.groups[group] < nowMs) this.groups[group] = this.takeDueOf(group, nowMs, due);
      this.earliestMs = Math.min(this.earliestMs, this.groups[group]);
    }
    return due;
  }

  renumbered(): void {
    this.groups = [];
    for (let doc = 1; doc <= this.documents.lastDoc; doc++) this.set(doc, this.deadlines.values[doc]);
  }

  /** Returns the earliest deadline that is left. */
  private takeDueOf(group: number, nowMs: number, due: Bytes[]): number {
    const { documents } = this;
    const deadlines = this.deadlines.values;
    const end = Math.min((group + 1) << GROUP_BITS, documents.lastDoc + 1);
    let earliestMs = Infinity;
    for (let doc = group << GROUP_BITS; doc < end; doc++) {
      if (deadlines[doc] < nowMs) {
        deadlines[doc] = Infinity;
        if (documents.isLive(doc)) due.push(documents.keyOf(doc).copy());
      }
      earliestMs = Math.min(earliestMs, deadlines[doc]);
    }
    return earliestMs;
  }
}
