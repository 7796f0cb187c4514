import type { RdbOutput } from "../../rdb/output.ts";
import type { View } from "../../types/value.ts";

/** About how many elements one call of `resume` writes. */
export const STEP_ELEMENTS = 128;
/** How much of a plain run of bytes it copies. */
export const STEP_COPY_BYTES = 256 * 1024;

/**
 * Writes the values of one type in steps, so that a large one never keeps clients waiting. Between steps the view may
 * be moved onto a clone of the value, so a cursor is a position and never refers to the value's memory.
 */
export interface Encoder<V extends View = View, Cursor = unknown> {
  rdbType(view: V): number;
  /** The auxiliary field that goes with the value, if it needs one. */
  activeTimes?(view: V): string | undefined;
  /** Writes the start of the value. Like `resume`, it returns undefined once the value is complete. */
  begin(view: V, output: RdbOutput, rdbType: number): Cursor | undefined;
  resume(view: V, output: RdbOutput, cursor: Cursor): Cursor | undefined;
}
