// CBOR (RFC 8949) as RedisJSON saves it since Redis 8.8. An array of numbers may be one typed array (RFC 8746).
import { Tag } from "../value/format.ts";
import type { FloatTag } from "../value/numbers.ts";

/** The high three bits of a head. */
export enum Major {
  unsigned,
  negative,
  bytes,
  text,
  array,
  map,
  tag,
  simple,
}

/** What the low five bits may be, besides a small number. */
export enum Minor {
  false = 20,
  true,
  null,
  oneByte = 24,
  twoBytes,
  fourBytes,
  eightBytes,
}

/** The CBOR tags of little-endian arrays of floats. The last is RedisJSON's own. */
export const FLOAT_ARRAYS: readonly { cborTag: number; tag: FloatTag }[] = [
  { cborTag: 84, tag: Tag.float16 },
  { cborTag: 85, tag: Tag.float32 },
  { cborTag: 86, tag: Tag.float64 },
  { cborTag: 0x10000, tag: Tag.bfloat16 },
];
