import { trailingZeros } from "../../memory/bits.ts";
import { SLOT_COUNT } from "../../structures/key-slot.ts";

export const SLOT_SET_BYTES = SLOT_COUNT / 8;

/** The first slot and the last. */
export type SlotRange = [number, number];

/** A set of slots in the form that the bus carries: slot 0 is the lowest bit of the first byte. */
export class SlotSet {
  constructor(readonly bits: Buffer = Buffer.alloc(SLOT_SET_BYTES)) {}

  /** Reads what `toString` gives, with spaces or commas between the ranges. Undefined for anything else. */
  static parse(text: string): SlotSet | undefined {
    const slots = new SlotSet();
    for (const range of text.split(/[ ,]/)) {
      const [, first, last] = (/^(\d+)-(\d+)$/.exec(range) ?? []).map(Number);
      if (!(first <= last && last < SLOT_COUNT)) return undefined;
      for (let slot = first; slot <= last; slot++) slots.add(slot);
    }
    return slots;
  }

  has(slot: number): boolean {
    return (this.bits[slot >>> 3] & (1 << (slot & 7))) !== 0;
  }

  add(slot: number): void {
    this.bits[slot >>> 3] |= 1 << (slot & 7);
  }

  delete(slot: number): void {
    this.bits[slot >>> 3] &= ~(1 << (slot & 7));
  }

  equals(other: SlotSet): boolean {
    return this.bits.equals(other.bits);
  }

  without(other: SlotSet): SlotSet {
    const rest = new SlotSet();
    for (let at = 0; at < SLOT_SET_BYTES; at++) rest.bits[at] = this.bits[at] & ~other.bits[at];
    return rest;
  }

  /** In ascending order. */
  list(): number[] {
    const { bits } = this;
    const slots: number[] = [];
    for (let at = 0; at < SLOT_SET_BYTES; at++) {
      for (let rest = bits[at]; rest !== 0; rest &= rest - 1) slots.push(at * 8 + trailingZeros(rest));
    }
    return slots;
  }

  ranges(): SlotRange[] {
    const ranges: SlotRange[] = [];
    for (const slot of this.list()) {
      const last = ranges[ranges.length - 1];
      if (last?.[1] === slot - 1) last[1] = slot;
      else ranges.push([slot, slot]);
    }
    return ranges;
  }

  toString(): string {
    return this.ranges()
      .map((range) => range.join("-"))
      .join(" ");
  }
}

/** An even share of the slots, for each of `count` shards. */
export function splitSlots(count: number): SlotRange[] {
  const start = (index: number): number => Math.round((index * SLOT_COUNT) / count);
  return Array.from({ length: count }, (_, index) => [start(index), start(index + 1) - 1]);
}
