// AssemblyScript, which scripts/build-kernels.js compiles to WebAssembly.
//
// A vector is `size` bytes of components, padded with zeros to a multiple of 16, and then a float64 scale.
// A product's distance is 1 - product * scale * scale, so scales of 1 / norm make it the cosine distance.
import { Kernel } from "../kernel";

const CACHE_LINE: usize = 64;
/** The processor's own prefetcher takes over after this many bytes. */
const WARMED_BYTES: usize = 128;

/**
 * Writes the distance from `query` to each of `count` vectors, whose numbers are at `ids`, as float64 at `out`.
 * It may write up to three more.
 */
export function measure(
  kernel: Kernel,
  query: usize,
  base: usize,
  stride: usize,
  size: usize,
  ids: usize,
  count: usize,
  out: usize,
): void {
  const last = ids + ((count - 1) << 2);
  if (count > 4) store<i32>(out, warm(base, stride, size, ids, last));
  if (kernel !== Kernel.quantized && kernel > Kernel.float32Squares) {
    for (; ids <= last; ids += 4, out += 8) {
      const found = distance(kernel, query, base + load<usize>(ids) * stride, size);
      store<f64>(out, found <= f64.MAX_VALUE ? found : Infinity);
    }
    return;
  }
  // The common kernels take four vectors at once. Each load of the query then serves four sums, which do not wait for
  // each other, and on Arm every load has a bounds check.
  const queryScale = v128.load64_splat(query + size);
  for (; ids <= last; ids += 16, out += 32) {
    const a = base + load<usize>(ids) * stride;
    const b = base + load<usize>(min(ids + 4, last)) * stride;
    const c = base + load<usize>(min(ids + 8, last)) * stride;
    const d = base + load<usize>(min(ids + 12, last)) * stride;
    let found: v128;
    if (kernel === Kernel.float32Squares) found = float32Squares(query, a, b, c, d, size);
    else {
      const low = f64x2.mul(queryScale, v128.load64_lane(b + size, v128.load64_zero(a + size), 1));
      const high = f64x2.mul(queryScale, v128.load64_lane(d + size, v128.load64_zero(c + size), 1));
      found =
        kernel === Kernel.quantized
          ? quantizedDistances(quantizedProducts(query, a, b, c, d, size), narrow(low, high))
          : scaledComplements(float32Products(query, a, b, c, d, size), low, high);
    }
    found = v128.bitselect(found, f32x4.splat(Infinity), f32x4.eq(found, found));
    v128.store(out, f64x2.promote_low_f32x4(found));
    v128.store(out, promoteHigh(found), 16);
  }
}

/** WebAssembly has no prefetch. Plain loads in a tight loop make the cache misses overlap all the same. */
function warm(base: usize, stride: usize, size: usize, ids: usize, last: usize): i32 {
  const second = min(size, WARMED_BYTES - CACHE_LINE);
  let touched = 0;
  for (; ids <= last; ids += 4) {
    const vector = base + load<usize>(ids) * stride;
    touched ^= load<i32>(vector) ^ load<i32>(vector + second) ^ load<i32>(vector + size);
  }
  return touched;
}

function narrow(low: v128, high: v128): v128 {
  return v128.shuffle<f32>(f32x4.demote_f64x2_zero(low), f32x4.demote_f64x2_zero(high), 0, 1, 4, 5);
}

function promoteHigh(floats: v128): v128 {
  return f64x2.promote_low_f32x4(v128.shuffle<f32>(floats, floats, 2, 3, 2, 3));
}

function scaledComplements(products: v128, lowScales: v128, highScales: v128): v128 {
  const low = f64x2.mul(f64x2.promote_low_f32x4(products), lowScales);
  return f32x4.sub(f32x4.splat(1), narrow(low, f64x2.mul(promoteHigh(products), highScales)));
}

function quantizedDistances(products: v128, scales: v128): v128 {
  const distances = f32x4.sub(f32x4.splat(1), f32x4.mul(f32x4.convert_i32x4_s(products), scales));
  return f32x4.max(f32x4.splat(0), f32x4.min(f32x4.splat(2), distances));
}

