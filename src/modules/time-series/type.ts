import { ValueType } from "../../types/value.ts";
import { seriesCodec } from "./codec.ts";
import { relink } from "./links.ts";
import { annexedSeries, Series } from "./storage/series.ts";

export const TimeSeries = new ValueType<Series>({
  name: "TSDB-TYPE",
  createView: (cell) => new Series(cell),
  codec: seriesCodec,
  genericEvents: ["ts.incrby", "ts.decrby"],
  annexed: annexedSeries,
  moved: relink,
});
