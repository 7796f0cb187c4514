// XXH3, with the default secret and no seed, from its specification. DIGEST and XADD's IDMPAUTO depend on its values.
import { Block } from "./block.ts";
import { Bytes, lowerCase } from "./bytes.ts";
import { Word64 } from "./word64.ts";

const SECRET = new Block(
  Buffer.from(
    "b8fe6c3923a44bbe7c01812cf721ad1cded46de9839097db7240a4a4b7b3671fcb79e64eccc0e578825ad07dccff7221" +
      "b8084674f743248ee03590e6813a264c3c2852bb91c300cb88d0658b1b532ea371644897a20df94e3819ef46a9deacd8" +
      "a8fa763fe39c343ff9dcbbc7c70b4f1d8a51e04bcdb45931c89f7ec9d9787364eac5ac8334d3ebc3c581a0fffa1363eb" +
      "170ddd51b7f0da49d316552629d4689e2b16be587d47a1fc8ff8b8d17ad031ce45cb3a8f95160428afd7fbcabb4b407e",
    "hex",
  ),
).view;

const [PRIME32_1, PRIME32_2, PRIME32_3] = [0x9e3779b1n, 0x85ebca77n, 0xc2b2ae3dn].map(Word64.of);
const [PRIME_1, PRIME_2, PRIME_3, PRIME_4, PRIME_5] = [
  0x9e3779b185ebca87n,
  0xc2b2ae3d27d4eb4fn,
  0x165667b19e3779f9n,
  0x85ebca77c2b2ae63n,
  0x27d4eb2f165667c5n,
].map(Word64.of);
const [MIXER_1, MIXER_2] = [0x165667919e3779f9n, 0x9fb21c651e98df25n].map(Word64.of);
const FIRST_LANES = [PRIME32_3, PRIME_1, PRIME_2, PRIME_3, PRIME_4, PRIME32_2, PRIME_5, PRIME32_1];

const MAX_MEDIUM_BYTES = 240;
const STRIPE_BYTES = 64;
const STRIPES_PER_BLOCK = 16;

const avalanche = (word: Word64): Word64 => word.xorShifted(37).multiply(MIXER_1).xorShifted(32);

const oldAvalanche = (word: Word64): Word64 =>
  word.xorShifted(33).multiply(PRIME_2).xorShifted(29).multiply(PRIME_3).xorShifted(32);

/** It holds its last result. The numbers after `SECRET` are the specification's offsets into it. */
export class Xxh3 {
  /** The 64-bit hash, or the low half of the 128-bit one. */
  readonly low = new Word64();
  readonly high = new Word64();
  private readonly left = new Word64();
  private readonly right = new Word64();
  private readonly lanes = FIRST_LANES.map(() => new Word64());

  hash64(data: Bytes): Word64 {
    const { low } = this;
    const { start, end, length } = data;
    const { view } = data.block;
    if (length <= 16) return this.short64(data);
    low.set(0, length).multiply(PRIME_1);
    if (length > MAX_MEDIUM_BYTES) return this.accumulate(data).merge(low, 11);
    if (length <= 128) {
      for (let at = 0; at * 2 < length; at += 16) {
        this.mix(low, view, start + at, at * 2);
        this.mix(low, view, end - at - 16, at * 2 + 16);
      }
      return avalanche(low);
    }
    for (let at = 0; at < 128; at += 16) this.mix(low, view, start + at, at);
    avalanche(low);
    for (let at = 128; at + 16 <= length; at += 16) this.mix(low, view, start + at, at - 125);
    return avalanche(this.mix(low, view, end - 16, 119));
  }

  /** For 4 bytes or more. */
  hash128(data: Bytes): this {
    const { low, high, left, right } = this;
    const { start, end, length } = data;
    const { view } = data.block;
    if (length <= 16) return length <= 8 ? this.tiny128(data) : this.short128(data);
    low.set(0, length).multiply(PRIME_1);
    if (length > MAX_MEDIUM_BYTES) {
      this.accumulate(data).merge(low, 11);
      this.merge(high.set(0, length).multiply(PRIME_2).negate().addHalves(-1, -1), 117);
      return this;
    }
    high.set(0, 0);
    if (length <= 128) {
      for (let at = ((length - 1) >> 5) * 16; at >= 0; at -= 16) this.mixPair(view, start + at, end - at - 16, at * 2);
    } else {
      for (let at = 0; at < 128; at += 32) this.mixPair(view, start + at, start + at + 16, at);
      avalanche(low);
      avalanche(high);
      for (let at = 128; at + 32 <= length; at += 32) this.mixPair(view, start + at, start + at + 16, at - 125);
      this.mixPair(view, end - 16, end - 32, 103);
    }
    left.assign(low).multiply(PRIME_1).add(right.set(0, length).multiply(PRIME_2));
    avalanche(low.add(high));
    avalanche(high.multiply(PRIME_4).add(left)).negate();
    return this;
  }

  private short64(data: Bytes): Word64 {
    const { low, left, right } = this;
    const { start, end, length } = data;
    const { view } = data.block;
    if (length > 8) {
      left.read(view, start).xorAt(SECRET, 24).xorAt(SECRET, 32);
      right
        .read(view, end - 8)
        .xorAt(SECRET, 40)
        .xorAt(SECRET, 48);
      low.assign(left).swapBytes().addHalves(0, length).add(right);
      return avalanche(low.add(this.foldProduct()));
    }
    if (length >= 4) {
      low
        .set(view.getInt32(start, true), view.getInt32(end - 4, true))
        .xorAt(SECRET, 8)
        .xorAt(SECRET, 16);
      low.xor(left.assign(low).rotateLeft(49).xor(right.assign(low).rotateLeft(24))).multiply(MIXER_2);
      return low
        .xor(left.set(0, (low.high >>> 3) + length))
        .multiply(MIXER_2)
        .xorShifted(28);
    }
    if (length === 0) return oldAvalanche(low.read(SECRET, 56).xorAt(SECRET, 64));
    const combined = (data.at(0) << 16) | (data.at(length >> 1) << 24) | data.at(length - 1) | (length << 8);
    return oldAvalanche(low.set(0, combined ^ SECRET.getInt32(0, true) ^ SECRET.getInt32(4, true)));
  }