function evenLanes(a: v128, b: v128): v128 {
  return v128.shuffle<f32>(a, b, 0, 2, 4, 6);
}

function oddLanes(a: v128, b: v128): v128 {
  return v128.shuffle<f32>(a, b, 1, 3, 5, 7);
}

function addFloatPairs(a: v128, b: v128): v128 {
  return f32x4.add(evenLanes(a, b), oddLanes(a, b));
}

function addIntegerPairs(a: v128, b: v128): v128 {
  return i32x4.add(evenLanes(a, b), oddLanes(a, b));
}

function distance(kernel: Kernel, a: usize, b: usize, size: usize): f64 {
  const scale = load<f64>(a + size) * load<f64>(b + size);
  if (kernel === Kernel.bits) return f32(differingBits(a, b, size) * load<f64>(a + size));
  if (kernel === Kernel.float64Product) return 1 - float64Sum(a, b, size, false) * scale;
  if (kernel === Kernel.float64Squares) return float64Sum(a, b, size, true);
  const isSquares = (kernel & 1) === 1;
  const sum =
    kernel < Kernel.int8Product
      ? halfSum(a, b, size, isSquares, kernel >= Kernel.bfloat16Product)
      : byteSum(a, b, size, isSquares, kernel < Kernel.uint8Product);
  return isSquares ? f32(sum) : f32(1) - f32(sum * scale);
}

function floatLanes(sums: v128): f64 {
  const low = f32x4.extract_lane(sums, 0) + f32x4.extract_lane(sums, 1);
  return low + (f32x4.extract_lane(sums, 2) + f32x4.extract_lane(sums, 3));
}

function integerLanes(sums: v128): i64 {
  const wide = i64x2.add(i64x2.extend_low_i32x4_s(sums), i64x2.extend_high_i32x4_s(sums));
  return i64x2.extract_lane(wide, 0) + i64x2.extract_lane(wide, 1);
}

function addProduct(sums: v128, a: v128, b: v128): v128 {
  return f32x4.add(sums, f32x4.mul(a, b));
}

function addSquare(sums: v128, a: v128, b: v128): v128 {
  const difference = f32x4.sub(a, b);
  return addProduct(sums, difference, difference);
}

function float32Products(query: usize, a: usize, b: usize, c: usize, d: usize, size: usize): v128 {
  let sumA = i32x4.splat(0);
  let sumB = sumA;
  let sumC = sumA;
  let sumD = sumA;
  for (let at: usize = 0; at < size; at += 16) {
    const part = v128.load(query + at);
    sumA = addProduct(sumA, part, v128.load(a + at));
    sumB = addProduct(sumB, part, v128.load(b + at));
    sumC = addProduct(sumC, part, v128.load(c + at));
    sumD = addProduct(sumD, part, v128.load(d + at));
  }
  return addFloatPairs(addFloatPairs(sumA, sumB), addFloatPairs(sumC, sumD));
}

function float32Squares(query: usize, a: usize, b: usize, c: usize, d: usize, size: usize): v128 {
  let sumA = i32x4.splat(0);
  let sumB = sumA;
  let sumC = sumA;
  let sumD = sumA;
  for (let at: usize = 0; at < size; at += 16) {
    const part = v128.load(query + at);
    sumA = addSquare(sumA, part, v128.load(a + at));
    sumB = addSquare(sumB, part, v128.load(b + at));
    sumC = addSquare(sumC, part, v128.load(c + at));
    sumD = addSquare(sumD, part, v128.load(d + at));
  }
  return addFloatPairs(addFloatPairs(sumA, sumB), addFloatPairs(sumC, sumD));
}

/** Two products of at most 127 * 127 fit 16 bits, which saves a widening. */
function addQuantized(sums: v128, a: v128, b: v128): v128 {
  const pairs = i16x8.add(i16x8.extmul_low_i8x16_s(a, b), i16x8.extmul_high_i8x16_s(a, b));
  return i32x4.add(sums, i32x4.extadd_pairwise_i16x8_s(pairs));
}

