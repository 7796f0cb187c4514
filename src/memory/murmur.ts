import type { Bytes } from "./bytes.ts";

const M_HIGH = 0xc6a4a793 | 0;
const M_LOW = 0x5bd1e995;
/** A shift of the whole word by 47 bits moves this much of its high half into the low one. */
const HIGH_SHIFT = 47 - 32;

/** The high half of the product with the multiplier. The low half is `Math.imul(low, M_LOW)`. */
function productHigh(high: number, low: number): number {
  // A double is off by far less than 2^31 here, so taking the exact low half away and rounding gives the carry.
  const carry = ((low >>> 0) * M_LOW - (Math.imul(low, M_LOW) >>> 0)) / 2 ** 32 + 0.5;
  return ((carry | 0) + Math.imul(low, M_HIGH) + Math.imul(high, M_LOW)) | 0;
}

/** MurmurHash64A, which the formats of HyperLogLog and Bloom filters depend on. It holds its last result in two signed halves. */
export class Murmur64 {
  high = 0;
  low = 0;

  hash(data: Bytes, seedHigh: number, seedLow: number): this {
    const { bytes, view } = data.block;
    const { end, length } = data;
    let high = seedHigh ^ productHigh(0, length);
    let low = seedLow ^ Math.imul(length, M_LOW);
    let at = data.start;
    for (; at + 8 <= end; at += 8) {
      const wordLow = view.getInt32(at, true);
      const mixedHigh = productHigh(view.getInt32(at + 4, true), wordLow);
      const mixedLow = Math.imul(wordLow, M_LOW) ^ (mixedHigh >>> HIGH_SHIFT);
      low ^= Math.imul(mixedLow, M_LOW);
      high = productHigh(high ^ productHigh(mixedHigh, mixedLow), low);
      low = Math.imul(low, M_LOW);
    }
    if (at < end) {
      for (let shift = 0; at < end; at++, shift += 8) {
        if (shift < 32) low ^= bytes[at] << shift;
        else high ^= bytes[at] << (shift - 32);
      }
      high = productHigh(high, low);
      low = Math.imul(low, M_LOW);
    }
    low ^= high >>> HIGH_SHIFT;
    this.high = productHigh(high, low);
    this.low = Math.imul(low, M_LOW) ^ (this.high >>> HIGH_SHIFT);
    return this;
  }
}
