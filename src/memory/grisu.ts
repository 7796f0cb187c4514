/*
 * Grisu2, from Loitsch's "Printing Floating-Point Numbers Quickly and Accurately with Integers".
 * Its digits always read back as the same double, but about one time in a thousand they are not
 * the shortest that do. Redis prints scores with it, so `String(value)` would not match.
 *
 * A 64-bit integer here is a high and a low word, each held in a double.
 */
const WORD = 2 ** 32;
const HIDDEN_BIT = 0x100000;
const EXPONENT_BIAS = 1075;

/** The cached powers are every eighth power of ten from this one. */
const FIRST_POWER = -348;
const POWER_STEP = 8;
const POWER_COUNT = 87;
/** A scaled value has between this many bits after its point. */
const MIN_FRACTION_BITS = 32;
const MAX_FRACTION_BITS = 60;

const TENS = Uint32Array.from({ length: 10 }, (_, power) => 10 ** power);
const bits = new DataView(new ArrayBuffer(8));

/** A power of ten, rounded to 64 bits times a power of two. */
class Power {
  readonly high: number;
  readonly low: number;
  readonly binaryExponent: number;

  constructor(readonly decimalExponent: number) {
    const spareBits = 1300;
    const ten = 10n ** BigInt(Math.abs(decimalExponent));
    const exact = decimalExponent < 0 ? (1n << BigInt(spareBits)) / ten : ten << BigInt(spareBits);
    const dropped = exact.toString(2).length - 64;
    const rounded = ((exact >> BigInt(dropped - 1)) + 1n) >> 1n;
    this.high = Number(rounded >> 32n);
    this.low = Number(BigInt.asUintN(32, rounded));
    this.binaryExponent = dropped - spareBits;
  }
}

const powers = new Array<Power | undefined>(POWER_COUNT).fill(undefined);

/** A power that brings a 64-bit number with this exponent into range. Where two would, this picks the one Redis picks. */
function powerFor(binaryExponent: number): Power {
  const estimate = (-(binaryExponent + POWER_COUNT) * Math.LOG10E * Math.LN2) | 0;
  for (let index = ((estimate - FIRST_POWER) / POWER_STEP) | 0; ; ) {
    powers[index] ??= new Power(FIRST_POWER + index * POWER_STEP);
    const power = powers[index] as Power;
    const fractionBits = -(binaryExponent + power.binaryExponent + 64);
    if (fractionBits > MAX_FRACTION_BITS) index++;
    else if (fractionBits < MIN_FRACTION_BITS) index--;
    else return power;
  }
}

const lowProduct = (a: number, b: number): number => Math.imul(a, b) >>> 0;

/** The double product is off by far less than a word, so rounding recovers the high word exactly. */
const highProduct = (a: number, b: number): number => Math.floor((a * b - lowProduct(a, b)) / WORD + 0.5);

/** A 64-bit number times a power, rounded to the product's top 64 bits. */
class Scaled {
  high = Number.NaN;
  low = Number.NaN;

  /** `low` may be negative or exceed a word. */
  set(uncarriedHigh: number, uncarriedLow: number, power: Power): void {
    const carry = Math.floor(uncarriedLow / WORD);
    const high = uncarriedHigh + carry;
    const low = uncarriedLow - carry * WORD;
    const dropped = lowProduct(high, power.low) + lowProduct(low, power.high) + highProduct(low, power.low);
    const crossed = highProduct(high, power.low) + highProduct(low, power.high);
    this.high = highProduct(high, power.high);
    this.low = lowProduct(high, power.high) + crossed + Math.floor(dropped / WORD + 0.5);
  }

  minus(other: Scaled): number {
    return (this.high - other.high) * WORD + (this.low - other.low);
  }
}

const lower = new Scaled();
const middle = new Scaled();
const upper = new Scaled();

/** The decimal form of a double: `count` digits, times ten to the `exponent`. */
export class Digits {
  readonly digits = new Uint8Array(24);
  count = 0;
  exponent = 0;

  /** `value` is positive and finite. */
  of(value: number): this {
    bits.setFloat64(0, value);
    const biased = bits.getInt32(0) >>> 20;
    const top = (bits.getInt32(0) & (HIDDEN_BIT - 1)) | (biased === 0 ? 0 : HIDDEN_BIT);
    const bottom = bits.getUint32(4);
    const shift = top === 0 ? 32 + Math.clz32(bottom) : Math.clz32(top);
    const scale = shift < 31 ? 1 << shift : 2 ** shift;
    const significand = (top * WORD + bottom) * scale;
    const high = Math.floor(significand / WORD);
    const low = significand - high * WORD;
    const binaryExponent = Math.max(biased, 1) - EXPONENT_BIAS - shift;

    // Whatever lies between the midpoints to the neighbouring doubles reads back as this one.
    const power = powerFor(binaryExponent);
    upper.set(high, low + scale / 2, power);
    middle.set(high, low, power);
    lower.set(high, low - scale / (top === HIDDEN_BIT && bottom === 0 ? 4 : 2), power);
    upper.low--;
    lower.low++;
    this.exponent = -power.decimalExponent;
    this.generate(-(binaryExponent + power.binaryExponent + 64));
    return this;
  }

  /** Takes digits of the upper bound until what they leave out is within the interval. */
  private generate(fractionBits: number): void {
    const { digits } = this;
    const highBits = fractionBits - 32;
    const one = (1 << highBits) * WORD;
    const mask = (1 << highBits) - 1;
    const high = (upper.high + Math.floor(upper.low / WORD)) >>> 0;
    let width = upper.minus(lower);
    let distance = upper.minus(middle);
    let whole = high >>> highBits;
    let fractionHigh = high & mask;
    let fractionLow = upper.low >>> 0;
    let count = 0;

    let place = TENS.length - 1;
    while (place >= 0 && TENS[place] > whole) place--;
    for (; place >= 0; place--) {
      const digit = (whole / TENS[place]) >>> 0;
      digits[count++] = digit;
      whole = (whole - digit * TENS[place]) >>> 0;
      const rest = whole * one + fractionHigh * WORD + fractionLow;
      if (rest <= width) return this.finish(count, place, rest, TENS[place] * one, width, distance);
    }
    for (; ; place--) {
      const tenfoldLow = fractionLow * 10;
      const tenfoldHigh = (Math.imul(fractionHigh, 10) + ((tenfoldLow / WORD) | 0)) | 0;
      const digit = tenfoldHigh >>> highBits;
      if (digit > 0 || count > 0) digits[count++] = digit;
      fractionHigh = tenfoldHigh & mask;
      fractionLow = tenfoldLow >>> 0;
      width *= 10;
      distance *= 10;
      const rest = fractionHigh * WORD + fractionLow;
      if (rest < width) return this.finish(count, place, rest, one, width, distance);
    }
  }

  /** Lowers the last digit, worth `unit`, while that brings it nearer the value, which is `distance` below the bound. */
  private finish(count: number, place: number, rest: number, unit: number, width: number, distance: number): void {
    for (let below = rest; below + unit <= width && below + unit / 2 < distance; below += unit)
      this.digits[count - 1]--;
    this.count = count;
    this.exponent += place;
  }
}
