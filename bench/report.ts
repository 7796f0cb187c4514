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

function speedTable(names: string[], [ours, ...peers]: Map<string, Speed>[]): string {
  const ratios = peers.map((peer) =>
    [...ours].map(([work, speed]) => speed.perCpuSecond / (peer.get(work)?.perCpuSecond ?? Number.NaN)),
  );
  const cell = (speed?: Speed): string =>
    speed ? `${thousands(speed.perSecond)} / ${thousands(speed.perCpuSecond)} / ${speed.p999Ms.toFixed(1)}` : "";
  const rows = [...ours.keys()].map((work, index) => [
    work,
    ...[ours, ...peers].map((speeds) => cell(speeds.get(work))),
    ...ratios.map((column) => times(column[index])),
  ]);
  if (peers.length > 0) rows.push(["geometric mean", ...names.map(() => ""), ...ratios.map(geometricMean).map(times)]);
  const legend = "Thousand requests a second / thousand per second of server CPU / p99.9 in ms. Ratios are per CPU.";
  return `${legend}\n\n${table([header("work", names), ...rows])}`;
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
export function report(suite: Suite, names: string[], results: Results[]): string {
  const speeds = results.map((result) => result.speeds);
  const figures = results.map((result) => result.figures);
  const parts = [`## ${suite.title}`, `Target: ${suite.target}`];
  if (speeds[0].size > 0) parts.push(speedTable(names, speeds));
  if (figures[0].size > 0) parts.push(figureTable(names, figures));
  return `${parts.join("\n\n")}\n`;
}
