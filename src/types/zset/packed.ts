/*
 * A small sorted set, inside its key's entry. An empty one has no bytes at all.
 *
 *   | count: 1 byte | scored items, in order |
 *
 * An "offset" here is in the entry's block, and holds until the next change.
 */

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
import type { PackedHeader, Packing } from "../packing.ts";
import type { Cell } from "../value.ts";

export const MAX_PACKED_MEMBERS = 128;
const MAX_PACKED_ZSET_BYTES = 10_240;
const COUNT_BYTES = 1;
export const NOT_FOUND = -1;

const place = new Boundary();

/** As in Redis, a packed set keeps -0 as 0, and a large one keeps its sign. */
const unsigned = (score: number): number => score + 0;

export function countOf(packed: Bytes): number {
  return packed.length === 0 ? 0 : packed.at(0);
}

export function fits(count: number, sizeBytes: number): boolean {
  return count <= MAX_PACKED_MEMBERS && sizeBytes <= MAX_PACKED_ZSET_BYTES;
}

export function sizeFor(itemBytes: number): number {
  return COUNT_BYTES + itemBytes;
}

/** Writes a whole set into bytes of just its size. */
export function fill({ block, start }: Bytes, source: ScoredSource): void {
  let count = 0;
  for (let at = start + COUNT_BYTES; source.next(); count++)
    at = writeScored(block, at, source.member, unsigned(source.score));
  block.bytes[start] = count;
}

/** The offset of the member's item, or NOT_FOUND. */
export function find({ block, start, end }: Bytes, member: Bytes): number {
  const { length } = member;
  const sizeBytes = scoredSize(member);
  // Members tend to differ in one place, so the byte that told the last two apart is compared first.
  let probeAt = length - 1;
  let probe = length === 0 ? 0 : member.at(probeAt);
  for (let at = start + COUNT_BYTES; at < end; ) {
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
  let at = start + COUNT_BYTES;
  for (let skipped = 0; skipped < rank; skipped++) at = skipScored(block, at);
  return at;
}

export function rankOfOffset({ block, start }: Bytes, offset: number): number {
  let rank = 0;
  for (let at = start + COUNT_BYTES; at < offset; at = skipScored(block, at)) rank++;
  return rank;
}

export function locate(packed: Bytes, lower: Boundary, upper: Boundary, run: RankRun): void {
  const { block, start, end } = packed;
  let at = start + COUNT_BYTES;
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
  const count = countOf(packed);
  if (count === 0) cell.resize(sizeFor(scoredSize(member)));
  const at =
    count === 0
      ? packed.start + COUNT_BYTES
      : cell.splice(offsetFor(packed, member, score) - packed.start, 0, scoredSize(member));
  writeScored(packed.block, at, member, unsigned(score));
  packed.block.bytes[packed.start] = count + 1;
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
  packed.block.bytes[packed.start] -= count;
  cell.splice(offset - packed.start, end - offset, 0);
}

function offsetFor({ block, start, end }: Bytes, member: Bytes, score: number): number {
  place.place(score, member, false);
  let at = start + COUNT_BYTES;
  while (at < end && place.isAfter(block, at)) at = skipScored(block, at);
  return at;
}

export const ZSET_HEADER: PackedHeader = {
  sizeBytes: COUNT_BYTES,
  write({ block, start }, count) {
    block.bytes[start] = count;
  },
};

/** It keeps the sign of -0, since the set may turn out to be a large one. */
export function packScoredMember(packing: Packing, member: Bytes, score: number): boolean {
  const { block } = packing;
  if (!packing.hasRoom(scoredSize(member), MAX_PACKED_MEMBERS) || !packing.isSurelyNew(member)) return false;
  if (packing.count > 0 && !place.place(score, member, false).isAfter(block, packing.lastAt)) return false;
  return packing.took(writeScored(block, packing.end, member, score));
}
