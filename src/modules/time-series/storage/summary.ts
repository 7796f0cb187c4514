/*
 * What every aggregator needs of a chunk, so that a bucket which covers it need not decode it. It follows the row of
 * each chunk but the last, which is still being filled.
 *
 *   | least: 8 | greatest: 8 | sum: 8 | sum of squares: 8 | area under the line through the samples: 8 |
 */
import { Samples } from "../samples.ts";
import { CHUNK_ROW_BYTES, type Chunk } from "./chunk.ts";
import { Decoder } from "./encoding.ts";

export enum Total {
  least = 0,
  greatest = 8,
  sum = 16,
  squares = 24,
  area = 32,
}

export const SUMMARY_BYTES = 40;
/** Fewer are as soon decoded, and then summed in just Redis's order. */
const MIN_SUMMARIZED_SAMPLES = 128;
const STEP_SAMPLES = 4096;

const decoder = new Decoder();
const decoded = new Samples();

export function totalOf({ row, at }: Chunk, total: Total): number {
  return row.view.getFloat64(at + CHUNK_ROW_BYTES + total, true);
}

/** False too for a chunk with NaN, or with values so large that a sum might overflow. */
export function hasSummary(chunk: Chunk): boolean {
  // A read may write this: a snapshot that shares the page has the same samples, and saves no summary.
  if (Number.isNaN(totalOf(chunk, Total.least))) summarize(chunk);
  return chunk.count >= MIN_SUMMARIZED_SAMPLES && Number.isFinite(totalOf(chunk, Total.squares));
}

/** After a change inside the chunk. More often follow, so the next query that needs the summary makes it. */
export function forgetSummary({ row, at }: Chunk): void {
  row.view.setFloat64(at + CHUNK_ROW_BYTES + Total.least, Number.NaN, true);
}

export function summarize(chunk: Chunk): void {
  if (chunk.count < MIN_SUMMARIZED_SAMPLES) return;
  let least = Infinity;
  let greatest = -Infinity;
  let sum = 0;
  let squares = 0;
  let area = 0;
  let previousMs = chunk.firstMs;
  let previous = 0;
  for (decoder.open(chunk); decoder.count < chunk.count; ) {
    decoder.read(decoded, Infinity, STEP_SAMPLES);
    const { times, values, length } = decoded;
    for (let at = 0; at < length; at++) {
      const value = values[at];
      if (value < least) least = value;
      if (value > greatest) greatest = value;
      sum += value;
      squares += value * value;
      area += ((previous + value) * (times[at] - previousMs)) / 2;
      previousMs = times[at];
      previous = value;
    }
  }
  const { view } = chunk.row;
  const at = chunk.at + CHUNK_ROW_BYTES;
  view.setFloat64(at + Total.least, least, true);
  view.setFloat64(at + Total.greatest, greatest, true);
  view.setFloat64(at + Total.sum, sum, true);
  view.setFloat64(at + Total.squares, squares, true);
  view.setFloat64(at + Total.area, area, true);
}
