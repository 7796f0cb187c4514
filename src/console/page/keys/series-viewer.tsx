import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { formatCount } from "../../../client/text.ts";
import { asFields, ask, asList, asWords } from "../api.ts";
import { Chart } from "../chart.tsx";
import { formatDuration, preview } from "../display.ts";
import { useLoad } from "../hooks.ts";
import { Facts, Outcome, Segments } from "../widgets.tsx";
import type { KeyRef, ViewerProps } from "./change.ts";
import { CollectionEditor } from "./collection-editor.tsx";
import { SERIES } from "./collections.ts";

const MAX_POINTS = 1000;
/** Each ends at the newest sample. */
const SPANS_MS = { "5 min": 300_000, Hour: 3_600_000, Day: 86_400_000, Week: 604_800_000, All: Infinity };

type Span = keyof typeof SPANS_MS;

const numberFormat = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 6 });
const shortFormat = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 5, notation: "compact" });
const format = (value: number): string => (Math.abs(value) < 1e6 ? numberFormat : shortFormat).format(value);

interface Series {
  facts: Record<string, string>;
  title: string;
  times: number[];
  values: (number | undefined)[];
}

async function readSeries({ db, key }: KeyRef, span: Span): Promise<Series> {
  const info = asFields(await ask({ db }, "TS.INFO", key));
  const lastMs = Number(info.lastTimestamp);
  const firstMs = Math.max(Number(info.firstTimestamp), lastMs - SPANS_MS[span]);
  const read = async (...options: string[]): Promise<string[][]> =>
    asList(await ask({ db }, "TS.RANGE", key, String(firstMs), "+", ...options)).map(asWords);
  const exact = await read("COUNT", String(MAX_POINTS + 1));
  const bucketMs = Math.ceil((lastMs - firstMs + 1) / MAX_POINTS);
  const isAveraged = exact.length > MAX_POINTS;
  const samples = isAveraged ? await read("AGGREGATION", "avg", String(bucketMs)) : exact;
  const labels = asList(info.labels).map((label) => preview(asWords(label).join("=")));
  const bucket = bucketMs < 10_000 ? `${formatCount(bucketMs)} ms` : formatDuration(bucketMs / 1000);
  return {
    facts: {
      Samples: formatCount(Number(info.totalSamples)),
      Retention: Number(info.retentionTime) > 0 ? formatDuration(Number(info.retentionTime) / 1000) : "for ever",
      Labels: labels.join(" ") || "none",
    },
    title: isAveraged ? `Averages of ${bucket}` : "Samples",
    times: samples.map(([atMs]) => Number(atMs) / 1000),
    values: samples.map(([, value]) => (Number.isFinite(Number(value)) ? Number(value) : undefined)),
  };
}

export function SeriesViewer(props: ViewerProps): JSX.Element {
  const [span, setSpan] = useState<Span>("All");
  const { value: series, error, reload } = useLoad(() => readSeries(props.target, span), [span]);
  const onChange = (): void => {
    reload();
    props.onChange();
  };
  return (
    <>
      <Outcome error={error} />
      {series && (
        <>
          <Facts class="small" facts={series.facts} />
          <Chart {...series} colour="#3f83e0" format={format} isHistory>
            <Segments choices={Object.keys(SPANS_MS) as Span[]} value={span} onPick={setSpan} />
          </Chart>
        </>
      )}
      <CollectionEditor {...props} collection={SERIES} onChange={onChange} />
    </>
  );
}
