import { modulesIn } from "../../test/support/discover.ts";
import type { Suite, Workload } from "../suite.ts";

const families = await modulesIn<Workload[]>(new URL("../sweep/", import.meta.url));

export default {
  title: "Every data command at pipeline 16, in one process",
  target: "1.4x for strings, 1.8x for collections and 2x for streams; no row below 1x, and no family below 1x cold",
  workloads: [...families].flatMap(([family, rows]) => rows.map((row) => ({ ...row, family }))),
} satisfies Suite;
