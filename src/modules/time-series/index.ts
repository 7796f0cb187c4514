import type { Feature } from "../../engine/feature.ts";
import * as additions from "./commands/additions.ts";
import * as definitions from "./commands/definitions.ts";
import { info } from "./commands/info.ts";
import * as labelled from "./commands/labelled.ts";
import * as reads from "./commands/reads.ts";
import { timeSeriesSettings } from "./settings.ts";
import { TimeSeries } from "./type.ts";

export const timeSeries: Feature = {
  module: { name: "timeseries", version: 81000 },
  commands: Object.values({ ...definitions, ...additions, ...reads, ...labelled, info }),
  types: [TimeSeries],
  settings: timeSeriesSettings,
};
