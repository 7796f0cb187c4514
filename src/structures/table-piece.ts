/*
 * One piece of a hash table: open addressing with linear probing.
 *
 *   slots:  | position | ref | position | ref | ...        a ref of 0 marks an empty slot
 *
 * All positions in a piece share their top `depth` bits. The bits after those pick the home slot,
 * so slots are roughly in position order.
 */
import { allocateBuffer, allocatePages } from "../memory/block.ts";
import { NO_REF, type Ref } from "../memory/heap.ts";

/** An index into `slots`, always even. */
export type Slot = number & { readonly brand: "Slot" };

export const SLOT_BYTES = 8;
const PAGES_FROM_BYTES = 256 * 1024;

const gathered = new Int32Array(256);

export class Piece {
  readonly slots: Int32Array;
  readonly view: DataView;
  /** Wraps a Slot. */
  readonly mask: number;
  private readonly homeShift: number;
  /** V8 takes a field that has never changed for a constant, and the first split would discard all code that uses it. */
  depth = -1;
  count = 0;
  /** Shrinking is tried when the count falls below this. */
  shrinkBelow: number;

  constructor(
    readonly capacity: number,
    depth: number,
  ) {
    this.depth = depth;
    const sizeBytes = capacity * SLOT_BYTES;
    const buffer = sizeBytes >= PAGES_FROM_BYTES ? allocatePages(sizeBytes) : allocateBuffer(sizeBytes);
    this.slots = new Int32Array(buffer, 0, capacity * 2);
    this.view = new DataView(buffer, 0, sizeBytes);
    this.mask = capacity * 2 - 1;
    this.homeShift = Math.clz32(capacity) + 1;
    this.shrinkBelow = capacity >>> 3;
  }

  /** How many positions share one home slot. */
  get positionsPerSlot(): number {
    return 1 << Math.max(this.homeShift - this.depth, 0);
  }

  home(position: number): Slot {
    return (((position << this.depth) >>> this.homeShift) << 1) as Slot;
  }

  next(slot: Slot): Slot {
    return ((slot + 2) & this.mask) as Slot;
  }

  /** Slots from the home of `position` to `slot`. */
  distance(position: number, slot: Slot): number {
    return ((slot - this.home(position)) & this.mask) >>> 1;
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
    const { slots, mask } = this;
    let gap = slot;
    for (let at = this.next(slot); slots[at + 1] !== NO_REF; at = this.next(at)) {
      if (((at - this.home(slots[at])) & mask) < ((at - gap) & mask)) continue;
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

  /** Keeps the lower half of the positions and returns a piece with the upper half. It leaves no garbage. */
  split(): Piece {
    const upper = new Piece(this.capacity, this.depth + 1);
    if (splitScratch.length < this.slots.length) splitScratch = new Int32Array(allocateBuffer(this.slots.byteLength));
    const old = splitScratch;
    old.set(this.slots);
    this.slots.fill(0);
    this.count = 0;
    const { depth } = this;
    this.depth++;
    for (let at = 0; at < this.slots.length; at += 2) {
      if (old[at + 1] === NO_REF) continue;
      const target = old[at] << depth < 0 ? upper : this;
      target.fill(target.slotOf(old[at], NO_REF), old[at], old[at + 1] as Ref);
    }
    return upper;
  }

  /** Appends the references whose positions are in [from, to), a range inside this piece. */
  collect(from: number, to: number, found: Ref[]): void {
    const { slots, mask } = this;
    const first = this.home(from | 0);
    const lastHome = this.home((to - 1) | 0);
    const lowest = from | 0;
    const span = (to - 1 - from) >>> 0;
    let end = lastHome + 2;
    while (end <= first + mask && slots[((end - 2) & mask) + 1] !== NO_REF) end += 2;
    for (let at: number = first; at < end; ) {
      // Whether a slot is in use cannot be predicted, so each is copied, and only counting decides which stay.
      let count = 0;
      for (const stop = Math.min(end, at + gathered.length * 2); at < stop; at += 2) {
        const ref = slots[(at & mask) + 1];
        gathered[count] = ref;
        count += +(ref !== NO_REF) & +((slots[at & mask] - lowest) >>> 0 <= span);
      }
      for (let index = 0; index < count; index++) found.push(gathered[index] as Ref);
    }
  }

  clone(): Piece {
    const copy = new Piece(this.capacity, this.depth);
    copy.slots.set(this.slots);
    copy.count = this.count;
    return copy;
  }
}

let splitScratch = new Int32Array(0);
