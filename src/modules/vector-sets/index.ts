import type { Feature } from "../../engine/feature.ts";
import * as reads from "./reads.ts";
import { settings } from "./settings.ts";
import { vsim } from "./similarity.ts";
import { VectorSetType } from "./type.ts";
import * as writes from "./writes.ts";

export const vectorSets: Feature = {
  module: { name: "vectorset", version: 1 },
  commands: Object.values({ ...writes, vsim, ...reads }),
  types: [VectorSetType],
  settings,
};
