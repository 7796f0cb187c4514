import type { Bytes } from "./bytes.ts";

let lastHasherId = 0;

/** HalfSipHash-1-3: a keyed hash in 32-bit arithmetic, so that chosen keys cannot be made to collide. */
export class Hasher {
  private readonly id = ++lastHasherId;

  constructor(
    private readonly key0: number,
    private readonly key1: number,
  ) {}

  hash(input: Bytes): number {
    if (input.hasherId !== this.id) {
      input.hash = this.compute(input);
      input.hasherId = this.id;
    }
    return input.hash;
  }

  private compute({ block, start, length }: Bytes): number {
    const { view } = block;
    const words = length >>> 2;
    let tail = length << 24;
    // Two shifts, since a shift by 32 is a shift by 0.
    if (words > 0) tail |= (view.getInt32(start + length - 4, true) >>> 8) >>> ((~length & 3) << 3);
    else for (let at = 0; at < length; at++) tail |= view.getUint8(start + at) << (at << 3);

    let v0 = this.key0 | 0;
    let v1 = this.key1 | 0;
    let v2 = v0 ^ 0x6c796765;
    let v3 = v1 ^ 0x74656462;
    // One round for each word, one for the tail, and three to finish.
    for (let round = 0; round < words + 4; round++) {
      let word = 0;
      if (round < words) word = view.getInt32(start + (round << 2), true);
      else if (round === words) word = tail;
      else if (round === words + 1) v2 ^= 0xff;
      v3 ^= word;
      v0 = (v0 + v1) | 0;
      v1 = ((v1 << 5) | (v1 >>> 27)) ^ v0;
      v0 = (v0 << 16) | (v0 >>> 16);
      v2 = (v2 + v3) | 0;
      v3 = ((v3 << 8) | (v3 >>> 24)) ^ v2;
      v0 = (v0 + v3) | 0;
      v3 = ((v3 << 7) | (v3 >>> 25)) ^ v0;
      v2 = (v2 + v1) | 0;
      v1 = ((v1 << 13) | (v1 >>> 19)) ^ v2;
      v2 = (v2 << 16) | (v2 >>> 16);
      v0 ^= word;
    }
    return v1 ^ v3;
  }
}
