import { ReplyError } from "../../../protocol/errors.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import { END } from "../iterators/iterator.ts";
import { Everything } from "../iterators/lists.ts";
import { compileQuery } from "../query/compile.ts";
import { QueryRun } from "../query/run.ts";
import { childrenOf, type QueryNode, type VectorNode } from "../query/tree.ts";
import { maxSearchResults } from "../settings.ts";
import { JsonMatches, type Value } from "../values.ts";
import { matchedTermsOf } from "./markup.ts";
import { type Match, Ranking, type SortKey } from "./ranking.ts";
import type { SearchRequest } from "./request.ts";

const WORD_KINDS = new Set(["term", "affix", "wildcard", "fuzzy"]);

/** Opening a key takes about as long as passing over this many documents. */
const STEPS_PER_LOAD = 16;

/** Finds the page of matches that FT.SEARCH asks for. */
export class Search {
  readonly run: QueryRun;
  /** How many documents matched, as far as they were counted. */
  total = 0;
  matches: Match[] = [];
  /** Whether the matches are in order of their scores. */
  readonly isScored: boolean;
  /** Without a count or an order, the first matches will do. */
  readonly stopsEarly: boolean;
  /** The query, if it is a KNN search. */
  readonly nearest: VectorNode | undefined;
  private readonly sortKeyOf: ((doc: number) => SortKey) | undefined;
  private highestScore = 0;

  constructor(
    readonly index: SearchIndex,
    readonly request: SearchRequest,
  ) {
    const { options, sortBy } = request;
    const query = compileQuery(request.query, index.schema, options, request.filters);
    index.statistics.dialects.add(options.dialect);
    this.run = new QueryRun(index, query, options);
    this.nearest = query.kind === "vector" && query.search === "KNN" ? query : undefined;
    this.stopsEarly = !request.isCounted && sortBy === undefined && !this.nearest && !hasWords(query);
    this.isScored = sortBy === undefined && !this.stopsEarly;
    this.sortKeyOf = sortBy === undefined || request.limit === 0 ? undefined : this.sortKeysOf(sortBy);
  }

  execute(): this {
    const { offset, limit, options, partProtocol } = this.request;
    const isPart = partProtocol !== undefined;
    // Which of a shard's nearest are the nearest of all is known only when the parts are merged.
    const wanted = isPart && this.nearest ? this.nearest.limit : offset + limit;
    const capacity = Math.min(wanted, this.index.engine.config.get(maxSearchResults));
    if (limit === 0 || capacity === 0) this.count();
    else
      this.matches = (this.isScored ? this.rankByScore(capacity) : this.rankByKey(capacity)).slice(isPart ? 0 : offset);
    if (options.scorer === "BM25STD.NORM") for (const match of this.matches) this.normalize(match);
    return this;
  }

  private count(): void {
    const { run } = this;
    if (run.root instanceof Everything && !this.index.engine.keyspace.isSharded) this.total = this.index.documents.size;
    else while (run.next() !== END) this.total++;
  }

  private rankByScore(capacity: number): Match[] {
    const { run } = this;
    const { scorer, root } = run;
    const ranking = new Ranking<Match>(capacity, -1, 1);
    let total = 0;
    let scoreToBeat = Number.NaN;
    for (let doc = run.next(); doc !== END; doc = run.next()) {
      const score = scorer.rate(root) || 0;
      total++;
      if (score <= scoreToBeat) continue;
      ranking.add(this.matchOf(doc, score, score));
      scoreToBeat = ranking.cutoff?.score ?? Number.NaN;
    }
    const matches = ranking.finish();
    this.total = total;
    this.highestScore = Math.max(matches[0]?.score ?? 0, 0);
    return matches;
  }

  private rankByKey(capacity: number): Match[] {
    const { run, request, sortKeyOf, stopsEarly } = this;
    const direction = request.isDescending ? -1 : 1;
    const ranking = new Ranking<Match>(capacity, direction, direction);
    const scoresAll = request.withScores && request.options.scorer === "BM25STD.NORM";
    let total = 0;
    for (let doc = run.next(); doc !== END; doc = run.next()) {
      const score = scoresAll ? run.score() || 0 : Number.NaN;
      if (score > this.highestScore) this.highestScore = score;
      const key = sortKeyOf?.(doc);
      if (ranking.admits(key, doc)) ranking.add(this.matchOf(doc, key, score));
      if (++total === capacity && stopsEarly) break;
    }
    this.total = total;
    return ranking.finish();
  }

  /** Takes what can be known only while the iterators are on the document. */
  private matchOf(doc: number, key: SortKey, score: number): Match {
    const { run, request } = this;
    return {
      doc,
      key,
      score: request.withScores && Number.isNaN(score) ? run.score() : score,
      explanation: request.explainsScores ? run.explainScore() : undefined,
      terms: request.markup && matchedTermsOf(run.root),
    };
  }

  private normalize(match: Match): void {
    const { highestScore } = this;
    const original = match.score;
    if (highestScore !== 0) match.score /= highestScore;
    if (!Array.isArray(match.explanation)) return;
    const [score, before, max] = [match.score, original, highestScore].map((value) => value.toFixed(2));
    match.explanation = [
      `Final BM25STD.NORM: ${score} = Original Score: ${before} / Max Score: ${max}`,
      match.explanation[1],
    ];
  }

  private sortKeysOf(name: string): (doc: number) => SortKey {
    const { index, run } = this;
    const metric = run.metrics.find((each) => each.name === name);
    if (metric) return (doc) => metric.valueOf(doc);
    const field = index.schema.field(name);
    if (field === undefined) throw new ReplyError(`Property \`${name}\` not loaded nor in schema`);
    return (
      index.sortValuesOf(field) ??
      ((doc) => {
        run.deadline.charge(STEPS_PER_LOAD);
        return sortKeyOf(index.open(doc)?.load(name, true));
      })
    );
  }
}

function sortKeyOf(value: Value | undefined): SortKey {
  const first = value instanceof JsonMatches ? value.first : value;
  return typeof first === "number" || typeof first === "string" ? first : undefined;
}

function hasWords(node: QueryNode): boolean {
  return node.kind !== "tag" && (WORD_KINDS.has(node.kind) || childrenOf(node).some(hasWords));
}
