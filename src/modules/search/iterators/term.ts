import type { Scorer } from "../results/scorers.ts";
import type { FieldFilter, PostingCursor } from "../storage/posting-cursor.ts";
import type { Postings } from "../storage/postings.ts";
import type { ReportMap } from "../values.ts";
import { DocIterator, END } from "./iterator.ts";

/** The documents that have a word or a tag. */
export class TermIterator extends DocIterator {
  /** How rare the term is, as TFIDF and BM25STD each measure that. */
  readonly idf: number;
  readonly bm25Idf: number;
  private readonly cursor: PostingCursor;

  constructor(
    type: "TEXT" | "TAG",
    private readonly postings: Postings,
    private readonly id: number,
    documentCount: number,
    private readonly fields: FieldFilter | undefined,
    private readonly hasPositions: boolean,
  ) {
    super(type, postings.countOf(id));
    const count = this.estimate;
    this.cursor = postings.open(id);
    this.idf = Math.floor(Math.log2(1 + (documentCount + 1) / count));
    // Redis rounds to single precision here, and scores should agree to the digit.
    const rarity = Math.fround((Math.max(documentCount, count) - count + 0.5) / (count + 0.5));
    this.bm25Idf = Math.log(Math.fround(1 + rarity));
  }

  get term(): string {
    return this.postings.terms.nameOf(this.id).toString();
  }

  /** In the current document. */
  get termFrequency(): number {
    return this.cursor.frequency;
  }

  seek(target: number): number {
    const { cursor, fields } = this;
    let doc = cursor.seek(target);
    if (fields !== undefined) while (doc !== END && !cursor.occursIn(fields)) doc = cursor.seek(doc + 1);
    this.doc = doc;
    return doc;
  }

  override score(scorer: Scorer): number {
    return scorer.term(this);
  }

  override addPositions(positions: number[]): void {
    if (this.hasPositions) this.cursor.occursIn(this.fields, positions);
  }

  override describe(): ReportMap {
    return { Term: this.term };
  }
}
