import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

const HEIGHT = 150;
const LEAST_SECONDS_SHOWN = 30;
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
  times: number[];
  values: (number | null)[];
  max?: number;
  /** The distances between ticks to choose from, where round decimal numbers would not suit. */
  steps?: number[];
  format(value: number): string;
}

const clockTime = (seconds: number): string => new Date(seconds * 1000).toLocaleTimeString("en-GB");

export function Chart({ title, colour, times, values, max, steps, format }: Props): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const [pointed, setPointed] = useState<number | null>(null);
  useEffect(() => {
    const element = holder.current as HTMLDivElement;
    const options: uPlot.Options = {
      width: element.clientWidth,
      height: HEIGHT,
      legend: { show: false },
      cursor: { y: false, drag: { x: false } },
      scales: {
        x: { range: (_, first, last) => [Math.min(first, last - LEAST_SECONDS_SHOWN), last] },
        y: { range: (_, __, highest) => [0, max ?? (highest * 1.2 || 1)] },
      },
      axes: [
        { ...AXIS, size: 26, space: 110, values: (_, ticks) => ticks.map(clockTime) },
        { ...AXIS, ...(steps && { incrs: steps }), size: 68, values: (_, ticks) => ticks.map(format) },
      ],
      series: [{}, { stroke: colour, fill: `${colour}22`, width: 2, points: { show: false } }],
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
  useEffect(() => plot.current?.setData([times, values]), [times.at(-1)]);
  const value = values.at(pointed ?? -1) ?? null;
  return (
    <section class="card chart" aria-label={title}>
      <div class="row">
        <h2>{title}</h2>
        <span class="spacer" />
        {pointed !== null && <span class="muted">{clockTime(times[pointed] ?? 0)}</span>}
        <strong>{value === null ? "–" : format(value)}</strong>
      </div>
      <div ref={holder} />
    </section>
  );
}
