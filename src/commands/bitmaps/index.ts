import type { Feature } from "../../engine/feature.ts";
import * as bitfield from "./bitfield.ts";
import { bitop } from "./bitop.ts";
import * as bits from "./bits.ts";

export const bitmaps: Feature = { commands: Object.values({ ...bits, ...bitfield, bitop }) };
