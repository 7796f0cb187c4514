// Sums are taken modulo 2^32, which is quick, and exact if they fit a counter. That they do is mostly plain from a bound.
import { copyBytes } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { type Int64, toInt64 } from "../../memory/integers.ts";
import { UINT32_MAX, uint32At } from "../sketch/fields.ts";
import { Scratch } from "../sketch/scratch.ts";
import { COUNTER_BYTES, type CountMinValue } from "./sketch.ts";

export interface Term {
  readonly sketch: CountMinValue;
  readonly weight: Int64;
}

/** While the weights come to no more than this, every sum of counters is exact as a double. */
const MAX_PLAIN_WEIGHT = 2 ** 21;

const scratch = new Scratch();

/** -1 if any step leaves the 64-bit range. */
function exactSum(terms: readonly Term[], read: (index: number) => bigint): bigint {
  let sum = 0n;
  for (const [index, { weight }] of terms.entries()) {
    const product = read(index) * BigInt(weight);
    sum += product;
    if (toInt64(product) === undefined || toInt64(sum) === undefined) return -1n;
  }
  return sum;
}

function lowBits(weight: Int64): number {
  return typeof weight === "number" ? weight | 0 : Number(BigInt.asIntN(32, weight));
}

/** Sets `sums` to two weighted sketches, or adds those to it. Returns a number that none of their counters exceeds. */
function sumPair(sums: DataView, isAdding: boolean, a: Bytes, aWeight: number, b: Bytes, bWeight: number): number {
  const aView = a.block.view;
  const bView = b.block.view;
  const { start: aStart, length } = a;
  const { start: bStart } = b;
  let bits = 0;
  for (let at = 0; at < length; at += COUNTER_BYTES) {
    const aCount = aView.getInt32(aStart + at, true);
    const bCount = bView.getInt32(bStart + at, true);
    const earlier = isAdding ? sums.getInt32(at, true) : 0;
    sums.setInt32(at, earlier + Math.imul(aCount, aWeight) + Math.imul(bCount, bWeight), true);
    bits |= aCount | bCount;
  }
  return bits >>> 0;
}

function everySumFits(terms: readonly Term[], isPlain: boolean): boolean {
  const sources = terms.map(({ sketch }) => sketch.counters);
  const weights = terms.map(({ weight }) => Number(weight));
  const sumExactly = (at: number): number => Number(exactSum(terms, (index) => BigInt(uint32At(sources[index], at))));
  for (let at = 0; at < sources[0].length; at += COUNTER_BYTES) {
    let sum = 0;
    if (!isPlain) sum = sumExactly(at);
    else for (let index = 0; index < sources.length; index++) sum += uint32At(sources[index], at) * weights[index];
    if (sum < 0 || sum > UINT32_MAX) return false;
  }
  return true;
}

/** Makes `target` the weighted sum of sketches of its size, itself perhaps among them. On overflow it changes nothing. */
export function mergeInto(target: CountMinValue, terms: readonly Term[]): boolean {
  const total = exactSum(terms, (index) => terms[index].sketch.total);
  if (total < 0n) return false;
  const sums = scratch.take(target.counters.length);
  let highest = 0;
  for (let index = 0; index < terms.length; index += 2) {
    const { sketch, weight } = terms[index];
    const other = terms[index + 1] ?? { sketch, weight: 0 };
    const [a, b] = [sketch.counters, other.sketch.counters];
    highest = Math.max(highest, sumPair(sums.view, index > 0, a, lowBits(weight), b, lowBits(other.weight)));
  }
  const allWeight = terms.reduce((all, { weight }) => all + Math.abs(Number(weight)), 0);
  const isBounded = highest * allWeight <= UINT32_MAX && terms.every(({ weight }) => weight >= 0);
  if (!isBounded && !everySumFits(terms, allWeight <= MAX_PLAIN_WEIGHT)) return false;
  const { block, start, length } = target.rewriteCounters();
  copyBytes(block, start, sums, 0, length);
  target.total = total;
  target.cell.changed();
  return true;
}
