// CRC-64/Jones (reflected, no final XOR), eight bytes a step. A 64-bit value is held as two 32-bit halves.
const POLYNOMIAL_LOW = 0xac4bc9b5 | 0;
const POLYNOMIAL_HIGH = 0x95ac9329 | 0;
const SLICES = 8;

/** Slice `s` holds the CRC of each byte followed by `s` zero bytes. */
const LOW = new Int32Array(SLICES * 256);
const HIGH = new Int32Array(SLICES * 256);

/** Not done at import, where it would be a fifth of the time. */
function fillTables(): void {
  for (let byte = 0; byte < 256; byte++) {
    let low = byte;
    let high = 0;
    for (let bit = 1; bit <= SLICES * 8; bit++) {
      const mask = -(low & 1);
      low = ((low >>> 1) | (high << 31)) ^ (POLYNOMIAL_LOW & mask);
      high = (high >>> 1) ^ (POLYNOMIAL_HIGH & mask);
      if (bit % 8 !== 0) continue;
      LOW[(bit / 8 - 1) * 256 + byte] = low;
      HIGH[(bit / 8 - 1) * 256 + byte] = high;
    }
  }
}

export const CRC64_BYTES = 8;

/** A running checksum. */
export class Crc64 {
  private readonly halves = new Int32Array(2);

  constructor() {
    if (LOW[1] === 0) fillTables();
  }

  update(view: DataView, start: number, end: number): this {
    let low = this.halves[0];
    let high = this.halves[1];
    let at = start;
    for (; at + SLICES <= end; at += SLICES) {
      const first = low ^ view.getInt32(at, true);
      const second = high ^ view.getInt32(at + 4, true);
      const a = 0x700 | (first & 0xff);
      const b = 0x600 | ((first >>> 8) & 0xff);
      const c = 0x500 | ((first >>> 16) & 0xff);
      const d = 0x400 | (first >>> 24);
      const e = 0x300 | (second & 0xff);
      const f = 0x200 | ((second >>> 8) & 0xff);
      const g = 0x100 | ((second >>> 16) & 0xff);
      const h = second >>> 24;
      low = LOW[a] ^ LOW[b] ^ (LOW[c] ^ LOW[d]) ^ (LOW[e] ^ LOW[f] ^ (LOW[g] ^ LOW[h]));
      high = HIGH[a] ^ HIGH[b] ^ (HIGH[c] ^ HIGH[d]) ^ (HIGH[e] ^ HIGH[f] ^ (HIGH[g] ^ HIGH[h]));
    }
    for (; at < end; at++) {
      const index = (low ^ view.getUint8(at)) & 0xff;
      low = ((low >>> 8) | (high << 24)) ^ LOW[index];
      high = (high >>> 8) ^ HIGH[index];
    }
    this.halves[0] = low;
    this.halves[1] = high;
    return this;
  }

  get value(): bigint {
    return (BigInt(this.halves[1] >>> 0) << 32n) | BigInt(this.halves[0] >>> 0);
  }
}

const POLYNOMIAL = (BigInt(POLYNOMIAL_HIGH >>> 0) << 32n) | BigInt(POLYNOMIAL_LOW >>> 0);
/** In the reflected form the top bit is x^0, so this is x^8: what one more byte multiplies a CRC by. */
const ONE_BYTE_SHIFT = 1n << 55n;

function multiply(a: bigint, b: bigint): bigint {
  let product = 0n;
  for (let bit = 1n << 63n, term = b; bit > 0n; bit >>= 1n, term = (term >> 1n) ^ (term & 1n ? POLYNOMIAL : 0n)) {
    if (a & bit) product ^= term;
  }
  return product;
}

/** The CRC of two runs of bytes, one after the other, from the CRC of each. */
export function joinCrc64(first: bigint, second: bigint, secondLength: number): bigint {
  let shifted = first;
  for (let rest = secondLength, shift = ONE_BYTE_SHIFT; rest > 0; rest = Math.floor(rest / 2)) {
    if (rest % 2 === 1) shifted = multiply(shifted, shift);
    shift = multiply(shift, shift);
  }
  return shifted ^ second;
}
