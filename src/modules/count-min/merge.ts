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

/** Fills `sums` for `count` counters from the byte `offset` on. */
function sumPlainly(terms: readonly Term[], offset: number, count: number): void {
  sums.fill(0, 0, count);
  for (const term of terms) {
    const { block, start } = term.sketch.counters;
    const { view } = block;
    const weight = Number(term.weight);
    const first = start + offset;
    for (let index = 0; index < count; index++) {
      sums[index] += view.getUint32(first + index * COUNTER_BYTES, true) * weight;
    }
  }
}

function sumExactly(terms: readonly Term[], offset: number, count: number): void {
  let at = offset;
  const read = ({ counters }: CountMinValue): bigint =>
    BigInt(counters.block.view.getUint32(counters.start + at, true));
  for (let index = 0; index < count; index++, at += COUNTER_BYTES) sums[index] = Number(exactSum(terms, read));
}

function fitCounters(count: number): boolean {
  for (let index = 0; index < count; index++) if (sums[index] < 0 || sums[index] > UINT32_MAX) return false;
  return true;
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
    sum(terms, first * COUNTER_BYTES, count);
    if (!fitCounters(count)) return false;
  }
  const { block, start } = target.rewriteCounters();
  const { view } = block;
  for (let first = 0; first < counterCount; first += STRETCH) {
    const count = Math.min(STRETCH, counterCount - first) | 0;
    if (counterCount > STRETCH) sum(terms, first * COUNTER_BYTES, count);
    for (let index = 0; index < count; index++)
      view.setUint32(start + (first + index) * COUNTER_BYTES, sums[index], true);
  }
  target.total = total;
  target.cell.changed();
  return true;
}
