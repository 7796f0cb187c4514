import type { Scorer } from "../results/scorers.ts";
import type { ReportMap } from "../values.ts";
import { addAllPositions } from "./intersection.ts";
import { type Deadline, DocIterator, END } from "./iterator.ts";

/** With more children than this, a heap finds the next document sooner than a look at each. */
const HEAP_ABOVE_CHILDREN = 8;

export class Union extends DocIterator {
  /** Each child's document, and beside it the child's place. With many children they form a heap. */
  private readonly docs: number[];
  private readonly places: number[];

  constructor(
    children: readonly DocIterator[],
    /** What it was made for, as FT.PROFILE names it. */
    private readonly origin: string,
    /** The terms that a pattern stands for count once, however many of them a document has. */
    private readonly scoresOnce: boolean,
    private readonly deadline: Deadline,
  ) {
    super(
      "UNION",
      children.reduce((total, child) => total + child.estimate, 0),
      children,
    );
    this.docs = children.map(() => 0);
    this.places = children.map((_, place) => place);
  }

  seek(target: number): number {
    const { children, docs } = this;
    if (children.length > HEAP_ABOVE_CHILDREN) {
      while (docs[0] < target) this.advanceFirst(target);
      this.doc = docs[0];
      return this.doc;
    }
    let least = END;
    for (let at = 0; at < children.length; at++) {
      if (docs[at] < target) docs[at] = children[at].seek(target);
      if (docs[at] < least) least = docs[at];
    }
    this.doc = least;
    return least;
  }

  override score(scorer: Scorer): number {
    const { children, docs, doc } = this;
    if (children.length > HEAP_ABOVE_CHILDREN) {
      const isAlone = this.scoresOnce || (docs[1] !== doc && docs[2] !== doc);
      if (isAlone) return this.weight * children[this.places[0]].score(scorer);
      return this.weight * this.allMatching().reduce((total, child) => scorer.either(total, child.score(scorer)), 0);
    }
    let total = 0;
    for (let at = 0; at < children.length; at++) {
      if (docs[at] !== doc) continue;
      total = scorer.either(total, children[at].score(scorer));
      if (this.scoresOnce) break;
    }
    return this.weight * total;
  }

  override matchingChildren(): readonly DocIterator[] {
    return this.scoresOnce ? this.allMatching().slice(0, 1) : this.allMatching();
  }

  override addPositions(positions: number[]): void {
    addAllPositions(this.allMatching(), positions);
  }

  override describe(): ReportMap {
    return { "Query type": this.origin };
  }

  private allMatching(): DocIterator[] {
    const { children, docs, places, doc } = this;
    if (children.length <= HEAP_ABOVE_CHILDREN) return children.filter((_, at) => docs[at] === doc);
    const found = [0];
    for (const at of found) for (const below of [2 * at + 1, 2 * at + 2]) if (docs[below] === doc) found.push(below);
    return found
      .map((at) => places[at])
      .sort((a, b) => a - b)
      .map((place) => children[place]);
  }

  /** Among children on one document the earliest is on top, so that a score does not depend on the heap's history. */
  private advanceFirst(target: number): void {
    const { docs, places } = this;
    const place = places[0];
    const doc = this.children[place].seek(target);
    let at = 0;
    for (let below = 1; below < docs.length; below = 2 * at + 1) {
      const right = below + 1;
      if (right < docs.length && comesFirst(docs[right], places[right], docs[below], places[below])) below = right;
      if (comesFirst(doc, place, docs[below], places[below])) break;
      docs[at] = docs[below];
      places[at] = places[below];
      at = below;
    }
    docs[at] = doc;
    places[at] = place;
    this.deadline.step();
  }
}

function comesFirst(doc: number, place: number, otherDoc: number, otherPlace: number): boolean {
  return doc < otherDoc || (doc === otherDoc && place < otherPlace);
}
