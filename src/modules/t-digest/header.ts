/** The offsets of a digest's figures. Each is a double. */
export enum Field {
  compression = 0,
  min = 8,
  max = 16,
  totalWeight = 24,
  centroids = 32,
  observations = 40,
  isUncompressed = 48,
  /** This and the next two are for TDIGEST.INFO. */
  unmergedNodes = 56,
  unmergedWeight = 64,
  compressions = 72,
}

export const HEADER_BYTES = 80;
/** It keeps a full digest within one part. */
export const MAX_COMPRESSION = 22_000_000;
/** RedisBloom counts in 64-bit integers. */
export const WEIGHT_LIMIT = 2 ** 63;

/** A digest is compressed when it has one node less than this. */
export function capacityFor(compression: number): number {
  return 6 * compression + 10;
}
