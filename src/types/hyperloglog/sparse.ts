/*
 * The sparse registers: runs of equal ones. Each field holds one less than it means.
 *
 *   00nnnnnn             up to 64 zeros
 *   01nnnnnn nnnnnnnn    up to 16,384 zeros
 *   1vvvvvnn             up to 4 registers of a value up to 32
 *
 * The same registers can be spelled in several ways. Runs are split and joined where Redis does
 * it, so that the same additions give the same bytes.
 */
import { allocateBlock, type Block, copyBytes } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Cell } from "../value.ts";
import { HEADER_BYTES, Outcome, REGISTER_COUNT } from "./format.ts";
import type { RegisterSet } from "./register-set.ts";

const LONG_ZEROS = 0x40;
const VALUES = 0x80;
const MAX_SHORT_ZEROS = 64;
const MAX_VALUE = 32;
const MAX_VALUE_SPAN = 4;
/** How many runs around a change are looked at for joining. */
const JOIN_STEPS = 5;
export const EMPTY_SPARSE_BYTES = 2;

/** By a run's first byte: its value, and its span but for a second byte. Tables spare the scans their branches. */
const VALUE_OF = Uint8Array.from({ length: 256 }, (_, byte) => (byte < VALUES ? 0 : ((byte >>> 2) & 31) + 1));
const SPAN_OF = Uint16Array.from({ length: 256 }, (_, byte) =>
  byte >= VALUES ? (byte & 3) + 1 : byte >= LONG_ZEROS ? ((byte - LONG_ZEROS) << 8) + 1 : byte + 1,
);

/** Two runs of zeros and a value between them. */
const replacement = allocateBlock(5);

function isLong(byte: number): boolean {
  return byte >>> 6 === 1;
}

function runBytes(byte: number): number {
  return isLong(byte) ? 2 : 1;
}

/** A run that is cut short reads as if a zero followed, as in Redis. */
function spanAt(bytes: Buffer, at: number, end: number): number {
  const byte = bytes[at];
  return SPAN_OF[byte] + (isLong(byte) && at + 1 < end ? bytes[at + 1] : 0);
}

/** Writes a run unless it is empty, and returns the offset after it. */
export function writeRun(bytes: Buffer, at: number, value: number, span: number): number {
  if (span === 0) return at;
  if (value > 0) bytes[at] = VALUES | ((value - 1) << 2) | (span - 1);
  else if (span <= MAX_SHORT_ZEROS) bytes[at] = span - 1;
  else {
    bytes[at] = LONG_ZEROS | ((span - 1) >>> 8);
    bytes[at + 1] = span - 1;
  }
  return at + runBytes(bytes[at]);
}

const WORD_BYTES = 4;
/** The lowest bit of each byte of a word. */
const LOW_BITS = 0x01010101;

/** A run, and how many registers lie from its start to the one wanted. */
const nearby = { at: 0, before: 0 };

/** The sum of the bytes of a word. */
function sumOfBytes(word: number): number {
  const pairs = (word & 0xff00ff) + ((word >>> 8) & 0xff00ff);
  return (pairs + (pairs >>> 16)) & 0xffff;
}

/**
 * Sets `nearby` to the first run, or to one shortly before that of a register. This is most of a sparse PFADD,
 * so it takes four bytes at a time. Each mask here has the lowest bit of the bytes that it stands for.
 */
function skipTowards(index: number, { bytes, view }: Block, start: number, end: number): void {
  let passedAt = start;
  let passedBefore = index;
  let passedCarry = 0;
  // The carry is 1 when a word begins with the second byte of a run.
  for (let at = start, before = index, carry = 0; at + WORD_BYTES <= end; at += WORD_BYTES) {
    const word = view.getInt32(at, true);
    const looksLong = (word >>> 6) & ~(word >>> 7) & LOW_BITS;
    // Of several such bytes in a row, every other one is a second byte. Each round settles one more.
    let longs = looksLong & ~carry;
    longs = looksLong & ~((longs << 8) | carry);
    longs = looksLong & ~((longs << 8) | carry);
    longs = looksLong & ~((longs << 8) | carry);
    const seconds = (longs << 8) | carry;
    const firsts = LOW_BITS ^ seconds;
    const values = (word >>> 7) & firsts;
    const shorts = firsts ^ values ^ longs;
    const lowMask = Math.imul(seconds, 0xff) | Math.imul(shorts, 0x3f) | Math.imul(values, 3);
    const span = sumOfBytes(((word & lowMask) + firsts) | 0) + (sumOfBytes(word & Math.imul(longs, 0x3f)) << 8);
    if (span > before) break;
    passedAt = at;
    passedBefore = before;
    passedCarry = carry;
    before -= span;
    carry = longs >>> 24;
  }
  nearby.at = passedAt + passedCarry;
  nearby.before = passedCarry === 0 ? passedBefore : passedBefore - bytes[passedAt];
}

