import { heapBytesFor } from "./leaders.ts";

export interface TopKShape {
  readonly k: number;
  readonly width: number;
  readonly depth: number;
  readonly decay: number;
}

export const BUCKET_BYTES = 8;
const HEADER_BYTES = 20;

/** Of a sketch with no items, in the order of `Part`. */
export function partSizesOf({ k, width, depth }: TopKShape): number[] {
  return [HEADER_BYTES, heapBytesFor(k), 0, width * depth * BUCKET_BYTES];
}
