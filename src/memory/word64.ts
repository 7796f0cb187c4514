const HALF = 2 ** 32;

/** The high half of the product of two unsigned halves. The low half is their `Math.imul`. */
function carryOfProduct(a: number, b: number): number {
  // A double is off by far less than 2^31 here, so taking the exact low half away and rounding gives the carry.
  return (((a >>> 0) * (b >>> 0) - (Math.imul(a, b) >>> 0)) / HALF + 0.5) | 0;
}

/** An unsigned 64-bit word in two signed halves, changed in place, because each step on a bigint allocates. */
export class Word64 {
  high = 0;
  low = 0;

  static of(value: bigint): Word64 {
    return new Word64().set(Number(value >> 32n) | 0, Number(BigInt.asIntN(32, value)));
  }

  set(high: number, low: number): this {
    this.high = high;
    this.low = low;
    return this;
  }

  assign(other: Word64): this {
    return this.set(other.high, other.low);
  }

  /** Reads a little-endian word. */
  read(view: DataView, at: number): this {
    return this.set(view.getInt32(at + 4, true), view.getInt32(at, true));
  }

  write(view: DataView, at: number): void {
    view.setInt32(at, this.low, true);
    view.setInt32(at + 4, this.high, true);
  }

  xor(other: Word64): this {
    return this.set(this.high ^ other.high, this.low ^ other.low);
  }

  /** Takes the exclusive or with a little-endian word. */
  xorAt(view: DataView, at: number): this {
    return this.set(this.high ^ view.getInt32(at + 4, true), this.low ^ view.getInt32(at, true));
  }

  add(other: Word64): this {
    return this.addHalves(other.high, other.low);
  }

  addHalves(high: number, low: number): this {
    const sum = (this.low + low) | 0;
    const carry = ((this.low & low) | ((this.low | low) & ~sum)) >>> 31;
    return this.set((this.high + high + carry) | 0, sum);
  }

  /** Adds the whole product of two unsigned halves. */
  addProduct(a: number, b: number): this {
    return this.addHalves(carryOfProduct(a, b), Math.imul(a, b));
  }

  negate(): this {
    return this.set(~this.high, ~this.low).addHalves(0, 1);
  }

  multiply({ high, low }: Word64): this {
    const crossed = Math.imul(this.high, low) + Math.imul(this.low, high);
    return this.set((carryOfProduct(this.low, low) + crossed) | 0, Math.imul(this.low, low));
  }

  /** Multiplies, and leaves the upper 64 bits of the product in `upper`, which may be `other`. */
  multiplyWide({ high, low }: Word64, upper: Word64): this {
    const { high: ownHigh, low: ownLow } = this;
    this.set(0, carryOfProduct(ownLow, low)).addProduct(ownHigh, low);
    const carried = this.high;
    this.set(0, this.low).addProduct(ownLow, high);
    upper.set(0, carried).addHalves(0, this.high).addProduct(ownHigh, high);
    return this.set(this.low, Math.imul(ownLow, low));
  }

  /** Takes the exclusive or with itself shifted right by 1 to 63 bits. */
  xorShifted(bits: number): this {
    const { high, low } = this;
    if (bits >= 32) return this.set(high, low ^ (high >>> (bits - 32)));
    return this.set(high ^ (high >>> bits), low ^ ((low >>> bits) | (high << (32 - bits))));
  }

  /** By 1 to 63 bits, but not 32. */
  rotateLeft(bits: number): this {
    if (bits > 32) this.set(this.low, this.high);
    const { high, low } = this;
    return this.set((high << bits) | (low >>> -bits), (low << bits) | (high >>> -bits));
  }

  swapBytes(): this {
    return this.set(swapHalf(this.low), swapHalf(this.high));
  }
}

function swapHalf(half: number): number {
  return (half << 24) | ((half & 0xff00) << 8) | ((half >>> 8) & 0xff00) | (half >>> 24);
}
