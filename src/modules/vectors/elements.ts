import { writeLatin1 } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { Kernel } from "./kernel.ts";
import type { VectorShape, Vectors } from "./vectors.ts";

export type Metric = "L2" | "IP" | "COSINE";

/** A type of component, in little-endian bytes. */
export interface ElementType {
  readonly name: string;
  readonly sizeBytes: number;
  readonly product: Kernel;
  readonly squares: Kernel;
  read(view: DataView, at: number): number;
  write(view: DataView, at: number, value: number): void;
}

const float = new Float32Array(1);
const floatBits = new Uint32Array(float.buffer);

const MIN_HALF_EXPONENT = -14;
const HALF_INFINITY = 0x7c00;

function roundToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 === 1 ? rounded - 1 : rounded;
}

function toHalf(value: number): number {
  float[0] = value;
  const exponent = Math.max(((floatBits[0] >>> 23) & 0xff) - 127, MIN_HALF_EXPONENT);
  const bits = (exponent - MIN_HALF_EXPONENT) * 1024 + roundToEven(Math.abs(float[0]) * 2 ** (10 - exponent));
  return ((floatBits[0] >>> 16) & 0x8000) | Math.min(bits, HALF_INFINITY);
}

function fromHalf(bits: number): number {
  floatBits[0] = ((bits << 16) >> 3) & 0x8fffe000;
  return float[0] * 2 ** 112;
}

function toBrain(value: number): number {
  float[0] = value;
  return (floatBits[0] + 0x7fff + ((floatBits[0] >>> 16) & 1)) >>> 16;
}

function fromBrain(bits: number): number {
  floatBits[0] = bits << 16;
  return float[0];
}

export const FLOAT32: ElementType = {
  name: "FLOAT32",
  sizeBytes: 4,
  product: Kernel.float32Product,
  squares: Kernel.float32Squares,
  read: (view, at) => view.getFloat32(at, true),
  write: (view, at, value) => view.setFloat32(at, value, true),
};

/** In the order of their numbers in Redis's dumps. */
export const ELEMENT_TYPES: readonly ElementType[] = [
  FLOAT32,
  {
    name: "FLOAT64",
    sizeBytes: 8,
    product: Kernel.float64Product,
    squares: Kernel.float64Squares,
    read: (view, at) => view.getFloat64(at, true),
    write: (view, at, value) => view.setFloat64(at, value, true),
  },
  {
    name: "BFLOAT16",
    sizeBytes: 2,
    product: Kernel.bfloat16Product,
    squares: Kernel.bfloat16Squares,
    read: (view, at) => fromBrain(view.getUint16(at, true)),
    write: (view, at, value) => view.setUint16(at, toBrain(value), true),
  },
  {
    name: "FLOAT16",
    sizeBytes: 2,
    product: Kernel.float16Product,
    squares: Kernel.float16Squares,
    read: (view, at) => fromHalf(view.getUint16(at, true)),
    write: (view, at, value) => view.setUint16(at, toHalf(value), true),
  },
  {
    name: "INT8",
    sizeBytes: 1,
    product: Kernel.int8Product,
    squares: Kernel.int8Squares,
    read: (view, at) => view.getInt8(at),
    write: (view, at, value) => view.setInt8(at, value),
  },
  {
    name: "UINT8",
    sizeBytes: 1,
    product: Kernel.uint8Product,
    squares: Kernel.uint8Squares,
    read: (view, at) => view.getUint8(at),
    write: (view, at, value) => view.setUint8(at, value),
  },
];

/** Vectors that are stored as they are given. */
export class PlainShape implements VectorShape {
  readonly kernel: Kernel;
  readonly sizeBytes: number;

  constructor(
    readonly type: ElementType,
    readonly dimension: number,
    readonly metric: Metric,
  ) {
    this.kernel = metric === "L2" ? type.squares : type.product;
    this.sizeBytes = dimension * type.sizeBytes;
  }

  /** `blob` has `sizeBytes`. Each character of a string is one byte. */
  write(vectors: Vectors, id: number, blob: Bytes | string): void {
    const block = vectors.edit(id);
    const address = vectors.addressOf(id);
    if (typeof blob === "string") writeLatin1(block, address, blob);
    else blob.copyTo(block, address);
    vectors.setScale(id, this.metric === "COSINE" ? 1 / (this.normAt(block.view, address) || Infinity) : 1);
  }

  private normAt(view: DataView, start: number): number {
    const { type } = this;
    let sum = 0;
    for (let at = start; at < start + this.sizeBytes; at += type.sizeBytes) {
      const component = type.read(view, at);
      sum += component * component;
    }
    return Math.sqrt(sum);
  }
}
