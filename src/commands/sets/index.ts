import type { Feature } from "../../engine/feature.ts";
import { SetType } from "../../types/set.ts";
import * as algebra from "./algebra.ts";
import * as basics from "./basics.ts";
import * as random from "./random.ts";

export const sets: Feature = {
  types: [SetType],
  commands: Object.values({ ...basics, ...random, ...algebra }),
};
