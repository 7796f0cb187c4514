import { modulesIn } from "../../test/support/discover.ts";
import type { Suite, Workload } from "../suite.ts";

const families = await modulesIn<Workload[]>(new URL("../sweep/", import.meta.url));

export default {
  title: "Every data command at pipeline 16, in one process",
  target: "2x in the geometric mean, none below 1x",
  workloads: [...families.values()].flat(),
} satisfies Suite;
