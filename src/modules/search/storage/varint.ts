// A number below 2^31 in groups of seven bits, the lowest first. The top bit of a byte says that another follows.

export const MAX_VARINT_BYTES = 5;
export const MORE = 0x80;

/** Returns the offset after it. */
export function writeVarint(bytes: Uint8Array, start: number, value: number): number {
  let at = start;
  let rest = value;
  for (; rest >= MORE; rest >>>= 7) bytes[at++] = rest | MORE;
  bytes[at] = rest;
  return at + 1;
}

export function readVarint(bytes: Uint8Array, start: number): number {
  let value = 0;
  for (let at = start, shift = 0; ; at++, shift += 7) {
    value |= (bytes[at] & ~MORE) << shift;
    if (bytes[at] < MORE) return value;
  }
}

/** Returns the offset after it. */
export function skipVarint(bytes: Uint8Array, start: number): number {
  let at = start;
  while (bytes[at] >= MORE) at++;
  return at + 1;
}
