import type { Int64 } from "../../memory/integers.ts";

/**
 * Turns a string's inclusive range, where negative indexes count from the end, into [from, to).
 * Unlike a list's range, an end before the beginning still takes in the first element.
 */
export function clampRange(start: Int64, end: Int64, length: number): { from: number; to: number } {
  const to = Math.min(Math.max(end < 0 ? length + Number(end) : Number(end), 0) + 1, length);
  const from = Math.min(Math.max(start < 0 ? length + Number(start) : Number(start), 0), to);
  return { from, to };
}
