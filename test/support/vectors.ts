import { Random } from "./random.ts";

/** Directions in which a cluster's points vary most. Real embeddings fill far fewer dimensions than they have. */
const LATENT_DIMENSIONS = 24;

/** Gives unit vectors in clusters of uneven sizes, each spread mostly in a subspace, with noise in every dimension. */
export function clusteredVectors(dimension: number, clusterCount = 50, seed = 1): () => Float32Array {
  const random = new Random(seed);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random.float())) * Math.cos(2 * Math.PI * random.float());
  const direction = (length = dimension) => Float32Array.from({ length }, normal);
  const centres = Array.from({ length: clusterCount }, () => direction());
  const axes = Array.from({ length: 4 * LATENT_DIMENSIONS }, () => direction());
  const noise = direction(dimension + 65_536);
  return () => {
    const cluster = Math.floor(random.float() ** 2 * clusterCount);
    const vector = centres[cluster].slice();
    const add = (source: Float32Array, weight: number) => {
      for (let at = 0; at < dimension; at++) vector[at] += source[at] * weight;
    };
    for (let axis = 0; axis < LATENT_DIMENSIONS; axis++) add(axes[(cluster * 7 + axis) % axes.length], normal() / 4);
    add(noise.subarray(Math.floor(random.float() * 65_536)), 0.5);
    const norm = Math.sqrt(dot(vector, vector));
    for (let at = 0; at < dimension; at++) vector[at] /= norm;
    return vector;
  };
}

export function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += a[at] * b[at];
  return sum;
}

export const blobOf = (vector: ArrayBufferView): Buffer =>
  Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength);

/** The indexes of the unit vectors, nearest to `query` first. */
export function rankByCosine(vectors: readonly Float32Array[], query: Float32Array): number[] {
  const products = vectors.map((vector) => dot(vector, query));
  return vectors.map((_, index) => index).sort((a, b) => products[b] - products[a]);
}

/** The share of the true neighbours that were found, over many queries. */
export function recallOf<Id>(found: readonly (readonly Id[])[], truths: readonly (readonly Id[])[]): number {
  const hits = truths.flatMap((truth, query) => truth.filter((id) => found[query].includes(id)));
  return hits.length / truths.flat().length;
}
