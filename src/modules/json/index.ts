import type { Feature } from "../../engine/feature.ts";
import * as arrays from "./commands/arrays.ts";
import * as get from "./commands/get.ts";
import * as inspect from "./commands/inspect.ts";
import * as remove from "./commands/remove.ts";
import * as scalars from "./commands/scalars.ts";
import * as set from "./commands/set.ts";
import { Json } from "./type.ts";

export const json: Feature = {
  module: { name: "ReJSON", version: 81000 },
  commands: Object.values({ ...set, ...get, ...remove, ...inspect, ...scalars, ...arrays }),
  types: [Json],
};
