import type { Feature } from "../../engine/feature.ts";
import * as counting from "./counting.ts";
import * as debug from "./debug.ts";
import { hllSparseMaxBytes } from "./settings.ts";

export const hyperloglog: Feature = {
  commands: Object.values({ ...counting, ...debug }),
  settings: [hllSparseMaxBytes],
};
