/*
 * The dense registers: six bits each, from the low end of each byte, so three bytes hold four.
 *
 *   | 11000000 | 22221111 | 33333322 |
 */
import { REGISTER_COUNT, REGISTER_VALUES } from "./format.ts";

const REGISTER_BITS = 6;
const MASK = REGISTER_VALUES - 1;
const GROUP_BYTES = 3;
const GROUP_REGISTERS = 4;
export const DENSE_BYTES = (REGISTER_COUNT / GROUP_REGISTERS) * GROUP_BYTES;

function readGroup(bytes: Buffer, at: number): number {
  return bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16);
}

function writeGroup(bytes: Buffer, at: number, group: number): void {
  bytes[at] = group;
  bytes[at + 1] = group >>> 8;
  bytes[at + 2] = group >>> 16;
}

/** Without a branch, which random registers would defeat. */
function larger(a: number, b: number): number {
  return a - ((a - b) & ((a - b) >> 31));
}

/** Tells whether the register was lower than `rank`. */
export function raiseDense(bytes: Buffer, start: number, index: number, rank: number): boolean {
  const at = start + (index >>> 2) * GROUP_BYTES;
  const shift = (index % GROUP_REGISTERS) * REGISTER_BITS;
  const group = readGroup(bytes, at);
  if (((group >>> shift) & MASK) >= rank) return false;
  writeGroup(bytes, at, (group & ~(MASK << shift)) | (rank << shift));
  return true;
}

/** Raises each of `registers`, which take a byte each, to its dense counterpart. */
export function mergeDense(bytes: Buffer, start: number, registers: Uint8Array): void {
  for (let index = 0, at = start; index < REGISTER_COUNT; index += GROUP_REGISTERS, at += GROUP_BYTES) {
    const group = readGroup(bytes, at);
    registers[index] = larger(registers[index], group & MASK);
    registers[index + 1] = larger(registers[index + 1], (group >>> 6) & MASK);
    registers[index + 2] = larger(registers[index + 2], (group >>> 12) & MASK);
    registers[index + 3] = larger(registers[index + 3], group >>> 18);
  }
}

export function writeDense(bytes: Buffer, start: number, registers: Uint8Array): void {
  for (let index = 0, at = start; index < REGISTER_COUNT; index += GROUP_REGISTERS, at += GROUP_BYTES) {
    const firstTwo = registers[index] | (registers[index + 1] << 6);
    writeGroup(bytes, at, firstTwo | (registers[index + 2] << 12) | (registers[index + 3] << 18));
  }
}

/** Counts the registers of each value. */
export function tallyDense(bytes: Buffer, start: number, tally: Int32Array): void {
  for (let at = start; at < start + DENSE_BYTES; at += GROUP_BYTES) {
    const group = readGroup(bytes, at);
    tally[group & MASK]++;
    tally[(group >>> 6) & MASK]++;
    tally[(group >>> 12) & MASK]++;
    tally[group >>> 18]++;
  }
}
