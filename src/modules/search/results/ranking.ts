import type { Report } from "../values.ts";
import type { MatchedTerms } from "./markup.ts";

/** What results are sorted by. Those without one come last, in either direction. */
export type SortKey = number | string | undefined;

export interface Match {
  readonly doc: number;
  readonly key: SortKey;
  score: number;
  explanation: Report | undefined;
  terms: MatchedTerms | undefined;
}

/** Negative if `a` comes first in rising order. Neither is missing. */
function compareKeys(a: SortKey, b: SortKey): number {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return a === b ? 0 : (a as string) < (b as string) ? -1 : 1;
}

/** Keeps the first `capacity` of the matches that it is given. It gathers twice as many, and then drops the worse half. */
export class Ranking<Item extends { readonly doc: number; readonly key: SortKey }> {
  private readonly items: Item[] = [];
  /** Nothing that comes after this can be among the first. */
  cutoff: Item | undefined = undefined;

  constructor(
    private readonly capacity: number,
    /** 1 for rising keys, and -1 for falling ones. */
    private readonly direction: number,
    /** The same for the documents' numbers, among equal keys. */
    private readonly tieDirection: number,
  ) {}

  admits(key: SortKey, doc: number): boolean {
    return this.cutoff === undefined || this.compare(key, doc, this.cutoff) < 0;
  }

  add(item: Item): void {
    if (this.items.push(item) >= 2 * this.capacity + 16) this.cutoff = this.finish().at(-1);
  }

  finish(): Item[] {
    const { items } = this;
    items.sort((a, b) => this.compare(a.key, a.doc, b));
    if (items.length > this.capacity) items.length = this.capacity;
    return items;
  }

  private compare(key: SortKey, doc: number, other: Item): number {
    const otherKey = other.key;
    if (key === otherKey) return this.tieDirection * (doc - other.doc);
    if (typeof key === "number" && typeof otherKey === "number")
      return key < otherKey ? -this.direction : this.direction;
    if (key === undefined || otherKey === undefined) return key === undefined ? 1 : -1;
    return this.direction * compareKeys(key, otherKey);
  }
}
