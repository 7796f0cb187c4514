// The rows that a query's matches make.
import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { prefixedSize, readPrefixed, writePrefixed } from "../../../memory/prefixed.ts";
import { END } from "../iterators/iterator.ts";
import type { QueryRun } from "../query/run.ts";
import { matchedTermsOf } from "../results/markup.ts";
import { NO_DOC } from "../storage/documents.ts";
import { type Plan, SCORE } from "./plan.ts";
import { listOf, Row, type Rows, rowsOf } from "./rows.ts";

/** A cursor may take the whole timeout to find this many matches, as it may for each read in Redis. */
const MATCHES_PER_TIMEOUT = 1000;

export class Source {
  /** The numbers that the query works out for each row, its distances and score, have the first slots. */
  readonly numberCount: number;
  /** What `held` keeps off V8's heap. */
  readonly store = new ByteBuilder();

  constructor(
    private readonly run: QueryRun,
    private readonly plan: Plan,
    private readonly addsScores: boolean,
    private readonly isScored: boolean,
  ) {
    for (const { name } of run.metrics) plan.firstScope.writeOnce(name);
    if (addsScores) plan.firstScope.write(SCORE, "computed");
    this.numberCount = plan.firstScope.bySlot.length;
  }

  /** They must all be read within this command. With their keys, they can be kept beyond it. */
  rows(withKeys: boolean): Rows {
    const matches = this.matches();
    return () => {
      const row = matches();
      if (row && withKeys) row.key = this.run.index.documents.keyOf(row.doc).toString();
      return row && this.plan.addSortValues(row, row.doc);
    };
  }

  /** For a cursor: the keys that match now. Each is read when its turn comes, or passed over if it has gone. */
  held(): Rows {
    const { store, numberCount, plan } = this;
    const { documents } = this.run.index;
    const terms = this.hold();
    const key = new Bytes();
    let [at, place] = [0, 0];
    return () => {
      while (at < store.length) {
        const { view } = store.block;
        const numbersAt = readPrefixed(store.block, at, key).end;
        at = numbersAt + 8 * (1 + numberCount);
        const row = new Row(++place, []);
        const doc = documents.find(key);
        if (doc === NO_DOC) continue;
        row.key = key.toString();
        row.terms = terms[place - 1];
        row.score = view.getFloat64(numbersAt);
        for (let slot = 0; slot < numberCount; slot++) {
          const number = view.getFloat64(numbersAt + 8 * (1 + slot));
          row.values[slot] = Number.isNaN(number) ? undefined : number;
        }
        return plan.addSortValues(row, doc);
      }
      return undefined;
    };
  }

  private hold(): Row["terms"][] {
    const { store, numberCount, run } = this;
    const terms: Row["terms"][] = [];
    const matches = this.matches();
    for (let row = matches(), count = 1; row !== undefined; row = matches(), count++) {
      const key = run.index.documents.keyOf(row.doc);
      const start = store.reserve(prefixedSize(key.length) + 8 * (1 + numberCount));
      store.length = writePrefixed(store.block, start, key);
      for (let slot = -1; slot < numberCount; slot++, store.length += 8) {
        store.block.view.setFloat64(store.length, slot < 0 ? row.score : Number(row.values[slot]));
      }
      if (row.terms) terms.push(row.terms);
      if (count % MATCHES_PER_TIMEOUT === 0) run.deadline.restart();
    }
    return terms;
  }

  private matches(): Rows {
    const { run, isScored, addsScores } = this;
    const { metrics } = run;
    const { needsTerms } = this.plan;
    const next = (): Row | undefined => {
      const doc = run.next();
      if (doc === END) return undefined;
      const row = new Row(doc, []);
      for (let slot = 0; slot < metrics.length; slot++) row.values[slot] = metrics[slot].valueOf(doc);
      if (isScored) row.score = run.score();
      if (addsScores) row.values[metrics.length] = row.score;
      if (needsTerms) row.terms = [...matchedTermsOf(run.root).keys()];
      return row;
    };
    if (!isScored || run.options.scorer !== "BM25STD.NORM") return next;
    const rows = listOf(next);
    const highest = rows.reduce((max, { score }) => Math.max(max, score), 0) || 1;
    for (const row of rows) {
      row.score /= highest;
      if (addsScores) row.values[metrics.length] = row.score;
    }
    return rowsOf(rows);
  }
}
