import type { Bytes } from "../../memory/bytes.ts";
import { type Int64, toInt64 } from "../../memory/integers.ts";
import { UINT32_MAX } from "../sketch/fields.ts";
import { COUNTER_BYTES, type CountMinValue } from "./sketch.ts";

export interface Term {
  readonly sketch: CountMinValue;
  readonly weight: Int64;
}

/** The counters that are summed at a time. */
const STRETCH = 16384;
/** While the weights come to no more than this, every sum of counters is exact as a double. */
const MAX_PLAIN_WEIGHT = 2 ** 21;

const sums = new Float64Array(STRETCH);

/** -1 if any step leaves the 64-bit range. */
function exactSum(terms: readonly Term[], read: (sketch: CountMinValue) => bigint): bigint {
  let sum = 0n;
  for (const { sketch, weight } of terms) {
    const product = read(sketch) * BigInt(weight);
    sum += product;
    if (toInt64(product) === undefined || toInt64(sum) === undefined) return -1n;
  }
  return sum;
}

/** Fills `sums` for `count` counters from the byte `offset` on, two sketches at a time. Tells whether all fit a counter. */
function sumPlainly(terms: readonly Term[], offset: number, count: number): boolean {
  let fits = true;
  for (let term = 0; term < terms.length; term += 2) {
    const { sketch, weight } = terms[term];
    const other = terms[term + 1] ?? { sketch, weight: 0 };
    fits = addPair(
      sketch.counters,
      Number(weight),
      other.sketch.counters,
      Number(other.weight),
      offset,
      count,
      term > 0,
    );
  }
  return fits;
}

function addPair(
  a: Bytes,
  aWeight: number,
  b: Bytes,
  bWeight: number,
  offset: number,
  count: number,
  keeps: boolean,
): boolean {
  const aView = a.block.view;
  const bView = b.block.view;
  const aStart = (a.start + offset) | 0;
  const bStart = (b.start + offset) | 0;
  let fits = true;
  for (let index = 0; index < count; index++) {
    const at = index << 2;
    let sum = aView.getUint32(aStart + at, true) * aWeight + bView.getUint32(bStart + at, true) * bWeight;
    if (keeps) sum += sums[index];
    if (sum < 0 || sum > UINT32_MAX) fits = false;
    sums[index] = sum;
  }
  return fits;
}

function sumExactly(terms: readonly Term[], offset: number, count: number): boolean {
  let at = offset;
  const read = ({ counters }: CountMinValue): bigint =>
    BigInt(counters.block.view.getUint32(counters.start + at, true));
  for (let index = 0; index < count; index++, at += COUNTER_BYTES) {
    sums[index] = Number(exactSum(terms, read));
    if (sums[index] < 0 || sums[index] > UINT32_MAX) return false;
  }
  return true;
}

function storeSums(view: DataView, start: number, count: number): void {
  for (let index = 0; index < count; index++) view.setUint32(start + (index << 2), sums[index], true);
}

/** Makes `target` the weighted sum of sketches of its size, itself perhaps among them. On overflow it changes nothing. */
export function mergeInto(target: CountMinValue, terms: readonly Term[]): boolean {
  const total = exactSum(terms, (sketch) => sketch.total);
  if (total < 0n) return false;
  const allWeight = terms.reduce((all, { weight }) => all + Math.abs(Number(weight)), 0);
  const sum = allWeight <= MAX_PLAIN_WEIGHT ? sumPlainly : sumExactly;
  const counterCount = target.width * target.depth;
  for (let first = 0; first < counterCount; first += STRETCH) {
    const count = Math.min(STRETCH, counterCount - first) | 0;
    if (!sum(terms, first * COUNTER_BYTES, count)) return false;
  }
  const { block, start } = target.rewriteCounters();
  for (let first = 0; first < counterCount; first += STRETCH) {
    const count = Math.min(STRETCH, counterCount - first) | 0;
    if (counterCount > STRETCH) sum(terms, first * COUNTER_BYTES, count);
    storeSums(block.view, (start + first * COUNTER_BYTES) | 0, count);
  }
  target.total = total;
  target.cell.changed();
  return true;
}
