import type { Feature } from "../../engine/feature.ts";
import { ZSet } from "../../types/zset/zset.ts";
import * as algebra from "./algebra.ts";
import * as browse from "./browse.ts";
import * as members from "./members.ts";
import * as pops from "./pops.ts";
import * as ranges from "./ranges.ts";

export const zsets: Feature = {
  types: [ZSet],
  commands: Object.values({ ...members, ...ranges, ...pops, ...browse, ...algebra }),
};
