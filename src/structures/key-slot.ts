import { type Bytes, UNKNOWN_SLOT } from "../memory/bytes.ts";

export const SLOT_COUNT = 16384;

const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
const WORD_BYTES = 4;
/** Added to the checksum of bytes that hold an opening brace, so that a key without a tag takes one pass. */
const BRACE_MARK = 0x10000;

/** CRC-16/XMODEM. Row `n` has what a byte contributes when `n` more follow it, so that a word takes one step. */
const CRC_TABLE = makeCrcTable();

/** At the top level, these loops would have V8 compile the whole bundle's set-up code, which takes 5 ms. */
function makeCrcTable(): Uint16Array {
  const table = new Uint16Array(WORD_BYTES * 256);
  for (let byte = 0; byte < 256; byte++) {
    let crc = byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
    table[byte] = crc;
  }
  for (let at = 256; at < table.length; at++) table[at] = (table[at - 256] << 8) ^ table[table[at - 256] >>> 8];
  return table;
}

/** The cluster slot of a key: that of its first `{tag}` if the tag is not empty, or else of the whole key. */
export function slotOfKey(key: Bytes): number {
  if (key.slot === UNKNOWN_SLOT) key.slot = computeSlot(key);
  return key.slot;
}

function computeSlot(key: Bytes): number {
  const { block, start, end } = key;
  const whole = checksum(key, start, end);
  if ((whole & BRACE_MARK) === 0) return whole & (SLOT_COUNT - 1);
  let open = start;
  while (block.bytes[open] !== OPEN_BRACE) open++;
  let close = open + 1;
  while (close < end && block.bytes[close] !== CLOSE_BRACE) close++;
  return (close < end && close > open + 1 ? checksum(key, open + 1, close) : whole) & (SLOT_COUNT - 1);
}

function checksum({ block: { bytes, view } }: Bytes, start: number, end: number): number {
  let crc = 0;
  let braces = 0;
  let at = start;
  for (; at + WORD_BYTES <= end; at += WORD_BYTES) {
    const word = view.getInt32(at);
    // A byte of this is zero where the word has a brace, and subtracting then borrows into its top bit.
    const difference = word ^ (OPEN_BRACE * 0x01010101);
    braces |= (difference - 0x01010101) & ~difference & 0x80808080;
    const mixed = word ^ (crc << 16);
    crc =
      CRC_TABLE[768 + (mixed >>> 24)] ^
      CRC_TABLE[512 + ((mixed >>> 16) & 0xff)] ^
      CRC_TABLE[256 + ((mixed >>> 8) & 0xff)] ^
      CRC_TABLE[mixed & 0xff];
  }
  for (; at < end; at++) {
    if (bytes[at] === OPEN_BRACE) braces = 1;
    crc = ((crc << 8) & 0xffff) ^ CRC_TABLE[(crc >>> 8) ^ bytes[at]];
  }
  return braces === 0 ? crc : crc | BRACE_MARK;
}
