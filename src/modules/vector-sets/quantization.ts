// How a vector set stores a vector: as its direction, in one of three precisions, and its length. The bytes are Redis's.
import { Kernel } from "../vectors/kernel.ts";
import { Trailer, type VectorShape, type Vectors } from "../vectors/vectors.ts";

const { fround } = Math;
const LARGEST_QUANT = 127;

export interface Quantization {
  /** As VINFO gives it. */
  readonly name: string;
  shapeOf(dimension: number): VectorShape;
  /** Writes `vector / norm`, and returns the range that its components were scaled from. */
  encode(vector: Float32Array, norm: number, view: DataView, start: number): number;
  decode(view: DataView, start: number, index: number, norm: number, range: number): number;
  /** What the kernel multiplies by. */
  scaleOf(range: number, dimension: number): number;
}

export const NOQUANT: Quantization = {
  name: "f32",
  shapeOf: (dimension) => ({ kernel: Kernel.float32Product, sizeBytes: dimension * 4 }),
  encode(vector, norm, view, start) {
    for (let at = 0; at < vector.length; at++) view.setFloat32(start + at * 4, vector[at] / norm, true);
    return 0;
  },
  decode: (view, start, index, norm) => view.getFloat32(start + index * 4, true) * norm,
  scaleOf: () => 1,
};

export const Q8: Quantization = {
  name: "int8",
  shapeOf: (dimension) => ({ kernel: Kernel.quantized, sizeBytes: dimension }),
  encode(vector, norm, view, start) {
    let largest = 0;
    for (let at = 0; at < vector.length; at++) if (Math.abs(vector[at]) > largest) largest = Math.abs(vector[at]);
    const range = fround(largest / norm);
    const scale = fround(LARGEST_QUANT / range);
    for (let at = 0; at < vector.length; at++) {
      // Rounds a half away from zero as C does, without a branch on the sign.
      const doubled = (fround(fround(vector[at] / norm) * scale) * 2) | 0;
      view.setInt8(start + at, (doubled + 1 + (doubled >> 31)) >> 1);
    }
    return range;
  },
  decode: (view, start, index, norm, range) =>
    fround(fround(view.getInt8(start + index) * range) / LARGEST_QUANT) * norm,
  scaleOf: (range) => fround(range / LARGEST_QUANT),
};

export const BIN: Quantization = {
  name: "bin",
  shapeOf: (dimension) => ({ kernel: Kernel.bits, sizeBytes: Math.ceil(dimension / 64) * 8 }),
  encode(vector, _norm, view, start) {
    for (let first = 0; first < Math.ceil(vector.length / 64) * 64; first += 8) {
      let byte = 0;
      for (let at = first; at < first + 8 && at < vector.length; at++) byte |= +(vector[at] > 0) << (at & 7);
      view.setUint8(start + (first >> 3), byte);
    }
    return 0;
  },
  decode: (view, start, index) => ((view.getUint8(start + (index >> 3)) >> (index & 7)) & 1) * 2 - 1,
  scaleOf: (_range, dimension) => 2 / dimension,
};

/** By their numbers in a dump. */
export const QUANTIZATIONS = [NOQUANT, Q8, BIN];

/** A set's vectors in their quantization. */
export class QuantizedVectors {
  constructor(
    private readonly vectors: Vectors,
    private readonly quantization: Quantization,
    private readonly dimension: number,
  ) {}

  write(id: number, vector: Float32Array): void {
    const { vectors } = this;
    let squares = 0;
    for (let at = 0; at < vector.length; at++) squares += vector[at] * vector[at];
    const norm = fround(Math.sqrt(squares)) || 1;
    const { view } = vectors.edit(id);
    this.describe(id, norm, this.quantization.encode(vector, norm, view, vectors.addressOf(id)));
  }

  /** Finishes a vector whose components have been written. */
  describe(id: number, norm: number, range: number): void {
    const { vectors } = this;
    const { view } = vectors.blockOf(id);
    view.setFloat32(vectors.trailerOf(id) + Trailer.norm, norm, true);
    view.setFloat32(vectors.trailerOf(id) + Trailer.range, range, true);
    vectors.setScale(id, this.quantization.scaleOf(range, this.dimension));
  }

  read(id: number): Float32Array {
    const { view } = this.vectors.blockOf(id);
    const [start, norm, range] = [this.vectors.addressOf(id), this.normOf(id), this.rangeOf(id)];
    const vector = new Float32Array(this.dimension);
    for (let at = 0; at < vector.length; at++) vector[at] = this.quantization.decode(view, start, at, norm, range);
    return vector;
  }

  normOf(id: number): number {
    return this.vectors.blockOf(id).view.getFloat32(this.vectors.trailerOf(id) + Trailer.norm, true);
  }

  rangeOf(id: number): number {
    return this.vectors.blockOf(id).view.getFloat32(this.vectors.trailerOf(id) + Trailer.range, true);
  }
}
