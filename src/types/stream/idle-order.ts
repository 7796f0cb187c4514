// A group's pending entries in the order of their last deliveries, for XREADGROUP's CLAIM.
//
// Keeping an index would cost every delivery. This is a sorted copy instead, made when it is first needed. An entry
// that was acknowledged or delivered again no longer has the stamp that the copy holds, and is passed over. Whatever
// was delivered after the copy was made is younger than all of it, so the copy is made anew only once it is used up.

import { allocateBlock, type Block, copyBytes } from "../../memory/block.ts";
import { ID_BYTES, MIN_ID, StreamId } from "./id.ts";
import type { IdList } from "./id-list.ts";

const RECORD_BYTES = 8 + ID_BYTES;

/** The part of a group that is read here. */
interface Stamped extends IdList {
  readonly stamp: number;
}

export class IdleOrder {
  /** Entries released since the copy was made. They come before all but those released earlier. */
  private readonly released: { readonly id: StreamId; readonly stamp: number }[] = [];
  private releasedPosition = 0;
  private readonly records: Block;
  private position = 0;

  /** No entry that is missing from the copy has a stamp before `madeMs`. */
  constructor(
    /** Whoever uses the copy again gives it a new view of the list. */
    public pending: Stamped,
    readonly madeMs: number,
  ) {
    const id = new StreamId();
    const unsorted = allocateBlock(pending.size * RECORD_BYTES);
    const stamps = new Float64Array(pending.size);
    for (let at = 0, hasMore = pending.seek(MIN_ID); hasMore; at++, hasMore = pending.next()) {
      stamps[at] = pending.stamp;
      unsorted.view.setFloat64(at * RECORD_BYTES, pending.stamp);
      pending.readId(id).write(unsorted, at * RECORD_BYTES + 8);
    }
    const order = Uint32Array.from(stamps, (_, at) => at).sort((a, b) => stamps[a] - stamps[b] || a - b);
    this.records = allocateBlock(pending.size * RECORD_BYTES);
    for (const [rank, at] of order.entries())
      copyBytes(this.records, rank * RECORD_BYTES, unsorted, at * RECORD_BYTES, RECORD_BYTES);
  }

  get sizeBytes(): number {
    return this.records.bytes.length;
  }

  /** Returns false if so many have been released that a new copy is the smaller. */
  noteRelease(id: StreamId, stamp: number): boolean {
    return this.released.push({ id: id.copy(), stamp }) <= Math.min(this.pending.size + 1024, 65_536);
  }

  /** Puts the pending list on the entry that has been idle longest, whose ID goes to `id`. False if the copy is used up. */
  findOldest(id: StreamId): boolean {
    const hasCopied = this.findCopied(id);
    if (hasCopied && this.pending.stamp < (this.released[this.releasedPosition]?.stamp ?? Infinity)) return true;
    for (; this.releasedPosition < this.released.length; this.releasedPosition++) {
      const record = this.released[this.releasedPosition];
      if (this.holds(id.assign(record.id), record.stamp)) return true;
    }
    return this.findCopied(id);
  }

  /** Passes over the entry that `findOldest` found. */
  skip(): void {
    if (this.released[this.releasedPosition]?.stamp === this.pending.stamp) this.releasedPosition++;
    else this.position += RECORD_BYTES;
  }

  private findCopied(id: StreamId): boolean {
    const { records } = this;
    for (; this.position < this.sizeBytes; this.position += RECORD_BYTES) {
      if (this.holds(id.read(records, this.position + 8), records.view.getFloat64(this.position))) return true;
    }
    return false;
  }

  private holds(id: StreamId, stamp: number): boolean {
    return this.pending.find(id) && this.pending.stamp === stamp;
  }
}
