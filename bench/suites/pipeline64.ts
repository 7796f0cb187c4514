import { get, set } from "../strings.ts";
import type { Suite } from "../suite.ts";

export default {
  title: "Strings at pipeline 64",
  target: "1.6x",
  hasFloor: true,
  workloads: [get, set].map((workload) => ({ ...workload, pipeline: 64 })),
} satisfies Suite;
