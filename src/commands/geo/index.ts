import type { Feature } from "../../engine/feature.ts";
import * as places from "./places.ts";
import * as searches from "./searches.ts";

export const geo: Feature = { commands: Object.values({ ...places, ...searches }) };
