// Searching and reading the packed form of a set or hash (see members.ts). A place of 0 is none.
import { type Block, equalBytes } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { FIRST_LONG, type FieldNames, fingerprintAt, MAX_NAME_BYTES, skipName } from "../../memory/field-names.ts";
import { ESCAPE, LONG, pourPrefixed, type RangeSink, skipPrefixed } from "../../memory/prefixed.ts";
import { countOf, endOf, HEADER_BYTES } from "../counted.ts";
import { FIELD_DEADLINE_BYTES, Part, skipDeadline, skipPayload } from "./record.ts";

export const MAX_PACKED_MEMBERS = 128;
export const MAX_PACKED_INTEGERS = 512;
export const MAX_PACKED_FIELDS = 512;

const UNKNOWN_CODE = -2;

/** `fieldNames` is for a hash. */
export function findPacked(packed: Bytes, name: Bytes, fieldNames: FieldNames | undefined): number {
  const { block, start } = packed;
  const end = endOf(packed);
  const { bytes } = block;
  const { length } = name;
  let code = UNKNOWN_CODE;
  // Names tend to differ at their ends. An empty one ends with its length, which is 0.
  const lastByte = length === 0 ? 0 : name.at(length - 1);
  // The usual step makes no call. V8 may inline this loop into a command, and then have no budget left for what it calls.
  for (let at = start + HEADER_BYTES; at < end; ) {
    const first = bytes[at];
    if (first <= MAX_NAME_BYTES) {
      const isLikely = first === length && bytes[at + length] === lastByte;
      if (isLikely && equalBytes(block, at + 1, name.block, name.start, length)) return at - start;
      at += 1 + first;
    } else {
      if (code === UNKNOWN_CODE) code = (fieldNames as FieldNames).storedCodeOf(name);
      if ((first < FIRST_LONG ? first : (first << 8) | bytes[at + 1]) === code) return at - start;
      at += first < FIRST_LONG ? 1 : 2;
    }
    if (fieldNames === undefined) continue;
    if (bytes[at] === ESCAPE) at += FIELD_DEADLINE_BYTES;
    at = bytes[at] < LONG ? at + 1 + bytes[at] : skipPrefixed(block, at);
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
