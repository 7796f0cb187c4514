// A stream:
//
//   node count  (base ID: 16 bytes, listpack)*  length  last ID  [first ID, highest deleted ID, entries added]
//   group count  (name, last ID, [entries read], pending entries, consumers)*
//
// A node's listpack, in which IDs are differences from the base ID:
//
//   live count, deleted count, n, n shared fields, 0
//   (flags, ms, sequence, then n values or else a count and that many fields and values, items in this entry)*
import type { Block } from "../../memory/block.ts";
import { type Int64, toInt64 } from "../../memory/integers.ts";
import type { RdbOutput } from "../../rdb/output.ts";
import { ID_BYTES, type StreamId } from "./id.ts";

export const EntryFlag = { deleted: 1, sameFields: 2 } as const;

/** A raw ID is big-endian. */
export function readRawId({ view }: Block, at: number, into: StreamId): StreamId {
  return into.setWords(view.getInt32(at), view.getInt32(at + 4), view.getInt32(at + 8), view.getInt32(at + 12));
}

export function writeRawId(output: RdbOutput, id: StreamId): RdbOutput {
  const at = output.claim(ID_BYTES);
  const { view } = output.block;
  view.setInt32(at, id.msHigh);
  view.setInt32(at + 4, id.msLow);
  view.setInt32(at + 8, id.sequenceHigh);
  view.setInt32(at + 12, id.sequenceLow);
  return output;
}

/** The difference of two halves of IDs, which wraps as 64 bits do. */
export function distanceOf(half: Int64, base: Int64): Int64 {
  if (typeof half === "number" && typeof base === "number") return half - base;
  return toInt64(BigInt.asIntN(64, BigInt(half) - BigInt(base))) as Int64;
}

export function addDistance(base: Int64, distance: Int64): Int64 {
  const sum = typeof base === "number" && typeof distance === "number" ? base + distance : -1;
  return sum >= 0 && sum <= Number.MAX_SAFE_INTEGER ? sum : BigInt.asUintN(64, BigInt(base) + BigInt(distance));
}
