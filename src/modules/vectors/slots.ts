import { OutOfMemoryError } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import type { Memory } from "../../memory/memory.ts";
import { type Arena, FIRST_ADDRESS, MAX_ARENA_BYTES } from "./arena.ts";
import { ownRegion, type Region, SharedArenas, type SharedRegion, type Tenant } from "./shared-arenas.ts";

const MAX_SHARED_BYTES = 2 ** 21;
const GROWTH_BYTES = 2 ** 16;
/** The least that a write to untouched memory makes resident. */
const SYSTEM_PAGE_BYTES = 4096;

/** What a clone still reads from its original. */
interface Loan {
  readonly lender: Slots;
  /** 1 for each record that the clone has a copy of. */
  readonly copied: Uint8Array;
  /** About what is resident for its sake alone. */
  keptBytes: number;
}

/**
 * A growable array of equal records in WebAssembly memory. While small it is one region of a shared arena, which moves
 * as it doubles. Then it has arenas of its own, which grow in place and go back to the system with it.
 *
 * A snapshot clones what it saves, so the clone of a large array copies nothing at first. It reads the original's
 * records, and gets its own copy of each just before the original changes it. Its first other use copies the rest.
 */
export class Slots implements Tenant {
  count = 0;
  sizeBytes = 0;
  /** Each but the last holds `1 << shift` records. */
  regions: Region[] = [];
  readonly shift: number;
  readonly mask: number;
  /** Another that keeps views of its records. */
  viewer: Tenant | undefined = undefined;
  private view: Bytes | undefined = undefined;
  private capacity = 0;
  private isShared = true;
  private loan: Loan | undefined = undefined;
  private borrowers: Slots[] = [];

  constructor(
    readonly memory: Memory,
    readonly stride: number,
    private readonly arenaBytes = MAX_ARENA_BYTES - FIRST_ADDRESS,
  ) {
    this.shift = 31 - Math.clz32(arenaBytes / stride);
    this.mask = (1 << this.shift) - 1;
  }

  arenaOf(slot: number): Arena {
    return this.regionOf(slot).arena;
  }

  addressOf(slot: number): number {
    return this.regionOf(slot).base + Math.imul(slot & this.mask, this.stride);
  }

  /** The start of a record, until the next call or change. */
  bytesOf(slot: number, length: number): Bytes {
    this.view ??= new Bytes();
    return this.view.point(this.arenaOf(slot).block, this.addressOf(slot), length);
  }

  forgetViews(): void {
    this.view = undefined;
    this.viewer?.forgetViews();
  }

  /** Comes before any change to a record. */
  touch(slot: number): void {
    this.settle();
    for (let index = 0; index < this.borrowers.length; index++) this.borrowers[index].copyIn(slot, 1);
  }

  /** Comes before `regions` is read: a clone copies what it has not yet. */
  settle(): void {
    if (this.loan === undefined) return;
    const { copied } = this.loan;
    for (let slot = copied.indexOf(0); slot >= 0; slot = copied.indexOf(0, slot)) {
      const end = Math.min((slot | this.mask) + 1, copied.length);
      const run = copied.subarray(slot, end).indexOf(1);
      this.copyIn(slot, run < 0 ? end - slot : run);
    }
    this.endLoan();
  }

  /** Makes sure that so many more `push`es cannot fail. Records may move. */
  reserve(more: number): void {
    this.settle();
    if (this.count + more > this.capacity) this.growTo(this.count + more);
  }

  /** Appends a record of zeros. */
  push(): number {
    this.reserve(1);
    const slot = this.count++;
    this.touch(slot);
    const address = this.addressOf(slot);
    this.arenaOf(slot).block.bytes.fill(0, address, address + this.stride);
    return slot;
  }

  /** Drops a record, and puts the last one in its place. */
  swapOut(slot: number): void {
    this.touch(slot);
    const last = --this.count;
    this.arenaOf(slot).copyFrom(this.arenaOf(last), this.addressOf(last), this.addressOf(slot), this.stride);
    if (this.count <= this.capacity >> 2 && this.borrowers.length === 0) this.shrink();
  }

