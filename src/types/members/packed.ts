// Searching and reading the packed form of a set or hash (see members.ts). A place of 0 is none.
import { type Block, equalBytes, sharedLength } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { codeAt, type FieldNames, fingerprintAt, MAX_NAME_BYTES, skipName } from "../../memory/field-names.ts";
import { pourPrefixed, type RangeSink } from "../../memory/prefixed.ts";
import { countOf, endOf, HEADER_BYTES } from "../counted.ts";
import { Part, skipDeadline, skipPayload } from "./record.ts";

export const MAX_PACKED_MEMBERS = 128;
export const MAX_PACKED_INTEGERS = 512;
export const MAX_PACKED_FIELDS = 512;

const WORD_BYTES = 4;
const UNKNOWN_CODE = -2;

/** The word of `name` that ends at `end`. For a name shorter than a word, its last byte. */
function probeOf({ block, start, length }: Bytes, end: number): number {
  if (length >= WORD_BYTES) return block.view.getInt32(start + end - WORD_BYTES, true);
  // An empty name ends with its length.
  return length === 0 ? 0 : block.bytes[start + length - 1];
}

/** `fieldNames` is for a hash. */
export function findPacked(packed: Bytes, name: Bytes, fieldNames: FieldNames | undefined): number {
  const { block, start } = packed;
  const end = endOf(packed);
  const { bytes, view } = block;
  const { length } = name;
  const hasValues = fieldNames !== undefined;
  let code = UNKNOWN_CODE;
  // Names tend to differ in one place, so the word that told the last two apart is compared first.
  let probeEnd = length;
  let probe = probeOf(name, probeEnd);
  for (let at = start + HEADER_BYTES; at < end; ) {
    const first = bytes[at];
    let nameEnd = at + 1 + first;
    if (first > MAX_NAME_BYTES) {
      if (code === UNKNOWN_CODE) code = (fieldNames as FieldNames).codeOf(name);
      if (codeAt(block, at) === code) return at - start;
      nameEnd = skipName(block, at);
    } else if (
      first === length &&
      probe === (length < WORD_BYTES ? bytes[at + length] : view.getInt32(at + 1 + probeEnd - WORD_BYTES, true))
    ) {
      const shared = sharedLength(block, at + 1, name.block, name.start, length);
      if (shared === length) return at - start;
      probeEnd = Math.min(shared + WORD_BYTES, length);
      probe = probeOf(name, probeEnd);
    }
    at = skipPayload(block, nameEnd, hasValues);
  }
  return 0;
}

/** Writes the members from the offset `from` on that start before `to`. */
export function pourMembers(block: Block, from: number, to: number, sink: RangeSink): void {
  const { bytes } = block;
  for (let at = from; at < to; at += 1 + bytes[at]) sink.bulkRange(block, at + 1, bytes[at]);
}

/** As `pourMembers`, for a hash. */
export function pourFields(
  block: Block,
  from: number,
  to: number,
  part: Part,
  names: FieldNames,
  sink: RangeSink,
): void {
  for (let at = from; at < to; ) {
    if (part & Part.name) names.pour(block, at, sink);
    const nameEnd = skipName(block, at);
    at =
      part & Part.value ? pourPrefixed(block, skipDeadline(block, nameEnd), sink) : skipPayload(block, nameEnd, true);
  }
}

/** Places by their members' fingerprints. Those are not keyed, but at worst a search is the walk that it replaces. */
const slots = new Uint16Array(4 * MAX_PACKED_INTEGERS);

/** Indexes a packed set for many searches, until the next is indexed. Returns what `hasIndexed` needs. */
export function indexMembers(packed: Bytes): number {
  const { block, start } = packed;
  const end = endOf(packed);
  const { bytes } = block;
  const shift = Math.clz32(Math.max(countOf(packed) - 1, 1)) - 2;
  const mask = -1 >>> shift;
  for (let slot = 0; slot <= mask; slot++) slots[slot] = 0;
  for (let at = start + HEADER_BYTES; at < end; at += 1 + bytes[at]) {
    let slot = fingerprintAt(block, at + 1, bytes[at]) >>> shift;
    while (slots[slot] !== 0) slot = (slot + 1) & mask;
    slots[slot] = at - start;
  }
  return shift;
}

export function hasIndexed({ block, start }: Bytes, shift: number, member: Bytes): boolean {
  const { length } = member;
  const mask = -1 >>> shift;
  for (let slot = fingerprintAt(member.block, member.start, length) >>> shift; slots[slot] !== 0; ) {
    const at = start + slots[slot];
    if (block.bytes[at] === length && equalBytes(block, at + 1, member.block, member.start, length)) return true;
    slot = (slot + 1) & mask;
  }
  return false;
}
