import { keyAt } from "../../engine/key-spec.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { MAX_M } from "../vectors/hnsw.ts";
import { command, dimensionMismatch, INVALID_VECTOR, readEf, readVector, reduce } from "./family.ts";
import { BIN, NOQUANT, Q8 } from "./quantization.ts";
import { DEFAULT_BUILD_EF, DEFAULT_M, MAX_DIMENSION, type SetShape } from "./set.ts";
import { VectorSetType } from "./type.ts";

const KEYS = [keyAt(1, "RW access update")];
const MIN_M = 4;
/** A dump holds the projection's matrix as one string, and Redis allocates it. */
const MAX_MATRIX_ENTRIES = 2 ** 27;

const OPTIONS = ["cas", "noquant", "q8", "bin", "ef", "m", "setattr"] as const;
const QUANTIZATION_OF = { noquant: NOQUANT, q8: Q8, bin: BIN };
const INVALID_OPTION = new ReplyError("ERR invalid option after element");
const INVALID_M = new ReplyError("ERR invalid M");

interface Addition extends SetShape {
  readonly vector: Float32Array;
  readonly name: Bytes;
  readonly attributes: Bytes | undefined;
  readonly ef: number;
}

function readAddition(args: Args): Addition {
  const reduced = args.is(2, "reduce") ? args.integerBetween(3, 1, MAX_DIMENSION, INVALID_VECTOR) : 0;
  const { vector, next } = readVector(args, reduced > 0 ? 4 : 2);
  if (reduced > vector.length) throw INVALID_VECTOR;
  if (reduced * vector.length > MAX_MATRIX_ENTRIES) throw new ReplyError("ERR projection matrix is too large");
  if (next === args.count) throw wrongArity(args.text(0));
  let [quantization, m, ef] = [Q8, DEFAULT_M, DEFAULT_BUILD_EF];
  let attributes: Bytes | undefined;
  for (let index = next + 1; index < args.count; index++) {
    const option = args.option(index, OPTIONS, INVALID_OPTION);
    if (option === "cas") continue;
    if (option === "noquant" || option === "q8" || option === "bin") quantization = QUANTIZATION_OF[option];
    else if (++index === args.count) throw INVALID_OPTION;
    else if (option === "ef") ef = readEf(args, index);
    else if (option === "m") m = args.integerBetween(index, MIN_M, MAX_M, INVALID_M);
    else attributes = args.at(index);
  }
  const [dimension, inputDimension] = reduced > 0 ? [reduced, vector.length] : [vector.length, 0];
  return { vector, name: args.at(next), attributes, ef, dimension, inputDimension, quantization, m };
}

function checkFit(addition: Addition, shape: SetShape): void {
  if (addition.quantization !== shape.quantization) {
    throw new ReplyError("ERR asked quantization mismatch with existing vector set");
  }
  if (addition.m !== shape.m) throw new ReplyError("ERR asked M value mismatch with existing vector set");
  const isReduced = addition.inputDimension > 0;
  const fits =
    shape.inputDimension > 0
      ? isReduced && addition.dimension === shape.dimension
      : addition.vector.length === shape.dimension;
  if (!fits) throw dimensionMismatch(addition.vector, shape);
  if (isReduced && shape.inputDimension === 0) {
    throw new ReplyError("ERR cannot add projection to existing set without projection");
  }
}

export const vadd = command({
  name: "vadd",
  summary: "Adds an element with its vector to a vector set, or replaces its vector.",
  since: "8.0.0",
  complexity: "O(log N) for N elements",
  arguments:
    "key [REDUCE dim] <FP32 blob | VALUES count value [value ...]> element [CAS] [NOQUANT | Q8 | BIN] [EF effort] [SETATTR attributes] [M links]",
  arity: -5,
  flags: ["write", "denyoom"],
  keys: KEYS,
  run({ args, db, reply }) {
    const addition = readAddition(args);
    const { dimension, inputDimension, quantization, m } = addition;
    const value = db.write(args.at(1), VectorSetType);
    const set = value.set ?? value.create({ dimension, inputDimension, quantization, m });
    checkFit(addition, set.shape);
    const vector = inputDimension > 0 ? reduce(addition.vector, set.shape) : addition.vector;
    const isNew = set.put(addition.name, vector, addition.attributes, addition.ef);
    value.cell.changed();
    reply.boolean(isNew);
  },
});

export const vrem = command({
  name: "vrem",
  summary: "Removes an element from a vector set.",
  since: "8.0.0",
  complexity: "O(log N) for N elements",
  arguments: "key element",
  arity: 3,
  flags: ["write"],
  keys: KEYS,
  run({ args, db, reply }) {
    const value = db.update(args.at(1), VectorSetType);
    const element = value?.set?.find(args.at(2));
    reply.boolean(element !== undefined);
    if (element === undefined) return;
    value?.set?.remove(element, args.at(2));
    value?.cell.changed();
  },
});

export const vsetattr = command({
  name: "vsetattr",
  summary: "Sets an element's JSON attributes, or with an empty string removes them.",
  since: "8.0.0",
  complexity: "O(1)",
  arguments: "key element attributes",
  arity: 4,
  flags: ["write", "fast"],
  keys: KEYS,
  run({ args, db, reply }) {
    const value = db.update(args.at(1), VectorSetType);
    const element = value?.set?.find(args.at(2));
    reply.boolean(element !== undefined);
    if (element === undefined) return;
    value?.set?.elements.setAttributes(element, args.at(2), args.at(3));
    value?.cell.changed();
  },
});