/** Whether the runs cover every register once. */
export function isIntactSparse({ block, start, end }: Bytes): boolean {
  const { bytes } = block;
  skipTowards(REGISTER_COUNT, block, start + HEADER_BYTES, end);
  let { at, before } = nearby;
  for (; at < end && before >= 0; at += runBytes(bytes[at])) before -= spanAt(bytes, at, end);
  return before === 0 && at === end;
}

/** A run at which a search can start, while registers are raised in rising order: its offset, and its first register. */
export class Bookmark {
  offset = HEADER_BYTES;
  index = 0;
}

/** Raises a register of the packed string in `cell`, which may grow to `maxBytes`. */
export function raiseSparse(cell: Cell, index: number, rank: number, maxBytes: number, bookmark?: Bookmark): Outcome {
  if (rank > MAX_VALUE) return Outcome.needsDense;
  const { block, start, end, length } = cell.packed;
  const { bytes } = block;
  skipTowards(index - (bookmark?.index ?? 0), block, start + (bookmark?.offset ?? HEADER_BYTES), end);
  let { at, before } = nearby;
  if (bookmark !== undefined) {
    bookmark.offset = at - start;
    bookmark.index = index - before;
  }
  let previous = at;
  let span = 0;
  for (; at < end; at += runBytes(bytes[at])) {
    span = spanAt(bytes, at, end);
    if (before < span) break;
    before -= span;
    previous = at;
  }
  if (at >= end || at + runBytes(bytes[at]) > end) return Outcome.corrupt;
  const value = VALUE_OF[bytes[at]];
  if (value >= rank) return Outcome.unchanged;
  // The run before it is needed too, and lies behind the bookmark.
  if (bookmark !== undefined && previous === at && bookmark.index > 0) {
    return raiseSparse(cell, index, rank, maxBytes, Object.assign(bookmark, new Bookmark()));
  }

  let newBytes = writeRun(replacement.bytes, 0, value, before);
  newBytes = writeRun(replacement.bytes, newBytes, rank, 1);
  newBytes = writeRun(replacement.bytes, newBytes, value, span - before - 1);
  const oldBytes = runBytes(bytes[at]);
  if (newBytes > oldBytes && length + newBytes - oldBytes > maxBytes) return Outcome.needsDense;
  const target = cell.splice(at - start, oldBytes, newBytes);
  copyBytes(cell.packed.block, target, replacement, 0, newBytes);
  joinRuns(cell, previous - start);
  return Outcome.raised;
}

function joinRuns(cell: Cell, from: number): void {
  const { packed } = cell;
  for (let step = 0, offset = from; step < JOIN_STEPS && offset + 1 < packed.length; step++) {
    const first = packed.at(offset);
    const second = packed.at(offset + 1);
    const value = VALUE_OF[first];
    const span = SPAN_OF[first] + SPAN_OF[second];
    if (value === 0 || value !== VALUE_OF[second] || span > MAX_VALUE_SPAN) offset += runBytes(first);
    else {
      const at = cell.splice(offset, 2, 1);
      writeRun(packed.block.bytes, at, value, span);
    }
  }
}

/** Raises each of `registers` to its sparse counterpart. Like `tallySparse`, it tells whether the runs add up. */
export function mergeSparse(
  { block: { bytes }, start, end }: Bytes,
  registers: Uint8Array,
  raised?: RegisterSet,
): boolean {
  let index = 0;
  for (let at = start + HEADER_BYTES; at < end; at += runBytes(bytes[at])) {
    const next = index + spanAt(bytes, at, end);
    if (next > REGISTER_COUNT) return false;
    const value = VALUE_OF[bytes[at]];
    for (; value > 0 && index < next; index++) {
      if (registers[index] >= value) continue;
      registers[index] = value;
      raised?.add(index);
    }
    index = next;
  }
  return index === REGISTER_COUNT;
}

export function tallySparse({ block: { bytes }, start, end }: Bytes, tally: Int32Array): boolean {
  let total = 0;
  for (let at = start + HEADER_BYTES; at < end && total <= REGISTER_COUNT; at += runBytes(bytes[at])) {
    const span = spanAt(bytes, at, end);
    tally[VALUE_OF[bytes[at]]] += span;
    total += span;
  }
  return total === REGISTER_COUNT;
}

/** The runs as PFDEBUG DECODE shows them. */
export function describeSparse({ block: { bytes }, start, end }: Bytes): string {
  const runs: string[] = [];
  for (let at = start + HEADER_BYTES; at < end; at += runBytes(bytes[at])) {
    const value = VALUE_OF[bytes[at]];
    runs.push(`${value > 0 ? `v:${value},` : isLong(bytes[at]) ? "Z:" : "z:"}${spanAt(bytes, at, end)}`);
  }
  return runs.join(" ");
}
