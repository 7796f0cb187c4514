import type { Feature } from "../../engine/feature.ts";
import { List } from "../../types/list/list.ts";
import * as edits from "./edits.ts";
import * as moves from "./moves.ts";
import * as pops from "./pops.ts";

import * as reads from "./reads.ts";

export const lists: Feature = {
  types: [List],
  commands: Object.values({ ...pops, ...moves, ...reads, ...edits }),
};
