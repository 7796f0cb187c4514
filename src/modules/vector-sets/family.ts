import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { project } from "./projection.ts";
import { MAX_DIMENSION, type SetShape, type VectorSet } from "./set.ts";
import { VectorSetType } from "./type.ts";

export const command = family("vector_set");

export const INVALID_VECTOR = new ReplyError("ERR invalid vector specification");
const INVALID_EF = new ReplyError("ERR invalid EF");
const MAX_EF = 1_000_000;

/** Making a typed array takes as long as filling it, and most requests have the dimension of the one before. */
let scratch = new Float32Array(0);

export function readSet({ args, db }: Call): VectorSet | undefined {
  return db.read(args.at(1), VectorSetType)?.set;
}

/** Reads `FP32 blob` or `VALUES count value ...`. The vector is valid until the next call. */
export function readVector(args: Args, index: number): { vector: Float32Array; next: number } {
  const isBlob = args.option(index, ["fp32", "values"], INVALID_VECTOR) === "fp32";
  if (index + 1 >= args.count) throw INVALID_VECTOR;
  const { block, start, length } = args.at(index + 1);
  const dimension = isBlob ? length / 4 : args.integer(index + 1, INVALID_VECTOR);
  const next = index + 2 + (isBlob ? 0 : dimension);
  if (!Number.isInteger(dimension) || dimension < 1 || dimension > MAX_DIMENSION || next > args.count) {
    throw INVALID_VECTOR;
  }
  if (scratch.length !== dimension) scratch = new Float32Array(dimension);
  const vector = scratch;
  const { view } = block;
  if (isBlob) for (let at = 0; at < dimension; at++) vector[at] = view.getFloat32(start + at * 4, true);
  else for (let at = 0; at < dimension; at++) vector[at] = args.float(index + 2 + at, INVALID_VECTOR);
  return { vector, next };
}

export function readEf(args: Args, index: number): number {
  return args.integerBetween(index, 1, MAX_EF, INVALID_EF);
}

export function dimensionMismatch({ length }: Float32Array, { dimension }: SetShape): ReplyError {
  return new ReplyError(`ERR Vector dimension mismatch - got ${length} but set has ${dimension}`);
}

export function reduce(vector: Float32Array, { dimension, inputDimension }: SetShape): Float32Array {
  if (vector.length === inputDimension) return project(vector, dimension);
  throw new ReplyError(
    `ERR Input dimension mismatch for projection - got ${vector.length} but projection expects ${inputDimension}`,
  );
}
