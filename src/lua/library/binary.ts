// Fixed-size numbers as the bytes of a Lua string.
import { byteAt } from "../runtime/values.ts";

const scratch = new DataView(new ArrayBuffer(8));

function scratchText(sizeBytes: number): string {
  let text = "";
  for (let at = 0; at < sizeBytes; at++) text += String.fromCharCode(scratch.getUint8(at));
  return text;
}

export function packFloat(value: number, sizeBytes: number, isLittleEndian: boolean): string {
  if (sizeBytes === 4) scratch.setFloat32(0, value, isLittleEndian);
  else scratch.setFloat64(0, value, isLittleEndian);
  return scratchText(sizeBytes);
}

export function unpackFloat(text: string, start: number, sizeBytes: number, isLittleEndian: boolean): number {
  for (let at = 0; at < sizeBytes; at++) scratch.setUint8(at, byteAt(text, start + at));
  return sizeBytes === 4 ? scratch.getFloat32(0, isLittleEndian) : scratch.getFloat64(0, isLittleEndian);
}

/** `value` is an integer. Its 64 bits are cut, or extended with zeros, to the size. */
export function packInteger(value: number, sizeBytes: number, isLittleEndian: boolean): string {
  const high = Math.floor(value / 2 ** 32);
  let text = "";
  for (let at = 0; at < sizeBytes; at++) {
    const byte = String.fromCharCode(at < 8 ? ((at < 4 ? value : high) >>> (8 * at)) & 0xff : 0);
    text = isLittleEndian ? text + byte : byte + text;
  }
  return text;
}

/** Only the low 64 bits count. */
export function unpackInteger(
  text: string,
  start: number,
  sizeBytes: number,
  isLittleEndian: boolean,
  isSigned: boolean,
): number {
  const usedBytes = Math.min(sizeBytes, 8);
  let value = 0;
  let low = 0;
  for (let rank = usedBytes - 1; rank >= 0; rank--) {
    let byte = byteAt(text, start + (isLittleEndian ? rank : sizeBytes - 1 - rank));
    if (isSigned && rank === usedBytes - 1 && byte >= 0x80) byte -= 0x100;
    // In two halves, so that a value beyond 2^53 is rounded once.
    if (rank >= 4) value = value * 256 + byte;
    else low = low * 256 + byte;
  }
  return value === 0 ? low : value * 2 ** 32 + low;
}
