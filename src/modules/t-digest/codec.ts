/*
 * A t-digest as the fields that RedisBloom saves in an RDB file:
 *
 *   compression, min, max, capacity, merged nodes, unmerged nodes, compressions, merged weight, unmerged weight,
 *   the mean of each merged node, and then the weight of each
 *
 * It has no place for unmerged nodes, and RedisBloom compresses a digest to save it. The saved one would then go another
 * way than the live one. So here all nodes are saved as merged ones, in order but not compressed, which RedisBloom reads too.
 */
import { DamageError } from "../../rdb/damage.ts";
import { moduleCodec, STEP_ELEMENTS } from "../../types/codec.ts";
import { Scratch } from "../sketch/scratch.ts";
import { CENTROID_BYTES, Centroids } from "./centroids.ts";
import type { TDigestValue } from "./digest.ts";
import { capacityFor, Field, MAX_COMPRESSION, WEIGHT_LIMIT } from "./header.ts";

/** How far a sum of weights beyond 2^53 may be off. */
const ROUNDING = 1e-9;

/** Undefined unless they are in order within the extremes, and come to the weight. */
function centroidsOf(
  means: number[],
  weights: number[],
  min: number,
  max: number,
  total: number,
): Centroids | undefined {
  const centroids = new Centroids().point(new Scratch().take(means.length * CENTROID_BYTES), 0, means.length);
  let sum = 0;
  let least = min;
  for (const [index, mean] of means.entries()) {
    // RedisBloom's means can be off by a rounding.
    const slack = Math.abs(mean) * ROUNDING;
    if (!(Number.isFinite(mean) && mean + slack >= least && mean - slack <= max)) return undefined;
    if (!(Number.isInteger(weights[index]) && weights[index] >= 1)) return undefined;
    least = Math.min(Math.max(mean, least), max);
    centroids.set(index, least, weights[index]);
    sum += weights[index];
  }
  const slack = total > Number.MAX_SAFE_INTEGER ? total * ROUNDING : 0;
  return Math.abs(sum - total) <= slack && total <= WEIGHT_LIMIT ? centroids : undefined;
}

export const tDigestCodec = moduleCodec<TDigestValue>({
  name: "TDIS-TYPE",
  version: 0,

  *save(digest, output) {
    const nodes = digest.open().gather(new Scratch(), new Centroids());
    for (const field of [Field.compression, Field.min, Field.max]) output.double(digest.get(field));
    output
      .integer(capacityFor(digest.get(Field.compression)))
      .integer(nodes.count)
      .integer(0);
    output.integer(digest.get(Field.compressions)).double(digest.get(Field.totalWeight)).double(0);
    for (let index = 0; index < 2 * nodes.count; index++) {
      output.double(index < nodes.count ? nodes.mean(index) : nodes.weight(index - nodes.count));
      if ((index + 1) % STEP_ELEMENTS === 0) yield;
    }
  },

  *load(digest, input, version) {
    const unusable = (): DamageError =>
      new DamageError(`a t-digest of encoding version ${version} that cannot be used`);
    const [compression, min, max] = [yield* input.double(), yield* input.double(), yield* input.double()];
    const [capacity, count, unmergedCount, compressions] = yield* input.unsigneds(4);
    const [mergedWeight, unmergedWeight] = [yield* input.double(), yield* input.double()];
    const hasCompression = Number.isInteger(compression) && compression >= 1 && compression <= MAX_COMPRESSION;
    const hasCounts = capacity === capacityFor(compression) && count <= capacity && Number.isSafeInteger(compressions);
    // RedisBloom leaves a digest's only observation unmerged, so just the extremes tell it.
    const isLone = count === 0 && unmergedCount === 1 && unmergedWeight === 1 && min === max;
    const isWhole = isLone || (unmergedCount === 0 && unmergedWeight === 0);
    if (version !== 0 || !hasCompression || !hasCounts || !isWhole || !Number.isFinite(min) || !Number.isFinite(max)) {
      throw unusable();
    }
    const [means, weights] = isLone ? [[min], [1]] : [[], []];
    for (let index = 0; index < 2 * count; index++) (index < count ? means : weights).push(yield* input.double());
    const totalWeight = mergedWeight + unmergedWeight;
    const centroids = centroidsOf(means, weights, min, max, totalWeight);
    if (centroids === undefined) throw unusable();
    digest.reset(compression);
    if (centroids.count === 0) return;
    digest.store(centroids);
    digest.set(Field.min, min);
    digest.set(Field.max, max);
    digest.set(Field.totalWeight, totalWeight);
    digest.set(Field.compressions, compressions);
    digest.set(Field.isUncompressed, Number(digest.compressedCopy().count < centroids.count));
  },
});