  clone(memory: Memory): Slots {
    this.settle();
    if (this.isShared) return this.copy(memory, this.count);
    const clone = new Slots(memory, this.stride, this.arenaBytes);
    clone.isShared = false;
    clone.extend(this.count);
    clone.count = this.count;
    clone.loan = { lender: this, copied: new Uint8Array(this.count), keptBytes: 0 };
    this.borrowers.push(clone);
    return clone;
  }

  release(): void {
    this.endLoan();
    if (!this.isShared) this.memory.refund(this.sizeBytes);
    else if (this.sizeBytes > 0) SharedArenas.of(this.memory).free(this.regions[0] as SharedRegion);
    for (const borrower of this.borrowers) borrower.keep(this.sizeBytes);
    if (this.borrowers.length === 0) this.regions = [];
    this.count = this.capacity = this.sizeBytes = 0;
  }

  private regionOf(slot: number): Region {
    const { regions } = this.loan?.copied[slot] === 0 ? this.loan.lender : this;
    return regions[slot >> this.shift];
  }

  private copyIn(slot: number, count: number): void {
    const { lender, copied, keptBytes } = this.loan as Loan;
    if (copied[slot] !== 0) return;
    copied.fill(1, slot, slot + count);
    if (keptBytes < this.sizeBytes) this.keep(Math.max(count * this.stride, SYSTEM_PAGE_BYTES));
    this.arenaOf(slot).copyFrom(
      lender.arenaOf(slot),
      lender.addressOf(slot),
      this.addressOf(slot),
      count * this.stride,
    );
  }

  /** A snapshot's books are not the engine's, so what its clone keeps is counted with the pool. */
  private keep(sizeBytes: number): void {
    (this.loan as Loan).keptBytes += sizeBytes;
    if (this.memory.isForSnapshot) this.memory.pool.keepOutside(sizeBytes);
  }

  private endLoan(): void {
    if (this.loan === undefined) return;
    const { lender, keptBytes } = this.loan;
    this.keep(-keptBytes);
    lender.memory.abandon(keptBytes);
    this.loan = undefined;
    lender.borrowers.splice(lender.borrowers.indexOf(this), 1);
  }

  private growTo(count: number): void {
    if (this.isShared) this.become(this.copy(this.memory, count));
    else this.extend(count + Math.floor(GROWTH_BYTES / this.stride));
  }

  private copy(memory: Memory, capacity: number): Slots {
    const copy = new Slots(memory, this.stride, this.arenaBytes);
    const neededBytes = capacity * this.stride;
    if (capacity === 0) return copy;
    copy.isShared = neededBytes <= Math.min(MAX_SHARED_BYTES, (this.stride << this.shift) >> 1);
    if (copy.isShared) {
      // `**` would give a boxed double, and V8 would discard all code that uses the counters that it reached.
      copy.sizeBytes = 1 << (32 - Math.clz32(neededBytes - 1));
      copy.regions = [SharedArenas.of(memory).take(copy.sizeBytes, copy)];
      copy.capacity = Math.floor(copy.sizeBytes / this.stride);
    } else copy.extend(capacity);
    copy.count = this.count;
    for (let index = 0; index << this.shift < this.count; index++) {
      const [from, to] = [this.regions[index], copy.regions[index]];
      to.arena.copyFrom(from.arena, from.base, to.base, this.bytesIn(index, this.count));
    }
    return copy;
  }

  private extend(capacity: number): void {
    const regions = [...this.regions];
    for (let index = this.capacity >> this.shift; index <= (capacity - 1) >> this.shift; index++) {
      regions[index] ??= ownRegion();
      regions[index].arena.reach(FIRST_ADDRESS + this.bytesIn(index, capacity));
    }
    this.memory.charge((capacity - this.capacity) * this.stride);
    this.sizeBytes = capacity * this.stride;
    this.regions = regions;
    this.capacity = capacity;
  }

  /** A removal must not fail, and the records are right where they are too. */
  private shrink(): void {
    try {
      this.become(this.copy(this.memory, this.count));
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
    }
  }

  private bytesIn(region: number, count: number): number {
    return Math.min(count - (region << this.shift), this.mask + 1) * this.stride;
  }

  private become(other: Slots): void {
    this.release();
    Object.assign(this, other, { viewer: this.viewer });
    if (this.isShared && this.sizeBytes > 0) (this.regions[0] as SharedRegion).tenant = this;
    this.forgetViews();
  }
}
