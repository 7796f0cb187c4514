// CRC-64/Jones (reflected, no final XOR), sixteen bytes a step. V8 keeps the XORs of 64-bit elements in registers.

const POLYNOMIAL = 0x95ac9329ac4bc9b5n;
const SLICES = 16;
const [LOW_HALF, HIGH_HALF] = new Int32Array(BigInt64Array.of(1n << 32n).buffer);

/** Slice `s` holds the CRC of each byte followed by `s` zero bytes. */
const TABLE = new BigInt64Array(SLICES * 256);

let isTableFilled = false;

/** It takes 9 ms, which a program that keeps nothing on disk need not pay. */
function fillTable(): void {
  isTableFilled = true;
  for (let byte = 0; byte < 256; byte++) {
    let crc = BigInt(byte);
    for (let bit = 0; bit < 8; bit++) crc = (crc >> 1n) ^ (crc & 1n ? POLYNOMIAL : 0n);
    TABLE[byte] = crc;
  }
  for (let index = 256; index < TABLE.length; index++) {
    const shorter = BigInt.asUintN(64, TABLE[index - 256]);
    TABLE[index] = (shorter >> 8n) ^ TABLE[Number(shorter & 0xffn)];
  }
}

const TABLE_HALVES = new Int32Array(TABLE.buffer);

export const CRC64_BYTES = 8;

/** A running checksum. */
export class Crc64 {
  private readonly state = new BigInt64Array(1);
  private readonly halves = new Int32Array(this.state.buffer);

  update(view: DataView, start: number, end: number): this {
    if (!isTableFilled) fillTable();
    const { state, halves } = this;
    const [table, low, high] = [TABLE, LOW_HALF, HIGH_HALF];
    let at = start;
    for (; at + SLICES <= end; at += SLICES) {
      const a = halves[low] ^ view.getInt32(at, true);
      const b = halves[high] ^ view.getInt32(at + 4, true);
      const c = view.getInt32(at + 8, true);
      const d = view.getInt32(at + 12, true);
      state[0] =
        table[0x300 | (d & 0xff)] ^
        table[0x200 | ((d >>> 8) & 0xff)] ^
        table[0x100 | ((d >>> 16) & 0xff)] ^
        table[0x000 | (d >>> 24)] ^
        table[0x700 | (c & 0xff)] ^
        table[0x600 | ((c >>> 8) & 0xff)] ^
        table[0x500 | ((c >>> 16) & 0xff)] ^
        table[0x400 | (c >>> 24)] ^
        table[0xb00 | (b & 0xff)] ^
        table[0xa00 | ((b >>> 8) & 0xff)] ^
        table[0x900 | ((b >>> 16) & 0xff)] ^
        table[0x800 | (b >>> 24)] ^
        table[0xf00 | (a & 0xff)] ^
        table[0xe00 | ((a >>> 8) & 0xff)] ^
        table[0xd00 | ((a >>> 16) & 0xff)] ^
        table[0xc00 | (a >>> 24)];
    }
    let lowBits = halves[low];
    let highBits = halves[high];
    for (; at < end; at++) {
      const index = ((lowBits ^ view.getUint8(at)) & 0xff) * 2;
      lowBits = ((lowBits >>> 8) | (highBits << 24)) ^ TABLE_HALVES[index + low];
      highBits = (highBits >>> 8) ^ TABLE_HALVES[index + high];
    }
    halves[low] = lowBits;
    halves[high] = highBits;
    return this;
  }

  reset(): this {
    this.halves[0] = this.halves[1] = 0;
    return this;
  }

  /** Stores the value in little-endian order, without making a BigInt. */
  writeTo(view: DataView, at: number): void {
    view.setInt32(at, this.halves[LOW_HALF], true);
    view.setInt32(at + 4, this.halves[HIGH_HALF], true);
  }

  isStoredAt(view: DataView, at: number): boolean {
    return view.getInt32(at, true) === this.halves[LOW_HALF] && view.getInt32(at + 4, true) === this.halves[HIGH_HALF];
  }

  get value(): bigint {
    return BigInt.asUintN(64, this.state[0]);
  }
}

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
