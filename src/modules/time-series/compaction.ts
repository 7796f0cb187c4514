// Keeps the destinations of a series' rules in step with it. A bucket is written once a later one has a sample.
import { entryOf } from "../../keyspace/database.ts";
import { Bytes } from "../../memory/bytes.ts";
import { changedWithoutEvent, editDestination, feedingRule } from "./links.ts";
import { Accumulator } from "./query/accumulator.ts";
import { bucketStartOf, type Sample } from "./query/query.ts";
import { neighbor, Scan } from "./query/scan.ts";
import { Samples } from "./samples.ts";
import { NO_BUCKET, Rule, storedRules } from "./storage/rule.ts";
import { Part, type Series } from "./storage/series.ts";

const accumulator = new Accumulator();
const added = new Samples();
const ruleBytes = new Bytes();
const ruleView = new Rule();
const scan = new Scan();

const bucketOf = (rule: Rule, timeMs: number): number => bucketStartOf(timeMs, rule.durationMs, rule.alignmentMs);

/** After a sample has been added at the end. */
export function compactAppended(source: Series, timeMs: number, value: number): void {
  added.clear().push(timeMs, value);
  const { block, start, end } = source.read(Part.rules, ruleBytes);
  for (let at = start; at < end; at = ruleView.end) {
    const rule = ruleView.point(block, at);
    let { bucketMs } = rule;
    rule.load(accumulator);
    // A first bucket that would start before 0 is shorter than the rest.
    if (bucketMs <= 0 || timeMs >= bucketMs + rule.durationMs) {
      const startMs = bucketOf(rule, timeMs);
      if (Math.max(startMs, 0) > bucketMs) {
        if (bucketMs !== NO_BUCKET) closeBucket(source, rule, timeMs, value);
        bucketMs = Math.max(startMs, 0);
        if (accumulator.isWeighted) accumulator.setEdges(bucketMs, startMs + rule.durationMs);
      }
    }
    accumulator.add(added, 0, 1);
    rule.save(bucketMs, accumulator);
  }
}

function closeBucket(source: Series, rule: Rule, nextMs: number, next: number): void {
  const destination = accumulator.hasInput ? editDestination(source, rule) : undefined;
  if (destination !== undefined && rule.bucketMs >= destination.oldestMs) {
    if (accumulator.isWeighted) accumulator.setNext(nextMs, next);
    destination.put(rule.bucketMs, accumulator.result, "last");
    const entry = entryOf(destination);
    entry.changed();
    entry.db.announce(entry, "ts.add:dest");
  }
  accumulator.reset(true);
}

/** Aggregates a bucket anew, into `accumulator`. */
function recompute(source: Series, rule: Rule, startMs: number): Accumulator {
  const fromMs = Math.max(startMs, 0);
  const endMs = startMs + rule.durationMs;
  const { isWeighted } = accumulator.begin(rule.aggregator);
  if (isWeighted) {
    accumulator.setEdges(fromMs, endMs);
    const previous = neighbor(source, "before", fromMs);
    if (previous !== undefined) accumulator.setPrevious(previous.timeMs, previous.value);
  }
  scan.open(source, fromMs, endMs - 1, false);
  while (scan.next()) accumulator.add(scan.batch, 0, scan.batch.length);
  const next = isWeighted ? neighbor(source, "from", endMs) : undefined;
  if (next !== undefined) accumulator.setNext(next.timeMs, next.value);
  return accumulator;
}

function reopen(source: Series, rule: Rule, startMs: number): void {
  rule.save(Math.max(startMs, 0), recompute(source, rule, startMs));
}

function rewrite(source: Series, rule: Rule, destination: Series, startMs: number): void {
  const timeMs = Math.max(startMs, 0);
  if (recompute(source, rule, startMs).hasInput) destination.put(timeMs, accumulator.result, "last");
  else destination.chunks.delete(timeMs, timeMs);
  changedWithoutEvent(destination);
}

/** After a sample has been changed, or added before the end. */
export function compactLate(source: Series, timeMs: number): void {
  for (const rule of storedRules(source)) {
    const startMs = bucketOf(rule, timeMs);
    if (startMs === bucketOf(rule, source.lastMs)) reopen(source, rule, startMs);
    else {
      const destination = editDestination(source, rule);
      if (destination !== undefined) rewrite(source, rule, destination, startMs);
    }
  }
}

/** After samples have been deleted from a series that ended at `oldLastMs`. */
export function compactDeleted(source: Series, fromMs: number, toMs: number, oldLastMs: number): void {
  for (const rule of storedRules(source)) {
    const destination = editDestination(source, rule);
    if (destination === undefined) continue;
    const [firstMs, lastMs] = [bucketOf(rule, fromMs), bucketOf(rule, Math.min(toMs, oldLastMs))];
    const oldOpenMs = bucketOf(rule, oldLastMs);
    if (firstMs < oldOpenMs) {
      destination.chunks.delete(firstMs + rule.durationMs, lastMs - 1);
      rewrite(source, rule, destination, firstMs);
      if (lastMs > firstMs && lastMs < oldOpenMs) rewrite(source, rule, destination, lastMs);
    }
    if (source.isEmpty) rule.save(NO_BUCKET, accumulator.begin(rule.aggregator));
    else if (lastMs === oldOpenMs) {
      const openMs = bucketOf(rule, source.lastMs);
      reopen(source, rule, openMs);
      if (openMs < oldOpenMs && destination.chunks.delete(rule.bucketMs, rule.bucketMs) > 0)
        changedWithoutEvent(destination);
    }
  }
}

/** Whether a deletion from `fromMs` on would touch a bucket of which the retention has taken a part. */
export function reachesExpiredBucket(source: Series, rules: readonly Rule[], fromMs: number): boolean {
  return rules.some((rule) => Math.max(bucketOf(rule, fromMs), 0) < source.oldestMs);
}

/** The bucket that the rule which writes to a series still has open. */
export function latestSample(destination: Series): Sample | undefined {
  const rule = feedingRule(destination);
  if (rule === undefined || rule.bucketMs === NO_BUCKET) return undefined;
  const { hasInput, isCount, result } = rule.load(accumulator);
  return hasInput || isCount ? { timeMs: rule.bucketMs, value: result } : undefined;
}
