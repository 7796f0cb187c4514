// The numbers in a sketch's header, which are little-endian as in RedisBloom's chunks.
import type { Block } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";

export const UINT32_MAX = 2 ** 32 - 1;

/** Rounded beyond 2^53, which no valid field reaches. */
export function readUint64(block: Block, at: number): number {
  return block.view.getUint32(at + 4, true) * 2 ** 32 + block.view.getUint32(at, true);
}

export function writeUint64(block: Block, at: number, value: number): void {
  block.view.setUint32(at, value, true);
  block.view.setUint32(at + 4, value / 2 ** 32, true);
}

export function uint32At({ block, start }: Bytes, offset: number): number {
  return block.view.getUint32(start + offset, true);
}

export function setUint32At({ block, start }: Bytes, offset: number, value: number): void {
  block.view.setUint32(start + offset, value, true);
}

export function doubleAt({ block, start }: Bytes, offset: number): number {
  return block.view.getFloat64(start + offset, true);
}

export function setDoubleAt({ block, start }: Bytes, offset: number, value: number): void {
  block.view.setFloat64(start + offset, value, true);
}

/** A number too large for its field becomes the largest, rather than wrapping round to a valid one. */
export function clamp(value: number, bits: number): number {
  return Math.min(value, 2 ** bits - 1);
}
