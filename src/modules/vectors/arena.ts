/*
 * A WebAssembly memory with the kernels that read it.
 *
 *   | ids | distances | the same again, for a part of a batch | probe | guest | vectors ... grows
 *
 * The memory is a shared one, though no other thread sees it: growing an unshared memory detaches its buffer, and the
 * first detach in a process slows all typed-array code for good. Pages cost nothing until they are touched.
 */
import { Block, EMPTY_BLOCK, OutOfMemoryError } from "../../memory/block.ts";
import { COMPILED_KERNELS } from "./compiled-kernels.js";
import type { Kernel } from "./kernel.ts";

/** The most vectors in one call of a kernel: all the links of a node with the largest M, and a few more. */
const MAX_BATCH = 2 * 4096 + 32;
/** 65,536 components of 8 bytes. */
export const MAX_VECTOR_BYTES = 2 ** 19;
/** Keeps every address a positive 32-bit integer. */
export const MAX_ARENA_BYTES = 2 ** 31 - 2 ** 16;

const PAGE_BYTES = 2 ** 16;
const BATCH_BYTES = MAX_BATCH * 12;
const SCRATCH_VECTOR_BYTES = MAX_VECTOR_BYTES + 64;
/** Where a query's vector is kept. */
export const PROBE_ADDRESS = 2 * BATCH_BYTES;
/** Where a vector of another arena is copied to be compared with those here. */
export const GUEST_ADDRESS = PROBE_ADDRESS + SCRATCH_VECTOR_BYTES;
export const FIRST_ADDRESS = GUEST_ADDRESS + SCRATCH_VECTOR_BYTES;

type Measure = (
  kernel: Kernel,
  query: number,
  base: number,
  stride: number,
  size: number,
  ids: number,
  count: number,
  out: number,
) => void;

/** The little of WebAssembly that is used here. Node's types leave it to the DOM's. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: { measure: Measure } };
  Memory: new (limits: { initial: number; maximum: number; shared: true }) => WasmMemory;
};

interface WasmMemory {
  readonly buffer: ArrayBufferLike;
  grow(pages: number): number;
}

let kernels: object | undefined;

/** The input and the output of a kernel. */
export class Batch {
  readonly ids: Int32Array;
  readonly distances: Float64Array;
  readonly distancesAddress: number;

  constructor(
    buffer: ArrayBufferLike,
    readonly idsAddress: number,
  ) {
    this.distancesAddress = idsAddress + MAX_BATCH * 4;
    this.ids = new Int32Array(buffer, idsAddress, MAX_BATCH);
    this.distances = new Float64Array(buffer, this.distancesAddress, MAX_BATCH);
  }
}

export class Arena {
  /** This and `words` are replaced when the arena grows. Older ones stay valid as far as they reach. */
  block = EMPTY_BLOCK;
  words: Int32Array = new Int32Array(0);
  readonly batch: Batch;
  readonly part: Batch;
  readonly measure: Measure;
  private readonly memory: WasmMemory;

  constructor() {
    const limits = { initial: 0, maximum: MAX_ARENA_BYTES / PAGE_BYTES, shared: true } as const;
    this.memory = orOutOfMemory(() => new WebAssembly.Memory(limits));
    this.reach(FIRST_ADDRESS);
    kernels ??= new WebAssembly.Module(Buffer.from(COMPILED_KERNELS, "base64"));
    this.measure = new WebAssembly.Instance(kernels, { env: { memory: this.memory } }).exports.measure;
    this.batch = new Batch(this.block.buffer, 0);
    this.part = new Batch(this.block.buffer, BATCH_BYTES);
  }

  /** Makes the addresses below `end` valid. */
  reach(end: number): void {
    const { length } = this.block.bytes;
    if (end <= length) return;
    const wanted = Math.min(end + (end >>> 2), MAX_ARENA_BYTES);
    orOutOfMemory(() => this.memory.grow(Math.ceil((wanted - length) / PAGE_BYTES)));
    const { buffer } = this.memory;
    this.block = new Block(Buffer.from(buffer));
    this.words = new Int32Array(buffer);
  }

  copyFrom(source: Arena, from: number, to: number, length: number): void {
    if (source === this) this.block.bytes.copyWithin(to, from, from + length);
    else this.block.bytes.set(new Uint8Array(source.block.buffer, from, length), to);
  }
}

function orOutOfMemory<Result>(allocate: () => Result): Result {
  try {
    return allocate();
  } catch (cause) {
    throw new OutOfMemoryError("cannot allocate memory for vectors", { cause });
  }
}