  private tiny128({ block: { view }, start, end, length }: Bytes): this {
    const { low, high, left } = this;
    low
      .set(view.getInt32(end - 4, true), view.getInt32(start, true))
      .xorAt(SECRET, 16)
      .xorAt(SECRET, 24);
    low.multiplyWide(high.assign(PRIME_1).addHalves(0, length * 4), high);
    high.add(low).add(low);
    low.xor(left.assign(high).xorShifted(3).xor(high)).xorShifted(35).multiply(MIXER_2).xorShifted(28);
    avalanche(high);
    return this;
  }

  private short128({ block: { view }, start, end, length }: Bytes): this {
    const { low, high, left } = this;
    low
      .read(view, start)
      .xorAt(view, end - 8)
      .xorAt(SECRET, 32)
      .xorAt(SECRET, 40);
    low.multiplyWide(PRIME_1, high).addHalves((length - 1) << 22, 0);
    left
      .read(view, end - 8)
      .xorAt(SECRET, 48)
      .xorAt(SECRET, 56);
    high.addHalves(left.high, 0).addProduct(left.low, PRIME32_2.low);
    low.xor(left.assign(high).swapBytes()).multiplyWide(PRIME_2, left);
    avalanche(low);
    avalanche(high.multiply(PRIME_2).add(left));
    return this;
  }

  /** The two halves of the 128-bit product of `left` and `right`, folded into one. */
  private foldProduct(): Word64 {
    return this.left.multiplyWide(this.right, this.right).xor(this.right);
  }

  /** Adds 16 bytes to `sum`. */
  private mix(sum: Word64, view: DataView, at: number, secretAt: number): Word64 {
    this.left.read(view, at).xorAt(SECRET, secretAt);
    this.right.read(view, at + 8).xorAt(SECRET, secretAt + 8);
    return sum.add(this.foldProduct());
  }

  private mixPair(view: DataView, first: number, second: number, secretAt: number): void {
    const { left, right } = this;
    this.mix(this.low, view, first, secretAt).xor(left.read(view, second).add(right.read(view, second + 8)));
    this.mix(this.high, view, second, secretAt + 16).xor(left.read(view, first).add(right.read(view, first + 8)));
  }

  private accumulate({ block: { view }, start, end }: Bytes): this {
    const { lanes } = this;
    for (let lane = 0; lane < lanes.length; lane++) lanes[lane].assign(FIRST_LANES[lane]);
    for (let at = start, stripe = 0; at + STRIPE_BYTES < end; at += STRIPE_BYTES) {
      this.addStripe(view, at, stripe * 8);
      stripe = (stripe + 1) % STRIPES_PER_BLOCK;
      for (let lane = 0; stripe === 0 && lane < lanes.length; lane++) {
        lanes[lane]
          .xorShifted(47)
          .xorAt(SECRET, 128 + lane * 8)
          .multiply(PRIME32_1);
      }
    }
    this.addStripe(view, end - STRIPE_BYTES, 121);
    return this;
  }

  private addStripe(view: DataView, at: number, secretAt: number): void {
    const { lanes } = this;
    for (let lane = 0; lane < 8; lane++) {
      const offset = lane * 8;
      const low = view.getInt32(at + offset, true) ^ SECRET.getInt32(secretAt + offset, true);
      const high = view.getInt32(at + offset + 4, true) ^ SECRET.getInt32(secretAt + offset + 4, true);
      const neighbour = at + (offset ^ 8);
      lanes[lane].addProduct(low, high).addHalves(view.getInt32(neighbour + 4, true), view.getInt32(neighbour, true));
    }
  }

  private merge(sum: Word64, secretAt: number): Word64 {
    const { lanes } = this;
    for (let lane = 0; lane < lanes.length; lane += 2) {
      this.left.assign(lanes[lane]).xorAt(SECRET, secretAt + lane * 8);
      this.right.assign(lanes[lane + 1]).xorAt(SECRET, secretAt + lane * 8 + 8);
      sum.add(this.foldProduct());
    }
    return avalanche(sum);
  }
}

export const DIGEST_CHARS = 16;
const HEX_DIGITS = Buffer.from("0123456789abcdef");

const hasher = new Xxh3();
const digestText = Bytes.from(Buffer.alloc(DIGEST_CHARS));

/** The 64-bit hash in hexadecimal, valid until the next call. */
export function digestOf(data: Bytes): Bytes {
  const { high, low } = hasher.hash64(data);
  for (let at = 0; at < DIGEST_CHARS; at++) {
    digestText.block.bytes[at] = HEX_DIGITS[((at < 8 ? high : low) >>> (28 - (at % 8) * 4)) & 15];
  }
  return digestText;
}

/** `digest` has DIGEST_CHARS, in any letter case. */
export function hasDigest(data: Bytes, digest: Bytes): boolean {
  const actual = digestOf(data);
  for (let at = 0; at < DIGEST_CHARS; at++) if (lowerCase(digest.at(at)) !== actual.at(at)) return false;
  return true;
}
