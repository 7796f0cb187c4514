// Where the kernels find their data. The AssemblyScript in `assembly` reads this file too.

/** Bytes are copied here in stretches that stay in the processor's nearest cache. */
export const STRETCH = 0;
export const STRETCH_BYTES = 16_384;
/** `countOnes` and `skipFiller` take a multiple of this many bytes. */
export const TURN_BYTES = 256;
/** A HyperLogLog's registers, a byte each. A kernel may reach a little past the stretch. */
export const REGISTERS = STRETCH + STRETCH_BYTES + 64;
export const REGISTERS_BYTES = 16_384;
/** How many registers have each of the 64 values, in 4 bytes each. */
export const TALLY = REGISTERS + REGISTERS_BYTES;
export const TALLY_VALUES = 64;
/** What is left from here is the kernels' own. */
export const SCRATCH = TALLY + TALLY_VALUES * 4;
