import type { Feature } from "../../engine/feature.ts";
import * as algebra from "./algebra.ts";
import * as basics from "./basics.ts";
import * as random from "./random.ts";

export const sets: Feature = { commands: Object.values({ ...basics, ...random, ...algebra }) };
