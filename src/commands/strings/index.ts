import type { Feature } from "../../engine/feature.ts";
import * as counters from "./counters.ts";
import * as deletes from "./delete.ts";
import * as get from "./get.ts";
import { lcs } from "./lcs.ts";
import * as ranges from "./ranges.ts";
import * as set from "./set.ts";

export const strings: Feature = {
  commands: Object.values({ ...get, ...set, ...counters, ...ranges, ...deletes, lcs }),
};
