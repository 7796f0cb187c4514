/*
 * The dense registers: six bits each, from the low end of each byte, so three bytes hold four.
 *
 *   | 11000000 | 22221111 | 33333322 |
 */
import type { Block } from "../../memory/block.ts";
import { REGISTER_COUNT, REGISTER_VALUES } from "./format.ts";

const REGISTER_BITS = 6;
const MASK = REGISTER_VALUES - 1;
const GROUP_BYTES = 3;
const GROUP_REGISTERS = 4;
export const DENSE_BYTES = (REGISTER_COUNT / GROUP_REGISTERS) * GROUP_BYTES;

/** The top bit of each byte of a word. */
const TOP_BITS = 0x80808080 | 0;

/** It reads a whole word, whose first byte is the header's or the previous group's. */
function readGroup(view: DataView, at: number): number {
  return view.getInt32(at - 1, true) >>> 8;
}

function writeGroup(view: DataView, at: number, group: number): void {
  view.setUint16(at, group, true);
  view.setUint8(at + 2, group >>> 16);
}

/** Gives each register of a group a byte. */
function spread(group: number): number {
  return (group & 0x3f) | ((group << 2) & 0x3f00) | ((group << 4) & 0x3f0000) | ((group << 6) & 0x3f000000);
}

function gather(word: number): number {
  return (word & 0x3f) | ((word >>> 2) & 0xfc0) | ((word >>> 4) & 0x3f000) | ((word >>> 6) & 0xfc0000);
}

/** The larger of each of four bytes, all below 128. A top bit survives the subtraction where `a` is not the smaller. */
function largerBytes(a: number, b: number): number {
  const tops = (((a | TOP_BITS) - b) & TOP_BITS) >>> 7;
  return b ^ ((a ^ b) & ((tops << 7) - tops));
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

/** Raises each of `registers`, which take a byte each, to its dense counterpart. */
export function mergeDense({ view }: Block, start: number, { view: registers }: Block): void {
  for (let index = 0, at = start; index < REGISTER_COUNT; index += GROUP_REGISTERS, at += GROUP_BYTES) {
    registers.setInt32(index, largerBytes(registers.getInt32(index, true), spread(readGroup(view, at))), true);
  }
}

export function writeDense({ view }: Block, start: number, { view: registers }: Block): void {
  for (let index = 0, at = start; index < REGISTER_COUNT; index += GROUP_REGISTERS, at += GROUP_BYTES) {
    writeGroup(view, at, gather(registers.getInt32(index, true)));
  }
}

/** Counts the registers of each value. */
export function tallyDense({ view }: Block, start: number, tally: Int32Array): void {
  for (let at = start; at < start + DENSE_BYTES; at += GROUP_BYTES) {
    const group = readGroup(view, at);
    tally[group & MASK]++;
    tally[(group >>> 6) & MASK]++;
    tally[(group >>> 12) & MASK]++;
    tally[group >>> 18]++;
  }
}
