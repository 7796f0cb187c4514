import type { DocIterator } from "../iterators/iterator.ts";
import { TermIterator } from "../iterators/term.ts";
import type { ScorerName } from "../settings.ts";
import type { Documents } from "../storage/documents.ts";
import { fixed, type Report } from "../values.ts";

export interface ScoringContext {
  readonly documents: Documents;
  /** Set if no document can have a score of its own. */
  readonly commonScore: number | undefined;
  readonly tanhFactor: number;
  /** The query's payload, and a document's. */
  readonly payload: string | undefined;
  payloadOf(doc: number): string | undefined;
}

/** Redis's constant is of single precision. */
const K1 = Math.fround(1.2);
const K1_PLUS_ONE = Math.fround(K1 + 1);

const two = (value: number): string => fixed(value, 2);

/** Turns the matches in a document into its score. The iterators add up the parts, and `rate` gives the whole. */
export abstract class Scorer {
  protected readonly documents: Documents;
  protected readonly averageLength: number;

  constructor(protected readonly context: ScoringContext) {
    this.documents = context.documents;
    this.averageLength = context.documents.totalLength / context.documents.size;
  }

  /** The score of the document that `root` is on. */
  abstract rate(root: DocIterator): number;

  /** What EXPLAINSCORE says, after `rate`. */
  abstract explain(root: DocIterator): Report;

  term(match: TermIterator): number {
    return match.weight * match.termFrequency;
  }

  /** For a match that is not a term. */
  other(match: DocIterator): number {
    return match.weight * match.frequency;
  }

  /** Joins the scores of two alternatives. */
  either(a: number, b: number): number {
    return a + b;
  }

  protected documentScore(root: DocIterator): number {
    return this.context.commonScore ?? this.documents.scores.values[root.doc];
  }
}

/** One whose explanation has a line for each part of the query. */
abstract class TreeScorer extends Scorer {
  protected abstract explainLeaf(match: DocIterator, score: number, frequency: number): string;
  protected abstract explainGroup(weight: number, sum: number): string;

  protected explainPart(part: DocIterator): Report {
    const { match } = part;
    const children = match.matchingChildren();
    if (children === undefined) {
      const frequency = match instanceof TermIterator ? match.termFrequency : match.frequency;
      return this.explainLeaf(match, match.score(this), frequency);
    }
    const scores = children.map((child) => child.score(this));
    const sum = scores.reduce((a, b) => (match.type === "UNION" ? this.either(a, b) : a + b), 0);
    return [this.explainGroup(match.weight, sum), children.map((child) => this.explainPart(child))];
  }
}

class Bm25 extends TreeScorer {
  rate(root: DocIterator): number {
    return this.documentScore(root) * root.score(this);
  }

  override term(match: TermIterator): number {
    const frequency = match.termFrequency;
    return (match.weight * match.bm25Idf * frequency * K1_PLUS_ONE) / (frequency + this.dampingOf(match));
  }

  override other(match: DocIterator): number {
    return match.isVirtual && match.frequency > 0 ? (match.weight * K1_PLUS_ONE) / (1 + this.dampingOf(match)) : 0;
  }

  explain(root: DocIterator): Report {
    const summary = `Final BM25 : words BM25 ${two(root.score(this))} * document score ${two(this.documentScore(root))}`;
    return [summary, [this.explainPart(root)]];
  }

  protected explainLeaf(match: DocIterator, score: number, frequency: number): string {
    const isTerm = match instanceof TermIterator;
    if (!isTerm && score === 0) return "Irrelevant token -> score is 0";
    const [name, idf] = isTerm ? [match.term, match.bm25Idf] : ["*", 1];
    return (
      `${name}: (${two(score)} = Weight ${two(match.weight)} * IDF ${two(idf)} * (F ${two(frequency)} * (k1 1.2 + 1))` +
      ` / (F ${two(frequency)} + k1 1.2 * (1 - b 0.75 + b 0.75 * Doc Len ${this.documents.lengths.values[match.doc]}` +
      ` / Average Doc Len ${two(this.averageLength)})))`
    );
  }

  protected explainGroup(weight: number, sum: number): string {
    return `(Weight ${two(weight)} * children BM25 ${two(sum)})`;
  }

  /** How much the document's length holds its score down. Without any text, nothing scores. */
  private dampingOf({ doc }: DocIterator): number {
    const { averageLength } = this;
    return averageLength > 0 ? K1 * (0.25 + (0.75 * this.documents.lengths.values[doc]) / averageLength) : Infinity;
  }
}

class Bm25Tanh extends Bm25 {
  override rate(root: DocIterator): number {
    return Math.tanh((1 / this.context.tanhFactor) * super.rate(root));
  }

  override explain(root: DocIterator): Report {
    const stretch = `stretch factor 1/${this.context.tanhFactor}`;
    return [`Final Normalized BM25 : tanh(${stretch} * Final BM25 ${two(super.rate(root))})`, [super.explain(root)]];
  }
}

/** The older BM25, which takes no account of a document's length. */
class FlatBm25 extends TreeScorer {
  rate(root: DocIterator): number {
    return (this.documentScore(root) * root.score(this)) / spreadOf(root);
  }

  override term(match: TermIterator): number {
    return this.saturated(match.weight * match.idf, match.termFrequency);
  }

  override other(match: DocIterator): number {
    return this.saturated(match.weight, match.frequency);
  }

  explain(root: DocIterator): Report {
    const factors = `${two(root.score(this))} * document score ${two(this.documentScore(root))}`;
    return [`Final BM25 : words BM25 ${factors} / slop ${spreadOf(root)}`, [this.explainPart(root)]];
  }

