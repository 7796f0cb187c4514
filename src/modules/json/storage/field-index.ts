import type { Bytes } from "../../../memory/bytes.ts";
import type { Heap } from "../../../memory/heap.ts";
import { nameHasher } from "../value/names.ts";
import { ifMemoryAllows, NO_PAGE, type Page } from "./pages.ts";
import { Words } from "./words.ts";

const MIN_SLOTS = 8;

/** The hash of a name in the object whose top page is `top`. */
export function fieldHash(top: Page, name: Bytes): number {
  return nameHasher.hash(name) ^ Math.imul(top, 0x9e3779b1);
}

/**
 * The leaf of each member of a document's paged objects. It is a table of hashes and leaves with linear probing, and
 * holds no names, so a hit must be checked in the leaf.
 */
export class FieldIndex {
  private count = 0;

  constructor(
    private readonly heap: Heap,
    private slots = new Words(heap).reserve(MIN_SLOTS * 2),
  ) {}

  /** The first slot with this hash, or the next one after `previous`. -1 if there is none. */
  find(hash: number, previous = hash - 1): number {
    for (let slot = this.after(previous); this.leafAt(slot) !== NO_PAGE; slot = this.after(slot)) {
      if (this.slots.get(slot * 2) === hash) return slot;
    }
    return -1;
  }

  leafAt(slot: number): Page {
    return this.slots.get(slot * 2 + 1) as Page;
  }

  /** Makes room for that many more members. */
  reserve(count: number): void {
    let slotCount = this.slotCount;
    while ((this.count + count) * 4 > slotCount * 3) slotCount *= 2;
    if (slotCount > this.slotCount) this.resize(slotCount);
  }

  /** There must be room for it. */
  add(hash: number, leaf: Page): void {
    this.place(hash, leaf);
    this.count++;
  }

  move(hash: number, from: Page, to: Page): void {
    this.fill(this.slotOf(hash, from), hash, to);
  }

  remove(hash: number, leaf: Page): void {
    const mask = this.slotCount - 1;
    let hole = this.slotOf(hash, leaf);
    for (let slot = this.after(hole); this.leafAt(slot) !== NO_PAGE; slot = this.after(slot)) {
      const other = this.slots.get(slot * 2);
      if (((slot - other) & mask) < ((slot - hole) & mask)) continue;
      this.fill(hole, other, this.leafAt(slot));
      hole = slot;
    }
    this.fill(hole, 0, NO_PAGE);
    if (--this.count * 8 < this.slotCount && this.slotCount > MIN_SLOTS)
      ifMemoryAllows(() => this.resize(this.slotCount / 2));
  }

  relocate(): void {
    this.slots.relocate();
  }

  /** The same index in a clone of the heap. */
  cloneIn(heap: Heap): FieldIndex {
    const copy = new FieldIndex(heap, this.slots.cloneIn(heap));
    copy.count = this.count;
    return copy;
  }

  private get slotCount(): number {
    return this.slots.length >> 1;
  }

  private after(slot: number): number {
    return (slot + 1) & (this.slotCount - 1);
  }

  private slotOf(hash: number, leaf: Page): number {
    let slot = this.find(hash);
    while (this.leafAt(slot) !== leaf) slot = this.find(hash, slot);
    return slot;
  }

  private place(hash: number, leaf: Page): void {
    let slot = this.after(hash - 1);
    while (this.leafAt(slot) !== NO_PAGE) slot = this.after(slot);
    this.fill(slot, hash, leaf);
  }

  private fill(slot: number, hash: number, leaf: Page): void {
    this.slots.set(slot * 2, hash);
    this.slots.set(slot * 2 + 1, leaf);
  }

  private resize(slotCount: number): void {
    const old = this.slots;
    const slots = new Words(this.heap);
    try {
      this.slots = slots.reserve(slotCount * 2);
    } catch (error) {
      slots.free();
      throw error;
    }
    for (let at = 0; at < old.length; at += 2) {
      if (old.get(at + 1) !== NO_PAGE) this.place(old.get(at), old.get(at + 1) as Page);
    }
    old.free();
  }
}
