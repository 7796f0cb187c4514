/*
 * One piece of a hash table: open addressing with linear probing, in a page of its heap.
 *
 *   slots:  | position | ref | position | ref | ...        a ref of 0 marks an empty slot
 *
 * All positions in a piece share their top `depth` bits. The bits after those, scaled to the capacity, pick the home
 * slot. So slots are roughly in position order, and a piece can have any capacity and grow in small steps.
 */
import type { Block, BlockHolder } from "../memory/block.ts";
import { type Heap, NO_REF, type Ref } from "../memory/heap.ts";

/** An index into `slots`, always even. */
export type Slot = number & { readonly brand: "Slot" };

export const SLOT_BYTES = 8;
/** With a capacity of 15 bits at most, the product that scales a position fits in 32. */
const FRACTION_BITS = 17;
export const MAX_PIECE_SLOTS = 1 << (32 - FRACTION_BITS);

const NO_SLOTS = new Int32Array(0);
const gathered = new Int32Array(256);

export class Piece implements BlockHolder {
  /** V8 takes a field that has never changed for a constant, and the first move would discard all code that uses it. */
  slots: Int32Array = NO_SLOTS;
  readonly capacity: number;
  count = 0;
  /** Shrinking is tried when the count falls below this. */
  shrinkBelow: number;

  constructor(
    readonly block: Block,
    readonly depth: number,
  ) {
    this.capacity = block.bytes.length / SLOT_BYTES;
    this.shrinkBelow = this.capacity >>> 2;
    block.holder = this;
    this.moved();
  }

  static create(heap: Heap, capacity: number, depth: number): Piece {
    return new Piece(heap.addIndex(capacity * SLOT_BYTES), depth);
  }

  moved(): void {
    const { buffer, bytes } = this.block;
    this.slots = new Int32Array(buffer, bytes.byteOffset, bytes.length / Int32Array.BYTES_PER_ELEMENT);
  }

  /** How many positions share one home slot. */
  get positionsPerSlot(): number {
    return Math.ceil(2 ** 32 / (1 << this.depth) / this.capacity);
  }

  home(position: number): Slot {
    const fraction = (position << this.depth) >>> (32 - FRACTION_BITS);
    return ((Math.imul(fraction, this.capacity) >>> FRACTION_BITS) << 1) as Slot;
  }

  next(slot: Slot): Slot {
    return (slot + 2 === this.capacity << 1 ? 0 : slot + 2) as Slot;
  }

  /** Slots from the home of `position` to `slot`. */
  distance(position: number, slot: Slot): number {
    return this.between(this.home(position), slot) >>> 1;
  }

  /** The slot that holds `ref`, or with NO_REF the first empty one. */
  slotOf(position: number, ref: Ref): Slot {
    let slot = this.home(position);
    while (this.slots[slot + 1] !== ref) slot = this.next(slot);
    return slot;
  }

  fill(slot: Slot, position: number, ref: Ref): void {
    this.slots[slot] = position;
    this.slots[slot + 1] = ref;
    this.count++;
  }

  /** Later entries of the run move back into the gap, so there are no tombstones. */
  vacate(slot: Slot): void {
    const { slots } = this;
    let gap = slot;
    for (let at = this.next(slot); slots[at + 1] !== NO_REF; at = this.next(at)) {
      if (this.between(this.home(slots[at]), at) < this.between(gap, at)) continue;
      slots[gap] = slots[at];
      slots[gap + 1] = slots[at + 1];
      gap = at;
    }
    slots[gap + 1] = NO_REF;
    this.count--;
  }

  /** Adds the entries of `source`. Gives up, with false, after `maxProbes` collisions. */
  absorb(source: Piece, maxProbes: number): boolean {
    const { slots } = source;
    let probes = 0;
    for (let at = 0; at < slots.length && probes <= maxProbes; at += 2) {
      if (slots[at + 1] === NO_REF) continue;
      const slot = this.slotOf(slots[at], NO_REF);
      this.fill(slot, slots[at], slots[at + 1] as Ref);
      probes += this.distance(slots[at], slot);
    }
    return probes <= maxProbes;
  }

  /** How many entries are in the upper half of its positions. */
  countUpper(): number {
    const { slots, depth } = this;
    let count = 0;
    for (let at = 0; at < slots.length; at += 2) count += +(slots[at + 1] !== NO_REF) & ((slots[at] << depth) >>> 31);
    return count;
  }

  /** Adds its entries to the two pieces that take its place. */
  splitInto(lower: Piece, upper: Piece): void {
    const { slots, depth } = this;
    for (let at = 0; at < slots.length; at += 2) {
      if (slots[at + 1] === NO_REF) continue;
      const target = slots[at] << depth < 0 ? upper : lower;
      target.fill(target.slotOf(slots[at], NO_REF), slots[at], slots[at + 1] as Ref);
    }
  }

  /** Appends the references whose positions are in [from, to), a range inside this piece. */
  collect(from: number, to: number, found: Ref[]): void {
    const { slots } = this;
    const first = this.home(from | 0);
    let last = this.home((to - 1) | 0);
    let wordCount = last + 2 - first;
    for (; wordCount < slots.length && slots[last + 1] !== NO_REF; wordCount += 2) last = this.next(last);
    const end = Math.min(first + wordCount, slots.length);
    this.gather(first, end, from | 0, (to - 1 - from) >>> 0, found);
    this.gather(0, first + wordCount - end, from | 0, (to - 1 - from) >>> 0, found);
  }

  /** The same piece in `heap`, a clone of this one's. */
  clone(heap: Heap): Piece {
    const copy = new Piece(heap.cloneIndex(this.block), this.depth);
    copy.count = this.count;
    return copy;
  }

  /** The words from one slot on to another, round the end if need be. */
  private between(from: Slot, to: Slot): number {
    return to - from + (((to - from) >> 31) & (this.capacity << 1));
  }

  private gather(first: number, end: number, lowest: number, span: number, found: Ref[]): void {
    const { slots } = this;
    for (let at = first; at < end; ) {
      // Whether a slot is in use cannot be predicted, so each is copied, and only counting decides which stay.
      let count = 0;
      for (const stop = Math.min(end, at + gathered.length * 2); at < stop; at += 2) {
        const ref = slots[at + 1];
        gathered[count] = ref;
        count += +(ref !== NO_REF) & +((slots[at] - lowest) >>> 0 <= span);
      }
      for (let index = 0; index < count; index++) found.push(gathered[index] as Ref);
    }
  }
}
