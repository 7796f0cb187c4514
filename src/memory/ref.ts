/** An allocation in a `Heap`: | segment: 15 bits | offset in 8-byte units: 17 bits | */
export type Ref = number & { readonly brand: "Ref" };
export const NO_REF = 0 as Ref;

export const OFFSET_BITS = 17;
const OFFSET_MASK = (1 << OFFSET_BITS) - 1;

/** Where an allocation starts in its segment's block. */
export function offsetOf(ref: Ref): number {
  return (ref & OFFSET_MASK) << 3;
}
