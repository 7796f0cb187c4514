// A group's pending entries in the order of their last deliveries, for XREADGROUP's CLAIM.
//
// Keeping an index would cost every delivery. A short list is searched instead, and a long one gets a sorted copy when
// that is first needed.

import { allocateBlock, type Block, copyBytes } from "../../memory/block.ts";
import { ID_BYTES, MIN_ID, StreamId } from "./id.ts";
import type { IdList } from "./id-list.ts";

/** The longest list that is searched. */
export const MAX_SCANNED = 32;

const RECORD_BYTES = 8 + ID_BYTES;

const probe = new StreamId();

/** The part of a group that is read here. */
interface Stamped extends IdList {
  readonly stamp: number;
}

export interface IdleOrder {
  /** No entry that it lacks has a stamp before this. */
  readonly madeMs: number;
  /** Puts the pending list on the entry that has been idle longest, whose ID goes to `id`. False if there are no more. */
  findOldest(id: StreamId): boolean;
  /** Passes over the entry that `findOldest` found. */
  skip(): void;
}

/** It lasts for one command. */
export class ScannedOrder implements IdleOrder {
  private skippedStamp = -Infinity;
  private readonly skippedId = new StreamId();

  constructor(
    private readonly pending: Stamped,
    readonly madeMs: number,
  ) {}

  findOldest(id: StreamId): boolean {
    const { pending, skippedStamp, skippedId } = this;
    let oldest = Infinity;
    for (let hasMore = pending.seek(MIN_ID); hasMore; hasMore = pending.next()) {
      const { stamp } = pending;
      if (stamp >= oldest || stamp < skippedStamp) continue;
      if (stamp === skippedStamp && pending.readId(probe).compare(skippedId) <= 0) continue;
      oldest = stamp;
      pending.readId(id);
    }
    return oldest < Infinity && pending.find(id);
  }

  skip(): void {
    this.skippedStamp = this.pending.stamp;
    this.pending.readId(this.skippedId);
  }
}

/**
 * An entry that was acknowledged or delivered again no longer has the stamp that the copy holds, and is passed over.
 * Whatever was delivered after the copy was made is younger than all of it, so a new one is needed only once it is used up.
 */
export class SortedOrder implements IdleOrder {
  /** Entries released since the copy was made. They come before all but those released earlier. */
  private readonly released: { readonly id: StreamId; readonly stamp: number }[] = [];
  private releasedPosition = 0;
  private readonly records: Block;
  private position = 0;

  constructor(
    /** Whoever uses the copy again gives it a new view of the list. */
    public pending: Stamped,
    readonly madeMs: number,
  ) {
    const records = allocateBlock(pending.size * RECORD_BYTES);
    let isSorted = true;
    for (let at = 0, hasMore = pending.seek(MIN_ID); hasMore; at += RECORD_BYTES, hasMore = pending.next()) {
      isSorted &&= at === 0 || records.view.getFloat64(at - RECORD_BYTES) <= pending.stamp;
      records.view.setFloat64(at, pending.stamp);
      pending.readId(probe).write(records, at + 8);
    }
    this.records = isSorted ? records : sortedByStamp(records);
  }

  get sizeBytes(): number {
    return this.records.bytes.length;
  }

  /** Returns false if so many have been released that a new copy is the smaller. */
  noteRelease(id: StreamId, stamp: number): boolean {
    return this.released.push({ id: id.copy(), stamp }) <= Math.min(this.pending.size + 1024, 65_536);
  }

  findOldest(id: StreamId): boolean {
    const hasCopied = this.findCopied(id);
    if (hasCopied && this.pending.stamp < (this.released[this.releasedPosition]?.stamp ?? Infinity)) return true;
    for (; this.releasedPosition < this.released.length; this.releasedPosition++) {
      const record = this.released[this.releasedPosition];
      if (this.holds(id.assign(record.id), record.stamp)) return true;
    }
    return this.findCopied(id);
  }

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

/** Equal stamps keep their order. */
function sortedByStamp(records: Block): Block {
  const { bytes, view } = records;
  const offsets = Array.from({ length: bytes.length / RECORD_BYTES }, (_, index) => index * RECORD_BYTES);
  offsets.sort((a, b) => Math.sign(view.getFloat64(a) - view.getFloat64(b)));
  const sorted = allocateBlock(bytes.length);
  for (let rank = 0; rank < offsets.length; rank++)
    copyBytes(sorted, rank * RECORD_BYTES, records, offsets[rank], RECORD_BYTES);
  return sorted;
}
