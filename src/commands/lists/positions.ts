// Positions as commands give them: a negative one counts from the end.

/** The index at `position`, or undefined if there is no element there. */
export function indexAt(position: number, length: number): number | undefined {
  const index = position < 0 ? length + position : position;
  return index >= 0 && index < length ? index : undefined;
}

/** The first index of a range. It may be past the end. */
export function rangeStart(start: number, length: number): number {
  return start < 0 ? Math.max(length + start, 0) : start;
}

/** How many elements lie from `start` to `stop`, both included. */
export function rangeCount(start: number, stop: number, length: number): number {
  const last = stop < 0 ? length + stop : Math.min(stop, length - 1);
  return Math.max(last - rangeStart(start, length) + 1, 0);
}
