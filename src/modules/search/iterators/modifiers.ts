import type { Scorer } from "../results/scorers.ts";
import { type Deadline, DocIterator, END } from "./iterator.ts";
import { Everything } from "./lists.ts";

export class Not extends DocIterator {
  constructor(
    private readonly child: DocIterator,
    private readonly lastDoc: number,
    private readonly deadline: Deadline,
  ) {
    super("NOT", lastDoc, [child]);
    this.isVirtual = true;
    this.frequency = 0;
  }

  seek(target: number): number {
    const { child, lastDoc } = this;
    let doc = target;
    for (; doc <= lastDoc && (child.doc < doc ? child.seek(doc) : child.doc) === doc; doc++) this.deadline.step();
    this.doc = doc <= lastDoc ? doc : END;
    return this.doc;
  }
}

/** Has every document, and adds to the score of those that its child has. */
export class Optional extends DocIterator {
  private readonly absence: DocIterator;

  constructor(
    private readonly child: DocIterator,
    private readonly lastDoc: number,
  ) {
    super("OPTIONAL", lastDoc, [child]);
    this.absence = new Everything(lastDoc, 0);
  }

  seek(target: number): number {
    if (this.child.doc < target) this.child.seek(target);
    this.doc = target <= this.lastDoc ? target : END;
    return this.doc;
  }

  override get match(): DocIterator {
    return this.child.doc === this.doc ? this.child.match : this.absence;
  }

  override score(scorer: Scorer): number {
    return this.match.score(scorer);
  }

  override addPositions(positions: number[]): void {
    this.match.addPositions(positions);
  }
}
