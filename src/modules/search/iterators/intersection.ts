import type { Scorer } from "../results/scorers.ts";
import { type Deadline, DocIterator, END } from "./iterator.ts";

/** How near each other the words must stand. */
export interface Nearness {
  /** How many other words may come between them, in all. */
  readonly slop: number;
  readonly isInOrder: boolean;
}

export class Intersection extends DocIterator {
  /** The rarest child leads, and the others skip. */
  private readonly byRarity: readonly DocIterator[];
  private readonly positions: number[][];

  constructor(
    children: readonly DocIterator[],
    private readonly nearness: Nearness | undefined,
    private readonly deadline: Deadline,
  ) {
    const byRarity = children.toSorted((a, b) => costOf(a) - costOf(b));
    const estimate = children.reduce((least, child) => Math.min(least, child.estimate), END);
    super("INTERSECT", estimate, nearness?.isInOrder ? children : byRarity);
    this.byRarity = byRarity;
    this.positions = nearness ? children.map(() => []) : [];
  }

  seek(target: number): number {
    const { byRarity, nearness } = this;
    let doc = target;
    for (let at = 0; doc !== END; ) {
      if (at === byRarity.length) {
        if (nearness === undefined || this.isNear(nearness)) break;
        doc++;
        at = 0;
      }
      const child = byRarity[at];
      const found = child.doc < doc ? child.seek(doc) : child.doc;
      at = found === doc || at === 0 ? at + 1 : 0;
      doc = found;
      this.deadline.step();
    }
    this.doc = doc;
    return doc;
  }

  override score(scorer: Scorer): number {
    const { children } = this;
    let sum = 0;
    for (let at = 0; at < children.length; at++) sum += children[at].score(scorer);
    return this.weight * sum;
  }

  override matchingChildren(): readonly DocIterator[] {
    return this.children;
  }

  override addPositions(positions: number[]): void {
    addAllPositions(this.children, positions);
  }

  private isNear({ slop, isInOrder }: Nearness): boolean {
    const { positions, children } = this;
    let count = 0;
    for (let at = 0; at < children.length; at++) {
      positions[count].length = 0;
      children[at].addPositions(positions[count]);
      this.deadline.step(positions[count].length);
      if (positions[count].length > 0) count++;
    }
    return count < 2 || (isInOrder ? followWithin(positions, count, slop) : gatherWithin(positions, count, slop));
  }
}

function costOf(child: DocIterator): number {
  return child instanceof Intersection ? child.estimate / child.children.length : child.estimate;
}

export function addAllPositions(iterators: readonly DocIterator[], positions: number[]): void {
  const start = positions.length;
  let sourceCount = 0;
  for (const iterator of iterators) {
    const before = positions.length;
    iterator.addPositions(positions);
    if (positions.length > before) sourceCount++;
  }
  if (sourceCount < 2) return;
  for (const position of positions.splice(start).sort((a, b) => a - b)) positions.push(position);
}

/** Whether a position can be taken from each list so that they rise, with at most `slop` others between. */
function followWithin(lists: readonly number[][], count: number, slop: number): boolean {
  const places = count > 2 ? new Array<number>(count).fill(0) : [0, 0];
  for (const first of lists[0]) {
    let last = first;
    for (let list = 1; list < count; list++) {
      const positions = lists[list];
      while (places[list] < positions.length && positions[places[list]] <= last) places[list]++;
      if (places[list] === positions.length) return false;
      last = positions[places[list]];
    }
    if (last - first - (count - 1) <= slop) return true;
  }
  return false;
}

/** The same in any order. */
function gatherWithin(lists: readonly number[][], count: number, slop: number): boolean {
  const places = new Array<number>(count).fill(0);
  for (;;) {
    let lowest = 0;
    let max = 0;
    for (let list = 0; list < count; list++) {
      max = Math.max(max, lists[list][places[list]]);
      if (lists[list][places[list]] < lists[lowest][places[lowest]]) lowest = list;
    }
    const min = lists[lowest][places[lowest]];
    if (min !== max && max - min - (count - 1) <= slop) return true;
    if (++places[lowest] === lists[lowest].length) return false;
  }
}
