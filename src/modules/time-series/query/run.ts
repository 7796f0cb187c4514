import type { Aggregator } from "../names.ts";
import { Samples } from "../samples.ts";
import type { Series } from "../storage/series.ts";
import { Accumulator } from "./accumulator.ts";
import { Buckets } from "./buckets.ts";
import type { Query, Sample } from "./query.ts";
import { Scan } from "./scan.ts";

const scan = new Scan();

/** Fills `rows` with the query's result. `latest` is the bucket that the series' rule still has open. */
export function runQuery(series: Series, query: Query, rows: Samples, latest?: Sample): Samples {
  const { aggregation, limit } = query;
  const extra = latest !== undefined && (series.isEmpty || latest.timeMs > series.lastMs) ? latest : undefined;
  scan.open(series, query.fromMs, query.toMs, query.isReversed, query.filter, extra);
  if (aggregation !== undefined) {
    new Buckets(series, query, aggregation, rows).fill(scan);
    rows.length = Math.min(rows.length, limit);
    return rows;
  }
  rows.clear();
  while (rows.length < limit && scan.next(limit - rows.length)) {
    rows.append(scan.batch, 0, Math.min(scan.batch.length, limit - rows.length));
  }
  return rows;
}

/** Where one series' result lies among those of others. */
export type Run = readonly [from: number, to: number];

const merged = [new Samples(), new Samples()];
const reducing = new Accumulator();

/** Merges each two runs into one. Samples of the same time keep the order of their series. */
function mergePairs({ times, values }: Samples, runs: readonly Run[], sign: number, into: Samples): Run[] {
  const longer: Run[] = [];
  for (let index = 0; index < runs.length; index += 2) {
    let [left, leftEnd] = runs[index];
    let [right, rightEnd] = runs[index + 1] ?? [0, 0];
    const from = into.length;
    while (left < leftEnd || right < rightEnd) {
      const at = right === rightEnd || (left < leftEnd && sign * times[left] <= sign * times[right]) ? left++ : right++;
      into.push(times[at], values[at]);
    }
    longer.push([from, into.length]);
  }
  return longer;
}

/** Fills `rows` with one value for each time in any of the runs. */
export function reduce(all: Samples, runs: readonly Run[], reducer: Aggregator, query: Query, rows: Samples): Samples {
  let source = all;
  let left = runs;
  for (let pass = 0; left.length > 1; pass++) {
    const into = merged[pass & 1].clear();
    left = mergePairs(source, left, query.isReversed ? -1 : 1, into);
    source = into;
  }
  const { times } = source;
  const [[start, end]] = left;
  rows.clear();
  for (let from = start, to = start; from < end && rows.length < query.limit; from = to) {
    while (to < end && times[to] === times[from]) to++;
    reducing.begin(reducer).add(source, from, to);
    rows.push(times[from], reducing.hasInput || reducing.isCount ? reducing.result : Number.NaN);
  }
  for (const samples of merged) samples.clear();
  return rows;
}

/** Lays the results of several series side by side, with NaN where one has nothing. */
export function pivot(lists: readonly Samples[], { isReversed, limit }: Query, rows: Samples): void {
  rows.clear(lists.reduce((sum, list) => sum + list.width, 0));
  const places = new Int32Array(lists.length);
  const sign = isReversed ? -1 : 1;
  while (rows.length < limit) {
    let next = Infinity;
    for (let index = 0; index < lists.length; index++) {
      if (places[index] < lists[index].length) next = Math.min(next, sign * lists[index].times[places[index]]);
    }
    if (next === Infinity) break;
    let at = rows.addRow(Math.abs(next));
    for (let index = 0; index < lists.length; index++) {
      const { times, values, length, width } = lists[index];
      const place = places[index];
      const isHere = place < length && sign * times[place] === next;
      for (let column = 0; column < width; column++)
        rows.values[at++] = isHere ? values[place * width + column] : Number.NaN;
      if (isHere) places[index]++;
    }
  }
}
