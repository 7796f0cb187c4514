import { get, set } from "../strings.ts";
import type { Suite } from "../suite.ts";

export default {
  title: "Strings at pipeline 64",
  target: "3x",
  workloads: [get, set].map((workload) => ({ ...workload, pipeline: 64 })),
} satisfies Suite;
