import type { Feature } from "../../engine/feature.ts";
import * as chunks from "./chunks.ts";
import { Cuckoo } from "./filter.ts";
import * as reads from "./reads.ts";
import { settings } from "./settings.ts";
import * as writes from "./writes.ts";

export const cuckoo: Feature = {
  commands: Object.values({ ...writes, ...reads, ...chunks }),
  types: [Cuckoo],
  settings,
};
