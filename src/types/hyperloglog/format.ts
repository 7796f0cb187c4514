/*
 * A HyperLogLog is a string in Redis's format: 16,384 registers behind a header.
 *
 *   | "HYLL" | encoding: 1 byte | 3 unused | cached count: 8 bytes | registers, dense or sparse |
 *
 * The top bit of the little-endian count is set while the count is out of date.
 */

export const INDEX_BITS = 14;
export const REGISTER_COUNT = 1 << INDEX_BITS;
/** The bits of a hash that are left for the run of zeros. */
export const RANK_BITS = 64 - INDEX_BITS;
/** A register has six bits. */
export const REGISTER_VALUES = 64;

export const MAGIC = 0x48594c4c;
export const ENCODING_OFFSET = 4;
export const COUNT_OFFSET = 8;
export const HEADER_BYTES = 16;
export const STALE_OFFSET = HEADER_BYTES - 1;
export const STALE_BIT = 0x80;

export enum Encoding {
  dense,
  sparse,
}

/** What came of raising a register. */
export enum Outcome {
  unchanged,
  raised,
  /** The sparse form cannot hold it. */
  needsDense,
  corrupt,
}
