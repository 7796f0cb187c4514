/** In the order of their numbers in a dump, which start at 1. */
export const AGGREGATORS = [
  "min",
  "max",
  "sum",
  "avg",
  "count",
  "first",
  "last",
  "range",
  "std.p",
  "std.s",
  "var.p",
  "var.s",
  "twa",
  "countnan",
  "countall",
] as const;
export type Aggregator = (typeof AGGREGATORS)[number];

/** Numbered in a dump as the aggregators are. */
export const DUPLICATE_POLICIES = ["block", "last", "first", "min", "max", "sum"] as const;
export type DuplicatePolicy = (typeof DUPLICATE_POLICIES)[number];

export function aggregatorNamed(name: string): Aggregator | undefined {
  const lowerCase = name.toLowerCase();
  return AGGREGATORS.find((each) => each === lowerCase);
}
