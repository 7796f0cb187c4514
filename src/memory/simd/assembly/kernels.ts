// AssemblyScript, which scripts/build-kernels.js compiles to WebAssembly. `Kernels` in ../kernels.ts says what each does.
import { REGISTERS, REGISTERS_BYTES, SCRATCH, STRETCH, TALLY, TALLY_VALUES, TURN_BYTES } from "../layout";

/** A vector of registers takes this much when they are packed. */
const PACKED_BYTES = 12;

function onesIn4(at: i32): v128 {
  return i8x16.add(
    i8x16.add(i8x16.popcnt(v128.load(at)), i8x16.popcnt(v128.load(at, 16))),
    i8x16.add(i8x16.popcnt(v128.load(at, 32)), i8x16.popcnt(v128.load(at, 48))),
  );
}

function sumOfLanes(halves: v128): i32 {
  const words = i32x4.extadd_pairwise_i16x8_u(halves);
  return (
    i32x4.extract_lane(words, 0) +
    i32x4.extract_lane(words, 1) +
    i32x4.extract_lane(words, 2) +
    i32x4.extract_lane(words, 3)
  );
}

export function countOnes(length: i32): i32 {
  let sums = i16x8.splat(0);
  for (let at = STRETCH; at < STRETCH + length; at += TURN_BYTES) {
    const front = i8x16.add(inline.always(onesIn4(at)), inline.always(onesIn4(at + 64)));
    const back = i8x16.add(inline.always(onesIn4(at + 128)), inline.always(onesIn4(at + 192)));
    sums = i16x8.add(sums, i16x8.extadd_pairwise_i8x16_u(i8x16.add(front, back)));
  }
  return sumOfLanes(sums);
}

function differing4(at: i32, filler: v128): v128 {
  return v128.or(
    v128.or(v128.xor(v128.load(at), filler), v128.xor(v128.load(at, 16), filler)),
    v128.or(v128.xor(v128.load(at, 32), filler), v128.xor(v128.load(at, 48), filler)),
  );
}

export function skipFiller(word: i32, length: i32): i32 {
  const filler = i32x4.splat(word);
  let at = STRETCH;
  for (; at < STRETCH + length; at += TURN_BYTES) {
    const front = v128.or(inline.always(differing4(at, filler)), inline.always(differing4(at + 64, filler)));
    const back = v128.or(inline.always(differing4(at + 128, filler)), inline.always(differing4(at + 192, filler)));
    if (v128.any_true(v128.or(front, back))) break;
  }
  return at - STRETCH;
}

export function mergeRegisters(): void {
  const overlapped = i8x16(0, 1, 1, 2, 3, 4, 4, 5, 6, 7, 7, 8, 9, 10, 10, 11);
  const aligning = i16x8(16, 1, 16, 1, 16, 1, 16, 1);
  const highByte = i16x8.splat(-256);
  const sixBits = i8x16.splat(0x3f);
  for (let from = STRETCH, to = REGISTERS; to < REGISTERS + REGISTERS_BYTES; from += PACKED_BYTES, to += 16) {
    // Each 16-bit lane gets two registers, in its top twelve bits.
    const pairs = i16x8.mul(i8x16.swizzle(v128.load(from), overlapped), aligning);
    const spread = v128.bitselect(i16x8.shr_u(pairs, 2), i16x8.shr_u(pairs, 4), highByte);
    v128.store(to, i8x16.max_u(v128.load(to), v128.and(spread, sixBits)));
  }
}

export function packRegisters(): void {
  const closing = i8x16(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1);
  const placing = i16x8(1, 4096, 1, 4096, 1, 4096, 1, 4096);
  const sixBits = i16x8.splat(0x3f);
  for (let from = REGISTERS, to = STRETCH; from < REGISTERS + REGISTERS_BYTES; from += 16, to += PACKED_BYTES) {
    const spread = v128.load(from);
    const pairs = v128.bitselect(spread, i16x8.shr_u(spread, 2), sixBits);
    v128.store(to, i8x16.swizzle(i32x4.dot_i16x8_s(pairs, placing), closing));
  }
}

/** Minus how many of the four have `value`, in each lane. */
function matches(value: v128, a: v128, b: v128, c: v128, d: v128): v128 {
  return i8x16.add(
    i8x16.add(i8x16.eq(a, value), i8x16.eq(b, value)),
    i8x16.add(i8x16.eq(c, value), i8x16.eq(d, value)),
  );
}

/** The values of 128 registers lie close together, so comparing all with each of those beats counting one by one. */
export function tallyRegisters(): void {
  memory.fill(SCRATCH, 0, TALLY_VALUES * 16);
  const one = i8x16.splat(1);
  for (let at = REGISTERS; at < REGISTERS + REGISTERS_BYTES; at += 128) {
    const a = v128.load(at);
    const b = v128.load(at, 16);
    const c = v128.load(at, 32);
    const d = v128.load(at, 48);
    const e = v128.load(at, 64);
    const f = v128.load(at, 80);
    const g = v128.load(at, 96);
    const h = v128.load(at, 112);
    const lowest = inline.always(lowestOf(inline.always(lowestOf(a, b, c, d)), e, f, i8x16.min_u(g, h)));
    const highest = inline.always(highestOf(inline.always(highestOf(a, b, c, d)), e, f, i8x16.max_u(g, h)));
    let value = i8x16.splat(0);
    let sums = SCRATCH;
    for (; i8x16.all_true(i8x16.gt_u(lowest, value)); sums += 16) value = i8x16.add(value, one);
    for (; v128.any_true(i8x16.ge_u(highest, value)); sums += 16, value = i8x16.add(value, one)) {
      const found = i8x16.add(inline.always(matches(value, a, b, c, d)), inline.always(matches(value, e, f, g, h)));
      v128.store(sums, i16x8.sub(v128.load(sums), i16x8.extadd_pairwise_i8x16_s(found)));
    }
  }
  for (let value = 0; value < TALLY_VALUES; value++)
    store<i32>(TALLY + value * 4, sumOfLanes(v128.load(SCRATCH + value * 16)));
}

function lowestOf(a: v128, b: v128, c: v128, d: v128): v128 {
  return i8x16.min_u(i8x16.min_u(a, b), i8x16.min_u(c, d));
}

function highestOf(a: v128, b: v128, c: v128, d: v128): v128 {
  return i8x16.max_u(i8x16.max_u(a, b), i8x16.max_u(c, d));
}
