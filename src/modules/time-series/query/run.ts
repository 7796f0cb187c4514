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
    rows.append(scan.batch, Math.min(scan.batch.length, limit - rows.length));
  }
  return rows;
}

/** Samples of the same time keep the order of their series. */
function merge(lists: readonly Samples[], sign: number): Samples {
  if (lists.length === 1) return lists[0];
  const half = lists.length >>> 1;
  const [left, right] = [merge(lists.slice(0, half), sign), merge(lists.slice(half), sign)];
  const merged = new Samples();
  merged.reserve(left.length + right.length);
  merged.length = left.length + right.length;
  const { times, values } = merged;
  for (let at = 0, leftAt = 0, rightAt = 0; at < merged.length; at++) {
    if (
      rightAt === right.length ||
      (leftAt < left.length && sign * left.times[leftAt] <= sign * right.times[rightAt])
    ) {
      times[at] = left.times[leftAt];
      values[at] = left.values[leftAt++];
    } else {
      times[at] = right.times[rightAt];
      values[at] = right.values[rightAt++];
    }
  }
  return merged;
}

/** Combines the results of several series into one value for each time. */
export function reduce(lists: readonly Samples[], reducer: Aggregator, { isReversed, limit }: Query): Samples {
  const merged = merge(lists, isReversed ? -1 : 1);
  const { times, length } = merged;
  const accumulator = new Accumulator();
  const rows = new Samples();
  for (let from = 0, to = 0; from < length && rows.length < limit; from = to) {
    while (to < length && times[to] === times[from]) to++;
    accumulator.begin(reducer).add(merged, from, to);
    rows.push(times[from], accumulator.hasInput || accumulator.isCount ? accumulator.result : Number.NaN);
  }
  return rows;
}

/** Lays the results of several series side by side, with NaN where one has nothing. */
export function pivot(lists: readonly Samples[], { isReversed, limit }: Query): Samples {
  const rows = new Samples().clear(lists.reduce((sum, list) => sum + list.width, 0));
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
  return rows;
}
