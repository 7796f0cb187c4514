import { OutOfMemoryError } from "../../memory/block.ts";
import type { Memory } from "../../memory/memory.ts";
import { Arena, FIRST_ADDRESS, MAX_ARENA_BYTES } from "./arena.ts";
import { freeRegion, type Region, takeRegion } from "./commons.ts";

const MAX_SHARED_BYTES = 2 ** 21;
const GROWTH_BYTES = 2 ** 16;

/**
 * A growable array of equal records in WebAssembly memory. While small it is one region of a shared arena, which moves
 * as it doubles. Then it has arenas of its own, which grow in place and go back to the system with it.
 */
export class Slots {
  count = 0;
  sizeBytes = 0;
  /** Each but the last holds `1 << shift` records. */
  regions: Region[] = [];
  readonly shift: number;
  readonly mask: number;
  private capacity = 0;
  private isShared = true;

  constructor(
    readonly memory: Memory,
    readonly stride: number,
    private readonly arenaBytes = MAX_ARENA_BYTES - FIRST_ADDRESS,
  ) {
    this.shift = 31 - Math.clz32(arenaBytes / stride);
    this.mask = (1 << this.shift) - 1;
  }

  arenaOf(slot: number): Arena {
    return this.regions[slot >> this.shift].arena;
  }

  addressOf(slot: number): number {
    return this.regions[slot >> this.shift].base + Math.imul(slot & this.mask, this.stride);
  }

  /** Makes sure that so many more `push`es cannot fail. Records may move. */
  reserve(more: number): void {
    if (this.count + more > this.capacity) this.growTo(this.count + more);
  }

  /** Appends a record of zeros. */
  push(): number {
    this.reserve(1);
    const slot = this.count++;
    const address = this.addressOf(slot);
    this.arenaOf(slot).block.bytes.fill(0, address, address + this.stride);
    return slot;
  }

  /** Drops a record, and puts the last one in its place. */
  swapOut(slot: number): void {
    const last = --this.count;
    this.arenaOf(slot).copyFrom(this.arenaOf(last), this.addressOf(last), this.addressOf(slot), this.stride);
    if (this.count <= this.capacity >> 2) this.shrink();
  }

  clone(memory: Memory): Slots {
    const copy = new Slots(memory, this.stride, this.arenaBytes);
    try {
      copy.reserve(this.count);
    } catch (error) {
      copy.release();
      throw error;
    }
    copy.count = this.count;
    copy.fillFrom(this.regions);
    return copy;
  }

  release(): void {
    if (!this.isShared) this.memory.refund(this.sizeBytes);
    else if (this.sizeBytes > 0) freeRegion(this.memory, this.regions[0], this.sizeBytes);
    this.regions = [];
    this.count = this.capacity = this.sizeBytes = 0;
    this.isShared = true;
  }

  private growTo(count: number): void {
    const neededBytes = count * this.stride;
    if (!this.isShared) return this.extend(count);
    const grown = new Slots(this.memory, this.stride, this.arenaBytes);
    grown.isShared = neededBytes <= Math.min(MAX_SHARED_BYTES, (this.stride << this.shift) >> 1);
    if (grown.isShared) {
      grown.sizeBytes = 2 ** (32 - Math.clz32(neededBytes - 1));
      grown.regions = [takeRegion(this.memory, grown.sizeBytes)];
      grown.capacity = Math.floor(grown.sizeBytes / this.stride);
    } else grown.extend(count);
    grown.count = this.count;
    grown.fillFrom(this.regions);
    this.become(grown);
  }

  private extend(count: number): void {
    const capacity = count + Math.floor(GROWTH_BYTES / this.stride);
    const regions = [...this.regions];
    for (let index = this.capacity >> this.shift; index <= (capacity - 1) >> this.shift; index++) {
      regions[index] ??= { arena: new Arena(), base: FIRST_ADDRESS };
      regions[index].arena.reach(FIRST_ADDRESS + this.bytesIn(index, capacity));
    }
    this.memory.charge((capacity - this.capacity) * this.stride);
    this.regions = regions;
    this.capacity = capacity;
    this.sizeBytes = capacity * this.stride;
  }

  /** A removal must not fail, and the records are right where they are too. */
  private shrink(): void {
    try {
      this.become(this.clone(this.memory));
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
    }
  }

  private fillFrom(sources: readonly Region[]): void {
    for (let index = 0; index << this.shift < this.count; index++) {
      const { arena, base } = this.regions[index];
      arena.copyFrom(sources[index].arena, sources[index].base, base, this.bytesIn(index, this.count));
    }
  }

  private bytesIn(region: number, count: number): number {
    return Math.min(count - (region << this.shift), this.mask + 1) * this.stride;
  }

  private become(other: Slots): void {
    this.release();
    Object.assign(this, other);
  }
}
