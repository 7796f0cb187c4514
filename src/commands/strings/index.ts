import type { Feature } from "../../engine/feature.ts";
import { Str } from "../../types/string.ts";
import * as compare from "./compare.ts";
import * as counters from "./counters.ts";
import * as get from "./get.ts";
import { increx } from "./increx.ts";
import { lcs } from "./lcs.ts";
import * as ranges from "./ranges.ts";
import * as set from "./set.ts";

export const strings: Feature = {
  types: [Str],
  commands: Object.values({ ...get, ...set, ...counters, ...ranges, ...compare, increx, lcs }),
};
