// What the codecs of sets and hashes share.
import type { RdbOutput } from "../../rdb/output.ts";
import { STEP_BYTES, STEP_ELEMENTS } from "../codec.ts";
import type { Members, Place } from "./members.ts";
import type { Part } from "./record.ts";

/** Appends the next records to `found`, and returns the cursor after them. */
export function findNext(members: Members, cursor: number, found: Place[]): number | undefined {
  const fitting = Math.ceil((STEP_BYTES * members.size) / (members.table?.sizeBytes ?? 1));
  const next = members.scan(cursor, Math.min(STEP_ELEMENTS, fitting), found);
  return members.isPacked || next === 0 ? undefined : next;
}

/** Writes the next records as strings, and returns the cursor after them. */
export function pourNext(members: Members, part: Part, output: RdbOutput, cursor: number): number | undefined {
  if (members.isPacked) return void members.pourAll(part, output);
  const found: Place[] = [];
  const next = findNext(members, cursor, found);
  members.pour(found, part, output);
  return next;
}