function quantizedProducts(query: usize, a: usize, b: usize, c: usize, d: usize, size: usize): v128 {
  let sumA = i32x4.splat(0);
  let sumB = sumA;
  let sumC = sumA;
  let sumD = sumA;
  for (let at: usize = 0; at < size; at += 16) {
    const part = v128.load(query + at);
    sumA = addQuantized(sumA, part, v128.load(a + at));
    sumB = addQuantized(sumB, part, v128.load(b + at));
    sumC = addQuantized(sumC, part, v128.load(c + at));
    sumD = addQuantized(sumD, part, v128.load(d + at));
  }
  return addIntegerPairs(addIntegerPairs(sumA, sumB), addIntegerPairs(sumC, sumD));
}

function differingBits(a: usize, b: usize, size: usize): f64 {
  let sums = i32x4.splat(0);
  for (let at: usize = 0; at < size; at += 16) {
    const counts = i8x16.popcnt(v128.xor(v128.load(a + at), v128.load(b + at)));
    sums = i32x4.add(sums, i32x4.extadd_pairwise_i16x8_u(i16x8.extadd_pairwise_i8x16_u(counts)));
  }
  return f64(integerLanes(sums));
}

function float64Sum(a: usize, b: usize, size: usize, isSquares: bool): f64 {
  let sums = f64x2.splat(0);
  for (let at: usize = 0; at < size; at += 16) {
    const left = v128.load(a + at);
    const right = v128.load(b + at);
    const difference = f64x2.sub(left, right);
    sums = f64x2.add(sums, isSquares ? f64x2.mul(difference, difference) : f64x2.mul(left, right));
  }
  return f64x2.extract_lane(sums, 0) + f64x2.extract_lane(sums, 1);
}

/** Four float32 from the 16-bit floats in the high half of each lane. */
function widen(halves: v128, isBrain: bool): v128 {
  if (isBrain) return halves;
  // A float16's exponent and fraction move to a float32's places, and 2^112 makes up for the exponent's other bias.
  const moved = v128.and(i32x4.shr_s(halves, 3), i32x4.splat(0x8fffe000));
  return f32x4.mul(moved, i32x4.splat(0x77800000));
}

function halfSum(a: usize, b: usize, size: usize, isSquares: bool, isBrain: bool): f64 {
  const highHalves = i32x4.splat(0xffff0000);
  let even = f32x4.splat(0);
  let odd = even;
  for (let at: usize = 0; at < size; at += 16) {
    const left = v128.load(a + at);
    const right = v128.load(b + at);
    const leftEven = widen(i32x4.shl(left, 16), isBrain);
    const rightEven = widen(i32x4.shl(right, 16), isBrain);
    const leftOdd = widen(v128.and(left, highHalves), isBrain);
    const rightOdd = widen(v128.and(right, highHalves), isBrain);
    even = isSquares ? addSquare(even, leftEven, rightEven) : addProduct(even, leftEven, rightEven);
    odd = isSquares ? addSquare(odd, leftOdd, rightOdd) : addProduct(odd, leftOdd, rightOdd);
  }
  return floatLanes(f32x4.add(even, odd));
}

function byteSum(a: usize, b: usize, size: usize, isSquares: bool, isSigned: bool): f64 {
  let sums = i32x4.splat(0);
  for (let at: usize = 0; at < size; at += 8) {
    const left = isSigned ? v128.load8x8_s(a + at) : v128.load8x8_u(a + at);
    const right = isSigned ? v128.load8x8_s(b + at) : v128.load8x8_u(b + at);
    const difference = i16x8.sub(left, right);
    sums = i32x4.add(sums, isSquares ? i32x4.dot_i16x8_s(difference, difference) : i32x4.dot_i16x8_s(left, right));
  }
  return f64(integerLanes(sums));
}
