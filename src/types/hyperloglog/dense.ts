/*
 * The dense registers: six bits each, from the low end of each byte, so three bytes hold four.
 *
 *   | 11000000 | 22221111 | 33333322 |
 */
import { type Block, copyBytes } from "../../memory/block.ts";
import { simdKernels } from "../../memory/simd/kernels.ts";
import { REGISTERS, STRETCH, TALLY } from "../../memory/simd/layout.ts";
import { REGISTER_COUNT, REGISTER_VALUES } from "./format.ts";

const REGISTER_BITS = 6;
const MASK = REGISTER_VALUES - 1;
const GROUP_BYTES = 3;
const GROUP_REGISTERS = 4;
export const DENSE_BYTES = (REGISTER_COUNT / GROUP_REGISTERS) * GROUP_BYTES;

/** It reads a whole word, whose first byte is the header's or the previous group's. */
function readGroup(view: DataView, at: number): number {
  return view.getInt32(at - 1, true) >>> 8;
}

function writeGroup(view: DataView, at: number, group: number): void {
  view.setUint16(at, group, true);
  view.setUint8(at + 2, group >>> 16);
}

function readDense({ view }: Block, start: number, index: number): number {
  return (readGroup(view, start + (index >>> 2) * GROUP_BYTES) >>> ((index % GROUP_REGISTERS) * REGISTER_BITS)) & MASK;
}

/** Tells whether the register was lower than `rank`. */
export function raiseDense({ view }: Block, start: number, index: number, rank: number): boolean {
  const at = start + (index >>> 2) * GROUP_BYTES;
  const shift = (index % GROUP_REGISTERS) * REGISTER_BITS;
  const group = readGroup(view, at);
  if (((group >>> shift) & MASK) >= rank) return false;
  writeGroup(view, at, (group & ~(MASK << shift)) | (rank << shift));
  return true;
}

/** Registers that take a byte each, to combine and count whole values in. Its contents last only through one command. */
class Unpacked {
  private readonly kernels = simdKernels();
  readonly registers =
    this.kernels?.block.bytes.subarray(REGISTERS, REGISTERS + REGISTER_COUNT) ?? new Uint8Array(REGISTER_COUNT);

  /** Raises each to its dense counterpart. */
  merge(block: Block, start: number): void {
    const { kernels, registers } = this;
    if (kernels) {
      copyBytes(kernels.block, STRETCH, block, start, DENSE_BYTES);
      kernels.mergeRegisters();
    } else {
      for (let index = 0; index < REGISTER_COUNT; index++)
        registers[index] = Math.max(registers[index], readDense(block, start, index));
    }
  }

  writeDense(block: Block, start: number): void {
    const { kernels, registers } = this;
    if (kernels) {
      kernels.packRegisters();
      copyBytes(block, start, kernels.block, STRETCH, DENSE_BYTES);
    } else {
      block.bytes.fill(0, start, start + DENSE_BYTES);
      for (let index = 0; index < REGISTER_COUNT; index++) raiseDense(block, start, index, registers[index]);
    }
  }

  /** Counts the registers of each value, into a tally of zeros. */
  tally(counts: Int32Array): void {
    const { kernels, registers } = this;
    if (kernels) {
      kernels.tallyRegisters();
      for (let rank = 0; rank < REGISTER_VALUES; rank++)
        counts[rank] = kernels.block.view.getInt32(TALLY + rank * 4, true);
    } else for (let index = 0; index < REGISTER_COUNT; index++) counts[registers[index]]++;
  }
}

export type { Unpacked };

let shared: Unpacked | undefined;

/** The only one there is, with all its registers at zero. Sparse values alone never need it. */
export function emptyUnpacked(): Unpacked {
  shared ??= new Unpacked();
  shared.registers.fill(0);
  return shared;
}