  protected explainLeaf(match: DocIterator, score: number, frequency: number): string {
    if (frequency === 0) return "Frequency 0 -> value 0";
    const idf = match instanceof TermIterator ? ` * IDF ${two(match.idf)}` : "";
    const divisor = `F ${frequency} + k1 1.2 * (1 - b 0.5 + b 0.5 * Average Len ${two(this.averageLength)})`;
    return `(${two(score)} = Weight ${two(match.weight)}${idf} * F ${frequency} / (${divisor}))`;
  }

  protected explainGroup(weight: number, sum: number): string {
    return `(Weight ${two(weight)} * children BM25 ${two(sum)})`;
  }

  private saturated(factor: number, frequency: number): number {
    return (factor * frequency) / (frequency + K1 * (0.5 + 0.5 * this.averageLength));
  }
}

class TfIdf extends TreeScorer {
  protected readonly norms = this.documents.maxFrequencies;
  protected readonly normName: string = "max frequency";

  rate(root: DocIterator): number {
    const norm = this.norms.values[root.doc];
    return norm === 0 ? 0 : (this.documentScore(root) * root.score(this)) / norm / spreadOf(root);
  }

  override term(match: TermIterator): number {
    return match.weight * match.termFrequency * match.idf;
  }

  explain(root: DocIterator): Report {
    const norm = this.norms.values[root.doc];
    if (this.documentScore(root) === 0) return "Document score is 0";
    if (norm === 0) return `Document ${this.normName} is 0`;
    const factors = `${two(root.score(this))} * document score ${two(this.documentScore(root))}`;
    return [`Final TFIDF : words TFIDF ${factors} / norm ${norm} / slop ${spreadOf(root)}`, [this.explainPart(root)]];
  }

  protected explainLeaf(match: DocIterator, score: number, frequency: number): string {
    const rest = match instanceof TermIterator ? `TF ${frequency} * IDF ${two(match.idf)}` : `Frequency ${frequency}`;
    return `(TFIDF ${two(score)} = Weight ${two(match.weight)} * ${rest})`;
  }

  protected explainGroup(weight: number, sum: number): string {
    return `(Weight ${two(weight)} * total children TFIDF ${two(sum)})`;
  }
}

class TfIdfByLength extends TfIdf {
  protected override readonly norms = this.documents.lengths;
  protected override readonly normName = "length";
}

class DisMax extends TreeScorer {
  rate(root: DocIterator): number {
    return root.score(this);
  }

  override either(a: number, b: number): number {
    return Math.max(a, b);
  }

  explain(root: DocIterator): Report {
    return this.explainPart(root);
  }

  protected explainLeaf(match: DocIterator, score: number, frequency: number): string {
    return `DISMAX ${two(score)} = Weight ${two(match.weight)} * Frequency ${frequency}`;
  }

  protected explainGroup(weight: number, sum: number): string {
    return `${two(weight * sum)} = Weight ${two(weight)} * children DISMAX ${two(sum)}`;
  }
}

class DocumentScore extends Scorer {
  rate(root: DocIterator): number {
    return this.documentScore(root);
  }

  explain(root: DocIterator): Report {
    return `Document's score is ${two(this.rate(root))}`;
  }
}

class Hamming extends Scorer {
  rate(root: DocIterator): number {
    return 1 / (this.differingBits(root.doc) + 1);
  }

  explain(root: DocIterator): Report {
    const bits = this.differingBits(root.doc);
    if (bits === Infinity) return "Payloads provided to scorer vary in length";
    const length = this.context.payload?.length;
    return `String length is ${length}. Bit count is ${bits}. Result is (1 / count + 1) = ${two(1 / (bits + 1))}`;
  }

  private differingBits(doc: number): number {
    const { payload } = this.context;
    const other = this.context.payloadOf(doc);
    if (!payload || other?.length !== payload.length) return Infinity;
    let count = 0;
    for (let at = 0; at < payload.length; at++) {
      for (let bits = payload.charCodeAt(at) ^ other.charCodeAt(at); bits !== 0; bits &= bits - 1) count++;
    }
    return count;
  }
}

/** How far apart the parts of a query stand in the document: the root of the squared gaps between neighbours. */
function spreadOf(root: DocIterator): number {
  const parts = root.match.matchingChildren() ?? [];
  if (parts.length < 2) return 1;
  let squares = 0;
  let previous: number[] | undefined;
  for (const part of parts) {
    const positions: number[] = [];
    part.addPositions(positions);
    if (positions.length === 0) continue;
    if (previous) squares += leastGap(previous, positions) ** 2;
    previous = positions;
  }
  return squares === 0 ? parts.length - 1 : Math.floor(Math.sqrt(squares));
}

function leastGap(a: readonly number[], b: readonly number[]): number {
  let least = Infinity;
  for (let inA = 0, inB = 0; least > 1 && inA < a.length && inB < b.length; ) {
    least = Math.min(least, Math.abs(a[inA] - b[inB]));
    if (b[inB] > a[inA]) inA++;
    else inB++;
  }
  return least;
}

/** The scores of BM25STD.NORM are yet to be divided by the highest. */
export const SCORERS: Record<ScorerName, new (context: ScoringContext) => Scorer> = {
  BM25STD: Bm25,
  "BM25STD.NORM": Bm25,
  "BM25STD.TANH": Bm25Tanh,
  BM25: FlatBm25,
  TFIDF: TfIdf,
  "TFIDF.DOCNORM": TfIdfByLength,
  DISMAX: DisMax,
  DOCSCORE: DocumentScore,
  HAMMING: Hamming,
};
