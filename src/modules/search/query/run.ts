import { servesKey } from "../../../cluster/shards.ts";
import { MemoryLimit } from "../../../engine/memory-limit.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import { Deadline, type DocIterator, END, NO_MEMORY, TIMED_OUT } from "../iterators/iterator.ts";
import { Nothing } from "../iterators/lists.ts";
import { SCORERS, type Scorer } from "../results/scorers.ts";
import { onFullMemory, onTimeout } from "../settings.ts";
import type { Report } from "../values.ts";
import { QueryCounts } from "./counts.ts";
import type { QueryOptions } from "./options.ts";
import { type Metric, Planner, TOO_MANY_EXPANSIONS } from "./planner.ts";
import type { QueryNode } from "./tree.ts";

const NO_MEMORY_WARNING = "Coordinator failed to execute the query due to insufficient memory";
/** Redis only warns, which a reply in RESP2 cannot do. */
const PARTIAL_INDEX = new ReplyError(
  "ERR Index contains partial data due to an indexing failure caused by insufficient memory. Drop it and create it again",
);

/**
 * One pass over the live documents that match a query. It must end within the command that began it.
 *
 *   const run = new QueryRun(index, compileQuery(text, index.schema, options), options);
 *   for (let doc = run.next(); doc !== END; doc = run.next()) use(index.documents.keyOf(doc), run.score());
 */
export class QueryRun {
  readonly deadline: Deadline;
  readonly root: DocIterator;
  readonly metrics: readonly Metric[];
  readonly warnings: Set<string>;
  /** A profile is wanted most of a query that runs out of time, so that never fails it. */
  isProfiled = false;
  private readonly isSharded: boolean;
  private scorerInUse: Scorer | undefined = undefined;

  constructor(
    readonly index: SearchIndex,
    readonly query: QueryNode,
    readonly options: QueryOptions,
    scoresTags = true,
  ) {
    if (index.statistics.isPartial) throw PARTIAL_INDEX;
    this.deadline = new Deadline(index.engine.host, options.timeoutMs);
    const planner = new Planner(index, options, this.deadline);
    planner.scoresTags = scoresTags;
    this.isSharded = index.engine.keyspace.isSharded;
    this.metrics = planner.metrics;
    this.warnings = planner.warnings;
    try {
      this.root = this.lacksMemory() ? new Nothing() : planner.open(query);
      if (this.warnings.has(TOO_MANY_EXPANSIONS)) index.engine.service(QueryCounts).warnings.max_prefix_expansions++;
    } catch (error) {
      this.excuseTimeout(error);
      this.root = new Nothing();
    }
  }

  get scorer(): Scorer {
    const { index, options } = this;
    this.scorerInUse ??= new SCORERS[options.scorer]({
      documents: index.documents,
      commonScore: index.schema.scoreField === undefined ? Math.fround(index.schema.score) : undefined,
      tanhFactor: options.tanhFactor,
      payload: options.payload,
      payloadOf: (doc) => index.open(doc)?.payload,
    });
    return this.scorerInUse;
  }

  /** The next document, or END. When time is up it throws, or with `search-on-timeout return` warns and ends. */
  next(): number {
    const { root, deadline } = this;
    const { deadCount, keyIds } = this.index.documents;
    try {
      for (let { doc } = root; doc !== END; ) {
        deadline.step();
        doc = root.seek(doc + 1);
        if (doc === END || (deadCount > 0 && keyIds.values[doc] === 0)) continue;
        if (!this.isSharded || this.isServed(doc)) return doc;
      }
    } catch (error) {
      this.excuseTimeout(error);
      root.doc = END;
    }
    return END;
  }

  /** Of the current document. With BM25STD.NORM, the caller divides by the highest. */
  score(): number {
    return this.scorer.rate(this.root);
  }

  explainScore(): Report {
    this.score();
    return this.scorer.explain(this.root);
  }

  /** Throws `error` again, unless it is a timeout after which the results so far are wanted. */
  excuseTimeout(error: unknown): void {
    if (error !== TIMED_OUT || (!this.isProfiled && this.index.engine.config.get(onTimeout) === "fail")) throw error;
    if (!this.warnings.has(TIMED_OUT.message)) this.index.engine.service(QueryCounts).warnings.timeout++;
    this.warnings.add(TIMED_OUT.message);
  }

  private lacksMemory(): boolean {
    const { engine } = this.index;
    const policy = engine.config.get(onFullMemory);
    if (policy === "ignore" || !engine.service(MemoryLimit).isFull) return false;
    if (policy === "fail") throw NO_MEMORY;
    engine.service(QueryCounts).warnings.oom++;
    this.warnings.add(NO_MEMORY_WARNING);
    return true;
  }

  /** While a slot moves, two shards have its keys. */
  private isServed(doc: number): boolean {
    return servesKey(this.index.engine, this.index.documents.keyOf(doc));
  }
}
