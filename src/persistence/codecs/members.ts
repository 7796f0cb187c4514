import { RdbType } from "../../rdb/format.ts";
import type { RdbOutput } from "../../rdb/output.ts";
import { type HashValue, NEVER } from "../../types/hash.ts";
import type { Members, Place } from "../../types/members/members.ts";
import { Part } from "../../types/members/record.ts";
import type { SetValue } from "../../types/set.ts";
import { type Encoder, STEP_ELEMENTS } from "./encoder.ts";

const found: Place[] = [];

/** Fills `found` with the next records, and returns the cursor after them. */
function findNext(members: Members, cursor: number): number | undefined {
  found.length = 0;
  const next = members.scan(cursor, STEP_ELEMENTS, found);
  return members.isPacked || next === 0 ? undefined : next;
}

/** Writes the next records as strings, and returns the cursor after them. */
function pourNext(members: Members, part: Part, output: RdbOutput, cursor: number): number | undefined {
  if (members.isPacked) return void members.pourAll(part, output);
  const next = findNext(members, cursor);
  members.pour(found, part, output);
  return next;
}

export const setEncoder: Encoder<SetValue, number> = {
  rdbType: () => RdbType.set,
  begin(set, output) {
    output.count(set.size);
    return 0;
  },
  resume: ({ members }, output, cursor) => pourNext(members, Part.name, output, cursor),
};

/** Deadlines are written as distances from `baseMs`. */
interface TimedCursor {
  readonly baseMs: number;
  readonly position: number;
}

export const hashEncoder: Encoder<HashValue, number | TimedCursor> = {
  rdbType: (hash) => (hash.mayHaveDeadlines && hash.earliestDeadlineMs !== NEVER ? RdbType.timedHash : RdbType.hash),
  begin(hash, output, rdbType) {
    if (rdbType === RdbType.hash) {
      output.count(hash.size);
      return 0;
    }
    // Zero would read as no deadline.
    const baseMs = Math.max(hash.earliestDeadlineMs, 1);
    output.int64(baseMs).count(hash.size);
    return { baseMs, position: 0 };
  },
  resume(hash, output, cursor) {
    const { members } = hash;
    const isTimed = typeof cursor === "object";
    if (!isTimed && !hash.mayHaveDeadlines) return pourNext(members, Part.both, output, cursor);
    const position = findNext(members, isTimed ? cursor.position : cursor);
    for (const place of found) {
      const deadlineMs = Math.max(hash.deadlineAt(place), 1);
      if (deadlineMs < (isTimed ? cursor.baseMs : NEVER)) throw new Error("a hash has lost track of its deadlines");
      if (isTimed) output.count(deadlineMs === NEVER ? 0 : deadlineMs - cursor.baseMs + 1);
      output.string(members.nameAt(place)).string(hash.valueAt(place));
    }
    return isTimed && position !== undefined ? { baseMs: cursor.baseMs, position } : position;
  },
};
