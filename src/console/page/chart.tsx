import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { clockTime, dateTime } from "./display.ts";

const HEIGHT = 150;
const LEAST_SECONDS_SHOWN = 30;
const DAY_SECONDS = 86_400;
/** Canvas cannot read CSS variables, so these colours suit both themes. */
const AXIS = {
  stroke: "#858a94",
  grid: { stroke: "#858a9426", width: 1 },
  ticks: { show: false },
  font: "11px system-ui",
};

interface Props {
  title: string;
  colour: string;
  /** In seconds. */
  times: number[];
  /** The line has a gap where one is absent. */
  values: (number | undefined)[];
  max?: number;
  /** The distances between ticks to choose from, where round decimal numbers would not suit. */
  steps?: number[];
  /** Stored data has dates, and need not start at zero. */
  isHistory?: boolean;
  format(value: number): string;
  children?: ComponentChildren;
}

/** A point between two gaps has no line to show it. */
function lonePoints({ data: [, values] }: uPlot): number[] {
  const has = (i: number): boolean => typeof values[i] === "number";
  return Array.from(values, (_, i) => i).filter((i) => has(i) && !has(i - 1) && !has(i + 1));
}

function timeLabels(ticks: number[], stepSeconds: number): string[] {
  const isLong = (ticks.at(-1) ?? 0) - ticks[0] >= DAY_SECONDS / 2;
  const [start, end] = stepSeconds >= DAY_SECONDS ? [0, 10] : isLong ? [5, 16] : [11, 19];
  return ticks.map((seconds) => dateTime(seconds * 1000).slice(start, end));
}

export function Chart({ title, colour, times, values, max, steps, isHistory, format, children }: Props): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const [pointed, setPointed] = useState<number | null>(null);
  useEffect(() => {
    const element = holder.current as HTMLDivElement;
    const points = { show: false, size: 5, fill: colour, filter: lonePoints };
    const options: uPlot.Options = {
      width: element.clientWidth,
      height: HEIGHT,
      legend: { show: false },
      cursor: { y: false, drag: { x: false } },
      scales: {
        x: { range: (_, first, last) => [Math.min(first, last - (isHistory ? 0.01 : LEAST_SECONDS_SHOWN)), last] },
        y: isHistory ? {} : { range: (_, __, highest) => [0, max ?? (highest * 1.2 || 1)] },
      },
      axes: [
        { ...AXIS, size: 26, space: 110, values: (_, ticks, __, ___, step) => timeLabels(ticks, step) },
        { ...AXIS, ...(steps && { incrs: steps }), size: 68, values: (_, ticks) => ticks.map(format) },
      ],
      series: [{}, { stroke: colour, fill: `${colour}22`, width: isHistory ? 1.5 : 2, points }],
      hooks: { setCursor: [({ cursor }) => setPointed(cursor.idx ?? null)] },
    };
    const chart = new uPlot(options, [[], []], element);
    plot.current = chart;
    const observer = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, []);
  // uPlot breaks a line at null, and draws on through undefined.
  useEffect(() => plot.current?.setData([times, values.map((value) => value ?? null)]), [times]);
  const value = values.at(pointed ?? -1);
  return (
    <section class="card chart" aria-label={title}>
      <div class="row">
        <h2>{title}</h2>
        {children}
        <span class="spacer" />
        {pointed !== null && (
          <span class="muted">{(isHistory ? dateTime : clockTime)(1000 * (times[pointed] ?? 0))}</span>
        )}
        <strong>{value === undefined ? "–" : format(value)}</strong>
      </div>
      <div ref={holder} />
    </section>
  );
}
