// A small sorted set, inside its key's entry: scored items in order (see counted.ts).
// An "offset" here is in the entry's block, and holds until the next change.

import { moveBytes, sharedLength } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import {
  Boundary,
  type RankRun,
  type ScoredSource,
  scoredSize,
  skipScored,
  writeScored,
} from "../../structures/scored.ts";
import { COUNTED_HEADER, countOf, endOf, HEADER_BYTES, spliceCounted } from "../counted.ts";
import type { Packing } from "../packing.ts";
import type { Cell } from "../value.ts";

export const MAX_PACKED_MEMBERS = 128;
const MAX_PACKED_ZSET_BYTES = 10_240;
export const NOT_FOUND = -1;

const place = new Boundary();

/** As in Redis, a packed set keeps -0 as 0, and a large one keeps its sign. */
const unsigned = (score: number): number => score + 0;

export function fits(count: number, sizeBytes: number): boolean {
  return count <= MAX_PACKED_MEMBERS && sizeBytes <= MAX_PACKED_ZSET_BYTES;
}

export function sizeFor(itemBytes: number): number {
  return HEADER_BYTES + itemBytes;
}

/** Writes a whole set into bytes of just its size. */
export function fill(packed: Bytes, source: ScoredSource): void {
  const { block, start } = packed;
  let count = 0;
  for (let at = start + HEADER_BYTES; source.next(); count++)
    at = writeScored(block, at, source.member, unsigned(source.score));
  COUNTED_HEADER.write(packed, count);
}

/** The offset of the member's item, or NOT_FOUND. */
export function find(packed: Bytes, member: Bytes): number {
  const { block, start } = packed;
  const end = endOf(packed);
  const { length } = member;
  const sizeBytes = scoredSize(member);
  // Members tend to differ in one place, so the byte that told the last two apart is compared first.
  let probeAt = length - 1;
  let probe = length === 0 ? 0 : member.at(probeAt);
  for (let at = start + HEADER_BYTES; at < end; ) {
    const next = skipScored(block, at);
    if (next - at === sizeBytes && block.bytes[next - length + probeAt] === probe) {
      probeAt = sharedLength(block, next - length, member.block, member.start, length);
      if (probeAt === length) return at;
      probe = member.at(probeAt);
    }
    at = next;
  }
  return NOT_FOUND;
}

export function offsetOfRank({ block, start }: Bytes, rank: number): number {
  let at = start + HEADER_BYTES;
  for (let skipped = 0; skipped < rank; skipped++) at = skipScored(block, at);
  return at;
}

export function rankOfOffset({ block, start }: Bytes, offset: number): number {
  let rank = 0;
  for (let at = start + HEADER_BYTES; at < offset; at = skipScored(block, at)) rank++;
  return rank;
}

export function locate(packed: Bytes, lower: Boundary, upper: Boundary, run: RankRun): void {
  const { block, start } = packed;
  const end = endOf(packed);
  let at = start + HEADER_BYTES;
  let rank = 0;
  for (; at < end && lower.isAfter(block, at); at = skipScored(block, at)) rank++;
  run.from = rank;
  if (upper.isLast) rank = countOf(packed);
  else for (; at < end && upper.isAfter(block, at); at = skipScored(block, at)) rank++;
  run.to = rank;
}

/** The member must be absent, and have room. */
export function add(cell: Cell, member: Bytes, score: number): void {
  const { packed } = cell;
  const at = spliceCounted(cell, offsetFor(packed, member, score) - packed.start, 0, scoredSize(member), 1);
  writeScored(packed.block, at, member, unsigned(score));
}

/** Slides the items between the member's old place and its new one, so the entry stays where it is. */
export function rescore(packed: Bytes, offset: number, member: Bytes, score: number): void {
  const sizeBytes = scoredSize(member);
  const target = offsetFor(packed, member, score);
  if (target > offset) moveBytes(packed.block, offset, offset + sizeBytes, target - offset - sizeBytes);
  else moveBytes(packed.block, target + sizeBytes, target, offset - target);
  writeScored(packed.block, target > offset ? target - sizeBytes : target, member, unsigned(score));
}

export function remove(cell: Cell, offset: number, count: number): void {
  const { packed } = cell;
  let end = offset;
  for (let skipped = 0; skipped < count; skipped++) end = skipScored(packed.block, end);
  spliceCounted(cell, offset - packed.start, end - offset, 0, -count);
}

function offsetFor(packed: Bytes, member: Bytes, score: number): number {
  const { block, start } = packed;
  const end = endOf(packed);
  place.place(score, member, false);
  let at = start + HEADER_BYTES;
  while (at < end && place.isAfter(block, at)) at = skipScored(block, at);
  return at;
}

/** It keeps the sign of -0, since the set may turn out to be a large one. */
export function packScoredMember(packing: Packing, member: Bytes, score: number): boolean {
  const { block } = packing;
  if (!packing.hasRoom(scoredSize(member), MAX_PACKED_MEMBERS) || !packing.isSurelyNew(member)) return false;
  if (packing.count > 0 && !place.place(score, member, false).isAfter(block, packing.lastAt)) return false;
  return packing.took(writeScored(block, packing.end, member, score));
}
