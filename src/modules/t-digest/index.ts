import type { Feature } from "../../engine/feature.ts";
import { TDigest } from "./digest.ts";
import * as reads from "./reads.ts";
import * as writes from "./writes.ts";

export const tDigest: Feature = { commands: Object.values({ ...writes, ...reads }), types: [TDigest] };
