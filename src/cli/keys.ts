// --scan, --bigkeys and --memkeys.
import { setTimeout as sleep } from "node:timers/promises";
import type { Connection } from "../client/connection.ts";
import { formatJson } from "../client/format.ts";
import {
  byLength,
  LENGTH_OF_TYPE,
  type Measure,
  measureKeys,
  SCAN_START,
  type SizedKey,
  scanOnce,
} from "../client/scan.ts";
import { type Bytes, formatCount, formatSize, quote } from "../client/text.ts";
import { formatReply, type Layout, outputDrained, paint, redrawLine } from "./output.ts";

export interface Walk {
  pattern: Bytes;
  count: number;
  intervalMs: number;
}

interface TypeSummary {
  keys: number;
  total: number;
  largest: SizedKey[];
}

const LARGEST_KEPT = 3;
const BAR_WIDTH = 30;
const REDRAW_MS = 100;

async function* pagesOfKeys(connection: Connection, { pattern, count, intervalMs }: Walk): AsyncGenerator<Bytes[]> {
  for (let cursor = SCAN_START; ; ) {
    const page = await scanOnce(connection, cursor, pattern, count);
    if (page.keys.length > 0) yield page.keys;
    cursor = page.cursor;
    if (cursor === SCAN_START) return;
    if (intervalMs > 0) await sleep(intervalMs);
  }
}

export async function runScan(connection: Connection, walk: Walk, layout: Layout): Promise<number> {
  for await (const keys of pagesOfKeys(connection, walk)) {
    const replies = keys.map((key) => Buffer.from(key, "latin1"));
    if (layout === "raw") process.stdout.write(formatReply(replies, [], layout, process.stdout.isTTY));
    else process.stdout.write(replies.map((reply) => formatReply(reply, [], layout, true)).join(""));
    await outputDrained();
  }
  return 0;
}

function progressBar(seen: number, total: number): string {
  const share = Math.min(1, seen / Math.max(1, total));
  const bar = "█".repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, "░");
  return `${bar} ${Math.floor(share * 100)}%  ${formatCount(seen)} of ${formatCount(total)} keys`;
}

function record(summaries: Map<string, TypeSummary>, entry: SizedKey): void {
  const summary = summaries.get(entry.type) ?? { keys: 0, total: 0, largest: [] };
  if (summary.keys++ === 0) summaries.set(entry.type, summary);
  summary.total += entry.size;
  if (entry.size <= (summary.largest[LARGEST_KEPT - 1]?.size ?? -1)) return;
  const others = summary.largest.filter(({ key }) => key !== entry.key);
  summary.largest = [...others, entry].sort((a, b) => b.size - a.size).slice(0, LARGEST_KEPT);
}

function describeType(type: string, { keys, total, largest }: TypeSummary, measure: Measure): string {
  const heading = `${paint("bold", type)}: ${formatCount(keys)} ${keys === 1 ? "key" : "keys"}`;
  const unit = measure === byLength ? LENGTH_OF_TYPE.get(type)?.unit : "bytes";
  if (unit === undefined) return `${heading}, which have no length (use --memkeys)`;
  const amount = (size: number): string => (unit === "bytes" ? formatSize(size) : `${formatCount(size)} ${unit}`);
  const rows = largest.map(({ key, size }) => `${amount(size).padStart(20)}  ${paint("green", quote(key))}`);
  return [`${heading}, ${amount(total)} in all, ${amount(Number((total / keys).toFixed(1)))} on average`, ...rows].join(
    "\n",
  );
}

function summariesAsJson(summaries: Map<string, TypeSummary>): string {
  const types = [...summaries].map(([type, { keys, total, largest }]) => {
    const rows = largest.map(({ key, size }) => `{"key":${formatJson(Buffer.from(key, "latin1"))},"size":${size}}`);
    return `${JSON.stringify(type)}:{"keys":${keys},"total":${total},"largest":[${rows.join(",")}]}`;
  });
  return `{${types.join(",")}}`;
}

/** Ctrl-C ends the scan early, and the keys seen so far are reported. */
export async function runLargestKeys(
  connection: Connection,
  walk: Walk,
  measure: Measure,
  layout: Layout,
): Promise<number> {
  const total = Number(await connection.call("DBSIZE"));
  const summaries = new Map<string, TypeSummary>();
  let seen = 0;
  let drawnAtMs = Number.NEGATIVE_INFINITY;
  let isStopped = false;
  process.once("SIGINT", () => {
    isStopped = true;
  });
  for await (const keys of pagesOfKeys(connection, walk)) {
    for (const entry of await measureKeys(connection, keys, measure)) record(summaries, entry);
    seen += keys.length;
    if (isStopped) break;
    if (!process.stderr.isTTY || performance.now() - drawnAtMs < REDRAW_MS) continue;
    drawnAtMs = performance.now();
    redrawLine(
      process.stderr,
      walk.pattern === "*" ? progressBar(seen, total) : `${formatCount(seen)} keys match so far`,
    );
  }
  if (process.stderr.isTTY) redrawLine(process.stderr, "");
  if (layout === "json") console.log(summariesAsJson(summaries));
  else {
    console.log(`${isStopped ? "Stopped after" : "Scanned"} ${formatCount(seen)} of ${formatCount(total)} keys.`);
    const byName = [...summaries].sort(([a], [b]) => a.localeCompare(b));
    for (const [type, summary] of byName) console.log(`\n${describeType(type, summary, measure)}`);
  }
  return isStopped ? 130 : 0;
}
