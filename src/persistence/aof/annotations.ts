// Redis's AOF has no checksums, but its readers skip lines that start with "#". Each group of writes ends with one:
//
//   #CRC:<length in decimal>:<CRC-32 in eight hex digits>\r\n
//
// A seal covers every byte between itself and the seal before it, or the start of the file.
import type { ByteBuilder } from "../../memory/builder.ts";
import { writeInteger } from "../../memory/integers.ts";

export const SEAL_PREFIX = "#CRC:";
export const MAX_SEAL_BYTES = 32;

export interface Seal {
  readonly lengthBytes: number;
  readonly crc: number;
}

const SEAL = /^#CRC:(\d{1,16}):([0-9a-f]{8})\r\n$/;
const HEX_DIGITS = Buffer.from("0123456789abcdef");
const PREFIX_BYTES = Buffer.from(SEAL_PREFIX);

export function appendSeal(to: ByteBuilder, lengthBytes: number, crc: number): void {
  let at = to.reserve(MAX_SEAL_BYTES);
  const { block } = to;
  const into = block.bytes;
  for (let index = 0; index < PREFIX_BYTES.length; index++) into[at++] = PREFIX_BYTES[index];
  at = writeInteger(block, at, lengthBytes);
  into[at++] = 0x3a;
  for (let shift = 28; shift >= 0; shift -= 4) into[at++] = HEX_DIGITS[(crc >>> shift) & 0xf];
  into[at++] = 0x0d;
  into[at++] = 0x0a;
  to.length = at;
}

/** Undefined unless `line`, with its line end, is a seal. */
export function parseSeal(line: string): Seal | undefined {
  const match = SEAL.exec(line);
  return match ? { lengthBytes: Number(match[1]), crc: Number.parseInt(match[2], 16) } : undefined;
}
