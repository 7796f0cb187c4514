/*
 * SIMD loops over the bytes of long strings. They read only their own memory, so the bytes are copied there first.
 * That memory is one page and never grows, since growing it would detach a buffer, which slows all typed-array code.
 */
import { Block } from "../block.ts";
import { COMPILED_KERNELS } from "./compiled-kernels.js";

export interface Kernels {
  /** The memory that `layout.ts` describes. Nothing in it lasts beyond a command. */
  readonly block: Block;
  /** The ones in the first `length` bytes of the stretch. */
  countOnes(length: number): number;
  /** How many of those bytes, in whole turns, repeat `word`. */
  skipFiller(word: number, length: number): number;
  /** Raises each register to its counterpart in the stretch, where they take six bits each. */
  mergeRegisters(): void;
  /** Writes the registers to the stretch, in six bits each. */
  packRegisters(): void;
  tallyRegisters(): void;
}

/** The little of WebAssembly that is used here. Node's types leave it to the DOM's. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: Omit<Kernels, "block"> & { memory: { buffer: ArrayBuffer } } };
};

let loaded: Kernels | undefined;
let hasTried = false;

/**
 * Compiles them on first use. Undefined where WebAssembly is refused, as it is under `--jitless`, a page's security
 * policy, or a limit on the gigabytes of addresses that V8 reserves for it. The caller then takes its plain loop.
 */
export function simdKernels(): Kernels | undefined {
  if (hasTried) return loaded;
  hasTried = true;
  try {
    const module = new WebAssembly.Module(Buffer.from(COMPILED_KERNELS, "base64"));
    const { memory, ...functions } = new WebAssembly.Instance(module).exports;
    loaded = { block: new Block(Buffer.from(memory.buffer)), ...functions };
  } catch {
    // The answers are the same without them.
  }
  return loaded;
}
