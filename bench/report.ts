import type { Results, Speed } from "./measure.ts";
import type { Suite } from "./suite.ts";

function table(rows: string[][]): string {
  const widths = rows[0].map((_, column) => Math.max(4, ...rows.map((row) => (row[column] ?? "").length)));
  const pad = (cell: string, column: number): string =>
    column === 0 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  const rule = widths.map((width, column) => (column === 0 ? "-".repeat(width) : `${"-".repeat(width - 1)}:`));
  const line = (row: string[]): string =>
    `| ${widths.map((_, column) => pad(row[column] ?? "", column)).join(" | ")} |`;
  return [rows[0], rule, ...rows.slice(1)].map(line).join("\n");
}

const thousands = (rate: number): string => (rate / 1000).toFixed(rate < 100_000 ? 1 : 0);
const times = (ratio: number): string => (Number.isNaN(ratio) ? "" : `${ratio.toFixed(2)}x`);

function geometricMean(ratios: number[]): number {
  const known = ratios.filter((ratio) => !Number.isNaN(ratio));
  return Math.exp(known.reduce((sum, ratio) => sum + Math.log(ratio), 0) / known.length);
}

/** By row, merzdb's speed over that of the better peer. */
function ratiosOf(
  [ours, ...peers]: Map<string, Speed>[],
  field: "perCpuSecond" | "coldPerCpuSecond",
): Map<string, number> {
  const best = (work: string): number =>
    Math.max(0, ...peers.map((peer) => peer.get(work)?.[field] ?? 0)) || Number.NaN;
  return new Map([...ours].map(([work, speed]) => [work, speed[field] / best(work)]));
}

function speedTable(suite: Suite, names: string[], speeds: Map<string, Speed>[], floor?: Results): string {
  const shown = floor ? [...speeds, floor.speeds] : speeds;
  const ratios = [ratiosOf(speeds, "perCpuSecond"), ratiosOf(speeds, "coldPerCpuSecond")];
  const cell = (speed?: Speed): string =>
    speed ? `${thousands(speed.perSecond)} / ${thousands(speed.perCpuSecond)} / ${speed.p999Ms.toFixed(1)}` : "";
  const row = (label: string, works: string[], cells: string[]): string[] => [
    label,
    ...shown.map((_, column) => cells[column] ?? ""),
    ...ratios.map((column) => times(geometricMean(works.map((work) => column.get(work) ?? Number.NaN)))),
  ];
  const works = [...speeds[0].keys()];
  const rows = works.map((work) =>
    row(
      work,
      [work],
      shown.map((each) => cell(each.get(work))),
    ),
  );
  const workloads = suite.workloads ?? [];
  for (const family of new Set(workloads.flatMap((workload) => workload.family ?? []))) {
    rows.push(
      row(
        `geometric mean of ${family}`,
        workloads.flatMap((each) => (each.family === family ? each.name : [])),
        [],
      ),
    );
  }
  rows.push(row("geometric mean", works, []));
  const legend =
    "Thousand requests a second / thousand per second of server CPU / p99.9 in ms. Ratios are per CPU, to the better peer.";
  return `${legend}\n\n${table([["work", ...names, ...(floor ? ["I/O floor"] : []), "warm", "cold"], ...rows])}`;
}

function figureTable(names: string[], [ours, ...peers]: Map<string, number>[]): string {
  const rows = [...ours].map(([label, value]) => {
    const theirs = peers.map((peer) => peer.get(label) ?? Number.NaN);
    return [
      label,
      ...[value, ...theirs].map((figure) => figure.toFixed(1)),
      ...theirs.map((peer) => times(value / peer)),
    ];
  });
  return table([header("figure", names), ...rows]);
}

const header = (corner: string, names: string[]): string[] => [
  corner,
  ...names,
  ...names.slice(1).map((name) => `÷ ${name}`),
];

/** A suite's results as Markdown. The first contender is merzdb. */
export function report(suite: Suite, names: string[], results: Results[], floor?: Results): string {
  const speeds = results.map((result) => result.speeds);
  const figures = results.map((result) => result.figures);
  const parts = [`## ${suite.title}`, `Target: ${suite.target}`];
  if (speeds[0].size > 0) parts.push(speedTable(suite, names, speeds, floor));
  if (figures[0].size > 0) parts.push(figureTable(names, figures));
  return `${parts.join("\n\n")}\n`;
}
