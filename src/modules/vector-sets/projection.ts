/*
 * REDUCE multiplies by the first rows of a Hadamard matrix: the entry at (row, column) is 1 / sqrt(inputs), negated if
 * `row & column` has an odd number of bits. That product is the fast Walsh-Hadamard transform, so no matrix is kept.
 */

export function project(vector: Float32Array, dimension: number): Float32Array {
  // Rows below `size` cannot tell apart columns that are a multiple of `size` apart.
  const size = 2 ** Math.ceil(Math.log2(dimension));
  const sums = new Float64Array(size);
  for (let at = 0; at < vector.length; at++) sums[at & (size - 1)] += vector[at];
  for (let span = 1; span < size; span *= 2) {
    for (let at = 0; at < size; at++) {
      if ((at & span) !== 0) continue;
      const other = sums[at + span];
      sums[at + span] = sums[at] - other;
      sums[at] += other;
    }
  }
  const scale = entryOf(vector.length);
  const projected = new Float32Array(dimension);
  for (let at = 0; at < dimension; at++) projected[at] = sums[at] * scale;
  return projected;
}

/** A row of the matrix as a dump has it. */
export function matrixRow(row: number, inputDimension: number): Buffer {
  const entry = entryOf(inputDimension);
  const bytes = Buffer.allocUnsafe(inputDimension * 4);
  for (let column = 0; column < inputDimension; column++) {
    let parity = row & column;
    for (let shift = 8; shift > 0; shift >>= 1) parity ^= parity >> shift;
    bytes.writeFloatLE(parity & 1 ? -entry : entry, column * 4);
  }
  return bytes;
}

function entryOf(inputDimension: number): number {
  return Math.fround(1 / Math.sqrt(inputDimension));
}
