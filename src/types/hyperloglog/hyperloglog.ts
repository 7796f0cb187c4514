// A HyperLogLog is no type of its own, so these are operations on a string. Any valid one is short enough to be packed.
import { trailingZeros } from "../../memory/bits.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { type Int64, toInt64 } from "../../memory/integers.ts";
import { Murmur64 } from "../../memory/murmur.ts";
import type { StringValue } from "../string.ts";
import { DENSE_BYTES, emptyUnpacked, raiseDense, type Unpacked } from "./dense.ts";
import { estimate } from "./estimate.ts";
import {
  COUNT_OFFSET,
  ENCODING_OFFSET,
  Encoding,
  HEADER_BYTES,
  INDEX_BITS,
  MAGIC,
  Outcome,
  RANK_BITS,
  REGISTER_COUNT,
  REGISTER_VALUES,
  STALE_BIT,
  STALE_OFFSET,
} from "./format.ts";
import {
  type Bookmark,
  EMPTY_SPARSE_BYTES,
  isIntactSparse,
  mergeSparse,
  raiseSparse,
  tallySparse,
  writeRun,
} from "./sparse.ts";

const SEED = 0xadc83b19 | 0;
const LOW_RANK_BITS = 32 - INDEX_BITS;
/** A count is a safe integer while its high half is below this. */
const SAFE_HIGH_HALF = 2 ** 21;

const murmur = new Murmur64();
const tally = new Int32Array(REGISTER_VALUES);

/** Whether the header is right. Damage to sparse registers shows only when they are read. */
export function isHyperLogLog({ bytes }: StringValue): boolean {
  if (bytes.length < HEADER_BYTES || bytes.block.view.getInt32(bytes.start) !== MAGIC) return false;
  const encoding = bytes.at(ENCODING_OFFSET);
  return encoding === Encoding.sparse || (encoding === Encoding.dense && bytes.length === HEADER_BYTES + DENSE_BYTES);
}

export function isDense({ bytes }: StringValue): boolean {
  return bytes.at(ENCODING_OFFSET) === Encoding.dense;
}

/** Whether no addition can find the registers corrupt. */
export function isIntact(string: StringValue): boolean {
  return isDense(string) || isIntactSparse(string.bytes);
}

/** Makes a HyperLogLog of an empty string. */
export function initialise(string: StringValue): void {
  const { block, start } = string.extend(HEADER_BYTES + EMPTY_SPARSE_BYTES);
  block.view.setInt32(start, MAGIC);
  block.bytes[start + ENCODING_OFFSET] = Encoding.sparse;
  writeRun(block.bytes, start + HEADER_BYTES, 0, REGISTER_COUNT);
  markStale(string);
}

/** The outcome is never `needsDense`: past `sparseMaxBytes` the value becomes dense. */
export function addElement(string: StringValue, element: Bytes, sparseMaxBytes: number): Outcome {
  const { high, low } = murmur.hash(element, 0, SEED);
  const lowBits = low >>> INDEX_BITS;
  const zeros = lowBits !== 0 ? trailingZeros(lowBits) : high !== 0 ? LOW_RANK_BITS + trailingZeros(high) : RANK_BITS;
  return raise(string, low & (REGISTER_COUNT - 1), zeros + 1, sparseMaxBytes);
}

export function raise(
  string: StringValue,
  index: number,
  rank: number,
  sparseMaxBytes: number,
  bookmark?: Bookmark,
): Outcome {
  const { cell } = string;
  if (!isDense(string)) {
    const outcome =
      cell.large === undefined ? raiseSparse(cell, index, rank, sparseMaxBytes, bookmark) : Outcome.corrupt;
    if (outcome === Outcome.raised) markStale(string);
    if (outcome !== Outcome.needsDense) return outcome;
    if (!makeDense(string)) return Outcome.corrupt;
  }
  if (!raiseDense(cell.packed.block, cell.packed.start + HEADER_BYTES, index, rank)) return Outcome.unchanged;
  markStale(string);
  return Outcome.raised;
}

/** Returns false, and changes nothing, if the value is corrupt. */
export function makeDense(string: StringValue): boolean {
  const unpacked = emptyUnpacked();
  if (!mergeInto(unpacked, string)) return false;
  storeDense(string, unpacked);
  return true;
}

/** Raises each register to the value's. Returns false if the value is corrupt. */
export function mergeInto(unpacked: Unpacked, string: StringValue): boolean {
  const { bytes } = string;
  if (!isDense(string)) return mergeSparse(bytes, unpacked.registers);
  unpacked.merge(bytes.block, bytes.start + HEADER_BYTES);
  return true;
}

/** Undefined if it is out of date. */
export function cachedCount({ bytes: { block, start } }: StringValue): Int64 | undefined {
  const high = block.view.getInt32(start + COUNT_OFFSET + 4, true);
  if (high < 0) return undefined;
  if (high >= SAFE_HIGH_HALF) return toInt64(block.view.getBigInt64(start + COUNT_OFFSET, true));
  return high * 2 ** 32 + block.view.getUint32(start + COUNT_OFFSET, true);
}

/** Counts anew and caches the result. Undefined if the value is corrupt. */
export function recount(string: StringValue): Int64 | undefined {
  const { block, start } = string.bytes;
  tally.fill(0);
  if (isDense(string)) {
    const unpacked = emptyUnpacked();
    unpacked.merge(block, start + HEADER_BYTES);
    unpacked.tally(tally);
  } else if (!tallySparse(string.bytes, tally)) return undefined;
  const count = estimate(tally);
  block.view.setBigInt64(start + COUNT_OFFSET, BigInt(count), true);
  string.cell.changed();
  return count;
}

export function storeDense({ cell }: StringValue, unpacked: Unpacked): void {
  cell.resize(HEADER_BYTES + DENSE_BYTES);
  const { block, start } = cell.packed;
  block.bytes[start + ENCODING_OFFSET] = Encoding.dense;
  unpacked.writeDense(block, start + HEADER_BYTES);
  cell.changed();
}

export function markStale({ cell }: StringValue): void {
  cell.packed.block.bytes[cell.packed.start + STALE_OFFSET] |= STALE_BIT;
  cell.changed();
}
