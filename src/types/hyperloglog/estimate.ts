// The improved raw estimator of Otmar Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017).
import { INT64_MAX, type Int64 } from "../../memory/integers.ts";
import { RANK_BITS, REGISTER_COUNT } from "./format.ts";

const ALPHA = 0.5 / Math.LN2;

/** Corrects for the registers that are still zero. */
function sigma(share: number): number {
  if (share === 1) return Infinity;
  let sum = share;
  for (let power = share * share, weight = 1; sum + power * weight !== sum; power *= power, weight *= 2) {
    sum += power * weight;
  }
  return sum;
}

/** Corrects for the registers that are saturated. */
function tau(share: number): number {
  if (share === 0 || share === 1) return 0;
  let sum = 1 - share;
  for (let root = Math.sqrt(share), weight = 0.5; ; root = Math.sqrt(root), weight /= 2) {
    const next = sum - (1 - root) ** 2 * weight;
    if (next === sum) return sum / 3;
    sum = next;
  }
}

/** The number of distinct elements, from how many registers hold each value. */
export function estimate(tally: Int32Array): Int64 {
  let sum = REGISTER_COUNT * tau(1 - tally[RANK_BITS + 1] / REGISTER_COUNT);
  for (let rank = RANK_BITS; rank >= 1; rank--) sum = (sum + tally[rank]) / 2;
  sum += REGISTER_COUNT * sigma(tally[0] / REGISTER_COUNT);
  const count = Math.round((ALPHA * REGISTER_COUNT * REGISTER_COUNT) / sum);
  if (count <= Number.MAX_SAFE_INTEGER) return count;
  return count < 2 ** 63 ? BigInt(count) : INT64_MAX;
}
